//! What the specification allows and some client or model API still refuses.

mod client;
mod limit;
mod listing;
mod output;
mod shape;
mod strict;
mod subset;

pub use client::client_names;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &listing::TOOL_NAME,
    &listing::TOOL_COUNT,
    &listing::DESCRIPTION_LENGTH,
    &listing::EMPTY_DESCRIPTION,
    &listing::REQUIRED_ANNOTATIONS,
    &shape::TOP_LEVEL_COMBINATOR,
    &shape::PROPERTY_NAME,
    &shape::ARRAY_WITHOUT_ITEMS,
    &shape::BOOLEAN_SCHEMA,
    &shape::MISSING_PROPERTIES,
    &shape::OLDER_DIALECT,
    &subset::UNSUPPORTED_KEYWORD,
    &subset::STRING_FORMAT,
    &subset::OBJECT_KEYWORDS,
    &subset::REFERENCE,
    &subset::UNION,
    &strict::OPENAI_SUBSET,
    &strict::CLAUDE_SUBSET,
    &output::ROOT,
    &output::DIALECT,
];
