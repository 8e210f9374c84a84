//! Valid schemas that disagree with themselves.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::catalog::ToolSchema;
use crate::finding::Findings;
use crate::prose::{excerpt, list};
use crate::rule::{Judge, Judged};
use crate::schema::{Node, Tree, Validator};
use crate::{Catalog, Rule, Settings, Severity, Tool};

/// Each such check compiles the schema's definitions again.
const MAX_REFERRING_CHECKS: usize = 32;
const MAX_EXAMPLES: usize = 16;
const BOUNDS: [(&str, &str); 4] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
];

pub(super) static RULE: Rule = Rule {
    id: "contract/schema-contradiction",
    severity: Severity::Warning,
    summary: "`required` names a missing property, or a default or example fails its own schema",
    why: "Models copy defaults and examples, and cannot supply a field that nothing describes. \
        Bounds and enums that no value can meet count too. `\"default\": null` on an optional \
        parameter, which Python frameworks write, is only advice.",
    fix: "Make the value and its schema agree.",
    requirements: &[],
    judge: Judge::Catalog(judge),
};

fn judge(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    let mut values = Values::default();
    for schema in catalog.tools.iter().flat_map(Tool::schemas) {
        values.referring_checks = 0;
        let tree = Tree::new(schema.root);
        for node in tree.nodes().filter(|node| !node.is_condition()) {
            judge_structure(schema, node, findings);
            if schema.field == "inputSchema" {
                values.judge(schema, node, findings);
            }
        }
    }
    Ok(())
}

fn judge_structure(schema: ToolSchema, node: Node, findings: &mut Findings) {
    let own = node.value();
    // Otherwise the names may be defined in a schema that applies beside this one.
    let stands_alone = !node.is_branch()
        && !matches!(node.keyword(), "$defs" | "definitions")
        && (node.has("properties") || node.parent().is_none())
        && !own["additionalProperties"].is_object()
        && !["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"]
            .iter()
            .any(|key| node.has(key));
    let undefined = node.undefined_required();
    if stands_alone && !undefined.is_empty() {
        let note = format!(
            "`properties` has no {}",
            list(undefined.iter().map(|name| format!("`{}`", excerpt(name))))
        );
        findings
            .report("required", "`required` names a property that the schema does not define")
            .fix("Define the property, or correct its name in `required`.")
            .tool(schema.tool.name())
            .evidence(schema.cite(node, "required", note));
    }
    let crossed = BOUNDS.iter().find(|(low, high)| {
        own[low].as_f64().zip(own[high].as_f64()).is_some_and(|(low, high)| low > high)
    });
    let unmeetable = crossed
        .map(|(low, high)| (*low, format!("above `{high}`, which is {}", own[high])))
        .or_else(|| {
            let choices = own["enum"].as_array()?;
            let fits = |choice: &Value| match choice {
                Value::String(_) => node.has_type("string"),
                Value::Number(_) => node.has_type("number") || node.has_type("integer"),
                Value::Bool(_) => node.has_type("boolean"),
                Value::Array(_) => node.has_type("array"),
                Value::Object(_) => node.has_type("object"),
                Value::Null => node.has_type("null"),
            };
            (node.has("type") && !choices.iter().any(fits))
                .then(|| ("enum", format!("none is of type {}", excerpt(&own["type"].to_string()))))
        });
    if let Some((keyword, note)) = unmeetable {
        findings
            .report("unmeetable", "no value can satisfy a schema")
            .fix(
                "Correct the bound, the type or the enum. An array's choices belong under `items`.",
            )
            .tool(schema.tool.name())
            .evidence(schema.cite(node, keyword, note));
    }
}

/// Checks defaults and examples. Catalogs repeat subschemas, so each is compiled once.
#[derive(Default)]
struct Values {
    compiled: HashMap<String, Option<Validator>>,
    referring_checks: usize,
}

impl Values {
    fn judge(&mut self, schema: ToolSchema, node: Node, findings: &mut Findings) {
        let own = node.value();
        let examples = own["examples"].as_array().into_iter().flatten().take(MAX_EXAMPLES);
        let mut given: Vec<_> =
            own.get("default").map(|value| ("default", value)).into_iter().collect();
        given.extend(examples.map(|value| ("examples", value)));
        // OpenAPI's way to allow null.
        given.retain(|(_, value)| !(value.is_null() && own["nullable"] == true));
        if given.is_empty() {
            return;
        }
        let Some(validator) = self.validator(schema.root, own) else { return };
        for (keyword, value) in given {
            let Some(reason) = validator.first_error(value) else { continue };
            let finding = match (keyword, value) {
                ("default", Value::Null) => findings
                    .report("null", "a default is null, which its own schema does not allow")
                    .severity(Severity::Info)
                    .fix("Leave the default out, or allow null in the type (`str | None` in Python)."),
                ("default", _) => findings.report(keyword, "a default fails its own schema"),
                _ => findings.report(keyword, "an example fails its own schema"),
            };
            finding.tool(schema.tool.name()).evidence(schema.cite(node, keyword, reason));
        }
    }

    /// `None` where the subschema cannot be judged apart from its root.
    fn validator(&mut self, root: &Value, subschema: &Value) -> Option<&Validator> {
        let mut alone = subschema.clone();
        let members = alone.as_object_mut()?;
        members.retain(|key, _| {
            !matches!(key.as_str(), "description" | "title" | "default" | "examples")
        });
        let mut carried = vec!["$schema"];
        if Tree::new(subschema).nodes().any(|node| node.has("$ref")) {
            self.referring_checks += 1;
            let is_defined =
                |to: &str| to.starts_with("#/$defs/") || to.starts_with("#/definitions/");
            if self.referring_checks > MAX_REFERRING_CHECKS
                || !Tree::new(root)
                    .nodes()
                    .filter_map(|node| node.value()["$ref"].as_str())
                    .all(is_defined)
            {
                return None;
            }
            carried.extend(["$defs", "definitions"]);
        }
        members.extend(
            carried.into_iter().filter_map(|key| Some((key.to_owned(), json!(root.get(key)?)))),
        );
        self.compiled
            .entry(alone.to_string())
            .or_insert_with(|| Validator::new(&alone).ok())
            .as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{with_parameter, with_schema, worst};
    use super::*;

    #[test]
    fn contradictions_are_warnings() {
        for schema in [
            json!({"properties": {"a": {}}, "required": ["b"]}),
            json!({"type": "integer", "default": "10"}),
            json!({"enum": ["a"], "examples": ["a", "b"]}),
            json!({"minimum": 5, "maximum": 1}),
            json!({"type": "array", "enum": ["a"]}),
        ] {
            assert_eq!(
                worst(&RULE, &with_parameter(schema.clone())),
                Some(Severity::Warning),
                "{schema}"
            );
        }
    }

    #[test]
    fn a_default_is_checked_through_references() {
        for (default, severity) in [("a", None), ("b", Some(Severity::Warning))] {
            let properties = json!({"p": {"$ref": "#/$defs/kind", "default": default}});
            let schema = json!({"properties": properties, "$defs": {"kind": {"enum": ["a"]}}});
            assert_eq!(worst(&RULE, &with_schema(schema)), severity);
        }
    }

    #[test]
    fn a_null_default_is_advice() {
        assert_eq!(
            worst(&RULE, &with_parameter(json!({"type": "string", "default": null}))),
            Some(Severity::Info)
        );
    }

    #[test]
    fn legal_idioms_are_quiet() {
        for schema in [
            json!({"properties": {"a": {}, "b": {}}, "oneOf": [{"properties": {}, "required": ["a"]}]}),
            json!({"properties": {}, "allOf": [{"properties": {"a": {}}}], "required": ["a"]}),
            json!({"type": "string", "nullable": true, "default": null}),
            json!({"type": "string", "format": "email", "default": "nobody"}),
            json!({"type": "integer", "default": 2.0}),
            json!({"properties": {"default": {"type": "string"}}, "type": "object"}),
            json!({"not": {"minimum": 5, "maximum": 1}}),
        ] {
            assert_eq!(worst(&RULE, &with_parameter(schema.clone())), None, "{schema}");
        }
    }
}
