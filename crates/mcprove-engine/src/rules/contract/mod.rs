//! Whether the catalog tells a model, truly and in full, how to use the server.

mod annotations;
mod contradiction;
mod descriptions;
mod headers;
mod inventory;
mod mention;
mod parameters;
mod phantom_param;
mod phantom_tool;
mod references;
mod similar;
#[cfg(test)]
pub(super) mod testing;
mod validity;
mod version;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &descriptions::MISSING,
    &descriptions::THIN,
    &descriptions::NO_SCOPE,
    &parameters::NO_EXAMPLE,
    &descriptions::NO_RETURN_DOC,
    &parameters::UNDOCUMENTED,
    &phantom_param::RULE,
    &phantom_tool::RULE,
    &similar::RULE,
    &inventory::DUPLICATE_TOOL,
    &inventory::DUPLICATE_ENTRY,
    &validity::INVALID,
    &contradiction::RULE,
    &validity::DIALECT_MISMATCH,
    &references::NETWORK_REF,
    &headers::INVALID,
    &headers::SENSITIVE,
    &annotations::MISSING,
    &annotations::WRONG,
    &inventory::TOKEN_COST,
    &version::RULE,
    &inventory::UNEXPECTED,
    &inventory::EMPTY,
];
