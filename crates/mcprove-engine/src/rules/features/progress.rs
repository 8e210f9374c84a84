//! Progress notifications.

use std::collections::{BTreeMap, HashMap};

use super::audit::{Audit, FLOOD, Witness, duties, flood};
use super::subscriptions::is_on_subscription;
use crate::message::dialogue::{Dialogue, RELATED_TASK, Round, Turn, untyped};
use crate::rule::{Judge, Need};
use crate::{Rule, Severity};

duties! { ROWS:
    KNOWN ["progress-token-known"] Error "Report progress only where the request's `_meta` has a `progressToken`, and copy that token in value and type.";
    RISES ["progress-increases"] Error "Send a notification only when `progress` has grown. It may be fractional.";
    STOPS ["progress-stops-at-completion"] Error "Await the last notification, and stop any timer, before returning the result.";
    RATE ["progress-rate-limited"] Info "Report at most a few times a second.";
    OWN_TOKENS ["progress-own-tokens-valid"] Error "Give each request to the client a string or integer token of its own, such as its id.";
}

pub(super) static PROGRESS: Rule = Rule {
    id: "protocol/progress",
    severity: Severity::Error,
    summary: "Progress names an unknown token, does not rise, or goes on after the response",
    why: "Clients log such a notification as a protocol error, and it does not extend their timeout. Every tool call carries a token, and one that reported progress is repeated without.",
    fix: "Copy the request's token, raise `progress` each time, and stop before the response.",
    requirements: ROWS,
    judge: Judge::Live(&[Need::Protocol, Need::Calls, Need::Features], |seen, findings| {
        Audit::each(seen, findings, "the server reported no progress", judge)
    }),
};

fn judge(audit: &mut Audit, dialogue: &Dialogue) {
    let by_token: HashMap<String, &Round> = (dialogue.rounds.iter())
        .filter(|round| !round.request.meta("progressToken").is_null())
        .map(|round| (untyped(round.request.meta("progressToken")), round))
        .collect();
    let mut series: BTreeMap<usize, (&Round, Vec<&Turn>)> = BTreeMap::new();
    for turn in dialogue.heard("notifications/progress") {
        let token = &turn.params()["progressToken"];
        let round = by_token.get(&untyped(token)).filter(|round| round.request.index < turn.index);
        // Other rules report these.
        let is_of_task = round.is_none() && !turn.meta(RELATED_TASK).is_null();
        if token.is_null() || is_of_task || is_on_subscription(dialogue, turn) {
            continue;
        }
        let Some(round) = round else {
            audit.check(KNOWN, turn, false, "progress names a token that no request gave");
            continue;
        };
        let witness = Witness::during(round, turn);
        let kept = round.request.meta("progressToken") == token;
        audit.check(KNOWN, witness, kept, "progress changes the type of the request's token");
        if round.revision().is_modern() || round.new_task().is_none() {
            let is_late = round.reply.is_some_and(|reply| turn.follows(&reply));
            audit.check(STOPS, witness, !is_late, "progress comes after the request's response");
        }
        series.entry(round.request.index).or_insert((round, Vec::new())).1.push(turn);
    }
    for (round, turns) in series.values() {
        for pair in turns.windows(2).filter(|pair| pair[1].follows(pair[0])) {
            let value = |at: usize| pair[at].params()["progress"].as_f64();
            let Some((before, now)) = value(0).zip(value(1)) else { continue };
            let note = format!("the one before said {before}");
            let witness = Witness::noting(Witness::during(round, pair[1]), &note);
            audit.check(
                RISES,
                witness,
                now > before,
                "`progress` does not rise from one notification to the next",
            );
        }
        let flood = flood(turns);
        let breach = format_args!("a request reports progress over {FLOOD} times in a second");
        audit.check(
            RATE,
            Witness::during(round, flood.unwrap_or(turns[0])),
            flood.is_none(),
            breach,
        );
    }
    own_tokens(audit, dialogue);
}

fn own_tokens(audit: &mut Audit, dialogue: &Dialogue) {
    let mut holders: HashMap<String, &Turn> = HashMap::new();
    for request in dialogue.said.iter().filter(|turn| !turn.message["id"].is_null()) {
        let token = request.meta("progressToken");
        if token.is_null() {
            continue;
        }
        let is_typed = token.is_string() || token.is_i64() || token.is_u64();
        let breach = "the `progressToken` of a server's request is no string or integer";
        audit.check(OWN_TOKENS, request, is_typed, breach);
        let is_taken = holders.insert(token.to_string(), request).is_some_and(|holder| {
            dialogue.answer_to(holder).is_some_and(|answer| answer.index > request.index)
        });
        audit.check(
            OWN_TOKENS,
            request,
            !is_taken,
            "two running requests of the server share a `progressToken`",
        );
    }
}
