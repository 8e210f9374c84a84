//! The base protocol.

mod capabilities;
mod codes;
mod handshakes;
mod icons;
mod messages;
mod meta_keys;
mod methods;
mod refusals;
mod request_meta;
mod survival;
mod timing;
mod versions;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &survival::BOOT_HANG,
    &survival::BOOT_CRASH,
    &survival::CRASH,
    &survival::NO_RESPONSE,
    &messages::INVALID_MESSAGE,
    &messages::ID_MISMATCH,
    &messages::REPLY_TO_NOTIFICATION,
    &methods::UNKNOWN_METHOD,
    &methods::REQUIRED_METHOD,
    &versions::VERSION_NEGOTIATION,
    &versions::OUTDATED_REVISION,
    &capabilities::CAPABILITY_MISMATCH,
    &methods::PAGINATION_LOOP,
    &timing::UNEXPECTED_MESSAGE,
    &codes::ERROR_CODE,
    &meta_keys::INVALID_META,
    &icons::INVALID_ICON,
    &request_meta::LAWFUL_REQUEST_REFUSED,
    &request_meta::MISSING_META_ACCEPTED,
    &refusals::MALFORMED_REQUEST,
    &refusals::BATCH_REFUSED,
];
