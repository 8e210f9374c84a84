//! Every string of a catalog that a model may be shown, names of members included.

use serde_json::Value;

use crate::Catalog;

pub(super) struct Text<'c> {
    pub text: &'c str,
    pub tool: Option<&'c str>,
    /// Such as `tools[search].inputSchema.properties.query.description`.
    pub location: &'c str,
}

/// Parsing has bounded the depth.
pub(super) fn each_text(catalog: &Catalog, visit: &mut dyn FnMut(Text)) {
    if let Some(text) = &catalog.instructions {
        visit(Text { text, tool: None, location: "instructions" });
    }
    catalog.server_info.iter().for_each(|info| walk(info, None, &mut "serverInfo".into(), visit));
    for tool in &catalog.tools {
        walk(&tool.0, Some(tool.name()), &mut format!("tools[{}]", tool.name()), visit);
    }
    for (list, entries) in [
        ("prompts", &catalog.prompts),
        ("resources", &catalog.resources),
        ("resourceTemplates", &catalog.resource_templates),
    ] {
        for entry in entries {
            walk(
                entry,
                None,
                &mut format!("{list}[{}]", entry["name"].as_str().unwrap_or("")),
                visit,
            );
        }
    }
}

fn walk(value: &Value, tool: Option<&str>, location: &mut String, visit: &mut dyn FnMut(Text)) {
    match value {
        Value::String(text) => visit(Text { text, tool, location }),
        Value::Array(items) => items.iter().for_each(|item| walk(item, tool, location, visit)),
        Value::Object(members) => {
            for (name, member) in members {
                let length = location.len();
                location.extend([".", name]);
                visit(Text { text: name, tool, location });
                walk(member, tool, location, visit);
                location.truncate(length);
            }
        }
        _ => {}
    }
}
