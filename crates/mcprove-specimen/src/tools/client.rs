//! The tool that asks the client for roots, sampling and elicitation.

use serde_json::{Map, Value, json};

use super::data;
use crate::request::Request;
use crate::revision::Revision;
use crate::rpc::{Outcome, RpcError};

const KINDS: [&str; 3] = ["roots", "sampling", "elicitation"];
const TONES: [&str; 2] = ["plain", "formal"];
/// The state holds nothing, so it needs no signature.
const REQUEST_STATE: &str = "client-context";

pub(super) async fn context(request: &Request) -> Outcome {
    let offered: Vec<&str> = KINDS.into_iter().filter(|kind| offers(request, kind)).collect();
    let mut report: Map<String, Value> = KINDS
        .iter()
        .map(|kind| ((*kind).into(), "The client does not offer this.".into()))
        .collect();
    if !request.revision.is_modern() {
        for kind in offered {
            report[kind] = match crate::tasks::ask(request, question(kind)).await {
                Some(answer) => digest(kind, &answer).ok_or_else(|| {
                    RpcError::params(format!("The answer to '{kind}' is malformed."))
                })?,
                None => "The client gave no answer.".into(),
            };
        }
        return Ok(data(&report.into()));
    }
    let answers = &request.params["inputResponses"];
    if !answers.is_object() && !answers.is_null() {
        return Err(RpcError::params("The parameter 'inputResponses' must be an object."));
    }
    if request.params.get("requestState").is_some_and(|state| state != REQUEST_STATE) {
        return Err(RpcError::params("The requestState is not the one that this server issued."));
    }
    for kind in offered.iter().copied().filter(|kind| answers.get(kind).is_some()) {
        report[kind] = digest(kind, &answers[kind]).ok_or_else(|| {
            RpcError::params(format!("The input response '{kind}' is malformed."))
        })?;
    }
    if offered.iter().all(|kind| answers.get(kind).is_some()) {
        return Ok(data(&report.into()));
    }
    let questions: Map<_, _> =
        offered.iter().map(|kind| ((*kind).into(), question(kind))).collect();
    Ok(json!({
        "resultType": "input_required",
        "inputRequests": questions,
        "requestState": REQUEST_STATE,
    }))
}

fn offers(request: &Request, kind: &str) -> bool {
    let Value::Object(declared) = request.client_capability(kind) else { return false };
    let takes_forms = declared.contains_key("form") || !declared.contains_key("url");
    kind != "elicitation" || (request.revision >= Revision::Jun2025 && takes_forms)
}

fn question(kind: &str) -> Value {
    match kind {
        "roots" => json!({"method": "roots/list"}),
        "sampling" => json!({"method": "sampling/createMessage", "params": {
            "messages": [{"role": "user", "content": {"type": "text", "text": "Say hello."}}],
            "maxTokens": 20,
        }}),
        _ => json!({"method": "elicitation/create", "params": {
            "message": "Which tone do you prefer for new notes?",
            "requestedSchema": {
                "type": "object",
                "properties": {"tone": {"type": "string", "title": "Tone", "enum": TONES}},
            },
        }}),
    }
}

/// What to report of an answer; `None` if it is malformed.
fn digest(kind: &str, answer: &Value) -> Option<Value> {
    match kind {
        "roots" => Some(json!({"count": answer["roots"].as_array()?.len()})),
        "sampling" => answer.get("content").and(Some(json!({"model": answer["model"].as_str()?}))),
        _ => match answer["action"].as_str()? {
            "accept" => match answer["content"].get("tone") {
                Some(tone) if !TONES.iter().any(|known| tone == known) => None,
                tone => Some(json!({"action": "accept", "tone": tone})),
            },
            action @ ("decline" | "cancel") => Some(json!({"action": action})),
            _ => None,
        },
    }
}
