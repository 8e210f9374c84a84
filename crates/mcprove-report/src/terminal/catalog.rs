//! What `list` shows.

use mcprove_engine::{Catalog, Tool};
use serde_json::Value;

use super::Layout;
use super::page::{BOLD, CYAN, DIM, PLAIN, Page};
use super::words::{count, squeezed};

const DESCRIPTION_LINES: usize = 2;

pub fn catalog(catalog: &Catalog, layout: Layout) -> String {
    let mut page = Page::new(layout);
    if let Some(info) = catalog.server_info.as_ref().filter(|info| info["name"].is_string()) {
        let revision = catalog.revision.map(|revision| format!(" · MCP {revision}"));
        let title = format!(
            "{} {}{}",
            field(info, "name"),
            field(info, "version"),
            revision.unwrap_or_default()
        );
        page.paragraph(&[], 2, BOLD, &title);
    }
    describe(&mut page, 2, catalog.instructions.as_deref().unwrap_or(""));
    page.gap();
    page.line(&[(CYAN, &count(catalog.tools.len(), "tool"))]);
    for tool in &catalog.tools {
        write_tool(&mut page, tool);
    }
    let lists = [
        (&catalog.prompts, "prompt", "name"),
        (&catalog.resources, "resource", "uri"),
        (&catalog.resource_templates, "resource template", "uriTemplate"),
    ];
    for (entries, noun, key) in lists.into_iter().filter(|(entries, ..)| !entries.is_empty()) {
        page.gap();
        page.line(&[(CYAN, &count(entries.len(), noun))]);
        for entry in entries {
            let arguments = entry["arguments"].as_array().map(|arguments| {
                signature(
                    arguments
                        .iter()
                        .map(|argument| (field(argument, "name"), argument["required"] == true)),
                )
            });
            let label = [(PLAIN, "  "), (BOLD, field(entry, key))];
            page.paragraph(&label, 6, PLAIN, &arguments.unwrap_or_default());
            describe(&mut page, 4, field(entry, "description"));
        }
    }
    page.finish()
}

fn write_tool(page: &mut Page, tool: &Tool) {
    let required = |name: &str| tool.required().any(|required| required == name);
    let mut text = signature(tool.parameters().map(|(name, _)| (name, required(name))));
    if tool.hint("readOnlyHint") == Some(true) {
        text += " [read-only]";
    } else if tool.hint("destructiveHint") == Some(true) {
        text += " [destructive]";
    }
    page.paragraph(&[(PLAIN, "  "), (BOLD, tool.name())], 6, PLAIN, &text);
    describe(page, 4, tool.description());
    if page.verbose() {
        for (name, schema) in tool.parameters() {
            let kind = schema.get("enum").or(schema.get("type"));
            let kind = kind
                .map(|kind| format!(" ({})", kind.as_str().map_or(kind.to_string(), Into::into)));
            let text = format!(
                "{name}{} {}",
                kind.unwrap_or_default(),
                squeezed(field(schema, "description"))
            );
            page.paragraph(&[(DIM, "    - ")], 6, PLAIN, &text);
        }
    }
}

/// `(needed, optional?)`
fn signature<'a>(parameters: impl Iterator<Item = (&'a str, bool)>) -> String {
    let names: Vec<_> = parameters
        .map(|(name, required)| format!("{name}{}", if required { "" } else { "?" }))
        .collect();
    format!("({})", names.join(", "))
}

fn describe(page: &mut Page, indent: usize, description: &str) {
    if !description.trim().is_empty() {
        let margin = " ".repeat(indent);
        let margin = [(PLAIN, margin.as_str())];
        page.wrapped(
            &margin,
            &margin,
            (DIM, &squeezed(description)),
            page.fold_at(DESCRIPTION_LINES),
        );
    }
}

fn field<'a>(entry: &'a Value, key: &str) -> &'a str {
    entry[key].as_str().unwrap_or("")
}
