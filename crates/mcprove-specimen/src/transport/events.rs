//! Server-sent events, and the replies to a POST that may become them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::task::Poll;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, Stream, StreamExt};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::http;
use crate::peer::Peer;
use crate::request::{self, Admission};
use crate::rpc;
use crate::server::Server;

/// How many events of one stream can be replayed.
const EVENTS_KEPT: usize = 256;

/// An event stream. `guard` is dropped when the stream ends or the client goes away.
pub(super) fn response(
    events: impl Stream<Item = String> + Send + 'static,
    guard: impl Send + 'static,
) -> Response {
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    let events = events.map(move |event| {
        let _held = &guard;
        Ok::<_, Infallible>(event)
    });
    (headers, Body::from_stream(events)).into_response()
}

pub(super) fn event(message: Value) -> String {
    format!("event: message\ndata: {message}\n\n")
}

/// All that the server says in return for one POST.
pub(super) struct Answer {
    admission: Admission,
    first: Option<Value>,
    rest: mpsc::UnboundedReceiver<Value>,
}

impl Answer {
    pub(super) fn to(server: &'static Server, peer: &Peer, message: Value) -> Self {
        let (out, mut rest) = mpsc::unbounded_channel();
        let admission = request::receive(server, peer, message, &out);
        Self { admission, first: rest.try_recv().ok(), rest }
    }

    /// Waits for the first message. A cancelled request has none.
    pub(super) async fn first(&mut self) -> Option<&Value> {
        if self.first.is_none() {
            self.first = self.rest.recv().await;
        }
        self.first.as_ref()
    }

    /// The whole HTTP response, unless the message was a valid request.
    pub(super) fn if_not_started(&self) -> Option<Response> {
        match (self.admission, &self.first) {
            (Admission::Started, _) => None,
            (_, None) => Some(StatusCode::ACCEPTED.into_response()),
            (Admission::Noted, Some(reply)) => Some(http::json(StatusCode::OK, reply)),
            (Admission::Refused, Some(error)) => Some(http::json(StatusCode::BAD_REQUEST, error)),
        }
    }

    /// A JSON response, if the server has nothing else to say.
    pub(super) async fn as_json(&mut self) -> Option<Response> {
        self.first().await;
        let only =
            self.first.as_ref().filter(|first| rpc::is_response(first) && self.rest.is_empty());
        only.map(|response| http::json(StatusCode::OK, response))
    }

    pub(super) fn messages(mut self) -> impl Stream<Item = Value> + Send + Unpin + 'static {
        stream::poll_fn(move |context| match self.first.take() {
            Some(first) => Poll::Ready(Some(first)),
            None => self.rest.poll_recv(context),
        })
    }
}

/// A stream whose events outlive the connection, so that a client can resume it.
///
/// An event's id is `STREAM-N`, where N counts from 1; the priming event has 0.
#[derive(Clone)]
pub(super) struct Replayable {
    number: u64,
    history: watch::Receiver<History>,
}

#[derive(Default)]
struct History {
    forgotten: usize,
    events: VecDeque<String>,
}

impl Replayable {
    pub(super) fn record(
        number: u64,
        mut messages: impl Stream<Item = Value> + Send + Unpin + 'static,
    ) -> Self {
        let (recorder, history) = watch::channel(History::default());
        tokio::spawn(async move {
            while let Some(message) = messages.next().await {
                recorder.send_modify(|history| {
                    let count = history.forgotten + history.events.len() + 1;
                    history.events.push_back(format!("id: {number}-{count}\n{}", event(message)));
                    if history.events.len() > EVENTS_KEPT {
                        history.events.pop_front();
                        history.forgotten += 1;
                    }
                });
            }
        });
        Self { number, history }
    }

    pub(super) fn priming(&self) -> String {
        format!("id: {}-0\nretry: 10\ndata:\n\n", self.number)
    }

    /// The events after the first `seen`, those to come included.
    pub(super) fn after(self, seen: usize) -> impl Stream<Item = String> + Send + 'static {
        stream::unfold((self.history, seen), |(mut receiver, seen)| async move {
            let (event, seen) = {
                let has_more = |history: &History| history.forgotten + history.events.len() > seen;
                let history = receiver.wait_for(has_more).await.ok()?;
                let next = seen.max(history.forgotten);
                (history.events[next - history.forgotten].clone(), next + 1)
            };
            Some((event, (receiver, seen)))
        })
    }
}
