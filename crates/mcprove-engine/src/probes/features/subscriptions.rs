//! Opens the subscriptions of 2026-07-28 that stay open during the tool calls.

use mcprove_wire::{Exchange, Outgoing};
use serde_json::{Value, json};

use super::Prober;
use crate::Catalog;
use crate::observations::Label;

pub(crate) const LISTEN: Label = "`subscriptions/listen`";
const UNLISTEN: Label = "the cancellation of a subscription";

/// Returns the exchange if the subscription was acknowledged.
pub(super) async fn listen(
    prober: &mut Prober<'_, '_>,
    params: Value,
    id: Option<&str>,
) -> Option<Exchange> {
    let brief = prober.lab.brief();
    let exchange = prober
        .send(LISTEN, |connection| {
            let mut request = connection.compose("subscriptions/listen", params);
            if let Some(id) = id {
                request["id"] = id.into();
            }
            Outgoing::message(request).timeout(brief)
        })
        .await?;
    exchange.reply()?.get("method").is_some().then_some(exchange)
}

/// One subscription to everything with an integer id, and a narrow one with a string id.
pub(super) async fn open(prober: &mut Prober<'_, '_>, catalog: &Catalog) -> Vec<Exchange> {
    let mut open = Vec::new();
    if !prober.is_modern() || !prober.refuses_unknown_methods() {
        return open;
    }
    let mut wide =
        json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
    if let Some(uri) = catalog.resources.iter().find_map(|resource| resource["uri"].as_str()) {
        wide["resourceSubscriptions"] = json!([uri]);
    }
    open.extend(listen(prober, json!({"notifications": wide}), None).await);
    if !open.is_empty() {
        let narrow = json!({"notifications": {"promptsListChanged": true}});
        open.extend(listen(prober, narrow, Some("mcprove-subscription")).await);
    }
    open
}

/// Over HTTP the streams close with the connection.
pub(super) async fn end(prober: &mut Prober<'_, '_>, listens: &[Exchange]) {
    if listens.is_empty() || prober.lab.launch().is_none() {
        return;
    }
    let (halted, fence) = (std::mem::take(&mut prober.halted), prober.line.fence());
    let current = prober.line.connection().await.map(|connection| connection.id());
    for listen in listens.iter().filter(|listen| Some(listen.connection) == current) {
        let params = json!({"requestId": listen.request["id"], "reason": "done"});
        prober.notify(UNLISTEN, "notifications/cancelled", params).await;
    }
    // What comes between the first answer after a cancellation and this one is late.
    if let Some(connection) = prober.line.connection().await.filter(|_| !prober.halted) {
        connection.request(fence, Value::Null).await;
    }
    prober.halted |= halted;
}
