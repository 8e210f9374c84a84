//! Changes one argument of a well-meant call at a time.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

use super::Bench;
use super::caller::Plan;
use super::first::choose_sparingly;
use super::outages::SLOW;
use crate::behaviour::{Call, Purpose};
use crate::catalog::{Action, Effect};
use crate::symptoms::is_missing_dependency;
use crate::values::{self, Edge, GIBBERISH, Hint, Variation};
use crate::{CallMode, Tool};

/// How many of each kind a tool gets, in order: the likeliest to hang come last, as a hang ends the tool's turn.
const QUOTAS: [(Edge, usize); 11] = [
    (Edge::Missing, 3),
    (Edge::WrongType, 2),
    (Edge::OutOfRange, 2),
    (Edge::Gibberish, 2),
    (Edge::EnumValue, 3),
    (Edge::Boundary, 3),
    (Edge::Misspelt, 1),
    (Edge::Empty, 1),
    (Edge::NonAscii, 1),
    (Edge::Oversized, 1),
    (Edge::Costly, 1),
];
const TIME_PER_TOOL: Duration = Duration::from_secs(10);
/// After so many tools have stalled on one kind of value, the rest would only repeat the cause.
const MAX_STALLS: usize = 2;

pub(super) async fn vary(bench: &mut Bench<'_>) {
    let mut stalls: HashMap<Edge, usize> = HashMap::new();
    for base in bench.best_where(|call| {
        !(call.refused() && is_missing_dependency(call.text()))
            && call.tool.action() != Action::Close
    }) {
        let (tool, began) = (&base.tool, Instant::now());
        let chosen = choose_sparingly(bench, tool);
        let mut variations = values::variations(tool, &chosen.arguments);
        // Dropping a preview switch does the most harm.
        variations.sort_by_key(|variation| {
            variation.kind == Edge::Misspelt && !is_preview(tool, &variation.parameter)
        });
        let mut has_followed_hint = false;
        for (kind, quota) in QUOTAS {
            for variation in variations
                .iter()
                .filter(|variation| variation.kind == kind)
                .take(allowed(bench, tool, kind, quota))
            {
                // A valid call would only wait for the same retries again.
                if variation.valid && base.reached_upstream() && base.exchange.elapsed > SLOW {
                    continue;
                }
                let is_overdue = began.elapsed()
                    > TIME_PER_TOOL * u32::try_from(bench.allowance(1)).unwrap_or(1);
                if !bench.caller.can_call(tool)
                    || is_overdue
                    || stalls.get(&kind) >= Some(&MAX_STALLS)
                {
                    break;
                }
                match send(bench, &base, variation, &chosen.marker).await {
                    Some(call) if !call.hung() => {
                        has_followed_hint =
                            has_followed_hint || follow_hint(bench, &call).await.is_some()
                    }
                    _ => *stalls.entry(kind).or_default() += 1,
                }
            }
        }
    }
}

fn is_preview(tool: &Tool, parameter: &str) -> bool {
    tool.parameters().any(|(name, schema)| {
        name == parameter && values::role(name, schema) == values::Role::Preview
    })
}

fn allowed(bench: &Bench<'_>, tool: &Tool, kind: Edge, quota: usize) -> usize {
    let lab = bench.caller.lab;
    let is_disposable = lab.options.call_mode() == CallMode::All || lab.options.authorized;
    match kind {
        Edge::Misspelt if tool.effect() == Effect::Reads => 0,
        Edge::Oversized if !lab.may_be_rough() || !is_disposable && !bench.is_thorough() => 0,
        Edge::Costly if !lab.may_be_rough() || !is_disposable || !bench.is_thorough() => 0,
        // Outside the sandbox each valid call may use up a real quota.
        Edge::Boundary | Edge::Empty if !is_disposable => bench.allowance(1),
        Edge::NonAscii | Edge::Oversized | Edge::Costly => quota,
        _ => bench.allowance(quota),
    }
}

async fn send(
    bench: &mut Bench<'_>,
    base: &Rc<Call>,
    variation: &Variation,
    marker: &str,
) -> Option<Rc<Call>> {
    // With a name of its own, a write is not refused as a duplicate of the last.
    let mut renamed = Value::from(variation.value.clone())
        .to_string()
        .replace(marker, &format!("mcprove-{}", bench.inputs.new_tag()));
    if variation.kind == Edge::Gibberish && base.tool.effect() != Effect::Reads {
        renamed = renamed.replace(GIBBERISH, &bench.inputs.new_gibberish());
    }
    let arguments: Map<String, Value> = serde_json::from_str(&renamed).ok()?;
    let purpose = Purpose::Edge {
        kind: variation.kind,
        parameter: variation.parameter.clone(),
        base: Some(base.clone()),
    };
    bench
        .caller
        .call(Plan { tool: base.tool.clone(), arguments, valid: variation.valid, purpose })
        .await
}

/// Tries the value that an error offers in place of the one that was varied.
async fn follow_hint(bench: &mut Bench<'_>, call: &Rc<Call>) -> Option<Rc<Call>> {
    let (_, varied) = call
        .edge()
        .filter(|_| call.refused() && call.valid && call.tool.action() != Action::Delete)?;
    let hints = call.hints();
    let hint = hints
        .into_iter()
        .find(|hint| matches!(hint, Hint::Use { parameter, .. } if parameter == varied))?;
    let mut plan = Plan::again(call, Purpose::Hinted { after: call.clone(), hint: hint.clone() });
    if let Hint::Use { parameter, value } = hint {
        plan.arguments.insert(parameter, value);
    }
    bench.caller.call(plan).await
}
