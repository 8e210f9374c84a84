mod client;

pub use client::client_names;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[];
