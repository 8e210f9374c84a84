//! JSON-RPC envelopes and error codes.

use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const RESOURCE_NOT_FOUND: i64 = -32002;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const MISSING_CAPABILITY: i64 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;

pub(crate) const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// The most that one incoming message may take, in bytes.
pub(crate) const MAX_MESSAGE: usize = 16 << 20;

/// Where messages for the client go.
pub(crate) type Sink = mpsc::UnboundedSender<Value>;

pub(crate) type Outcome = Result<Value, RpcError>;

#[derive(Debug)]
pub(crate) struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Box<Value>>,
}

impl RpcError {
    pub(crate) fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub(crate) fn params(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub(crate) fn no_method(method: &str) -> Self {
        Self::new(METHOD_NOT_FOUND, format!("Method not found: {}.", quoted(method)))
    }

    pub(crate) fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    /// The error response. `id` is null where the request's id could not be read.
    pub(crate) fn response(self, id: &Value) -> Value {
        let mut error = json!({"code": self.code, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = *data;
        }
        object([("jsonrpc", "2.0".into()), ("id", id.clone()), ("error", error)])
    }
}

pub(crate) fn response(id: &Value, outcome: Outcome) -> Value {
    match outcome {
        Ok(result) => object([("jsonrpc", "2.0".into()), ("id", id.clone()), ("result", result)]),
        Err(error) => error.response(id),
    }
}

pub(crate) fn notification(method: &str, params: Value) -> Value {
    object([("jsonrpc", "2.0".into()), ("method", method.into()), ("params", params)])
}

/// Builds an object by moving its values in, where `json!` would copy them.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Object(
        members.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map<_, _>>(),
    )
}

pub(crate) fn remove(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.shift_remove(key)
}

/// Whether a value can be a request id or a progress token.
pub(crate) fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_i64() || value.is_u64()
}

/// Whether a message is a response, or a batch of them.
pub(crate) fn is_response(message: &Value) -> bool {
    message.get("method").is_none()
}

/// Quotes the client's text for a message, cut short so that long input makes no long error.
pub(crate) fn quoted(text: &str) -> String {
    let mut characters = text.chars();
    let start: String = characters.by_ref().take(60).collect();
    let more = if characters.next().is_some() { "..." } else { "" };
    format!("'{}{more}'", start.replace(char::is_control, " "))
}

pub(crate) fn required_str<'a>(params: &'a Value, key: &str) -> Result<&'a str, RpcError> {
    params[key]
        .as_str()
        .ok_or_else(|| RpcError::params(format!("The parameter '{key}' must be a string.")))
}
