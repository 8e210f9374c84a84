//! Output schemas that some clients refuse.

use super::client::*;
use super::limit::Limit;
use crate::catalog::ToolSchema;
use crate::prose::excerpt;
use crate::rule::{Judge, Unobserved};
use crate::schema::Dialect;
use crate::{Catalog, Evidence, Rule, Severity, Tool};

fn output_schemas(catalog: &Catalog) -> Result<Vec<ToolSchema<'_>>, Unobserved> {
    catalog.require_tools()?;
    let schemas: Vec<_> = catalog.tools.iter().filter_map(Tool::output).collect();
    if schemas.is_empty() {
        Err(Unobserved::skipped("no tool has an output schema"))
    } else {
        Ok(schemas)
    }
}

pub(super) static ROOT: Rule = Rule {
    id: "portability/output-schema-root",
    severity: Severity::Warning,
    summary: "An output schema's root is not an object",
    why: "Revision 2026-07-28 allows it, but clients on version 1 of the TypeScript SDK reject the \
        whole tool list. In earlier revisions it is `contract/invalid-schema`.",
    fix: "Wrap the value in an object, such as `{\"items\": […]}`.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit = Limit::refused("an output schema's root is not an object", &[TYPESCRIPT_SDK]);
        let is_legal = catalog.revision.is_none_or(|revision| revision.is_modern());
        for ToolSchema { tool, root, field } in output_schemas(catalog)? {
            if is_legal && root.is_object() && root["type"] != "object" {
                limit.report(settings, findings).tool(tool.name()).evidence(tool.cite(field, ""));
            }
        }
        Ok(())
    }),
};

pub(super) static DIALECT: Rule = Rule {
    id: "portability/output-schema-dialect",
    severity: Severity::Warning,
    summary: "An output schema declares draft-07",
    why: "That is legal, and version 1 of the TypeScript SDK writes it by default, but Claude Desktop \
        has failed every call to such a tool before sending it (reported in September 2026).",
    fix: "Leave `$schema` out of the listed output schema, or generate it as 2020-12. Version 1 of the \
        TypeScript SDK adds it by default.",
    requirements: &["schema-2020-12-recommended"],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit = Limit::refused("an output schema declares draft-07", &[CLAUDE_DESKTOP]);
        for ToolSchema { tool, root, .. } in output_schemas(catalog)? {
            if Dialect::of(root) == Dialect::DRAFT_07 {
                let declared = excerpt(&root["$schema"].to_string());
                let evidence =
                    Evidence::catalog(tool.location("outputSchema.$schema"), declared, "");
                limit
                    .report(settings, findings)
                    .breaks("schema-2020-12-recommended", catalog.revision)
                    .tool(tool.name())
                    .evidence(evidence);
            }
        }
        Ok(())
    }),
};

#[cfg(test)]
mod tests {
    use mcprove_wire::Revision;
    use serde_json::{Value, json};

    use super::*;
    use crate::rules::contract::testing::*;

    fn returning(schema: Value) -> Catalog {
        catalog([json!({"name": "a", "outputSchema": schema})])
    }

    #[test]
    fn a_root_is_judged_here_only_where_it_is_legal() {
        let mut listed = returning(json!({"type": "array"}));
        assert_eq!(worst(&ROOT, &listed), Some(Severity::Warning));
        listed.revision = Some(Revision::V2025_11_25);
        assert_eq!(worst(&ROOT, &listed), None);
        assert_eq!(worst(&ROOT, &returning(json!({"type": "object"}))), None);
    }

    #[test]
    fn only_a_declared_draft_07_is_refused() {
        let declared = json!({"$schema": "http://json-schema.org/draft-07/schema#"});
        assert_eq!(worst(&DIALECT, &returning(declared)), Some(Severity::Warning));
        assert_eq!(worst(&DIALECT, &returning(json!({"type": "object"}))), None);
    }
}
