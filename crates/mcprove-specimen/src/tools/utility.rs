//! Small reading tools, each of which exercises one feature of the protocol.

use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::{CATEGORIES, Reply, data, string, text};
use crate::faults::Switch;
use crate::request::Request;
use crate::server::crash;
use crate::startup::LINGER;

pub(super) fn stats(request: &Request) -> Reply {
    if request.has(Switch::OutputRefusedBySdk) {
        let error = "Output validation error: invalid structured content for tool get_stats: \
                     expected number, received string at notes";
        return Err(Failure::new(
            "invalid_output",
            error,
            "Do not retry; report it to the author.",
        ));
    }
    if request.has(Switch::LoggedOnly) {
        request.log("error", "Could not read the tag index; the count may be wrong.");
    }
    let store = request.server.store();
    let notes = store.notes.all().len();
    let mut stats = json!({"notes": notes, "tags": store.tags.0.len()});
    if request.has(Switch::OutputMistyped) {
        stats["notes"] = notes.to_string().into();
    }
    let mut result = data(&stats);
    if !request.has(Switch::OutputMissing) {
        result["structuredContent"] = stats;
    }
    Ok(result)
}

pub(super) fn count_words(request: &Request) -> Value {
    request.log("info", "Counting words.");
    let store = request.server.store();
    let mut counts = Map::new();
    for (category, done) in CATEGORIES.into_iter().zip(1..) {
        let notes = store.notes.all().filter(|note| note.category == category);
        let words: usize = notes.map(|note| note.body.split_whitespace().count()).sum();
        counts.insert(category.into(), words.into());
        request.progress(done, CATEGORIES.len());
    }
    request.log("debug", "Counted every category.");
    data(&json!({"words": counts}))
}

pub(super) async fn quota(request: &Request, arguments: &Value) -> Reply {
    if request.has(Switch::CallCrashes) {
        crash("Error: quota table not loaded\n    at getQuota (/srv/notebook/dist/quota.js:17:9)");
    }
    if request.has(Switch::CallBlocks) {
        std::thread::sleep(LINGER);
    }
    if request.has(Switch::CallHangs) {
        std::future::pending::<()>().await;
    }
    let region = string(arguments, "region");
    let megabytes = match region {
        "europe" => 512,
        "americas" => 1024,
        _ if request.has(Switch::EnumValueRejected) => {
            return Err(Failure::argument("region", "must be one of: europe, americas"));
        }
        _ => 256,
    };
    Ok(data(&json!({"region": region, "allowance_mb": megabytes})))
}

pub(super) fn echo(arguments: &Value) -> Value {
    text(format!("Echo: {}", loosely(arguments, "text")))
}

/// An argument as JavaScript would put it in a string. Only a fault lets a non-string this far.
pub(super) fn loosely(arguments: &Value, name: &str) -> String {
    match arguments.get(name) {
        None => "undefined".into(),
        Some(Value::String(text)) => text.clone(),
        Some(Value::Object(_)) => "[object Object]".into(),
        Some(other) => other.to_string(),
    }
}
