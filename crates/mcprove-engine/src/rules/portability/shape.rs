//! Forms of input schema that major clients refuse.

use super::client::*;
use super::limit::{Limit, first_of, judge_nodes};
use crate::rule::Judge;
use crate::schema::{Dialect, Node, Tree};
use crate::{Rule, Severity};

fn is_parameter(node: Node) -> bool {
    node.property().is_some() && node.steps().count() == 1
}

pub(super) static TOP_LEVEL_COMBINATOR: Rule = Rule {
    id: "portability/top-level-combinator",
    severity: Severity::Warning,
    summary: "An input schema has `oneOf`, `anyOf`, `allOf`, `enum` or `not` at its root",
    why: "The Claude and OpenAI APIs refuse the whole request, which stops the session. Claude Code \
        merges the branches or skips the tool. Inside a property these keywords are fine.",
    fix: "List all parameters under `properties`, say in the description which go together, and check that in the handler.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        judge_nodes(
            catalog,
            settings,
            findings,
            &[
                (
                    Limit::refused(
                        "an input schema has `oneOf`, `anyOf` or `allOf` at its root",
                        &[CLAUDE, CLAUDE_CODE, OPENAI],
                    )
                    .with_effect("refused or rewritten"),
                    |node| {
                        first_of(node, &["oneOf", "anyOf", "allOf"])
                            .filter(|_| node.parent().is_none())
                    },
                ),
                (
                    Limit::refused("an input schema has `enum` or `not` at its root", &[OPENAI]),
                    |node| first_of(node, &["enum", "not"]).filter(|_| node.parent().is_none()),
                ),
            ],
        )
    }),
};

pub(super) static PROPERTY_NAME: Rule = Rule {
    id: "portability/property-name",
    severity: Severity::Warning,
    summary: "A parameter's name has a character or a length that the Claude API refuses",
    why: "Names such as `filter[status]` and `$top`, taken over from a web API, make it refuse the \
        whole request. Nested properties may have any name.",
    fix: "Use at most 64 letters, digits, `_`, `-` and `.`, and map the name back in the handler.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let problem = "a parameter's name does not match `^[a-zA-Z0-9_.-]{1,64}$`";
        judge_nodes(
            catalog,
            settings,
            findings,
            &[(Limit::refused(problem, &[CLAUDE, CLAUDE_CODE]), |node| {
                let name = node.property()?;
                let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
                let is_fine = (1..=64).contains(&name.len()) && name.bytes().all(is_plain);
                (!is_fine && is_parameter(node)).then_some("")
            })],
        )
    }),
};

pub(super) static ARRAY_WITHOUT_ITEMS: Rule = Rule {
    id: "portability/array-without-items",
    severity: Severity::Warning,
    summary: "An array in an input schema has no `items`",
    why: "OpenAI, Gemini and VS Code refuse every request while the tool is enabled. `prefixItems` \
        alone, which Python tuples give, is not enough.",
    fix: "Add `items` with the type of the elements.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit = Limit::refused("an array has no `items`", &[OPENAI, VSCODE, GEMINI]);
        judge_nodes(
            catalog,
            settings,
            findings,
            &[(limit, |node| {
                (node.has_type("array") && !node.has("items") && !node.is_condition()).then_some("")
            })],
        )
    }),
};

pub(super) static BOOLEAN_SCHEMA: Rule = Rule {
    id: "portability/boolean-schema",
    severity: Severity::Warning,
    summary: "A parameter's schema is `true` or `false`",
    why: "Go and Rust generators write `true` for a value of any type. Revisions before 2026-07-28 \
        demand an object there, and clients that check it drop all of the server's tools.",
    fix: "Write an object, such as `{\"description\": \"Any JSON value\"}`.",
    requirements: &["tools-input-schema-members"],
    judge: Judge::Catalog(|catalog, settings, findings| {
        catalog.require_tools()?;
        let limit = Limit::refused("a top-level property's schema is a boolean", &[CLAUDE_CODE]);
        for schema in catalog.tools.iter().flat_map(|tool| tool.schemas()) {
            for node in Tree::new(schema.root).nodes() {
                if node.value().is_boolean() && is_parameter(node) {
                    let evidence = schema.cite(node, "", "");
                    limit
                        .report(settings, findings)
                        .breaks("tools-input-schema-members", catalog.revision)
                        .tool(schema.tool.name())
                        .evidence(evidence);
                }
            }
        }
        Ok(())
    }),
};

pub(super) static MISSING_PROPERTIES: Rule = Rule {
    id: "portability/missing-properties",
    severity: Severity::Info,
    summary: "An input schema has no `properties`",
    why: "The specification allows this for a tool without parameters, but OpenAI refuses it where \
        the client does not add the key.",
    fix: "Add `\"properties\": {}`.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit = Limit::advised("an input schema has no `properties`", &[OPENAI]);
        judge_nodes(
            catalog,
            settings,
            findings,
            &[(limit, |node| {
                (node.parent().is_none() && node.has_type("object") && !node.has("properties"))
                    .then_some("")
            })],
        )
    }),
};

pub(super) static OLDER_DIALECT: Rule = Rule {
    id: "portability/older-dialect",
    severity: Severity::Warning,
    summary: "An input schema is valid in an older dialect but not in 2020-12",
    why: "The Claude API reads every schema as 2020-12, whatever `$schema` says, and refuses the whole \
        request. Declaring draft-07 is fine where the schema is valid in both.",
    fix: "Write tuples with `prefixItems` beside one `items` schema, and exclusive bounds as numbers.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        catalog.require_tools()?;
        let limit = Limit::refused(
            "an input schema is not valid JSON Schema 2020-12",
            &[CLAUDE, CLAUDE_CODE],
        );
        for tool in catalog.model_tools() {
            let root = tool.input_schema();
            let (dialect, limit) = match root.get("$schema") {
                Some(_) => (Dialect::of(root), limit),
                // `contract/dialect-mismatch` warns of this already.
                None => (Dialect::DRAFT_07, Limit { severity: Severity::Info, ..limit }),
            };
            let tree = Tree::new(root);
            let violations = Dialect::CURRENT.violations(&tree);
            if !violations.is_empty() && dialect.allows(root) {
                for violation in violations {
                    let evidence = tool.input().cite(violation.node, &violation.keyword, "");
                    limit.report(settings, findings).tool(tool.name()).evidence(evidence);
                }
            }
        }
        Ok(())
    }),
};

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::contract::testing::*;

    #[test]
    fn root_limits_do_not_reach_nested_schemas() {
        for (rule, schema) in [
            (&TOP_LEVEL_COMBINATOR, json!({"oneOf": [{}]})),
            (&TOP_LEVEL_COMBINATOR, json!({"not": {}})),
            (&PROPERTY_NAME, json!({"properties": {"filter[a]": {}}})),
            (&PROPERTY_NAME, json!({"properties": {"a".repeat(65): {}}})),
            (&BOOLEAN_SCHEMA, json!({"properties": {"a": true}})),
            (&MISSING_PROPERTIES, json!({"type": "object"})),
        ] {
            assert_eq!(worst(rule, &with_schema(schema.clone())), Some(rule.severity), "{schema}");
            assert_eq!(worst(rule, &with_parameter(schema.clone())), None, "{schema}");
        }
        let fine =
            json!({"properties": {"oneOf": {}, "a.b-c_1": {}}, "additionalProperties": true});
        for rule in [&TOP_LEVEL_COMBINATOR, &PROPERTY_NAME, &BOOLEAN_SCHEMA] {
            assert_eq!(worst(rule, &with_schema(fine.clone())), None);
        }
    }

    #[test]
    fn every_array_needs_items() {
        for (schema, fires) in [
            (json!({"anyOf": [{"type": ["array", "null"]}]}), true),
            (json!({"type": "array", "prefixItems": [{}]}), true),
            (json!({"type": "array", "items": {}}), false),
            (json!({"not": {"type": "array"}, "default": {"type": "array"}}), false),
        ] {
            assert_eq!(
                worst(&ARRAY_WITHOUT_ITEMS, &with_parameter(schema.clone())).is_some(),
                fires,
                "{schema}"
            );
        }
    }

    #[test]
    fn draft_07_is_fine_unless_2020_12_refuses_it() {
        for (parameter, severity) in [
            (json!({"items": [{}]}), Some(Severity::Warning)),
            (json!({"items": {}}), None),
            (json!({"type": "int"}), None),
        ] {
            let schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"p": parameter}});
            assert_eq!(worst(&OLDER_DIALECT, &with_schema(schema)), severity);
        }
    }
}
