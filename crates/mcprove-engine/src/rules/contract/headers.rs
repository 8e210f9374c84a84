//! `x-mcp-header`, which mirrors an argument in an HTTP header.

use std::collections::HashSet;

use serde_json::Value;

use crate::finding::Findings;
use crate::prose::{among, words};
use crate::rule::{Judge, Judged, Unobserved};
use crate::schema::{Node, Tree};
use crate::{Catalog, Confidence, Rule, Settings, Severity};

const KEYWORD: &str = "x-mcp-header";
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub(super) static INVALID: Rule = Rule {
    id: "contract/invalid-header-annotation",
    severity: Severity::Error,
    summary: "An `x-mcp-header` annotation is invalid",
    why: "HTTP clients must drop a tool whose annotation is invalid, so the model never sees it.",
    fix: "Put `x-mcp-header` only on string, integer or boolean properties that are reached through \
        `properties` alone, and give each a name of its own in letters, digits and hyphens.",
    requirements: &[
        "tools-header-name-token",
        "tools-header-name-unique",
        "tools-header-primitive-only",
        "tools-header-integer-range",
        "tools-header-statically-reachable",
    ],
    judge: Judge::Catalog(invalid),
};

fn invalid(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    for tool in &catalog.tools {
        let mut taken = HashSet::new();
        for node in Tree::new(tool.input_schema()).nodes().filter(|node| node.has(KEYWORD)) {
            if let Some((problem, row)) = problem(node, &mut taken) {
                findings
                    .report(
                        problem,
                        format!("an `x-mcp-header` {problem}, so HTTP clients drop the tool"),
                    )
                    .breaks(row, catalog.revision)
                    .tool(tool.name())
                    .evidence(tool.input().cite(node, KEYWORD, ""));
            }
        }
    }
    Ok(())
}

fn problem(node: Node, taken: &mut HashSet<String>) -> Option<(&'static str, &'static str)> {
    let schema = node.value();
    let name = schema[KEYWORD].as_str().unwrap_or("");
    let is_token_byte =
        |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let values = schema["enum"].as_array().into_iter().flatten();
    let mut numbers =
        values.chain([&schema["const"], &schema["default"]]).filter_map(Value::as_f64);
    if name.is_empty() || !name.bytes().all(is_token_byte) {
        Some(("is not a valid header name", "tools-header-name-token"))
    } else if !taken.insert(name.to_ascii_lowercase()) {
        Some(("repeats a header name", "tools-header-name-unique"))
    } else if node.parent().is_none() || node.steps().any(|step| step.property().is_none()) {
        Some(("is not reached through `properties` alone", "tools-header-statically-reachable"))
    } else if ["number", "object", "array"].iter().any(|name| node.has_type(name)) {
        Some((
            "is on a property that is not a string, integer or boolean",
            "tools-header-primitive-only",
        ))
    } else if numbers.any(|number| number.abs() > MAX_SAFE_INTEGER) {
        Some(("is on an integer beyond 2^53", "tools-header-integer-range"))
    } else {
        None
    }
}

pub(super) static SENSITIVE: Rule = Rule {
    id: "contract/sensitive-header",
    severity: Severity::Warning,
    summary: "A password, key or token is mirrored in an HTTP header",
    why: "Proxies and load balancers read and log the headers that `x-mcp-header` asks for.",
    fix: "Remove `x-mcp-header` from this parameter.",
    requirements: &["tools-header-not-sensitive"],
    judge: Judge::Catalog(|catalog, _, findings| {
        let mut judged = Err(Unobserved::skipped("no tool uses `x-mcp-header`"));
        for tool in &catalog.tools {
            for node in Tree::new(tool.input_schema()).nodes().filter(|node| node.has(KEYWORD)) {
                judged = Ok(());
                if node.property().is_some_and(is_secret) {
                    findings
                        .report("secret", "a secret is mirrored in an HTTP header")
                        .breaks("tools-header-not-sensitive", catalog.revision)
                        .confidence(Confidence::Medium)
                        .tool(tool.name())
                        .evidence(tool.input().cite(node, KEYWORD, ""));
                }
            }
        }
        judged
    }),
};

fn is_secret(name: &str) -> bool {
    match &words(name)[..] {
        [.., kind, last] if among(last, "key token") => {
            among(kind, "api access auth bearer private secret refresh session")
        }
        [.., last] => {
            among(last, "password passphrase secret apikey token credential credentials ssn")
        }
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::*;
    use super::*;

    #[test]
    fn each_requirement_is_checked() {
        let header = |name: &str, kind: &str| json!({"type": kind, KEYWORD: name});
        for (schema, said) in [
            (header("My Region", "string"), "valid header name"),
            (header("Ratio", "number"), "not a string"),
            (json!({"items": header("Tag", "string")}), "not reached"),
            (
                json!({"properties": {"a": header("Id", "string"), "b": header("ID", "string")}}),
                "repeats",
            ),
            (json!({"type": "integer", KEYWORD: "N", "default": 1_u64 << 60}), "2^53"),
        ] {
            assert!(judge(&INVALID, &with_parameter(schema))[0].message.contains(said), "{said}");
        }
        let nested = json!({"properties": {"a": header("Region", "string"), KEYWORD: {}}});
        assert_eq!(worst(&INVALID, &with_parameter(nested)), None);
    }

    #[test]
    fn only_secrets_are_sensitive() {
        for (name, fires) in
            [("apiKey", true), ("db_password", true), ("page_token", false), ("key", false)]
        {
            let listed = catalog([tool("a", "", json!({name: {KEYWORD: "X"}}))]);
            assert_eq!(worst(&SENSITIVE, &listed).is_some(), fires, "{name}");
        }
    }
}
