//! What a run has shown about the server's eras and streams, which many rules depend on.

use mcprove_wire::{Delivery, Exchange, Revision};
use serde_json::Value;

use crate::observations::{Label, Observations, Probe};

impl Probe {
    /// Whether the plain request after it was turned away too, so that the probe's own change explains nothing.
    pub(crate) fn met_outage(&self) -> bool {
        self.follow_up
            .as_ref()
            .is_some_and(|next| next.status() >= Some(400) && next.error_code() != Some(-32601))
    }
}

impl Observations {
    pub(crate) fn speaks_modern(&self) -> bool {
        self.openings.iter().any(|(revision, _)| revision.is_modern())
    }

    pub(crate) fn newest_handshake(&self) -> Option<Revision> {
        self.openings.iter().map(|(revision, _)| *revision).filter(|one| !one.is_modern()).max()
    }

    /// Whether `initialize` was tried and refused. A server with both eras may take much for a legacy client.
    pub(crate) fn is_modern_only(&self) -> bool {
        let handshakes =
            || self.probes.iter().filter(|probe| probe.exchange.method() == "initialize");
        let is_refused = |probe: &Probe| {
            let exchange = &probe.exchange;
            !exchange.gated() && (exchange.error().is_some() || exchange.status() >= Some(400))
        };
        let lists_handshake = |(_, opening): &(Revision, Value)| {
            let listed = opening["supportedVersions"].as_array().into_iter().flatten();
            listed
                .filter_map(|date| date.as_str()?.parse::<Revision>().ok())
                .any(|revision| !revision.is_modern())
        };
        self.speaks_modern()
            && self.newest_handshake().is_none()
            && !self.openings.iter().any(lists_handshake)
            && handshakes().next().is_some()
            && handshakes().all(is_refused)
    }

    /// The probes with this label that the server itself answered, if only with a status.
    pub(crate) fn answered(&self, label: Label) -> impl Iterator<Item = &Exchange> {
        let exchanges = self
            .probes
            .iter()
            .filter(move |probe| probe.label == label && !probe.met_outage())
            .map(|probe| &probe.exchange);
        exchanges.filter(|exchange| {
            !exchange.gated() && (exchange.reply().is_some() || exchange.status() >= Some(400))
        })
    }

    /// The HTTP responses that the server itself gave, in a revision that was settled.
    pub(crate) fn deliveries(&self) -> impl Iterator<Item = (&Delivery, Revision)> {
        let all = self.transcripts.iter().flat_map(|transcript| &transcript.deliveries);
        all.filter(|delivery| !matches!(delivery.status, 401 | 403 | 407 | 429))
            .filter_map(|delivery| Some((delivery, delivery.revision?)))
    }

    /// Whether the stream of this request closed early, so that mcprove asked for the rest.
    pub(crate) fn was_resumed(&self, exchange: &Exchange) -> bool {
        let own = self.transcripts.iter().filter(|one| one.connection == exchange.connection);
        own.flat_map(|transcript| &transcript.deliveries).any(|delivery| {
            delivery.last_event_id.is_some()
                && delivery.request.as_ref().is_some_and(|request| *request == exchange.request)
        })
    }
}
