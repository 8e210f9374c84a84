//! Gets each tool to work: first cold, then after its prerequisite, with other tools' values and its own hints.

use std::rc::Rc;

use serde_json::Value;

use super::Bench;
use super::caller::Plan;
use super::facts::Reference;
use crate::Tool;
use crate::behaviour::order::likely_opener;
use crate::behaviour::wording::lacks_state;
use crate::behaviour::{Call, Purpose};
use crate::catalog::Action;
use crate::symptoms::{is_missing_dependency, is_runtime_exception};
use crate::values::{GIBBERISH, Hint, Slot};

const MAX_HINTS_FOLLOWED: usize = 3;
/// An opener may have a prerequisite of its own.
const MAX_CHAIN: usize = 3;

pub(super) async fn meet_tools(bench: &mut Bench<'_>) {
    let tools = bench.tools.clone();
    for tool in tools.iter().filter(|tool| !tool.opens() && !wipes(tool)) {
        let chosen = choose_sparingly(bench, tool);
        try_hard(bench, tool, chosen, Purpose::Cold).await;
    }
    let was_restocked = restock(bench).await;
    for tool in tools.iter().filter(|tool| tool.opens()) {
        if let Some(call) = try_hard(bench, tool, bench.inputs.choose(tool), Purpose::Plain)
            .await
            .filter(|call| call.worked() && call.ticket().is_none())
        {
            bench.caller.openers.push(call);
        }
    }
    for tool in tools.iter().filter(|tool| !matches!(tool.action(), Action::Close | Action::Delete))
    {
        warm_up(bench, tool, 0).await;
        let Some(best) = bench
            .best
            .get(tool.name())
            .filter(|best| best.refused() && !is_missing_dependency(best.text()))
            .cloned()
        else {
            continue;
        };
        let chosen = bench.inputs.choose(tool);
        if chosen.fed.iter().any(|(name, _)| {
            was_restocked
                || best.arguments.get(name) != chosen.arguments.value.get(name)
                || !best.arguments.contains_key(name)
        }) {
            try_hard(bench, tool, chosen, Purpose::Plain).await;
        }
    }
}

/// After a restart, what was listed and made before may be gone, so that is done again.
async fn restock(bench: &mut Bench<'_>) -> bool {
    let present = bench.caller.connection().await.map(|connection| connection.id());
    let sources = bench.best_where(|call| {
        call.worked() && matches!(call.tool.action(), Action::List | Action::Create)
    });
    let is_stale = sources.iter().any(|call| Some(call.exchange.connection) != present);
    if is_stale {
        bench.inputs.forget();
        for source in sources {
            try_hard(bench, &source.tool, bench.inputs.choose(&source.tool), Purpose::Plain).await;
        }
    }
    is_stale
}

/// What the creators have made is still needed, so a tool that deletes is given something that does not exist.
pub(super) fn choose_sparingly(bench: &Bench<'_>, tool: &Tool) -> super::Chosen {
    let absent = |slot: &Slot| {
        Reference::of(slot)
            .filter(|reference| tool.action() == Action::Delete && reference.is_explicit())
            .map(|_| absent_value(slot))
    };
    bench.inputs.choose_with(tool, &[], &absent)
}

/// A tool that deletes with nothing to say what is left for the end.
pub(super) fn wipes(tool: &Tool) -> bool {
    tool.action() == Action::Delete && tool.parameters().next().is_none()
}

pub(super) fn absent_value(slot: &Slot) -> Value {
    if matches!(slot.schema["type"].as_str(), Some("integer" | "number")) {
        987_654_321.into()
    } else {
        GIBBERISH.into()
    }
}

/// Calls a tool, and does what its errors say for as long as they say something new.
pub(super) async fn try_hard(
    bench: &mut Bench<'_>,
    tool: &Rc<Tool>,
    chosen: super::Chosen,
    purpose: Purpose,
) -> Option<Rc<Call>> {
    let mut call = bench.call(tool, chosen, purpose).await?;
    bench.consider(&call);
    for _ in 0..MAX_HINTS_FOLLOWED {
        let fresh: Vec<_> =
            call.hints().into_iter().filter(|hint| bench.inputs.heed(tool, hint)).collect();
        let Some(hint) = fresh.into_iter().next() else { break };
        let chosen = choose_sparingly(bench, tool);
        call =
            bench.call(tool, chosen, Purpose::Hinted { after: call, hint: hint.clone() }).await?;
        if matches!(&hint, Hint::Use { value: Value::String(value), .. } if call.refused() && call.text().contains(value))
        {
            bench.inputs.disregard(tool, &hint);
        }
        bench.consider(&call);
    }
    let logs_error = call
        .exchange
        .notifications
        .iter()
        .any(|notification| notification["method"] == "notifications/message");
    if call.succeeded() && logs_error {
        bench.caller.call(Plan::again(&call, Purpose::Repeat { first: call.clone() })).await;
    }
    Some(call)
}

/// Repeats a call that failed or hung cold, once its likely prerequisite has been called.
async fn warm_up(bench: &mut Bench<'_>, tool: &Rc<Tool>, depth: usize) -> Option<()> {
    let cold = bench.best.get(tool.name()).cloned();
    let is_hanging = cold.is_none() && bench.caller.is_waiting_for(tool);
    if !is_hanging
        && !cold.as_ref().is_some_and(|cold| {
            cold.refused()
                && (lacks_state(cold.text()) || is_runtime_exception(cold.text()))
                && !matches!(cold.purpose, Purpose::Warm { .. })
        })
    {
        return None;
    }
    let candidate =
        likely_opener(&bench.tools, tool, cold.as_ref().map_or("", |cold| cold.text()))?.clone();
    if depth < MAX_CHAIN {
        Box::pin(warm_up(bench, &candidate, depth + 1)).await;
    }
    let mut opener = bench.best.get(candidate.name())?.clone();
    if opener.worked() && !bench.caller.openers.iter().any(|known| known.name() == opener.name()) {
        opener = bench.caller.call(Plan::again(&opener, Purpose::Plain)).await?;
        bench.caller.openers.push(opener.clone());
    }
    if is_hanging && !opener.worked() {
        return None;
    }
    bench.caller.reinstate(tool);
    let chosen = bench.inputs.choose(tool);
    try_hard(bench, tool, chosen, Purpose::Warm { cold, opener }).await.map(drop)
}
