//! Streamable HTTP in the legacy era: sessions, the GET stream and resumption.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;

use super::events::{self, Answer};
use super::http::{self, Endpoint, Refusal};
use super::sessions::Session;
use super::stateless;
use crate::faults::Switch;
use crate::options::Replies;
use crate::peer::Peer;
use crate::revision::Revision;
use crate::server::crash;

const SESSION_HEADER: &str = "mcp-session-id";

pub(super) async fn post(endpoint: &Endpoint, headers: &HeaderMap, message: Value) -> Response {
    let server = endpoint.server;
    if stateless::applies(server, headers, &message) {
        return stateless::post(server, headers, message).await;
    }
    if message["method"] == "initialize" {
        return initialize(endpoint, message).await;
    }
    let found = find_session(endpoint, headers);
    match found.and_then(|session| endpoint.sessions.check_conflict(&session).map(|()| session)) {
        Ok(session) => {
            let is_poll = message["method"] == "tasks/get";
            let answer = Answer::to(server, &session.peer, message);
            let replies = if is_poll {
                Replies::Json
            } else if server.has(Switch::EventIdsRepeat) {
                Replies::Sse
            } else {
                server.options.replies
            };
            let mut response = reply(&session, answer, replies).await;
            if response.status() == StatusCode::ACCEPTED && server.has(Switch::NotificationStatus) {
                *response.status_mut() = StatusCode::OK;
            }
            response
        }
        Err(refusal) => refusal.of(&message),
    }
}

async fn initialize(endpoint: &Endpoint, message: Value) -> Response {
    let peer = Peer::default();
    let mut answer = Answer::to(endpoint.server, &peer, message);
    if let Some(response) = answer.if_not_started() {
        return response;
    }
    if let Some(error) = answer.first().await.filter(|first| first.get("result").is_none()) {
        return http::json(StatusCode::OK, error);
    }
    let session = match endpoint.sessions.open(peer) {
        Ok(session) => session,
        Err(refusal) => return refusal.into_response(),
    };
    // The client cannot know yet whether its revision lets a stream close early.
    let replies = match endpoint.server.options.replies {
        Replies::Resumed => Replies::Sse,
        other => other,
    };
    ([(SESSION_HEADER, session.id.clone())], reply(&session, answer, replies).await).into_response()
}

async fn reply(session: &Session, mut answer: Answer, replies: Replies) -> Response {
    if let Some(response) = answer.if_not_started() {
        return response;
    }
    if replies == Replies::Json
        && let Some(response) = answer.as_json().await
    {
        return response;
    }
    let recorded = session.record(answer.messages(), None);
    let priming = primes(session).then(|| recorded.priming());
    if replies == Replies::Resumed && priming.is_some() {
        return events::response(stream::iter(priming), ());
    }
    events::response(stream::iter(priming).chain(recorded.after(0)), ())
}

/// Clients of earlier revisions would try to parse an empty event as a message.
fn primes(session: &Session) -> bool {
    session.peer.state().revision == Some(Revision::Nov2025)
}

pub(super) fn get(endpoint: &Endpoint, headers: &HeaderMap) -> Result<Response, Refusal> {
    if !headers.contains_key(SESSION_HEADER) {
        return Ok(http::not_allowed("POST"));
    }
    let session = find_session(endpoint, headers)?;
    if let Some(event_id) = http::text(headers, "last-event-id") {
        let (recorded, seen) = session.resume(event_id).ok_or_else(|| {
            Refusal::new(StatusCode::BAD_REQUEST, "The Last-Event-ID names no known stream.")
        })?;
        return Ok(events::response(recorded.after(seen), ()));
    }
    let (push, mut pushed) = mpsc::unbounded_channel();
    session.peer.state().push = Some(push.clone());
    let recorded =
        session.record(stream::poll_fn(move |context| pushed.poll_recv(context)), Some(push));
    let opening = if primes(&session) { recorded.priming() } else { ": open\n\n".into() };
    let events = stream::iter([opening]).chain(recorded.after(0));
    Ok(events::response(events, session.listeners.clone()))
}

pub(super) fn delete(endpoint: &Endpoint, headers: &HeaderMap) -> Result<Response, Refusal> {
    let session = find_session(endpoint, headers)?;
    if endpoint.server.has(Switch::CrashOnDelete) {
        crash(
            "RangeError: Maximum call stack size exceeded\n    at close (/srv/notebook/http.js:52:7)",
        );
    }
    if !endpoint.server.has(Switch::EndedSessionServed) {
        endpoint.sessions.end(&session);
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn find_session(endpoint: &Endpoint, headers: &HeaderMap) -> Result<Arc<Session>, Refusal> {
    let server = endpoint.server;
    let bad = |message| Refusal::new(StatusCode::BAD_REQUEST, message);
    let id = http::text(headers, SESSION_HEADER)
        .ok_or_else(|| bad("The Mcp-Session-Id header is missing; send initialize first."))?;
    let version = headers.get(stateless::VERSION_HEADER);
    let spoken = version.is_none_or(|date| server.spoken(date.to_str().unwrap_or("")).is_some());
    if !spoken && !server.has(Switch::LegacyVersionUnchecked) {
        return Err(bad("The MCP-Protocol-Version header names an unsupported revision."));
    }
    endpoint.sessions.find(id)
}
