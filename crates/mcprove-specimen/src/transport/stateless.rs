//! Streamable HTTP in 2026-07-28: no session, and headers that mirror the body.

use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use serde_json::Value;

use super::events::{self, Answer};
use super::http::{self, Refusal};
use crate::faults::Switch;
use crate::options::Replies;
use crate::peer::Peer;
use crate::request;
use crate::revision::Revision;
use crate::rpc::{self, META_VERSION, RpcError};
use crate::server::Server;

pub(super) const VERSION_HEADER: &str = "mcp-protocol-version";

/// Cancels the request when its connection closes.
struct CancelOnDrop(Peer);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Whether a POST belongs to the modern era.
pub(super) fn applies(server: &Server, headers: &HeaderMap, message: &Value) -> bool {
    let modern_header = http::text(headers, VERSION_HEADER) == Some(Revision::Jul2026.date());
    server.speaks_modern()
        && (server.newest_legacy().is_none()
            || request::has_modern_meta(server, &message["params"])
            || message["method"] == "server/discover"
            || (modern_header && message["method"] != "initialize"))
}

pub(super) async fn post(server: &'static Server, headers: &HeaderMap, message: Value) -> Response {
    if let Err(refusal) = check(server, headers, &message) {
        return refusal.of(&message);
    }
    let peer = CancelOnDrop(Peer::default());
    let mut answer = Answer::to(server, &peer.0, message);
    if let Some(response) = answer.if_not_started() {
        return response;
    }
    // The status depends on the outcome, so not even a stream can start before the first message.
    if let Some(first) = answer.first().await
        && first["error"]["code"] == rpc::METHOD_NOT_FOUND
    {
        return http::json(StatusCode::NOT_FOUND, first);
    }
    if let Some(first) = answer.first().await
        && first["error"]["code"] == rpc::MISSING_CAPABILITY
    {
        return http::json(StatusCode::BAD_REQUEST, first);
    }
    if server.has(Switch::StreamsStayOpen) {
        return events::response(
            answer.messages().map(events::event).chain(futures_util::stream::pending()),
            peer,
        );
    }
    if let Some(first) = answer.first().await.filter(|_| server.has(Switch::SubscriptionAsJson))
        && first["method"] == "notifications/subscriptions/acknowledged"
    {
        return http::json(StatusCode::OK, first);
    }
    if server.options.replies == Replies::Json
        && let Some(response) = answer.as_json().await
    {
        return response;
    }
    events::response(answer.messages().map(events::event), peer)
}

fn check(server: &Server, headers: &HeaderMap, message: &Value) -> Result<(), Refusal> {
    let params = &message["params"];
    let Some(method) = message["method"].as_str().filter(|_| message.get("id").is_some()) else {
        return Ok(());
    };
    let version = &params["_meta"][META_VERSION];
    if !version.is_string() {
        // A legacy client's initialize goes on, to be told which versions there are.
        if method != "initialize" {
            request::check_meta(server, &params["_meta"])
                .map_err(|error| Refusal(StatusCode::BAD_REQUEST, error))?;
        }
        return Ok(());
    }
    let mirror = |name: &str, expected: &Value, wrappable: bool, unchecked: Switch| {
        let problem = match http::text(headers, name) {
            None if expected.is_null() && !headers.contains_key(name) => return Ok(()),
            None if server.has(Switch::MissingHeaderServed) && !headers.contains_key(name) => {
                return Ok(());
            }
            None => "is missing or malformed",
            Some(_) if server.has(unchecked) => return Ok(()),
            Some(given)
                if agrees(given, expected, wrappable && !server.has(Switch::WrappingRefused)) =>
            {
                return Ok(());
            }
            Some(_) => "does not match the body",
        };
        let wrong_code = server.has(Switch::HeaderRefusalCode);
        let code = if wrong_code { rpc::INVALID_REQUEST } else { rpc::HEADER_MISMATCH };
        let wrong_status = server.has(Switch::HeaderRefusalStatus);
        let status = if wrong_status { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        Err(Refusal(status, RpcError::new(code, format!("The {name} header {problem}."))))
    };
    mirror("MCP-Protocol-Version", version, false, Switch::VersionHeaderUnchecked)?;
    mirror("Mcp-Method", &message["method"], false, Switch::MethodHeaderUnchecked)?;
    let name = match method {
        "tools/call" | "prompts/get" => &params["name"],
        "resources/read" => &params["uri"],
        _ if method.starts_with("tasks/") => &params["taskId"],
        _ => return Ok(()),
    };
    // A name or argument of the wrong type is the handler's to refuse, with a better message.
    if name.is_string() {
        mirror("Mcp-Name", name, true, Switch::NameHeaderUnchecked)?;
    }
    let tool =
        server.tools.iter().find(|tool| method == "tools/call" && tool.listed["name"] == *name);
    for (parameter, header) in tool.into_iter().flat_map(|tool| tool.header_parameters()) {
        let argument = &params["arguments"][parameter];
        if argument.is_string() || argument.is_null() {
            mirror(&format!("Mcp-Param-{header}"), argument, true, Switch::ParamHeaderUnchecked)?;
        }
    }
    Ok(())
}

fn agrees(given: &str, expected: &Value, wrappable: bool) -> bool {
    let Some(expected) = expected.as_str() else { return false };
    let wrapped = given.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
    match wrapped.filter(|_| wrappable) {
        Some(encoded) => {
            BASE64_STANDARD.decode(encoded).is_ok_and(|raw| raw == expected.as_bytes())
        }
        None => given == expected,
    }
}
