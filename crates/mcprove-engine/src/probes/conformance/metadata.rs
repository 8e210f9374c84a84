//! Probes of the `_meta` of a request.

use mcprove_wire::{Connection, Outgoing, Revision, Transport, Variant};
use serde_json::{Value, json};

use crate::Revisions;
use crate::observations::{Label, Probe};
use crate::probes::lab::Lab;
use crate::probes::line::Line;

pub(crate) const EXTRA_KEY: Label = "a request with a `_meta` key that the server does not know";
pub(crate) const NO_CLIENT_INFO: Label = "a request without the optional `clientInfo`";
pub(crate) const OTHER_CLIENT: Label = "a request under another `clientInfo`";
pub(crate) const FIRST_CLIENT: Label = "the same request under the first `clientInfo`";
pub(crate) const UNDISCOVERED: Label = "a first request other than `server/discover`";
pub(crate) const NO_META: Label = "a request without `_meta`";
pub(crate) const NO_VERSION: Label = "a request whose `_meta` lacks `protocolVersion`";
pub(crate) const NO_CAPABILITIES: Label = "a request whose `_meta` lacks `clientCapabilities`";
pub(super) const LABELS: &[Label] = &[
    EXTRA_KEY,
    NO_CLIENT_INFO,
    OTHER_CLIENT,
    FIRST_CLIENT,
    UNDISCOVERED,
    NO_META,
    NO_VERSION,
    NO_CAPABILITIES,
];

fn without(connection: &Connection, method: &str, key: &str) -> Outgoing {
    let mut request = connection.compose(method, Value::Null);
    let key = format!("io.modelcontextprotocol/{key}");
    request["params"]["_meta"].as_object_mut().map(|meta| meta.shift_remove(&key));
    Outgoing::message(request)
}

pub(super) async fn optional(line: &mut Line<'_>, method: &str) {
    let fence = super::cheapest(line, method);
    line.ask(EXTRA_KEY, fence, json!({"_meta": {"invalid.mcprove/probe": true}})).await;
    if !line.revision.is_modern() {
        return;
    }
    line.send(NO_CLIENT_INFO, |connection| without(connection, fence, "clientInfo")).await;
    let other = json!({"name": "another-client", "version": "1.0.0"});
    line.ask(OTHER_CLIENT, method, json!({"_meta": {"io.modelcontextprotocol/clientInfo": other}}))
        .await;
    line.ask(FIRST_CLIENT, method, Value::Null).await;
}

pub(super) async fn incomplete(line: &mut Line<'_>, method: &str) {
    if !line.revision.is_modern() {
        return;
    }
    line.send(NO_CAPABILITIES, |connection| without(connection, method, "clientCapabilities"))
        .await;
    line.send(NO_VERSION, |connection| without(connection, method, "protocolVersion")).await;
    line.send(NO_META, |connection| {
        Outgoing::message(connection.compose_as(None, method, json!({})))
    })
    .await;
}

/// Over stdio it costs a process, so it is left to the runs that start one for each revision.
pub(crate) async fn without_discovery(lab: &Lab<'_>) {
    let is_wanted = lab.options.thorough || lab.options.revisions == Revisions::All;
    let listed = lab.record(|seen| {
        let pages = seen.listings.iter().filter_map(|listing| listing.pages.first());
        let mut worked = pages.filter(|page| page.is_modern() && page.exchange.result().is_some());
        worked.next().map(|page| page.exchange.method().to_owned())
    });
    if let Some(method) = listed
        && (is_wanted || lab.transport() == Transport::Http)
        && !lab.is_lost()
        && let Ok(connection) = lab.connect(&Variant::default()).await
    {
        connection.set_revision(Some(Revision::CURRENT));
        let exchange =
            connection.request_within(&method, Value::Null, lab.options.startup_timeout).await;
        lab.keep(Probe::new(UNDISCOVERED, exchange));
        connection.close().await;
    }
}
