//! Every rule, a folder a family.

pub(crate) mod contract;
mod errors;
pub(crate) mod portability;
mod protocol;
mod transport;

use crate::Rule;

const FAMILIES: &[&[&Rule]] =
    &[protocol::RULES, transport::RULES, contract::RULES, portability::RULES, errors::RULES];

/// Every rule, in the order of the reference.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

pub fn find_rule(id: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.id == id)
}
