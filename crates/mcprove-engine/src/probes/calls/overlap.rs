//! Sends calls together that have worked alone.

use std::rc::Rc;
use std::time::Duration;

use super::Bench;
use super::caller::Plan;
use crate::behaviour::{Call, Purpose};
use crate::catalog::Effect;
use crate::values::{self, Edge};

/// Enough that a tool which tosses a coin does not pass for steady.
pub(crate) const STEADY_REPEATS: usize = 8;
const QUICK: Duration = Duration::from_secs(1);

pub(super) async fn burst(bench: &mut Bench<'_>) {
    if !bench.caller.lab.may_be_rough() {
        return;
    }
    let mut readers = bench.best_where(|call| {
        call.worked() && call.tool.effect() == Effect::Reads && call.exchange.elapsed < QUICK
    });
    // Only calls with different arguments can be seen to swap answers.
    readers.sort_by_key(|call| call.arguments.is_empty());
    for reader in readers.into_iter().take(bench.allowance(4)) {
        try_reader(bench, &reader).await;
    }
}

async fn try_reader(bench: &mut Bench<'_>, best: &Call) -> Option<()> {
    let first =
        bench.caller.call(Plan::again(best, Purpose::Plain)).await.filter(|call| call.worked())?;
    let variations = values::variations(&best.tool, &bench.inputs.choose(&best.tool).arguments);
    let mut second = None;
    if let Some(other) = variations.into_iter().find(|other| {
        other.valid
            && matches!(other.kind, Edge::EnumValue | Edge::Gibberish)
            && best.arguments.contains_key(&other.parameter)
    }) {
        let purpose = Purpose::Edge {
            kind: other.kind,
            parameter: other.parameter,
            base: Some(first.clone()),
        };
        second = bench
            .caller
            .call(Plan { tool: best.tool.clone(), arguments: other.value, valid: true, purpose })
            .await
            .filter(|call| call.worked());
    }
    let overlapped = |alone: &Rc<Call>, other: Option<&Rc<Call>>| {
        Plan::again(alone, Purpose::Overlapped { alone: alone.clone(), other: other.cloned() })
    };
    let pair = [
        overlapped(&first, second.as_ref()),
        second
            .as_ref()
            .map_or_else(|| overlapped(&first, None), |second| overlapped(second, Some(&first))),
    ];
    let calls = bench.caller.together([pair.clone(), pair].concat()).await;
    let differs = |call: &&Rc<Call>| matches!(&call.purpose, Purpose::Overlapped { alone, .. } if alone.text() != call.text());
    // Alone again, to tell a fault of overlap from an answer that varies or a server that has tired.
    if calls.iter().any(|call| differs(&call)) {
        for alone in [Some(first), second].into_iter().flatten() {
            for _ in 0..STEADY_REPEATS {
                bench
                    .caller
                    .call(Plan::again(&alone, Purpose::Repeat { first: alone.clone() }))
                    .await
                    .filter(|again| again.text() == alone.text())?;
            }
        }
    }
    Some(())
}
