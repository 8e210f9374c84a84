//! Every rule, a folder a family.

pub(crate) mod contract;
pub(crate) mod portability;

use crate::Rule;

const FAMILIES: &[&[&Rule]] = &[contract::RULES, portability::RULES];

/// Every rule, in the order of the reference.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

pub fn find_rule(id: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.id == id)
}
