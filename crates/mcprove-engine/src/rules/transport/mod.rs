//! The transports.

mod headers;
mod http;
mod listener;
mod responses;
mod stdio;
mod streams;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &stdio::STDOUT_NOISE,
    &stdio::NO_EXIT_ON_EOF,
    &stdio::INPUT_FRAMING,
    &stdio::STDERR_ENCODING,
    &responses::HTTP_RESPONSE,
    &streams::EVENT_STREAM_MISUSED,
    &streams::RESUMPTION,
    &headers::HEADER_MISMATCH_ACCEPTED,
    &headers::MISSING_HEADER_ACCEPTED,
    &headers::VERSION_HEADER,
    &headers::LAWFUL_HEADER_REFUSED,
    &responses::SESSION_ID,
    &http::SESSION_STATUS,
    &http::STREAM_CONFLICT,
    &http::ORIGIN_ACCEPTED,
    &listener::ALL_INTERFACES,
    &listener::TLS,
];
