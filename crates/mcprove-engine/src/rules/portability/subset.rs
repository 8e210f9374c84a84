//! The part of JSON Schema that Gemini and Vertex AI take. Many clients clean schemas for them first.

use super::client::*;
use super::limit::{Limit, first_of, judge_nodes};
use crate::prose::among;
use crate::rule::Judge;
use crate::schema::{Node, Tree};
use crate::{Rule, Severity};

const GOOGLE: &[Client] = &[GEMINI, VERTEX];

pub(super) static UNSUPPORTED_KEYWORD: Rule = Rule {
    id: "portability/unsupported-keyword",
    severity: Severity::Info,
    summary: "An input schema has a keyword that Gemini does not know",
    why: "Gemini refuses `$schema`, `additionalProperties` and the exclusive bounds where a client \
        passes the schema on as it is.",
    fix: "Drop `$schema` and `additionalProperties` from the listed schema, and use `minimum` and `maximum`.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit = Limit::advised(
            "a schema has `$schema`, `additionalProperties` or an exclusive bound",
            GOOGLE,
        );
        judge_nodes(
            catalog,
            settings,
            findings,
            &[(limit, |node| {
                first_of(
                    node,
                    &["exclusiveMinimum", "exclusiveMaximum", "additionalProperties", "$schema"],
                )
            })],
        )
    }),
};

pub(super) static STRING_FORMAT: Rule = Rule {
    id: "portability/string-format",
    severity: Severity::Info,
    summary: "A string has a `format` that some client refuses",
    why: "Gemini takes only `date-time` and `enum`, and Augment does not start a server whose \
        schemas have a format that it does not know, such as `uuid`.",
    fix: "Drop `format`, and say in the description what the string must look like.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit = Limit::advised(
            "a string has a `format` other than `date-time`",
            &[GEMINI, VERTEX, AUGMENT],
        );
        judge_nodes(
            catalog,
            settings,
            findings,
            &[(limit, |node| {
                let format = node.value()["format"].as_str()?;
                (node.has_type("string") && !among(format, "enum date-time")).then_some("format")
            })],
        )
    }),
};

pub(super) static OBJECT_KEYWORDS: Rule = Rule {
    id: "portability/object-keywords",
    severity: Severity::Info,
    summary: "`properties` or `required` stands where Gemini does not allow it",
    why: "Gemini wants both only on `\"type\": \"object\"`, and each required name among the same \
        schema's `properties`, even in a branch of `anyOf`.",
    fix: "Give that schema `\"type\": \"object\"` and define each required name in it.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        judge_nodes(
            catalog,
            settings,
            findings,
            &[
                (
                    Limit::advised(
                        "`properties` or `required` is on a schema that is not of type object",
                        GOOGLE,
                    ),
                    |node| {
                        first_of(node, &["properties", "required"])
                            .filter(|_| !node.has_type("object") && node.parent().is_some())
                    },
                ),
                (
                    Limit::advised(
                        "a required name is not among the same schema's `properties`",
                        GOOGLE,
                    ),
                    |node| {
                        (node.has_type("object") && !node.undefined_required().is_empty())
                            .then_some("required")
                    },
                ),
            ],
        )
    }),
};

pub(super) static REFERENCE: Rule = Rule {
    id: "portability/reference",
    severity: Severity::Info,
    summary: "An input schema uses `$ref`",
    why: "Gemini allows only `description` and `default` beside a `$ref`, and has failed to resolve \
        references into `$defs`.",
    fix: "Inline the definitions in the listed schema.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let limit =
            Limit::advised("an input schema uses `$ref`", GOOGLE).with_effect("at times refused");
        judge_nodes(catalog, settings, findings, &[(limit, |node| node.has("$ref").then_some(""))])
    }),
};

pub(super) static UNION: Rule = Rule {
    id: "portability/union",
    severity: Severity::Info,
    summary: "A schema has a union in a form that Vertex AI refuses",
    why: "Vertex AI takes neither a list under `type`, in input or output, nor `anyOf` with a \
        keyword such as `description` beside it. Generators write both for optional values.",
    fix: "Give an optional parameter one type, and leave it out of `required`.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        let type_list = Limit::advised("`type` is a list", &[VERTEX]);
        let is_list = |node: Node| node.value()["type"].is_array().then_some("type");
        judge_nodes(
            catalog,
            settings,
            findings,
            &[
                (type_list, is_list),
                (Limit::advised("`anyOf` has other keywords beside it", &[VERTEX]), |node| {
                    (node.has("anyOf") && node.value().as_object()?.len() > 1).then_some("")
                }),
            ],
        )?;
        for schema in catalog.model_tools().filter_map(|tool| tool.output()) {
            for node in Tree::new(schema.root).nodes().filter(|node| is_list(*node).is_some()) {
                let evidence = schema.cite(node, "type", "");
                type_list.report(settings, findings).tool(schema.tool.name()).evidence(evidence);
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
    fn each_form_is_advice_and_its_neighbour_is_fine() {
        let object =
            |name: &str| json!({"type": "object", "properties": {name: {}}, "required": ["a"]});
        let string = |format| json!({"type": "string", "format": format});
        for (rule, refused, taken) in [
            (&UNSUPPORTED_KEYWORD, json!({"exclusiveMinimum": 0}), object("additionalProperties")),
            (&STRING_FORMAT, string("uri"), string("date-time")),
            (&STRING_FORMAT, string("uuid"), json!({"type": "integer", "format": "int32"})),
            (&OBJECT_KEYWORDS, object("b"), object("a")),
            (&OBJECT_KEYWORDS, json!({"anyOf": [{"required": ["a"]}]}), json!({})),
            (&REFERENCE, json!({"$ref": "#/$defs/a"}), object("$ref")),
            (&UNION, json!({"type": ["string", "null"]}), json!({"type": "string"})),
            (&UNION, json!({"anyOf": [{}], "title": "A"}), json!({"anyOf": [{}]})),
        ] {
            assert_eq!(
                worst(rule, &with_parameter(refused.clone())),
                Some(Severity::Info),
                "{refused}"
            );
            assert_eq!(worst(rule, &with_parameter(taken.clone())), None, "{taken}");
        }
    }
}
