//! Where each `$ref` of a schema leads.

use std::collections::HashSet;

use serde_json::Value;

use crate::rule::Judge;
use crate::schema::{Node, Tree, target};
use crate::{Rule, Severity};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Broken {
    Dangling,
    Network,
}

/// The nodes whose `$ref` does not lead to a place in their own schema.
pub(super) fn broken_references<'t, 'a>(tree: &'t Tree<'a>) -> Vec<(Node<'t, 'a>, Broken)> {
    let strings = |keyword| tree.nodes().filter_map(move |node| node.value()[keyword].as_str());
    let anchors: HashSet<_> = (strings("$anchor").chain(strings("$dynamicAnchor")))
        .chain(strings("$id").filter_map(|id| id.strip_prefix('#')))
        .collect();
    let documents: HashSet<_> = strings("$id").map(last_segment).collect();
    let judge = |node: Node<'t, 'a>| {
        let reference = node.value()["$ref"].as_str()?;
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let is_pointer = fragment.is_empty() || fragment.starts_with('/');
        // A nested `$id` starts a document of its own.
        let bases = std::iter::successors(Some(node), |node| node.parent());
        let mut bases =
            bases.filter(|base| base.parent().is_none() || base.has("$id")).map(Node::value);
        let resolves = match document {
            "" if is_pointer => {
                bases.any(|base: &Value| target(base, &format!("#{fragment}")).is_some())
            }
            "" => anchors.contains(fragment),
            // Validators carry the meta-schemas with them.
            _ => {
                documents.contains(last_segment(document))
                    || document.contains("://json-schema.org/")
            }
        };
        let is_remote = document.starts_with("//")
            || document.contains("://") && !document.starts_with("file:");
        (!resolves).then_some((node, if is_remote { Broken::Network } else { Broken::Dangling }))
    };
    tree.nodes().filter_map(judge).collect()
}

fn last_segment(uri: &str) -> &str {
    uri.trim_end_matches('#').rsplit('/').next().unwrap_or(uri)
}

pub(super) static NETWORK_REF: Rule = Rule {
    id: "contract/network-ref",
    severity: Severity::Error,
    summary: "A `$ref` points at the network",
    why: "Clients must not fetch it, and nor does mcprove, so the schema cannot be used. A URL that \
        is the `$id` of a part of the same schema is fine.",
    fix: "Copy the referenced schema into `$defs` and point the `$ref` there.",
    requirements: &["schema-self-contained"],
    judge: Judge::Catalog(|catalog, _, findings| {
        catalog.require_tools()?;
        for schema in catalog.tools.iter().flat_map(|tool| tool.schemas()) {
            for (node, broken) in broken_references(&Tree::new(schema.root)) {
                if broken == Broken::Network {
                    findings
                        .report(
                            "network",
                            "a `$ref` points at the network, which clients do not fetch",
                        )
                        .breaks("schema-self-contained", catalog.revision)
                        .tool(schema.tool.name())
                        .evidence(schema.cite(node, "$ref", ""));
                }
            }
        }
        Ok(())
    }),
};

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::*;
    use super::*;

    #[test]
    fn only_a_keyword_that_leaves_the_schema_counts() {
        let url = "https://schemas.invalid/note.json";
        let findings = judge(&NETWORK_REF, &with_parameter(json!({"$ref": url})));
        assert_eq!(locations(&findings), ["tools[a].inputSchema.properties.p.$ref"]);
        for schema in [
            json!({"$ref": url, "$defs": {"note": {"$id": url}}}),
            json!({"properties": {"$ref": {"const": url}}, "default": {"$ref": url}}),
            json!({"$ref": "#/$defs/absent"}),
        ] {
            assert_eq!(worst(&NETWORK_REF, &with_parameter(schema.clone())), None, "{schema}");
        }
    }
}
