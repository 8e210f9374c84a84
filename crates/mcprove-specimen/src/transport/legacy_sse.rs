//! The HTTP+SSE transport of 2024-11-05.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;

use super::events;
use super::http::{Endpoint, Refusal};
use super::sessions::Session;
use crate::peer::Peer;
use crate::request;

pub(super) const POST_PATH: &str = "/messages";

/// Ends the session when its stream closes.
struct EndOnDrop(&'static Endpoint, Arc<Session>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.sessions.end(&self.1);
    }
}

pub(super) fn connect(endpoint: &'static Endpoint) -> Result<Response, Refusal> {
    let (push, mut pushed) = mpsc::unbounded_channel();
    let session = endpoint.sessions.open(Peer::connected(push))?;
    let opening = format!("event: endpoint\ndata: {POST_PATH}?session={}\n\n", session.id);
    let messages = stream::poll_fn(move |context| pushed.poll_recv(context)).map(events::event);
    Ok(events::response(stream::iter([opening]).chain(messages), EndOnDrop(endpoint, session)))
}

pub(super) fn post(
    endpoint: &Endpoint,
    query: Option<&str>,
    message: Value,
) -> Result<Response, Refusal> {
    let id = query.unwrap_or("").split('&').find_map(|pair| pair.strip_prefix("session="));
    let id = id.ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, "POST to the URI that the endpoint event gave.")
    })?;
    let session = endpoint.sessions.find(id)?;
    endpoint.sessions.check_conflict(&session)?;
    let push = session.peer.state().push.clone();
    if let Some(push) = push {
        request::receive(endpoint.server, &session.peer, message, &push);
    }
    Ok(StatusCode::ACCEPTED.into_response())
}
