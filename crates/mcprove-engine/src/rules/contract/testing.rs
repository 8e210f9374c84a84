//! Running one catalog rule in a test.

use serde_json::{Value, json};

use crate::finding::Findings;
use crate::rule::{Judge, Unobserved};
use crate::{Catalog, Evidence, Finding, Rule, Settings, Severity, Tool};

pub(crate) fn tool(name: &str, description: &str, properties: Value) -> Value {
    let schema = json!({"type": "object", "properties": properties});
    json!({"name": name, "description": description, "inputSchema": schema})
}

pub(crate) fn catalog(tools: impl IntoIterator<Item = Value>) -> Catalog {
    Catalog { tools: tools.into_iter().map(Tool).collect(), ..Catalog::default() }
}

/// A catalog of one tool with this input schema.
pub(crate) fn with_schema(schema: Value) -> Catalog {
    catalog([json!({"name": "a", "description": "Does one thing.", "inputSchema": schema})])
}

/// A catalog of one tool with one parameter.
pub(crate) fn with_parameter(schema: Value) -> Catalog {
    with_schema(json!({"type": "object", "properties": {"p": schema}}))
}

pub(crate) fn judge_with(
    rule: &'static Rule,
    catalog: &Catalog,
    settings: &Settings,
) -> Result<Vec<Finding>, Unobserved> {
    let Judge::Catalog(judge) = rule.judge else { panic!("{} needs a server", rule.id) };
    let mut findings = Findings::new(rule);
    judge(catalog, settings, &mut findings).map(|()| findings.finish())
}

pub(crate) fn judge(rule: &'static Rule, catalog: &Catalog) -> Vec<Finding> {
    judge_with(rule, catalog, &Settings::default()).unwrap()
}

/// The severity of the worst finding.
pub(crate) fn worst(rule: &'static Rule, catalog: &Catalog) -> Option<Severity> {
    judge(rule, catalog).iter().map(|finding| finding.severity).max()
}

pub(crate) fn locations(findings: &[Finding]) -> Vec<&str> {
    let evidence = findings.iter().flat_map(|finding| &finding.evidence);
    evidence
        .map(|piece| match piece {
            Evidence::Catalog { location, .. } => location.as_str(),
            other => panic!("not a place in the catalog: {other:?}"),
        })
        .collect()
}
