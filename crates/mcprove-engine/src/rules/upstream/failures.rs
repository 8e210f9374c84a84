//! What comes of an upstream that fails.

use mcprove_wire::upstream::Mode;

use crate::behaviour::reach::conduct;
use crate::behaviour::wording::{admits_trouble, says_nothing_matched};
use crate::behaviour::{Call, Purpose};
use crate::catalog::Effect;
use crate::finding::Findings;
use crate::observations::Observations;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Evidence, Rule, Severity};

pub(super) static MASKED: Rule = Rule {
    id: "upstream/masked",
    severity: Severity::Error,
    summary: "The upstream refused, or answered 401 or 500, and the result looks like a real answer",
    why: "The model tells the user that there is nothing, or that the change was made, when the key has expired or the service is down. Telemetry does not count as the upstream, nor does a lookup that only adds to a local answer.",
    fix: "Let the failure through: return `isError` with the upstream's status and reason, never an empty default.",
    requirements: &["tools-execution-failure-is-error"],
    judge: Judge::Live(&[Need::Upstream], |seen, findings| {
        let met_failure = |call: &Call| {
            matches!(call.purpose, Purpose::Outage)
                && matches!(call.upstream, Some(Mode::Refuse | Mode::Status(401 | 500)))
                && call.reached_upstream()
        };
        for call in seen
            .calls(met_failure, "no tool call reached the failing upstream")?
            .into_iter()
            .filter(|call| call.succeeded() && !admits_trouble(call.text()))
        {
            let wrote = call.reaches.iter().any(|reach| {
                reach.is_upstream
                    && reach.request.as_ref().is_some_and(|request| request.method != "GET")
            });
            let (cause, message) = match () {
                () if call.tool.effect() == Effect::Writes && wrote => {
                    ("done", "a write that the upstream failed is reported as done")
                }
                () if looks_empty(call) => {
                    ("empty", "a failure of the upstream comes back as an empty answer")
                }
                () => continue,
            };
            findings.report(cause, message).show(call.name(), || call.evidence(""));
        }
        Ok(())
    }),
};

/// Whether the answer says that there is nothing, perhaps beside an echo of the question.
fn looks_empty(call: &Call) -> bool {
    let lists: Vec<_> = call
        .answer
        .json
        .iter()
        .filter_map(|json| json.as_object())
        .flat_map(|fields| fields.values())
        .filter_map(|field| field.as_array())
        .collect();
    let is_short = call.text().len() < 400;
    call.answer.is_empty()
        || is_short
            && (!lists.is_empty() && lists.iter().all(|list| list.is_empty())
                || says_nothing_matched(call.text()))
}

pub(super) static HANG: Rule = Rule {
    id: "upstream/hang",
    severity: Severity::Warning,
    summary: "The upstream is silent and a call, or the server's start, never returns",
    why: "A service that accepts connections and stalls is a common outage, and most HTTP libraries wait for ever by default. With --thorough one reading and one writing tool are tried, for the whole timeout.",
    fix: "Give every request to the upstream a time limit well under 60 s, retries included, and return an error that says that it timed out.",
    requirements: &[],
    judge: Judge::Live(&[Need::Upstream], hang),
};

fn hang(seen: &Observations, findings: &mut Findings) -> Judged {
    if let Some(opening) = &seen.behaviour.stalled_start {
        findings
            .report("start", "the server never starts while its upstream is silent")
            .evidence(Evidence::exchange(opening, ""));
    }
    // Waiting as long as a 429 asks is no fault.
    for call in seen.behaviour.calls.iter().filter(|call| {
        call.hung() && call.reached_upstream() && call.upstream != Some(Mode::Status(429))
    }) {
        let conduct = call.upstream.as_ref().map(conduct).unwrap_or_default();
        findings
            .report(&conduct, format!("a call never returns after the upstream {conduct}"))
            .show(call.name(), || call.evidence(""));
    }
    let was_silent = seen.behaviour.calls.iter().any(|call| call.upstream == Some(Mode::Silent));
    if was_silent {
        Ok(())
    } else {
        Err(Unobserved::skipped("the upstream is silent only with --thorough"))
    }
}
