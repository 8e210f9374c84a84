//! How much of a catalog is described.

use std::collections::HashSet;

use serde_json::Value;

use super::{Catalog, Tool};
use crate::prose::{singular, words};
use crate::schema::resolve;
use crate::{CatalogSummary, Fraction};

/// How far below a parameter (`anyOf`, `items`, members) its description may stand.
const MAX_DEPTH: usize = 3;
const MAX_MEMBERS: usize = 16;

impl Catalog {
    pub fn summary(&self) -> CatalogSummary {
        let described = self.tools.iter().filter(|tool| !tool.description().trim().is_empty());
        let parameters: usize = self.tools.iter().map(|tool| tool.parameters().count()).sum();
        let unexplained: usize =
            self.tools.iter().map(|tool| tool.unexplained_parameters().len()).sum();
        CatalogSummary {
            tools: self.tools.len(),
            prompts: self.prompts.len(),
            resources: self.resources.len(),
            resource_templates: self.resource_templates.len(),
            description_coverage: Fraction { covered: described.count(), total: self.tools.len() },
            parameter_coverage: Fraction { covered: parameters - unexplained, total: parameters },
            tokens: self.tokens(),
        }
    }
}

impl Tool {
    /// The top-level parameters that neither their schema nor the description says anything about.
    pub(crate) fn unexplained_parameters(&self) -> Vec<(&str, &Value)> {
        let root = self.input_schema();
        let mut bare: Vec<_> = self
            .parameters()
            .filter(|(name, schema)| {
                !is_described(root, schema, 0) && !has_telling_title(name, schema)
            })
            .collect();
        if !bare.is_empty() {
            let text = singular_words(self.description());
            let longest = 4;
            let phrases: HashSet<_> =
                (1..=longest).flat_map(|length| text.windows(length)).collect();
            bare.retain(|(name, _)| {
                let name = singular_words(name);
                !phrases.contains(&name[..name.len().min(longest)])
            });
        }
        bare
    }
}

fn singular_words(text: &str) -> Vec<String> {
    words(text).iter().map(|word| singular(word)).collect()
}

/// Some generators make a title of every name, which explains nothing.
fn has_telling_title(name: &str, schema: &Value) -> bool {
    schema["title"]
        .as_str()
        .is_some_and(|title| words(title).concat().len() > words(name).concat().len())
}

fn is_described(root: &Value, schema: &Value, depth: usize) -> bool {
    let has_text =
        |schema: &Value| schema["description"].as_str().is_some_and(|text| !text.trim().is_empty());
    let resolved = resolve(root, schema);
    if has_text(schema) || has_text(resolved) {
        return true;
    }
    let branches = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .filter_map(|key| resolved[key].as_array())
        .flatten();
    let members =
        resolved["properties"].as_object().into_iter().flat_map(|members| members.values());
    depth < MAX_DEPTH
        && (resolved.get("items").into_iter().chain(branches).chain(members))
            .take(MAX_MEMBERS)
            .any(|inner| is_described(root, inner, depth + 1))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn coverage_counts_the_schema_and_the_description() {
        let properties = json!({
            "own": {"description": "Explained here"},
            "referred": {"anyOf": [{"$ref": "#/$defs/a"}, {"type": "null"}]},
            "pageSize": {},
            "sort_key": {"title": "Sort Key", "description": " "},
        });
        let tools = vec![
            Tool(
                json!({"name": "a", "description": "The page size is at most 50.", "inputSchema": {
                    "properties": properties, "$defs": {"a": {"description": "Explained there"}},
                }}),
            ),
            Tool(json!({"name": "b", "description": " "})),
        ];
        assert_eq!(tools[0].unexplained_parameters()[0].0, "sort_key");
        let summary = Catalog { tools, ..Catalog::default() }.summary();
        assert_eq!(summary.description_coverage, Fraction { covered: 1, total: 2 });
        assert_eq!(summary.parameter_coverage, Fraction { covered: 3, total: 4 });
        assert!(summary.tokens > 20);
    }
}
