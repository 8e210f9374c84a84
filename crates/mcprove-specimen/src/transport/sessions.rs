//! The sessions of both HTTP transports.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use futures_util::Stream;
use serde_json::Value;

use super::events::Replayable;
use super::http::Refusal;
use crate::faults::Switch;
use crate::peer::Peer;
use crate::rpc::Sink;
use crate::server::{Server, lock};

/// Past these bounds the oldest session, or stream of a session, is forgotten.
const MAX_SESSIONS: usize = 4096;
const STREAMS_KEPT: usize = 1024;

pub(super) struct Sessions {
    server: &'static Server,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    live: HashMap<String, Arc<Session>>,
    /// Filled only under the faults that tell an ended session from an unknown one.
    ended: HashSet<String>,
    opened: u64,
}

pub(super) struct Session {
    pub id: String,
    pub peer: Peer,
    /// Each open GET stream holds a clone.
    pub listeners: Arc<()>,
    number: u64,
    repeats_event_ids: bool,
    /// With the sink that feeds it, for a GET stream.
    streams: Mutex<BTreeMap<u64, (Replayable, Option<Sink>)>>,
}

impl Sessions {
    pub(super) fn new(server: &'static Server) -> Self {
        Self { server, table: Mutex::default() }
    }

    pub(super) fn open(&self, peer: Peer) -> Result<Arc<Session>, Refusal> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|_| {
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "The system gave no random bytes.")
        })?;
        let mut table = lock(&self.table);
        let counted =
            self.server.has(Switch::CountedSessions).then(|| u128::from(table.opened) + 1);
        let id = format!("{:032x}", counted.unwrap_or(u128::from_ne_bytes(random)));
        if table.live.len() >= MAX_SESSIONS
            && let Some(oldest) = table.live.values().min_by_key(|session| session.number).cloned()
        {
            table.live.remove(&oldest.id);
            oldest.peer.close();
        }
        table.opened += 1;
        let session = Arc::new(Session {
            id: id.clone(),
            peer,
            listeners: Arc::default(),
            number: table.opened,
            repeats_event_ids: self.server.has(Switch::EventIdsRepeat),
            streams: Mutex::default(),
        });
        table.live.insert(id, session.clone());
        Ok(session)
    }

    pub(super) fn find(&self, id: &str) -> Result<Arc<Session>, Refusal> {
        let table = lock(&self.table);
        table.live.get(id).cloned().ok_or_else(|| {
            let faulty = self.server.has(if table.ended.contains(id) {
                Switch::EndedSessionStatus
            } else {
                Switch::UnknownSessionStatus
            });
            let status = if faulty { StatusCode::BAD_REQUEST } else { StatusCode::NOT_FOUND };
            Refusal::new(status, "No such session; start a new one with initialize.")
        })
    }

    /// Fails where a stream-conflict fault has the session's one transport in use elsewhere.
    pub(super) fn check_conflict(&self, session: &Session) -> Result<(), Refusal> {
        let listening = || Arc::strong_count(&session.listeners) > 1;
        let superseded =
            || lock(&self.table).live.values().any(|other| other.number > session.number);
        if (self.server.has(Switch::GetStreamConflict) && listening())
            || (self.server.has(Switch::SecondClientConflict) && superseded())
        {
            let message = "Already connected to a transport.";
            return Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message));
        }
        Ok(())
    }

    pub(super) fn end(&self, session: &Session) {
        let mut table = lock(&self.table);
        table.live.remove(&session.id);
        if self.server.has(Switch::EndedSessionStatus)
            || self.server.has(Switch::UnknownSessionStatus)
        {
            table.ended.insert(session.id.clone());
        }
        session.peer.close();
    }
}

impl Session {
    /// Starts a stream. One that comes with its sink stays open until the session ends.
    pub(super) fn record(
        &self,
        messages: impl Stream<Item = Value> + Send + Unpin + 'static,
        sink: Option<Sink>,
    ) -> Replayable {
        let mut streams = lock(&self.streams);
        let number = streams.last_key_value().map_or(1, |(last, _)| last + 1);
        let stream = Replayable::record(if self.repeats_event_ids { 0 } else { number }, messages);
        streams.insert(number, (stream.clone(), sink));
        if streams.len() > STREAMS_KEPT {
            streams.pop_first();
        }
        stream
    }

    /// The stream that an event id belongs to, and how many of its events the client has seen.
    pub(super) fn resume(&self, event_id: &str) -> Option<(Replayable, usize)> {
        let (number, seen) = event_id.split_once('-')?;
        let (stream, sink) = lock(&self.streams).get(&number.parse().ok()?)?.clone();
        if sink.is_some() {
            self.peer.state().push = sink;
        }
        Some((stream, seen.parse().ok()?))
    }
}
