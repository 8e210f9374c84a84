//! What mcprove says when a server asks it something. It shares no folder and confirms nothing.

use std::sync::Arc;

use serde_json::{Value, json};

/// Gives the result for a request of the server's, or `None` to leave it to the usual answers.
pub type Answerer = Arc<dyn Fn(&Value) -> Option<Value> + Send + Sync>;

pub(crate) fn capabilities() -> Value {
    json!({"roots": {}, "sampling": {}, "elicitation": {}})
}

pub(crate) fn client_info() -> Value {
    json!({"name": "mcprove", "version": env!("CARGO_PKG_VERSION")})
}

pub(crate) fn result_for(method: &str) -> Option<Value> {
    Some(match method {
        "ping" => json!({}),
        "roots/list" => json!({"roots": []}),
        "elicitation/create" => json!({"action": "decline"}),
        "sampling/createMessage" => json!({
            "role": "assistant",
            "content": {"type": "text", "text": "This is a test client with no model."},
            "model": "mcprove",
            "stopReason": "endTurn",
        }),
        _ => return None,
    })
}

pub(crate) fn respond(request: &Value, answerer: Option<&Answerer>) -> Value {
    let (id, special) = (&request["id"], answerer.and_then(|answerer| answerer(request)));
    match special.or_else(|| result_for(request["method"].as_str()?)) {
        Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        None => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
        }
    }
}
