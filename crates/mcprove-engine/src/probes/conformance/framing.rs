//! Probes of how messages are told apart: lines on stdin, and batches.

use std::sync::Arc;
use std::time::Duration;

use mcprove_wire::{Connection, Frame, Outgoing, Revision, Writing};
use serde_json::{Value, json};

use super::plain;
use crate::observations::Label;
use crate::probes::line::Line;

pub(crate) const ACROSS_WRITES: Label =
    "a request that shares a write with the next, which comes in two";
pub(crate) const BATCH: Label = "a batch of two requests";
pub(crate) const NOTIFICATION_BATCH: Label = "a batch of notifications";
pub(crate) const BATCH_IDS: [&str; 2] = ["mcprove-batch-1", "mcprove-batch-2"];
pub(super) const LABELS: &[Label] = &[ACROSS_WRITES, BATCH, NOTIFICATION_BATCH];

/// How long the answers to a batch may trail that to the request after it.
const BATCH_PATIENCE: Duration = Duration::from_millis(100);

pub(super) async fn across_writes(line: &mut Line<'_>, method: &str) {
    let brief = line.lab.brief();
    let act = async |connection: &Connection| {
        let send =
            |writing| connection.send(plain(connection, method).written(writing).timeout(brief));
        let (first, second) = tokio::join!(biased; send(Writing::WithNext), send(Writing::InTwo));
        if first.result().is_some() { second } else { first }
    };
    let Some(probe) = line.attempt(ACROSS_WRITES, act).await else { return };
    line.lab.keep(probe);
}

/// Only 2025-03-26 has batches. A probe's strays are all the responses that it drew.
pub(crate) async fn batches(line: &mut Line<'_>) {
    if line.revision != Revision::V2025_03_26 {
        return;
    }
    let (fence, brief) = (line.fence(), line.lab.brief());
    let cancel = |id: i64| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    let requests = BATCH_IDS.map(|id| json!({"jsonrpc": "2.0", "id": id, "method": fence}));
    for (label, batch) in
        [(BATCH, json!(requests)), (NOTIFICATION_BATCH, json!([cancel(-1), cancel(-2)]))]
    {
        let Some(mark) = line.connection().await.map(Connection::mark) else { return };
        let batch = Outgoing::malformed(&batch.to_string()).timeout(brief);
        let Some(mut probe) =
            line.attempt(label, async |connection| connection.send(batch).await).await
        else {
            return;
        };
        let fence_id = probe.follow_up.as_ref().map(|next| next.request["id"].clone());
        let survived = probe.follow_up.as_ref().is_none_or(|next| next.reply().is_some());
        if survived && let Some(connection) = line.connection().await {
            let is_drawn = |json: &Arc<Value>| {
                json.get("method").is_none() && fence_id.as_ref().is_none_or(|id| json["id"] != *id)
            };
            let drawn = || -> Vec<Arc<Value>> {
                connection
                    .received_since(mark)
                    .into_iter()
                    .filter_map(|frame: Frame| frame.json)
                    .filter(is_drawn)
                    .collect()
            };
            if label == BATCH
                && probe.exchange.status() < Some(400)
                && drawn().len() < 2
                && !drawn().iter().any(|json| json.is_array())
            {
                tokio::time::sleep(BATCH_PATIENCE).await;
            }
            probe.strays = drawn();
        }
        line.lab.keep(probe);
        if !survived {
            return;
        }
    }
}
