//! Compares a message with the layout that its revision requires.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use mcprove_wire::Revision;
use serde_json::Value;

use super::layouts::{self, Layout, Member};

const MAX_DEFECTS: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Defect {
    /// Without indices, so that the entries of a list share it: `result.tools[].name`.
    pub path: String,
    /// Reads on from the path: `is missing`.
    pub problem: String,
    /// The `name` of the list entry that it is in.
    pub entry: Option<String>,
    /// The type of the content block that it is in.
    pub block: Option<&'static str>,
}

/// `method` is the message's own, or that of the request which it answers.
pub(crate) fn defects(message: &Value, method: &str, revision: Revision) -> Vec<Defect> {
    let mut walk =
        Walk { revision, path: String::new(), entry: None, block: None, defects: Vec::new() };
    let members_for = |table: &[(&str, &'static [Member])]| {
        table.iter().find(|(name, _)| *name == method).map(|(_, members)| *members)
    };
    if message.get("method").is_some() {
        walk.members(message, layouts::CALL);
        if method.starts_with("notifications/") && message.get("id").is_some() {
            walk.at("id", |walk| walk.flag("must not be in a notification"));
        }
        if let Some(members) = members_for(layouts::PARAMS) {
            walk.at("params", |walk| walk.members(&message["params"], members));
        }
    } else if message
        .get("error")
        .is_some_and(|error| !error.is_null() || message.get("result").is_none())
    {
        walk.members(message, layouts::FAILURE);
        if message.get("result").is_some() {
            walk.at("result", |walk| walk.flag("must not stand beside `error`"));
        }
    } else {
        walk.members(message, layouts::SUCCESS);
        if message.get("error").is_some() {
            walk.at("error", |walk| walk.flag("must not stand beside `result`"));
        }
        let result = &message["result"];
        let is_final =
            result.get("resultType").is_none_or(|kind| kind == "complete" || !revision.is_modern());
        let is_task = result["task"].is_object() && result.get("content").is_none();
        if let Some(members) =
            members_for(layouts::RESULTS).filter(|_| is_final && !is_task && result.is_object())
        {
            walk.at("result", |walk| walk.members(result, members));
        }
    }
    walk.defects
}

struct Walk {
    revision: Revision,
    path: String,
    entry: Option<String>,
    block: Option<&'static str>,
    defects: Vec<Defect>,
}

impl Walk {
    fn flag(&mut self, problem: impl Into<String>) {
        if self.defects.len() < MAX_DEFECTS {
            self.defects.push(Defect {
                path: self.path.clone(),
                problem: problem.into(),
                entry: self.entry.clone(),
                block: self.block,
            });
        }
    }

    fn at(&mut self, step: &str, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        if length > 0 && step != "[]" {
            self.path.push('.');
        }
        self.path.push_str(step);
        visit(self);
        self.path.truncate(length);
    }

    fn members(&mut self, object: &Value, members: &[Member]) {
        let revision = self.revision;
        for member in
            members.iter().filter(|member| (member.since..=member.until).contains(&revision))
        {
            match object.get(member.name) {
                Some(Value::Null) if !member.required => {
                    self.at(member.name, |walk| walk.flag("is null, where it must be left out"))
                }
                Some(value) => self.at(member.name, |walk| walk.value(value, &member.layout)),
                None if member.required => self.at(member.name, |walk| walk.flag("is missing")),
                None => {}
            }
        }
    }

    fn value(&mut self, value: &Value, layout: &Layout) {
        let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
        let expected = match (layout, value) {
            (Layout::Text, _) if !value.is_string() => "a string",
            (Layout::Flag, _) if !value.is_boolean() => "a boolean",
            (Layout::Number, _) if !value.is_number() => "a number",
            (Layout::Integer, _) if !is_integer => "an integer",
            (Layout::Count, _) if !is_integer || value.as_f64() < Some(0.0) => "an integer from 0",
            (Layout::Share, _)
                if !value.as_f64().is_some_and(|share| (0.0..=1.0).contains(&share)) =>
            {
                "a number from 0 to 1"
            }
            (Layout::Id, _) if !is_integer && !value.is_string() => "a string or an integer",
            (Layout::Base64, _) if !value.as_str().is_some_and(is_base64) => "plain Base64",
            (Layout::OneOf(choices), _) if !choices.iter().any(|choice| value == choice) => {
                return self.flag(format!("must be \"{}\"", choices.join("\" or \"")));
            }
            (Layout::List(item), Value::Array(items)) => return self.items(items, item),
            (Layout::List(_), _) => "an array",
            (Layout::Settings, _)
                if !value.as_object().is_some_and(|all| all.values().all(Value::is_object)) =>
            {
                "an object of objects"
            }
            (Layout::Object(members), Value::Object(_)) => return self.members(value, members),
            (Layout::Content, Value::Object(_)) => return self.content(value),
            (Layout::ResourceContents, Value::Object(fields)) => {
                let is_blob = fields.contains_key("blob") && !value["text"].is_string();
                return self.members(
                    value,
                    if is_blob { layouts::BLOB_CONTENTS } else { layouts::TEXT_CONTENTS },
                );
            }
            (Layout::Object(_) | Layout::Content | Layout::ResourceContents, _) => "an object",
            _ => return,
        };
        self.flag(format!("must be {expected}"));
    }

    fn items(&mut self, items: &[Value], layout: &Layout) {
        let outer = self.entry.clone();
        for item in items {
            self.entry = outer.clone().or_else(|| item["name"].as_str().map(str::to_owned));
            self.at("[]", |walk| walk.value(item, layout));
        }
        self.entry = outer;
    }

    fn content(&mut self, block: &Value) {
        match layouts::CONTENT_TYPES.iter().find(|(name, ..)| block["type"] == *name) {
            Some((name, since, members)) if *since <= self.revision => {
                self.block = Some(name);
                self.members(block, members);
                self.block = None;
            }
            Some((name, since, _)) => self.at("type", |walk| {
                walk.flag(format!("is \"{name}\", which clients know only from {since}"))
            }),
            None => self.at("type", |walk| walk.flag("is no content type")),
        }
    }
}

/// Line breaks and missing padding are let through, as decoders accept them.
fn is_base64(text: &str) -> bool {
    STANDARD_NO_PAD.decode(text.replace(['\r', '\n'], "").trim_end_matches('=')).is_ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn problems(method: &str, revision: &str, result: Value) -> Vec<String> {
        let found = defects(
            &json!({"jsonrpc": "2.0", "id": 1, "result": result}),
            method,
            revision.parse().unwrap(),
        );
        found.iter().map(|defect| format!("{} {}", defect.path, defect.problem)).collect()
    }

    #[test]
    fn newer_members_are_legal_and_newer_content_types_are_not() {
        let link = json!({"type": "resource_link", "uri": "note:1", "name": "one"});
        let result = json!({"content": [link], "structuredContent": [], "extra": 1});
        assert_eq!(
            problems("tools/call", "2025-03-26", result.clone()),
            ["result.content[].type is \"resource_link\", which clients know only from 2025-06-18"]
        );
        assert_eq!(
            problems("tools/call", "2025-06-18", result),
            ["result.structuredContent must be an object"]
        );
    }

    #[test]
    fn only_a_final_result_needs_its_members() {
        assert_eq!(
            problems("tools/call", "2026-07-28", json!({"resultType": "input_required"})),
            [""; 0]
        );
        assert_eq!(
            problems("tools/call", "2026-07-28", json!({})),
            ["result.resultType is missing", "result.content is missing"]
        );
    }

    #[test]
    fn a_data_url_is_not_base64() {
        let image = |data: &str| json!({"content": [{"type": "image", "mimeType": "image/png", "data": data}]});
        assert_eq!(problems("tools/call", "2025-11-25", image("aGk=")), [""; 0]);
        assert_eq!(
            problems("tools/call", "2025-11-25", image("data:image/png;base64,aGk=")),
            ["result.content[].data must be plain Base64"]
        );
    }

    #[test]
    fn a_defect_names_its_list_entry() {
        let message = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a"}, {"name": "b", "description": null}]}});
        let found = defects(&message, "tools/list", Revision::LAST_HANDSHAKE);
        assert_eq!(
            found.iter().map(|defect| defect.entry.as_deref()).collect::<Vec<_>>(),
            [Some("b")]
        );
    }
}
