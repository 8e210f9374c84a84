//! What the server remembers about one client: a stdio connection or an HTTP session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::revision::Revision;
use crate::rpc::Sink;
use crate::server::lock;

#[derive(Clone, Default)]
pub(crate) struct Peer(Arc<Mutex<PeerState>>);

#[derive(Default)]
pub(crate) struct PeerState {
    /// Set by `initialize`.
    pub revision: Option<Revision>,
    pub capabilities: Value,
    /// Whether `notifications/initialized` has come.
    pub ready: bool,
    /// The least severe level to log, as an index into the levels.
    pub log_level: usize,
    /// Where messages that belong to no request go.
    pub push: Option<Sink>,
    /// Unfinished requests from the client, by their id as JSON.
    pub running: HashMap<String, AbortHandle>,
    /// Resource subscriptions of the legacy era, by URI.
    pub subscriptions: HashMap<String, AbortHandle>,
    /// Unanswered requests to the client, by id.
    pub asked: HashMap<String, oneshot::Sender<Value>>,
    pub asked_count: u64,
}

impl Peer {
    /// A peer whose transport has one channel for everything.
    pub(crate) fn connected(push: Sink) -> Self {
        let peer = Self::default();
        peer.state().push = Some(push);
        peer
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, PeerState> {
        lock(&self.0)
    }

    /// Stops all work for this client.
    pub(crate) fn close(&self) {
        let state = std::mem::take(&mut *self.state());
        state.running.values().chain(state.subscriptions.values()).for_each(AbortHandle::abort);
    }
}
