//! The base protocol.

mod capabilities;
mod handshakes;
mod messages;
mod methods;
mod survival;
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
];
