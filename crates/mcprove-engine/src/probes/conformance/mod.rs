//! Probes of the base protocol's finer points. Each changes one thing in a request that has worked.

pub(crate) mod framing;
pub(crate) mod headers;
pub(crate) mod metadata;
pub(crate) mod streams;

use mcprove_wire::{Connection, Outgoing, Transport};
use serde_json::Value;

use super::http::working_method;
use super::line::Line;
use crate::observations::{Label, Probe};

/// Whether one of these probes has the label, so that silence is for its own rule to judge.
pub(crate) fn has_label(label: Label) -> bool {
    [framing::LABELS, headers::LABELS, metadata::LABELS, streams::LABELS]
        .iter()
        .any(|labels| labels.contains(&label))
}

fn plain(connection: &Connection, method: &str) -> Outgoing {
    Outgoing::message(connection.compose(method, Value::Null))
}

/// The fence if that works, since a list may be long or slow.
fn cheapest<'m>(line: &Line<'_>, method: &'m str) -> &'m str {
    let is_proof = |probe: &Probe| {
        let exchange = &probe.exchange;
        exchange.revision == Some(line.revision)
            && exchange.method() == line.fence()
            && exchange.result().is_some()
    };
    if line.lab.record(|seen| seen.probes.iter().any(is_proof)) { line.fence() } else { method }
}

/// What any client may send.
pub(super) async fn lawful(line: &mut Line<'_>) {
    let Some(method) = working_method(line) else { return };
    metadata::optional(line, method).await;
    let method = cheapest(line, method);
    match line.lab.transport() {
        Transport::Stdio => framing::across_writes(line, method).await,
        Transport::Http => {
            headers::lawful(line).await;
            // Before the requests that overlap, whose order is unknown.
            streams::resume_finished(line, method).await;
            streams::together(line, method).await;
            streams::from_elsewhere(line, method).await;
        }
        Transport::Sse => {}
    }
}

/// What breaks the client's duties, and has a refusal that the specification lays down.
pub(super) async fn unlawful(line: &mut Line<'_>) {
    let Some(method) = working_method(line) else { return };
    if line.lab.transport() == Transport::Http {
        headers::unlawful(line, method).await;
        streams::of_the_other_era(line, method).await;
    }
    metadata::incomplete(line, method).await;
}
