//! Tests against the specification's own files, which `.ci/run spec` supplies in `MCPROVE_SPEC_DIR`.

use std::collections::BTreeSet;
use std::path::Path;

use mcprove_wire::Revision;
use serde_json::{Map, Value, json};

use super::{layouts, shape};

/// Each method's definition in the official schemas.
const DEFINITIONS: &[(&str, &str)] = &[
    ("initialize", "InitializeResult"),
    ("server/discover", "DiscoverResult"),
    ("tools/list", "ListToolsResult"),
    ("prompts/list", "ListPromptsResult"),
    ("resources/list", "ListResourcesResult"),
    ("resources/templates/list", "ListResourceTemplatesResult"),
    ("resources/read", "ReadResourceResult"),
    ("prompts/get", "GetPromptResult"),
    ("completion/complete", "CompleteResult"),
    ("tools/call", "CallToolResult"),
    ("notifications/message", "LoggingMessageNotification"),
    ("notifications/progress", "ProgressNotification"),
    ("notifications/resources/updated", "ResourceUpdatedNotification"),
    ("notifications/cancelled", "CancelledNotification"),
    ("sampling/createMessage", "CreateMessageRequest"),
    ("elicitation/create", "ElicitRequest"),
];

/// Where the layouts knowingly accept more than the schemas: a method, and a part of the pointer.
const LENIENT: &[(&str, &str)] = &[
    // `contract/invalid-schema` judges these.
    ("tools/list", "/inputSchema"),
    ("tools/list", "/outputSchema"),
    // Tasks are an experiment of one revision.
    ("initialize", "/capabilities/tasks"),
    ("tools/list", "/execution"),
    ("", "/task"),
    // mcprove answers these requests without reading their details.
    ("sampling/", "/content"),
    ("sampling/", "/metadata"),
    ("sampling/", "/modelPreferences"),
    ("sampling/", "/tool"),
    ("sampling/", "/_meta"),
    ("elicitation/", "/requestedSchema"),
    ("elicitation/", "/mode"),
    ("elicitation/", "/url"),
    ("elicitation/", "/elicitationId"),
    ("elicitation/", "/_meta"),
    ("notifications/", "/_meta"),
    // It is optional in some revisions only.
    ("notifications/cancelled", "/requestId left out"),
];

fn spec_file(name: &str) -> String {
    let folder = std::env::var_os("MCPROVE_SPEC_DIR").expect("MCPROVE_SPEC_DIR is set");
    let path = Path::new(&folder).join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Values with every member present, which between them take every branch of `schema`.
fn instances(root: &Value, schema: &Value) -> Vec<Value> {
    let inner = |schema: &Value| instances(root, schema);
    if let Some(reference) = schema["$ref"].as_str() {
        // The one recursive definition, of any JSON value.
        return match reference.ends_with("/JSONValue") {
            true => vec![json!(1)],
            false => inner(root.pointer(&reference[1..]).unwrap()),
        };
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        return branches.iter().flat_map(inner).collect();
    }
    if let Some(choices) =
        schema.get("const").map(|only| vec![only.clone()]).or(schema["enum"].as_array().cloned())
    {
        return choices;
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        // It is Base64 too.
        Some("string") => vec![json!("complete")],
        Some("integer" | "number") => vec![json!(1)],
        Some("boolean") => vec![json!(true)],
        Some("array") => inner(&schema["items"]).into_iter().map(|item| json!([item])).collect(),
        _ => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let members: Vec<_> = properties.map(|(name, member)| (name, inner(member))).collect();
            let count = members.iter().map(|(_, values)| values.len()).max().unwrap_or(1);
            let nth = |n: usize| {
                members
                    .iter()
                    .map(|(name, values)| ((*name).clone(), values[n % values.len()].clone()))
                    .collect::<Map<_, _>>()
            };
            (0..count).map(|n| nth(n).into()).collect()
        }
    }
}

/// `value` with one member or item left out or replaced, each with a pointer to the change.
fn mutants(value: &Value) -> Vec<(String, Value)> {
    let replacements = [
        json!(null),
        json!(true),
        json!(-1),
        json!(0.5),
        json!(7),
        json!("abcd"),
        json!([]),
        json!({}),
    ];
    let steps: Vec<String> = match value {
        Value::Object(members) => members.keys().cloned().collect(),
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        _ => Vec::new(),
    };
    let mut all = Vec::new();
    for step in steps {
        let pointer = format!("/{}", step.replace('/', "~1"));
        let shallow = replacements.iter().map(|other| (format!(" = {other}"), other.clone()));
        for (rest, changed) in shallow.chain(mutants(value.pointer(&pointer).unwrap())) {
            let mut mutant = value.clone();
            *mutant.pointer_mut(&pointer).unwrap() = changed;
            all.push((format!("{pointer}{rest}"), mutant));
        }
        if let Some(mut members) = value.as_object().cloned() {
            members.shift_remove(&step);
            all.push((format!("{pointer} left out"), members.into()));
        }
    }
    all
}

/// The disagreements about one method, or `None` if the revision lacks it.
fn compare(root: &Value, revision: Revision, method: &str) -> Option<BTreeSet<String>> {
    let (_, name) = DEFINITIONS.iter().find(|(known, _)| *known == method).expect(method);
    let is_result = name.ends_with("Result");
    let section = if root.get("$defs").is_some() { "$defs" } else { "definitions" };
    let pointer = format!("/{section}/{name}{}", if is_result { "" } else { "/properties/params" });
    let samples = instances(root, root.pointer(&pointer)?);
    let schema =
        json!({"$schema": root["$schema"], section: root[section], "$ref": format!("#{pointer}")});
    let official = jsonschema::options().should_validate_formats(false).build(&schema).unwrap();
    let mut disagreements = BTreeSet::new();
    for sample in samples {
        assert!(official.is_valid(&sample), "{revision} {method}: {sample}");
        for (change, body) in mutants(&sample).into_iter().chain([(String::new(), sample)]) {
            let message = match is_result {
                true => json!({"jsonrpc": "2.0", "id": 1, "result": body}),
                false => json!({"jsonrpc": "2.0", "method": method, "params": body}),
            };
            let is_lenient =
                LENIENT.iter().any(|(of, part)| method.starts_with(of) && change.contains(part));
            match (official.is_valid(&body), shape::defects(&message, method, revision).first()) {
                (true, Some(defect)) => disagreements.insert(format!(
                    "false alarm: {method} {change} ({revision}): {} {}",
                    defect.path, defect.problem
                )),
                (false, None) if !is_lenient => {
                    disagreements.insert(format!("missed: {method} {change} ({revision})"))
                }
                _ => false,
            };
        }
    }
    Some(disagreements)
}

#[test]
#[ignore = "needs MCPROVE_SPEC_DIR"]
fn the_layouts_agree_with_the_official_schemas() {
    let schemas = Revision::ALL.map(|revision| {
        (
            revision,
            serde_json::from_str::<Value>(&spec_file(&format!("schema/{revision}.json"))).unwrap(),
        )
    });
    let mut disagreements = Vec::new();
    for (method, _) in layouts::RESULTS.iter().chain(layouts::PARAMS) {
        let compared: Vec<_> = schemas
            .iter()
            .filter_map(|(revision, root)| compare(root, *revision, method))
            .collect();
        assert!(!compared.is_empty(), "no revision defines {method}");
        disagreements.extend(compared.into_iter().flatten());
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
#[ignore = "needs MCPROVE_SPEC_DIR"]
fn our_table_of_requirements_agrees_with_its_source() {
    let source = spec_file("requirements.tsv");
    let theirs = source.lines().skip(1).map(|row| {
        let cells: Vec<&str> = row.split('\t').collect();
        format!("{} {}", cells[..5].join(" "), cells[7] != "no")
    });
    let ours = crate::requirements().iter().map(|row| {
        let revisions =
            Revision::ALL.into_iter().filter(|revision| row.revisions.contains(revision));
        let revisions = revisions.map(Revision::as_str).collect::<Vec<_>>().join(",");
        let transport = row.transport.map_or("any", |transport| transport.as_str());
        format!(
            "{} {} {} {revisions} {transport} {}",
            row.id,
            row.area,
            row.level.as_str(),
            row.observable
        )
    });
    let (theirs, ours): (BTreeSet<_>, BTreeSet<_>) = (theirs.collect(), ours.collect());
    assert_eq!(theirs.symmetric_difference(&ours).collect::<Vec<_>>(), [""; 0]);
}
