//! The transports.

mod http;
mod stdio;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &stdio::STDOUT_NOISE,
    &stdio::NO_EXIT_ON_EOF,
    &http::HEADER_MISMATCH_ACCEPTED,
    &http::SESSION_STATUS,
    &http::STREAM_CONFLICT,
    &http::ORIGIN_ACCEPTED,
];
