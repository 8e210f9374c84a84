//! Whether tool calls come back, and come back right.

mod results;
mod survival;
mod tickets;
mod together;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &survival::HANG,
    &survival::CRASH,
    &results::OUTPUT_SCHEMA,
    &results::VALID_REJECTED,
    &results::OVERSIZED_RESPONSE,
    &together::CONCURRENCY,
    &together::LOST_WRITE,
    &tickets::UNDOCUMENTED_ASYNC,
    &tickets::DEAD_END_TICKET,
];
