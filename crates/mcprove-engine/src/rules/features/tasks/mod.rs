//! Tasks: part of the core in 2025-11-25, and an extension with other shapes in 2026-07-28.

pub(super) mod extension;
pub(super) mod lifecycle;
pub(super) mod support;

use mcprove_wire::{Revision, Transport};
use serde_json::{Value, json};

use super::audit::{Audit, Duty, Witness};
use crate::Severity;
use crate::message::dialogue::{Dialogue, Round};
use crate::message::shape;
use crate::probes::features::strangers::STRANGER;
use crate::probes::features::tasks::is_terminal;

/// Fewer characters than this cannot hold enough randomness.
const MIN_ID_LENGTH: usize = 12;

fn is_status(status: &Value) -> bool {
    is_terminal(status) || status == "working" || status == "input_required"
}

/// The answered requests that name a task, without those of another caller.
fn about<'d, 'a>(audit: &Audit, dialogue: &'d Dialogue<'a>, task: &Value) -> Vec<&'d Round<'a>> {
    let strangers = || audit.seen.probes.iter().filter(|probe| probe.label == STRANGER);
    let is_own = |round: &&Round| {
        !strangers().any(|probe| std::ptr::eq(&*probe.exchange.request, round.request.message))
    };
    let named =
        |round: &&Round| round.reply.is_some() && round.params()["taskId"] == task["taskId"];
    dialogue
        .rounds
        .iter()
        .filter(|_| task["taskId"].is_string())
        .filter(named)
        .filter(is_own)
        .collect()
}

/// Why `result` is no tool result.
fn tool_result_defect(result: &Value, revision: Revision) -> Option<String> {
    let mut message = json!({"jsonrpc": "2.0", "result": result});
    if result.is_object() && revision.is_modern() {
        message["result"]["resultType"] = "complete".into();
    }
    let defect = shape::defects(&message, "tools/call", revision).into_iter().next()?;
    Some(format!("`{}` {}", defect.path, defect.problem))
}

fn unguessable(audit: &mut Audit, dialogue: &Dialogue, duty: Duty) {
    // Over stdio there is nobody else to guess.
    let duty =
        if dialogue.transport == Transport::Stdio { duty.graded(Severity::Info) } else { duty };
    let mut previous = None;
    for round in &dialogue.rounds {
        let Some(id) = round.new_task().and_then(|task| task["taskId"].as_str()) else { continue };
        let is_close = previous.replace(id).is_some_and(|previous| {
            previous != id && id.len() < 200 && strsim::levenshtein(previous, id) <= 4
        });
        let kept = id.len() >= MIN_ID_LENGTH && !is_close;
        audit.check(
            duty.unsure(),
            Witness::noting(round, id),
            kept,
            "task ids are short or sequential, so they can be guessed",
        );
    }
}

/// Whether another caller, who knows a task's id, is kept from it.
fn guarded(audit: &mut Audit, dialogue: &Dialogue, duty: Duty) {
    let probes = audit.seen.probes.iter().filter(|probe| probe.label == STRANGER);
    for exchange in probes.map(|probe| &probe.exchange) {
        if exchange.connection == dialogue.connection
            && (exchange.gated() || exchange.reply().is_some())
        {
            let witness =
                Witness::noting(exchange, "sent as another identity, or with no credentials");
            audit.check(
                duty,
                witness,
                exchange.result().is_none(),
                "a task can be read without its owner's credentials",
            );
        }
    }
}
