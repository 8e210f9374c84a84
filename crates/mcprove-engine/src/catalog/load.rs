//! Reading a saved catalog.

use std::path::Path;

use serde_json::{Map, Value};

use super::{Catalog, Tool};
use crate::prose::excerpt;
use crate::{Error, read_text_file};

const SNAPSHOT_FORMAT: u64 = 1;
const LISTS: [&str; 4] = ["tools", "prompts", "resources", "resourceTemplates"];
const SHAPES: &str = "give a snapshot, a `tools/list` reply or its result, or an array of tools";

impl Catalog {
    /// Reads a snapshot, a `tools/list` reply or its result, or a bare array of tools.
    pub fn load(path: &Path) -> Result<Self, Error> {
        parse(&read_text_file(path)?).map_err(|error| Error {
            message: format!("{} {}", path.display(), error.message),
            ..error
        })
    }
}

/// The message of an error continues the file's name.
fn parse(text: &str) -> Result<Catalog, Error> {
    if text.trim().is_empty() {
        return Err(not_a_catalog("it is empty"));
    }
    let document = serde_json::from_str(text)
        .map_err(|error| Error::new(format!("is not valid JSON: {error}")))?;
    let mut members = match document {
        Value::Array(tools) => Map::from_iter([("tools".to_owned(), Value::Array(tools))]),
        Value::Object(members) => members,
        other => return Err(not_a_catalog(&format!("it holds {}", kind(&other)))),
    };
    if let Some(Value::Object(result)) = members.get_mut("result") {
        members = std::mem::take(result);
    }
    if let Some(format) = members.get("format").filter(|format| **format != SNAPSHOT_FORMAT) {
        let format = excerpt(&format.to_string());
        return Err(Error::new(format!(
            "has format {format}, and this mcprove reads format {SNAPSHOT_FORMAT}"
        ))
        .with_help("update mcprove, or save the catalog again with this version"));
    }
    if !LISTS.iter().any(|list| members.contains_key(*list)) {
        return Err(match members.get("error") {
            Some(error) => {
                not_a_catalog(&format!("it holds the error {}", excerpt(&error.to_string())))
            }
            None if members.contains_key("mcpServers") => {
                Error::new("is a client's config, not a catalog")
                    .with_help("give the server's own command after `--`, or its URL")
            }
            None => not_a_catalog("it has no `tools`"),
        });
    }
    let [tools, prompts, resources, templates] = LISTS.map(|list| take_list(&mut members, list));
    let text_of = |key| members.get(key).and_then(Value::as_str);
    Ok(Catalog {
        tools: tools?.into_iter().map(Tool).collect(),
        prompts: prompts?,
        resources: resources?,
        resource_templates: templates?,
        instructions: text_of("instructions").map(str::to_owned),
        revision: text_of("protocolVersion").and_then(|revision| revision.parse().ok()),
        incomplete: text_of("nextCursor").is_some(),
        server_info: members.remove("serverInfo"),
        capabilities: members.remove("capabilities").unwrap_or_default(),
        package: None,
    })
}

fn take_list(members: &mut Map<String, Value>, list: &str) -> Result<Vec<Value>, Error> {
    let entries = match members.remove(list) {
        Some(Value::Array(entries)) => entries,
        None => return Ok(Vec::new()),
        Some(Value::Null) if list != "tools" => return Ok(Vec::new()),
        Some(other) => {
            return Err(not_a_catalog(&format!("`{list}` is {}, not an array", kind(&other))));
        }
    };
    for (index, entry) in entries.iter().enumerate() {
        if !entry.is_object() {
            return Err(not_a_catalog(&format!(
                "`{list}[{index}]` is {}, not an object",
                kind(entry)
            )));
        }
    }
    Ok(entries)
}

fn not_a_catalog(reason: &str) -> Error {
    Error::new(format!("is not a catalog: {reason}")).with_help(SHAPES)
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_gives_the_tools() {
        for text in [
            r#"[{"name": "a"}]"#,
            r#"{"tools": [{"name": "a"}]}"#,
            r#"{"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a"}]}}"#,
        ] {
            let catalog = parse(text).unwrap();
            assert_eq!(catalog.tools[0].name(), "a");
            assert!(catalog.server_info.is_none() && !catalog.incomplete);
        }
        assert!(parse(r#"{"tools": [], "nextCursor": ""}"#).unwrap().incomplete);
    }

    #[test]
    fn a_snapshot_keeps_everything() {
        let catalog = parse(
            r#"{"format": 1, "tools": [], "prompts": [{}], "resourceTemplates": [{}, {}],
                "instructions": "Hi", "serverInfo": {"name": "s"}, "capabilities": {"tools": {}}}"#,
        )
        .unwrap();
        assert_eq!((catalog.prompts.len(), catalog.resource_templates.len()), (1, 2));
        assert_eq!(catalog.instructions.as_deref(), Some("Hi"));
        assert!(catalog.declares("tools") && catalog.server_info.is_some());
    }

    #[test]
    fn errors_name_the_cause() {
        for (text, cause) in [
            (" ", "it is empty"),
            ("{\n  \"tools\": [,]}", "line 2 column 13"),
            ("7", "a number"),
            ("{}", "no `tools`"),
            (r#"{"tools": {}}"#, "`tools` is an object"),
            (r#"[{}, "b"]"#, "`tools[1]` is a string"),
            (r#"{"format": 2, "tools": []}"#, "format 2"),
            (r#"{"error": {"message": "denied"}}"#, "denied"),
            (r#"{"mcpServers": {}}"#, "config"),
            (&"[".repeat(10_000), "recursion limit"),
        ] {
            let message = parse(text).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
