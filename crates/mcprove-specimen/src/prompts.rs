//! Prompts, and completion of their arguments and of the note template's.

use serde_json::{Value, json};

use crate::faults::Switch;
use crate::request::Request;
use crate::resources::NOTE_TEMPLATE;
use crate::rpc::{self, Outcome, RpcError};
use crate::server::Server;
use crate::tools::CATEGORIES;

const MAX_COMPLETIONS: usize = 100;

pub(crate) fn list(server: &Server) -> Vec<Value> {
    if server.has(Switch::EmptyCatalog) {
        return Vec::new();
    }
    let mut prompts = vec![
        json!({
            "name": "draft_note",
            "title": "Draft a note",
            "description": "Asks the model to write a short new note on a topic of your choice.",
            "arguments": [
                {
                    "name": "topic",
                    "description": "What the note is about, for example \"spring planting\".",
                    "required": true,
                },
                {
                    "name": "category",
                    "description": "Where the note should be filed, for example \"ideas\".",
                    "required": false,
                },
            ],
        }),
        json!({
            "name": "weekly_review",
            "title": "Weekly review",
            "description": "Asks the model to go through the notebook and point out what is stale.",
        }),
    ];
    if server.has(Switch::DuplicatePrompt) {
        prompts.push(
            json!({"name": "weekly_review", "description": "Asks what was added this week."}),
        );
    }
    prompts
}

pub(crate) fn get(request: &Request) -> Outcome {
    let name = rpc::required_str(&request.params, "name")?;
    let arguments = &request.params["arguments"];
    let all_strings = arguments.as_object().is_some_and(|all| all.values().all(Value::is_string));
    if !arguments.is_null() && !all_strings {
        return Err(RpcError::params("The parameter 'arguments' must be an object of strings."));
    }
    let text = match name {
        "draft_note" => {
            let topic = arguments["topic"].as_str().ok_or_else(|| {
                RpcError::params("The prompt draft_note requires the argument 'topic'.")
            })?;
            let category = arguments["category"].as_str().unwrap_or(CATEGORIES[0]);
            let (topic, category) = (rpc::quoted(topic), rpc::quoted(category));
            format!("Write a short note about {topic}, to be filed under {category}.")
        }
        "weekly_review" => "Go through my notes and tell me which look out of date.".into(),
        _ if request.has(Switch::UnknownPromptCode) => {
            return Err(RpcError { code: rpc::INTERNAL_ERROR, ..unknown(name) });
        }
        _ => return Err(unknown(name)),
    };
    Ok(json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}))
}

fn unknown(name: &str) -> RpcError {
    RpcError::params(format!("Unknown prompt {}; see prompts/list.", rpc::quoted(name)))
}

pub(crate) fn complete(request: &Request) -> Outcome {
    let (reference, argument) = (&request.params["ref"], &request.params["argument"]);
    let (name, typed) =
        (rpc::required_str(argument, "name")?, rpc::required_str(argument, "value")?);
    let owner = match reference["type"].as_str() {
        Some("ref/prompt") => match rpc::required_str(reference, "name")? {
            prompt @ ("draft_note" | "weekly_review") => prompt,
            other => return Err(unknown(other)),
        },
        Some("ref/resource") if reference["uri"] == NOTE_TEMPLATE => NOTE_TEMPLATE,
        _ => return Err(RpcError::params("The parameter 'ref' must name a prompt or a template.")),
    };
    let mut values = match (owner, name) {
        ("draft_note", "category") => CATEGORIES.map(String::from).to_vec(),
        ("draft_note", "topic") => Vec::new(),
        (NOTE_TEMPLATE, "note_id") => request.server.store().notes.ids(),
        _ => {
            return Err(RpcError::params(format!(
                "{owner} has no argument {}.",
                rpc::quoted(name)
            )));
        }
    };
    values.retain(|value| value.starts_with(typed));
    let total = values.len();
    values.truncate(MAX_COMPLETIONS);
    Ok(
        json!({"completion": {"values": values, "total": total, "hasMore": total > MAX_COMPLETIONS}}),
    )
}
