//! Every rule, a folder a family.

mod auth;
mod calls;
mod consistency;
pub(crate) mod contract;
mod errors;
mod features;
pub(crate) mod portability;
mod protocol;
mod security;
mod sequence;
mod transport;
mod upstream;

use crate::Rule;

const FAMILIES: &[&[&Rule]] = &[
    protocol::RULES,
    features::RULES,
    transport::RULES,
    contract::RULES,
    portability::RULES,
    calls::RULES,
    errors::RULES,
    upstream::RULES,
    sequence::RULES,
    consistency::RULES,
    auth::RULES,
    security::RULES,
];

/// Every rule, in the order of the reference.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

pub fn find_rule(id: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.id == id)
}
