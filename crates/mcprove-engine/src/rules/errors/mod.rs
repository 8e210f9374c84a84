//! How failures reach the model.

mod channels;
mod credentials;
mod hints;
mod lenience;
mod messages;
mod unknown_names;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &unknown_names::UNKNOWN_TOOL_ACCEPTED,
    &lenience::INVALID_ACCEPTED,
    &lenience::MISSPELT_IGNORED,
    &channels::WRONG_CHANNEL,
    &unknown_names::WRONG_CODE,
    &channels::ERROR_AS_SUCCESS,
    &channels::LOGGED_ONLY,
    &lenience::THIN_SUCCESS,
    &messages::UNACTIONABLE,
    &messages::STACK_TRACE,
    &hints::BROKEN_HINT,
    &messages::NO_RETRY_HINT,
    &credentials::MISSING_CREDENTIAL,
    &credentials::BAD_CREDENTIAL,
];

const NO_FAILURES: &str = "no tool call failed";
