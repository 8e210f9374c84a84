//! How a server treats the services behind it, as seen by the sandbox's stand-in.

mod failures;
mod requests;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &failures::MASKED,
    &failures::HANG,
    &requests::INVALID_FORWARDED,
    &requests::READONLY_WRITES,
    &requests::HOSTS,
];
