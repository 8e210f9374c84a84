//! Reads the lists again: with other cursors, after the tool calls, and on another connection.

use std::collections::BTreeSet;

use mcprove_wire::Outgoing;
use serde_json::{Value, json};

use super::{NO_SUCH_CURSOR, Prober};
use crate::observations::{Label, ListKind};
use crate::probes::lists::TEMPLATES;

pub(crate) const ELSEWHERE: Label = "a list request on a new connection";
const AGAIN: Label = "a list request that it has answered before";
const BAD_CURSOR: Label = "a list request with an invalid cursor";
/// A longer list is read only once.
const MAX_PAGES: usize = 20;

/// A declared list that was read to its end.
pub(super) struct Known {
    kind: &'static ListKind,
    keys: BTreeSet<String>,
    /// The cursor of its second page.
    cursor: Option<Value>,
    pages: usize,
}

fn known(prober: &Prober) -> Vec<Known> {
    let revision = Some(prober.line.revision);
    prober.lab.record(|seen| {
        let whole = seen.listings.iter().filter(|listing| {
            let last = listing.pages.last().map(|page| &page.exchange);
            let ending =
                last.filter(|page| page.revision == revision).and_then(|page| page.result());
            listing.declared && ending.is_some_and(|result| !result["nextCursor"].is_string())
        });
        whole
            .map(|listing| {
                let kind = listing.kind;
                let entries = listing.pages.iter().flat_map(|page| kind.entries(&page.exchange));
                let second = listing.pages.get(1).map(|page| &page.exchange.request);
                Known {
                    kind,
                    keys: entries.map(|entry| entry[kind.key].to_string()).collect(),
                    cursor: second.map(|request| request["params"]["cursor"].clone()),
                    pages: listing.pages.len(),
                }
            })
            .collect()
    })
}

fn is_worth_rereading(list: &Known) -> bool {
    list.pages <= MAX_PAGES && list.kind.method != TEMPLATES.method
}

async fn walk(
    prober: &mut Prober<'_, '_>,
    label: Label,
    kind: &ListKind,
) -> Option<BTreeSet<String>> {
    let (mut keys, mut params) = (BTreeSet::new(), json!({}));
    for _ in 0..MAX_PAGES * 2 {
        let page = prober.ask(label, kind.method, params).await?;
        keys.extend(kind.entries(&page).iter().map(|entry| entry[kind.key].to_string()));
        let Some(cursor) = page.result()?["nextCursor"].as_str() else { return Some(keys) };
        params = json!({"cursor": cursor});
    }
    None
}

pub(super) async fn before_calls(prober: &mut Prober<'_, '_>) {
    for list in known(prober) {
        if let Some(cursor) = &list.cursor {
            prober.ask(AGAIN, list.kind.method, json!({"cursor": cursor})).await;
        }
        if prober.is_modern() && is_worth_rereading(&list) {
            walk(prober, AGAIN, list.kind).await;
        }
        prober.ask(BAD_CURSOR, list.kind.method, json!({"cursor": NO_SUCH_CURSOR})).await;
    }
}

/// Returns the lists that are no longer as they were.
pub(super) async fn after_calls(prober: &mut Prober<'_, '_>) -> Vec<Known> {
    let mut changed = Vec::new();
    for list in known(prober).into_iter().filter(is_worth_rereading) {
        let may_change = prober.capabilities()[list.kind.capability]["listChanged"] == true;
        if (may_change || prober.is_modern())
            && walk(prober, AGAIN, list.kind).await.is_some_and(|keys| keys != list.keys)
        {
            changed.push(list);
        }
    }
    changed
}

/// Only a list that changed is worth a new process.
pub(super) async fn elsewhere(prober: &mut Prober<'_, '_>, changed: &[Known]) {
    if changed.is_empty() || !prober.is_modern() || prober.halted {
        return;
    }
    let Some(used) = prober.line.take() else { return };
    if prober.lab.launch().is_none() {
        // The pool would hand the same socket to the next connection.
        let request = Outgoing::message(used.compose(prober.line.fence(), Value::Null));
        used.send(request.header("Connection", "close")).await;
    }
    used.close().await;
    for list in changed {
        walk(prober, ELSEWHERE, list.kind).await;
    }
}
