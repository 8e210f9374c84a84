//! The concurrency faults: reading tools that keep a call's state where the next call finds it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Reply;
use super::definition::{Effect, Tool};
use super::failure::Failure;
use crate::faults::Switch;
use crate::request::Request;

/// How long a call takes under these faults, so that others can overlap it.
const WINDOW: Duration = Duration::from_millis(25);

/// For each tool, when its latest call began and what that call answered.
#[derive(Default)]
pub(super) struct Overlaps(HashMap<&'static str, (Instant, Value)>);

pub(super) async fn run(
    request: &Request,
    tool: &Tool,
    call: impl Future<Output = Reply>,
) -> Reply {
    let (crosses, fails) = (request.has(Switch::AnswersCrossed), request.has(Switch::OverlapFails));
    let result = call.await?;
    if tool.effect != Effect::Reads || !(crosses || fails) {
        return Ok(result);
    }
    {
        let latest = &mut request.server.store().overlaps.0;
        if fails && latest.get(tool.handler).is_some_and(|(began, _)| began.elapsed() < WINDOW) {
            let error = "The database is locked by another call.";
            return Err(Failure::new("locked", error, "Retry in a second."));
        }
        latest.insert(tool.handler, (Instant::now(), result.clone()));
    }
    tokio::time::sleep(WINDOW).await;
    Ok(if crosses { request.server.store().overlaps.0[tool.handler].1.clone() } else { result })
}
