//! How failures reach the model.

mod unknown_names;

use crate::Rule;

pub(crate) const RULES: &[&Rule] =
    &[&unknown_names::UNKNOWN_TOOL_ACCEPTED, &unknown_names::WRONG_CODE];
