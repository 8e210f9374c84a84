//! Repeats a tool call that went well, with one thing changed in the request around it.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use mcprove_wire::{Outgoing, Revision};
use serde_json::{Value, json};

use super::Prober;
use crate::behaviour::{Call, Purpose};
use crate::catalog::Effect;
use crate::message::dialogue::LOG_LEVEL;
use crate::observations::Label;
use crate::probes::lab::Lab;
use crate::{Catalog, policy};

pub(super) const REPEAT: Label = "a repeat of an earlier tool call";
const OTHER_CASE: Label = "a call to a tool with the case of its name changed";
const SET_LEVEL: Label = "a change of the log level";
pub(super) const QUICK: Duration = Duration::from_secs(1);

/// The well-meant calls that may be made again, readers first.
pub(super) fn repeatable(lab: &Lab) -> Vec<Rc<Call>> {
    let mut calls = lab.record(|seen| {
        let crashed: HashSet<&str> =
            seen.behaviour.crashes.iter().map(|crash| crash.suspect.name()).collect();
        let fit = seen.behaviour.calls.iter().filter(|call| {
            // The scratch files are gone by now, and a writer would leave new ones behind.
            let may_litter = || {
                call.tool.effect() != Effect::Reads
                    && lab.options.sandbox.is_none()
                    && call
                        .arguments
                        .values()
                        .any(|value| value.to_string().contains(std::path::MAIN_SEPARATOR))
            };
            matches!(call.purpose, Purpose::Cold | Purpose::Plain | Purpose::Warm { .. })
                && call.valid
                && call.exchange.reply().is_some()
                && !call.reached_upstream()
                && !crashed.contains(call.name())
                && !may_litter()
                && policy::permits(lab.options, &call.tool).is_ok()
        });
        fit.cloned().collect::<Vec<_>>()
    });
    calls.sort_by_cached_key(|call| {
        (call.tool.effect() != Effect::Reads, !call.worked(), call.number)
    });
    calls
}

pub(super) fn params(call: &Call) -> Value {
    json!({"name": call.name(), "arguments": call.arguments})
}

/// A call that a repeat can be compared with. A writer's would fail or act twice.
pub(super) fn plain(calls: &[Rc<Call>], test: impl Fn(&Call) -> bool) -> Option<&Call> {
    let is_plain = |call: &Call| call.worked() && call.tool.effect() == Effect::Reads;
    calls
        .iter()
        .map(|call| &**call)
        .find(|call| is_plain(call) && call.exchange.elapsed < QUICK && test(call))
}

fn drew(call: &Call, method: &str) -> bool {
    call.exchange.notifications.iter().any(|notification| notification["method"] == method)
}

async fn without(prober: &mut Prober<'_, '_>, call: &Call, key: &str) {
    prober
        .send(REPEAT, |connection| {
            let mut request = connection.compose("tools/call", params(call));
            request["params"]["_meta"].as_object_mut().map(|meta| meta.shift_remove(key));
            Outgoing::message(request)
        })
        .await;
}

pub(super) async fn run(prober: &mut Prober<'_, '_>, catalog: &Catalog, calls: &[Rc<Call>]) {
    if let Some(call) = plain(calls, |call| drew(call, "notifications/progress")) {
        without(prober, call, "progressToken").await;
    }
    if let Some(call) = plain(calls, |call| drew(call, "notifications/message")) {
        quietly(prober, call).await;
    }
    // If the name found a tool, it could be no other than this permitted one.
    let is_alone = |call: &Call| {
        let mut alike =
            catalog.tools.iter().filter(|tool| tool.name().eq_ignore_ascii_case(call.name()));
        alike.nth(1).is_none() && call.name().contains(|letter: char| letter.is_ascii_lowercase())
    };
    if let Some(call) =
        plain(calls, is_alone).filter(|_| prober.line.revision >= Revision::V2025_11_25)
    {
        let params = json!({"name": call.name().to_ascii_uppercase(), "arguments": call.arguments});
        prober.ask(OTHER_CASE, "tools/call", params).await;
    }
}

async fn quietly(prober: &mut Prober<'_, '_>, call: &Call) -> Option<()> {
    let mut params = params(call);
    if prober.is_modern() {
        without(prober, call, LOG_LEVEL).await;
        params["_meta"] = json!({LOG_LEVEL: "emergency"});
        prober.request(REPEAT, "tools/call", params).await;
    } else if prober.line.declares("logging") {
        prober.ask(SET_LEVEL, "logging/setLevel", json!({"level": "emergency"})).await?.result()?;
        prober.request(REPEAT, "tools/call", params).await;
        prober.ask(SET_LEVEL, "logging/setLevel", json!({"level": "info"})).await;
    }
    Some(())
}
