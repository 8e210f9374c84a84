//! Log levels, and which request a log message may belong to.

use serde_json::Value;

use super::audit::{Audit, FLOOD, Witness, duties, flood};
use super::subscriptions::is_on_subscription;
use crate::message::dialogue::{Dialogue, LOG_LEVEL, Round, Turn};
use crate::rule::{Judge, Need};
use crate::{Rule, Severity};

const LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

duties! { ROWS:
    BAD_LEVEL ["log-set-level-invalid" "log-meta-level-invalid"] Info "Refuse a level that does not exist with error -32602. If the SDK validates it for you, the code is the SDK's.";
    FILTER ["log-level-filter"] Warning "Drop messages below the level that the client asked for.";
    ON_REQUEST ["log-only-on-request"] Error "Log to the client only for a request whose `_meta` has a log level, and otherwise to stderr.";
    SCOPED ["log-request-scoped"] Error "Send a request's log messages before its response. Write later ones to stderr.";
    RATE ["log-rate-limited"] Info "Sum up repeated events in one message.";
}

pub(super) static LOGGING: Rule = Rule {
    id: "protocol/logging",
    severity: Severity::Warning,
    summary: "Log messages ignore the requested level, come unasked or late, or flood",
    why: "The client cannot quieten the server, and in 2026-07-28 has no request to attach the message to. A call that logged is repeated at level `emergency`, and in 2026-07-28 with no level.",
    fix: "Log only at or above the requested level, and in 2026-07-28 only during a request that asked for it.",
    requirements: ROWS,
    judge: Judge::Live(
        &[Need::Protocol, Need::Features, Need::Malformed, Need::Calls],
        |seen, findings| {
            Audit::each(seen, findings, "the server does not log to the client", judge)
        },
    ),
};

fn rank(level: &Value) -> Option<usize> {
    LEVELS.iter().position(|known| level == known)
}

fn judge(audit: &mut Audit, dialogue: &Dialogue) {
    for round in &dialogue.rounds {
        let level = match round.method() {
            "logging/setLevel" if round.code() != Some(-32601) => &round.params()["level"],
            _ => round.request.meta(LOG_LEVEL),
        };
        if level.is_string() && rank(level).is_none() {
            audit.refusal(BAD_LEVEL, round, -32602, "a log level that does not exist");
        }
    }
    let logs: Vec<&Turn> = dialogue.heard("notifications/message").collect();
    let settings: Vec<&Round> = dialogue.answered("logging/setLevel").collect();
    for log in logs.iter().filter(|log| !is_on_subscription(dialogue, log)) {
        let owners = dialogue.owners(log);
        let witness = match owners[..] {
            [owner] => Witness::during(owner, log),
            _ => Witness::from(*log),
        };
        let threshold = if log.revision.is_modern() {
            requested(audit, &owners, witness)
        } else {
            set_level(&settings, &owners, log)
        };
        if let Some((threshold, level)) = threshold.zip(rank(&log.params()["level"])) {
            let breach = "the server logs below the level that the client asked for";
            audit.check(FILTER, witness, level >= threshold, breach);
        }
    }
    if let Some(first) = logs.first() {
        let flood = flood(&logs);
        let breach = format_args!("the server sends over {FLOOD} log messages in a second");
        audit.check(RATE, flood.unwrap_or(first), flood.is_none(), breach);
    }
}

/// The lowest level that a running request asked for.
fn requested(audit: &mut Audit, owners: &[&Round], witness: Witness) -> Option<usize> {
    let breach = "the server sends a log message outside of any running request";
    audit.check(SCOPED, witness, !owners.is_empty(), breach);
    let levels = || owners.iter().map(|owner| owner.request.meta(LOG_LEVEL));
    if !owners.is_empty() {
        let breach = "the server sends a log message for a request that asked for none";
        audit.check(ON_REQUEST, witness, levels().any(|level| !level.is_null()), breach);
    }
    levels().filter_map(rank).min()
}

/// The level in force, if the message belongs to a request that was made after it had been set.
fn set_level(settings: &[&Round], owners: &[&Round], log: &Turn) -> Option<usize> {
    let setting = settings.iter().rfind(|round| round.request.index < log.index)?;
    let since = setting.reply.filter(|_| setting.result().is_some())?.index;
    let is_later = !owners.is_empty() && owners.iter().all(|owner| owner.request.index > since);
    rank(&setting.params()["level"]).filter(|_| is_later)
}
