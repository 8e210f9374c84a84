//! Resource subscriptions, in both eras.

use serde_json::{Map, Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use crate::request::Request;
use crate::resources;
use crate::rpc::{self, Outcome, RpcError};

const UPDATED: &str = "notifications/resources/updated";

pub(crate) fn subscribe(request: &Request) -> Outcome {
    let uri = rpc::required_str(&request.params, "uri")?;
    resources::contents(request, uri)?;
    let (peer, watched) = (request.peer.clone(), uri.to_owned());
    let mut changes = request.server.changes.subscribe();
    let task = tokio::spawn(async move {
        while let Some(uri) = next_change(&mut changes).await {
            if uri == watched
                && let Some(push) = &peer.state().push
            {
                let _ = push.send(rpc::notification(UPDATED, json!({"uri": uri})));
            }
        }
    });
    let earlier = request.peer.state().subscriptions.insert(uri.into(), task.abort_handle());
    earlier.inspect(|task| task.abort());
    Ok(json!({}))
}

pub(crate) fn unsubscribe(request: &Request) -> Outcome {
    let uri = rpc::required_str(&request.params, "uri")?;
    let task = request.peer.state().subscriptions.remove(uri);
    task.inspect(|task| task.abort());
    Ok(json!({}))
}

/// Serves `subscriptions/listen` until the client cancels it.
pub(crate) async fn listen(request: &Request) -> Outcome {
    let filter = &request.params["notifications"];
    if !filter.is_object() {
        return Err(RpcError::params("The parameter 'notifications' must be an object."));
    }
    if filter.get("taskIds").is_some() {
        crate::tasks::require_extension(request)?;
    }
    let asked = filter["resourceSubscriptions"].as_array().into_iter().flatten();
    let uris: Vec<&str> = asked.filter_map(Value::as_str).collect();
    // The lists never change, so only resource subscriptions are granted.
    let mut granted = Map::new();
    if !uris.is_empty() {
        granted.insert("resourceSubscriptions".into(), json!(uris));
    }
    let meta = json!({"io.modelcontextprotocol/subscriptionId": request.id});
    let mut changes = request.server.changes.subscribe();
    let acknowledgment = json!({"notifications": granted, "_meta": meta});
    request.notify("notifications/subscriptions/acknowledged", acknowledgment);
    while let Some(uri) = next_change(&mut changes).await {
        if uris.contains(&uri.as_str()) {
            request.notify(UPDATED, json!({"uri": uri, "_meta": meta}));
        }
    }
    Ok(json!({"_meta": meta}))
}

async fn next_change(changes: &mut Receiver<String>) -> Option<String> {
    loop {
        match changes.recv().await {
            Ok(uri) => return Some(uri),
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return None,
        }
    }
}
