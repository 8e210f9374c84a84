//! Places in a catalog, as evidence.

use serde_json::Value;

use super::{Catalog, Tool};
use crate::Evidence;
use crate::prose::{around, excerpt};
use crate::rule::Unobserved;
use crate::schema::Node;

/// The input or output schema of a tool.
#[derive(Clone, Copy)]
pub(crate) struct ToolSchema<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) root: &'a Value,
    /// `inputSchema` or `outputSchema`.
    pub(crate) field: &'static str,
}

impl Catalog {
    /// Why a rule about tools has nothing to judge.
    pub(crate) fn require_tools(&self) -> Result<(), Unobserved> {
        match (self.tools.is_empty(), self.incomplete) {
            (false, _) => Ok(()),
            (true, false) => Err(Unobserved::skipped("the server has no tools")),
            (true, true) => Err(Unobserved::inconclusive("the tools could not be listed")),
        }
    }
}

impl Tool {
    /// Such as `tools[search].description`.
    pub(crate) fn location(&self, field: &str) -> String {
        format!("tools[{}].{field}", excerpt(self.name()))
    }

    /// A top-level field, which may be absent.
    pub(crate) fn cite(&self, field: &str, note: impl Into<String>) -> Evidence {
        let shown = self.0.get(field).map_or(String::new(), |value| excerpt(&value.to_string()));
        Evidence::catalog(self.location(field), shown, note)
    }

    /// The description, around a byte offset.
    pub(crate) fn cite_description(&self, at: usize, note: impl Into<String>) -> Evidence {
        Evidence::catalog(self.location("description"), around(self.description(), at), note)
    }

    pub(crate) fn input(&self) -> ToolSchema<'_> {
        ToolSchema { tool: self, root: self.input_schema(), field: "inputSchema" }
    }

    pub(crate) fn output(&self) -> Option<ToolSchema<'_>> {
        self.output_schema().map(|root| ToolSchema { tool: self, root, field: "outputSchema" })
    }

    pub(crate) fn schemas(&self) -> impl Iterator<Item = ToolSchema<'_>> {
        [self.input()].into_iter().chain(self.output())
    }
}

impl ToolSchema<'_> {
    /// One keyword of a subschema; the whole subschema if it lacks that keyword.
    pub(crate) fn cite(self, node: Node, keyword: &str, note: impl Into<String>) -> Evidence {
        let place = self.tool.location(self.field) + &node.path();
        match node.value().get(keyword) {
            Some(value) => {
                Evidence::catalog(format!("{place}.{keyword}"), excerpt(&value.to_string()), note)
            }
            None => Evidence::catalog(place, excerpt(&node.value().to_string()), note),
        }
    }
}
