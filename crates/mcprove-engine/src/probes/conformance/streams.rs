//! Probes of Streamable HTTP's streams and sessions.

use std::pin::pin;

use mcprove_wire::{Connection, Outgoing, Variant};
use serde_json::{Value, json};

use super::plain;
use crate::observations::{Label, Probe};
use crate::probes::http::STREAM_HEAD_WAIT;
use crate::probes::line::Line;

pub(crate) const TOGETHER: Label = "one of three requests sent at once";
pub(crate) const RESUME_FINISHED: Label = "resuming a stream that has finished";
pub(crate) const REMOVED_METHOD: Label = "a method that 2026-07-28 has removed";
pub(crate) const STRAY_GET: Label = "a GET";
pub(crate) const STRAY_DELETE: Label = "a DELETE";
pub(crate) const STRAY_SESSION: Label = "a request with an `Mcp-Session-Id`";
pub(crate) const STRAY_EVENT_ID: Label = "a request with a `Last-Event-ID`";
pub(crate) const TITLE_CASE: Label = "a request whose header names have capitals";
pub(crate) const CURSOR_ELSEWHERE: Label = "a cursor on another connection";
pub(super) const LABELS: &[Label] = &[
    TITLE_CASE,
    CURSOR_ELSEWHERE,
    TOGETHER,
    RESUME_FINISHED,
    REMOVED_METHOD,
    STRAY_GET,
    STRAY_DELETE,
    STRAY_SESSION,
    STRAY_EVENT_ID,
];

pub(super) async fn together(line: &mut Line<'_>, method: &str) {
    let patience = line.lab.brief() * 2;
    let act = async |connection: &Connection| {
        let ask = || connection.request_within(method, Value::Null, patience);
        let (first, second, third) = tokio::join!(ask(), ask(), ask());
        [first, second].into_iter().find(|exchange| exchange.result().is_none()).unwrap_or(third)
    };
    let Some(probe) = line.attempt(TOGETHER, act).await else { return };
    line.lab.keep(probe);
}

/// Resumes one stream from its last event, after another has run. Nothing is left to replay.
pub(super) async fn resume_finished(line: &mut Line<'_>, method: &str) {
    let (lab, is_modern) = (line.lab, line.revision.is_modern());
    let Some(connection) = line.connection().await.filter(|_| !is_modern) else { return };
    let deliveries = connection.deliveries();
    let posts = deliveries.iter().rev().filter(|delivery| delivery.method == "POST");
    let finished =
        posts.filter_map(|delivery| delivery.events.last().filter(|event| event.json.is_some()));
    let Some(id) = finished.filter_map(|event| event.id.as_deref()).nth(1) else { return };
    let act = async |connection: &Connection| {
        let mut get = pin!(connection.send(Outgoing::get().header("Last-Event-ID", id)));
        let _ = tokio::time::timeout(STREAM_HEAD_WAIT, &mut get).await;
        connection.request_within(method, Value::Null, lab.brief() * 2).await
    };
    let Some(probe) = line.attempt(RESUME_FINISHED, act).await else { return };
    lab.keep(probe);
}

/// In 2026-07-28, a client on other sockets, which spells its headers differently and reads on in a list.
pub(super) async fn from_elsewhere(line: &Line<'_>, method: &str) -> Option<()> {
    let lab = line.lab;
    if !line.revision.is_modern() || lab.is_lost() {
        return None;
    }
    let connection = lab.connect(&Variant { title_case: true, ..Variant::default() }).await.ok()?;
    connection.set_revision(Some(line.revision));
    let exchange = connection.request_within(method, Value::Null, lab.brief() * 2).await;
    let is_served = exchange.result().is_some();
    lab.keep(Probe::new(TITLE_CASE, exchange));
    let page = lab.record(|seen| {
        let mut second_pages = seen.listings.iter().filter_map(|listing| listing.pages.get(1));
        second_pages
            .find(|page| is_served && page.is_modern() && page.exchange.result().is_some())
            .map(|page| page.exchange.clone())
    })?;
    let params = json!({"cursor": page.request["params"]["cursor"]});
    lab.keep(Probe::new(CURSOR_ELSEWHERE, connection.request(page.method(), params).await));
    Some(())
}

/// Sends a server of 2026-07-28 what only the revisions before it have.
pub(super) async fn of_the_other_era(line: &mut Line<'_>, method: &str) {
    if !line.revision.is_modern() {
        return;
    }
    let uri = json!({"uri": "mcprove://no-such-resource"});
    for (removed, params) in [
        ("ping", json!({})),
        ("logging/setLevel", json!({"level": "info"})),
        ("resources/subscribe", uri.clone()),
        ("resources/unsubscribe", uri),
    ] {
        // The Rust SDK wants the URI mirrored before it looks at the method.
        let name = params["uri"].as_str().map(str::to_owned);
        line.send(REMOVED_METHOD, |connection| {
            let request = Outgoing::message(connection.compose(removed, params));
            match name {
                Some(name) => request.header("Mcp-Name", &name),
                None => request,
            }
        })
        .await;
    }
    if !line.lab.record(|seen| seen.is_modern_only()) {
        return;
    }
    for (label, header) in [(STRAY_SESSION, "Mcp-Session-Id"), (STRAY_EVENT_ID, "Last-Event-ID")] {
        line.send(label, |connection| {
            plain(connection, method).header(header, "mcprove-never-issued")
        })
        .await;
    }
    let lab = line.lab;
    let Some(connection) = line.connection().await else { return };
    for (label, outgoing) in [(STRAY_GET, Outgoing::get()), (STRAY_DELETE, Outgoing::delete())] {
        lab.keep(Probe::new(label, connection.send(outgoing.timeout(lab.brief())).await));
    }
}
