//! Whether each schema is one that a client can use.

use mcprove_wire::Revision;
use serde_json::Value;

use super::references::{Broken, broken_references};
use crate::catalog::ToolSchema;
use crate::finding::Findings;
use crate::prose::excerpt;
use crate::rule::{Judge, Judged};
use crate::schema::{Dialect, Tree, Violation, check_limits};
use crate::{Catalog, Rule, Settings, Severity, Tool};

pub(super) static INVALID: Rule = Rule {
    id: "contract/invalid-schema",
    severity: Severity::Error,
    summary: "An input or output schema is invalid, or has a `$ref` that does not resolve",
    why: "One bad schema makes the TypeScript SDK's clients reject the whole tool list, and model \
        APIs the whole request. A schema is judged in the dialect that it declares, else in 2020-12. \
        One that is valid but too costly to evaluate is a warning.",
    fix: "Correct the keyword, and validate the schema against its meta-schema in a test.",
    requirements: &[
        "tools-input-schema-object",
        "tools-output-schema-object-root",
        "tools-output-schema-any-root",
        "schema-valid-for-dialect",
        "schema-valid-early",
    ],
    judge: Judge::Catalog(invalid),
};

fn invalid(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    let any_output = catalog.revision.is_none_or(|revision| revision.is_modern());
    for schema in catalog.tools.iter().flat_map(Tool::schemas) {
        let (tool, field) = (schema.tool, schema.field);
        let may_be_any = any_output && field == "outputSchema" && schema.root.is_object();
        if schema.root["type"] != "object" && !may_be_any {
            let (problem, fix) = root_problem(schema.root);
            let row = match field {
                "inputSchema" => "tools-input-schema-object",
                _ if any_output => "tools-output-schema-any-root",
                _ => "tools-output-schema-object-root",
            };
            findings
                .report(&format!("{field} {problem}"), format!("`{field}` {problem}"))
                .breaks(row, catalog.revision)
                .severity(Severity::Error)
                .fix(fix)
                .tool(tool.name())
                .evidence(
                    tool.cite(
                        field,
                        "clients built on the TypeScript SDK reject the whole tool list",
                    ),
                );
        }
        if schema.root.is_object() {
            judge_keywords(schema, catalog.revision, findings);
        }
    }
    Ok(())
}

fn root_problem(root: &Value) -> (&'static str, &'static str) {
    match root.as_object() {
        None => (
            "is missing or is not a JSON object",
            "Give a JSON Schema object; `{\"type\": \"object\", \"properties\": {}}` if there are no fields.",
        ),
        Some(members) if members.len() == 1 && members.contains_key("$schema") => (
            "holds only `$schema`, with no type and no parameters",
            "The schema generator gave nothing, as zod-to-json-schema does for zod 4 schemas. Use \
             `z.toJSONSchema`, or depend on zod 3.",
        ),
        Some(members) if members.contains_key("_def") || members.contains_key("~standard") => (
            "is a serialized validator object, not JSON Schema",
            "Convert it to JSON Schema before listing it, as with `z.toJSONSchema`.",
        ),
        Some(_) => (
            "lacks `\"type\": \"object\"` at its root",
            "Make the root `{\"type\": \"object\", \"properties\": {…}}`, with each field under `properties`.",
        ),
    }
}

fn judge_keywords(schema: ToolSchema, revision: Option<Revision>, findings: &mut Findings) {
    let tree = Tree::new(schema.root);
    let mut report = |cause: &str, message: &str, fix: &str, evidence| {
        let finding = findings.report(cause, message);
        finding.fix(fix).tool(schema.tool.name()).evidence(evidence);
        let is_early = revision.is_some_and(|revision| revision < Revision::V2025_11_25);
        finding.breaks(
            if is_early { "schema-valid-early" } else { "schema-valid-for-dialect" },
            revision,
        );
    };
    // What only draft-07 allows is `contract/dialect-mismatch`.
    let is_mismatch = |violation: &Violation| {
        schema.root.get("$schema").is_none() && violation.keyword == "items"
    };
    for violation in Dialect::of(schema.root).violations(&tree).iter().filter(|v| !is_mismatch(v)) {
        let Violation { node, keyword, reason } = violation;
        let (message, note) = match keyword.as_str() {
            "" => ("a value stands where a schema belongs".to_owned(), ""),
            "type" => ("a schema has an invalid `type`".to_owned(), ""),
            _ => (
                format!("a schema has an invalid `{}`", excerpt(keyword)),
                reason.split_once(": ").map_or("", |(_, why)| why),
            ),
        };
        report(
            &format!("keyword {keyword}"),
            &message,
            fix_for(keyword),
            schema.cite(*node, keyword, note),
        );
    }
    for (node, _) in
        broken_references(&tree).into_iter().filter(|(_, how)| *how == Broken::Dangling)
    {
        let fix = "Put the definition in this tool's own schema: a `$ref` is read from that root.";
        report("reference", "a `$ref` does not resolve", fix, schema.cite(node, "$ref", ""));
    }
    for node in
        tree.nodes().filter(|node| node.value()["pattern"].as_str().is_some_and(is_unbalanced))
    {
        let (message, fix) =
            ("a `pattern` is not a regular expression", "Close or escape the bracket.");
        report("pattern", message, fix, schema.cite(node, "pattern", "a bracket has no partner"));
    }
    if let Err(reason) = check_limits(schema.root) {
        findings
            .report("limits", "a schema is too costly to evaluate")
            .severity(Severity::Warning)
            .fix("Flatten the schema, and break any cycle of references that reads no input.")
            .tool(schema.tool.name())
            .evidence(schema.tool.cite(schema.field, reason));
    }
}

fn fix_for(keyword: &str) -> &'static str {
    match keyword {
        "" => "Write a schema there, such as `{\"type\": \"string\"}`.",
        "type" => {
            "Use string, number, integer, boolean, object, array or null; leave `type` out to allow any."
        }
        "required" => "List each required name once, in an array beside the parent's `properties`.",
        "exclusiveMinimum" | "exclusiveMaximum" => {
            "Give the bound itself, as in `\"exclusiveMinimum\": 0`."
        }
        "properties" => "Make `properties` an object that maps each name to a schema.",
        _ => INVALID.fix,
    }
}

/// Regex engines differ in much else, so only what all of them refuse counts.
fn is_unbalanced(pattern: &str) -> bool {
    let (mut depth, mut in_class) = (0, false);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' if chars.next().is_none() => return true,
            '[' => in_class = true,
            ']' => in_class = false,
            '(' if !in_class => depth += 1,
            ')' if !in_class && depth == 0 => {
                return !pattern.contains("[]") && !pattern.contains("[^]");
            }
            ')' if !in_class => depth -= 1,
            _ => {}
        }
    }
    in_class || depth > 0
}

pub(super) static DIALECT_MISMATCH: Rule = Rule {
    id: "contract/dialect-mismatch",
    severity: Severity::Warning,
    summary: "A schema with no `$schema` uses draft-07 forms that 2020-12 reads differently",
    why: "Clients read such a schema as 2020-12, where an array under `items` is invalid and \
        `dependencies` is ignored. `definitions` is fine, since a `$ref` can point anywhere.",
    fix: "Use the 2020-12 form, or declare draft-07 in `$schema`.",
    requirements: &["schema-valid-for-dialect"],
    judge: Judge::Catalog(|catalog, _, findings| {
        catalog.require_tools()?;
        let schemas = catalog.tools.iter().flat_map(Tool::schemas);
        for schema in schemas.filter(|schema| schema.root.get("$schema").is_none()) {
            for node in Tree::new(schema.root).nodes() {
                let (keyword, effect, successor) = if node.value()["items"].is_array() {
                    ("items", "an array under `items` is invalid", "`prefixItems`")
                } else if node.value()["dependencies"].is_object()
                    && !node.value()["dependencies"]["type"].is_string()
                {
                    (
                        "dependencies",
                        "`dependencies` is ignored",
                        "`dependentRequired` or `dependentSchemas`",
                    )
                } else {
                    continue;
                };
                let finding = findings
                    .report(
                        keyword,
                        format!("a schema with no `$schema` is read as 2020-12, where {effect}"),
                    )
                    .fix(format!("Use {successor}, or declare draft-07 in `$schema`."))
                    .tool(schema.tool.name())
                    .evidence(schema.cite(node, keyword, ""));
                if keyword == "items" {
                    finding.breaks("schema-valid-for-dialect", catalog.revision);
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

    const DRAFT_07: &str = "http://json-schema.org/draft-07/schema#";

    #[test]
    fn the_root_must_be_an_object_schema() {
        for (schema, said) in [
            (json!(null), "missing"),
            (json!({"$schema": DRAFT_07}), "only `$schema`"),
            (json!({"type": "array"}), "lacks"),
        ] {
            let findings = judge(&INVALID, &with_schema(schema));
            assert!(findings.len() == 1 && findings[0].message.contains(said), "{findings:?}");
        }
    }

    #[test]
    fn the_output_root_depends_on_the_revision() {
        let mut listed = with_parameter(json!({}));
        listed.tools[0].0["outputSchema"] = json!({"type": "array"});
        for (revision, severity) in
            [(Revision::V2025_11_25, Some(Severity::Error)), (Revision::V2026_07_28, None)]
        {
            listed.revision = Some(revision);
            assert_eq!(worst(&INVALID, &listed), severity);
        }
    }

    #[test]
    fn a_bad_keyword_is_found_where_it_stands() {
        for (schema, place) in [
            (json!({"items": {"anyOf": [{"type": "int"}]}}), ".items.anyOf[0].type"),
            (json!({"type": "string", "required": true}), ".required"),
            (json!({"minimum": 0, "exclusiveMinimum": true}), ".exclusiveMinimum"),
            (json!("string"), ""),
            (json!({"$ref": "#/$defs/absent"}), ".$ref"),
            (json!({"$ref": "note.json"}), ".$ref"),
            (json!({"pattern": "^[a-z+$"}), ".pattern"),
        ] {
            let findings = judge(&INVALID, &with_parameter(schema));
            assert_eq!(locations(&findings), [format!("tools[a].inputSchema.properties.p{place}")]);
            assert_eq!(findings[0].severity, Severity::Error);
        }
    }

    #[test]
    fn unusual_schemas_are_valid() {
        for schema in [
            json!({"format": "made-up", "nullable": true, "pattern": r"^(?P<a>[\w-.(])\)[^]$"}),
            json!({"properties": {"type": {}, "required": true, "$ref": {}}}),
            json!({"items": {"$ref": "#/properties/p"}}),
            json!({"$ref": "#leaf", "$defs": {"a": {"$anchor": "leaf"}}}),
            json!({"$id": "urn:a", "items": {"$ref": "#/$defs/a"}, "$defs": {"a": {}}}),
            json!({"$ref": "https://schemas.invalid/a"}),
        ] {
            assert_eq!(worst(&INVALID, &with_parameter(schema.clone())), None, "{schema}");
        }
    }

    #[test]
    fn an_endless_schema_is_a_warning() {
        assert_eq!(
            worst(&INVALID, &with_parameter(json!({"$ref": "#/properties/p"}))),
            Some(Severity::Warning)
        );
    }

    #[test]
    fn draft_07_forms_need_declaring() {
        for form in [json!({"items": [{}]}), json!({"dependencies": {"a": ["b"]}})] {
            let mut listed = with_parameter(form);
            assert_eq!(
                (worst(&DIALECT_MISMATCH, &listed), worst(&INVALID, &listed)),
                (Some(Severity::Warning), None)
            );
            listed.tools[0].0["inputSchema"]["$schema"] = DRAFT_07.into();
            assert_eq!((worst(&DIALECT_MISMATCH, &listed), worst(&INVALID, &listed)), (None, None));
        }
        let harmless = json!({"definitions": {"a": {}}, "properties": {"dependencies": {}}});
        assert_eq!(worst(&DIALECT_MISMATCH, &with_parameter(harmless)), None);
    }
}
