//! Faults that spoil a finished response.
//!
//! Most spoil only `prompts/list`, so that a client can still connect and reach the tools.

use serde_json::{Value, json};

use crate::faults::Switch;
use crate::patch;
use crate::request::Request;
use crate::rpc::remove;

/// Sends the response to a request, spoilt as the faults say.
pub(crate) fn respond(request: &Request, mut response: Value) {
    let send = |message| drop(request.out.send(message));
    if let Some(result) = response.get_mut("result") {
        spoil_result(request, result);
    } else if request.has(Switch::ReservedCode) && request.method == "prompts/get" {
        response["error"]["code"] = (-32050).into();
    } else if request.has(Switch::ErrorWithoutMessage) {
        remove(&mut response["error"], "message");
    }
    if request.method == "initialize" && request.has(Switch::EarlyRequest) {
        send(json!({"jsonrpc": "2.0", "id": "early", "method": "roots/list"}));
    }
    if request.method == "prompts/list" {
        if request.has(Switch::NoJsonrpc) {
            remove(&mut response, "jsonrpc");
        }
        if request.has(Switch::ResultAndError) && response.get("error").is_none() {
            response["error"] = Value::Null;
        }
        if request.has(Switch::IdChangesType) && request.id.is_number() {
            response["id"] = request.id.to_string().into();
        }
        if request.has(Switch::StrayId) {
            let mut stray = response.clone();
            stray["id"] = 987_654_321.into();
            send(stray);
        }
        if request.has(Switch::AnsweredTwice) {
            send(response.clone());
        }
    }
    patch::send(request, response);
}

fn spoil_result(request: &Request, result: &mut Value) {
    match request.method.as_str() {
        "initialize" if request.has(Switch::NoServerName) => {
            remove(&mut result["serverInfo"], "name");
        }
        "resources/list" if request.has(Switch::InvalidMessage) => {
            result.pointer_mut("/resources/0").and_then(|first| remove(first, "name"));
        }
        "tools/call"
            if request.has(Switch::UnknownContentType) && request.params["name"] == "echo" =>
        {
            result["content"][0]["type"] = "markdown".into();
        }
        "prompts/list" => {
            if request.has(Switch::NullCursor) && result.get("nextCursor").is_none() {
                result["nextCursor"] = Value::Null;
            }
            if request.has(Switch::BadMetaKey) {
                result["_meta"]["test.notebook/draft-"] = true.into();
            }
            if request.has(Switch::NoResultType) {
                remove(result, "resultType");
            }
        }
        _ => {}
    }
}
