//! How the server answers what is no single valid request.

use mcprove_wire::Transport;
use serde_json::Value;

use crate::finding::Findings;
use crate::observations::{Observations, Probe};
use crate::probes::conformance::framing::{BATCH, BATCH_IDS, NOTIFICATION_BATCH};
use crate::probes::protocol::{NO_METHOD, NOT_JSON, NULL_ID, WRONG_PARAMS};
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

pub(super) static MALFORMED_REQUEST: Rule = Rule {
    id: "protocol/malformed-request",
    severity: Severity::Info,
    summary: "A malformed request is dropped, served, or refused with the wrong JSON-RPC code",
    why: "Whoever writes a client gets no hint of the mistake. No working client is harmed, and the official SDKs drop or miscode such input themselves. Over HTTP a bare 4xx status is a refusal too.",
    fix: "Answer text that is not JSON with -32700, JSON that is no request with -32600, and bad params with -32602. On an official SDK this is the SDK's doing.",
    requirements: &[
        "rpc-parse-error-code",
        "rpc-invalid-request-code",
        "rpc-null-id-not-served",
        "rpc-invalid-params-code",
    ],
    judge: Judge::Live(&[Need::Malformed], malformed_request),
};

/// `protocol/crash` reports the others.
fn survived(probe: &&Probe) -> bool {
    let next = probe.follow_up.as_ref().unwrap_or(&probe.exchange);
    !probe.exchange.gated() && !probe.met_outage() && next.reply().is_some()
}

fn shown(probe: &Probe, answer: Option<&Value>, note: &str) -> Evidence {
    let mut evidence = Evidence::exchange(&probe.exchange, note);
    if let Evidence::Exchange { response, .. } = &mut evidence {
        *response = answer.cloned();
    }
    evidence
}

fn malformed_request(seen: &Observations, findings: &mut Findings) -> Judged {
    for probe in seen.probes.iter().filter(survived) {
        let (row, wanted) = match probe.label {
            NOT_JSON => ("rpc-parse-error-code", -32700),
            NO_METHOD => ("rpc-invalid-request-code", -32600),
            NULL_ID => ("rpc-null-id-not-served", -32600),
            WRONG_PARAMS => ("rpc-invalid-params-code", -32602),
            _ => continue,
        };
        // The answer to the probe before may come late, but then it has that probe's id.
        let has_no_id = [NOT_JSON, NULL_ID].contains(&probe.label);
        let mut strays = probe.strays.iter().map(|stray| &**stray);
        let answer =
            probe.exchange.reply().or(strays.find(|stray| !has_no_id || stray["id"].is_null()));
        let code = answer.and_then(|answer| answer["error"]["code"].as_i64());
        let is_served = answer.is_some_and(|answer| answer.get("result").is_some());
        let fault = match (probe.label, code) {
            // A server that does not page never reads the cursor, and its answer may trail the next.
            (WRONG_PARAMS, None | Some(-32601)) => continue,
            _ if is_served => Some(("served", "is served".to_owned())),
            (NULL_ID, _) => None,
            (_, Some(code)) if code != wanted => {
                Some(("code", format!("gets error {code}, not {wanted}")))
            }
            (_, None) if answer.is_none() && probe.exchange.status() < Some(400) => {
                Some(("dropped", format!("is dropped, where error {wanted} is due")))
            }
            _ => None,
        };
        findings.checked(&[row], probe.exchange.revision);
        if let Some((cause, problem)) = fault {
            let finding = findings.report(cause, format!("{} {problem}", probe.label));
            finding
                .breaks(row, probe.exchange.revision)
                .show_once(row, || shown(probe, answer, probe.label));
        }
    }
    findings.or_skipped("no malformed message was survived")
}

pub(super) static BATCH_REFUSED: Rule = Rule {
    id: "protocol/batch",
    severity: Severity::Info,
    summary: "In 2025-03-26, a batch of requests is not answered, or one of notifications is",
    why: "That revision alone obliges a server to take batches. It is only info, since the official SDKs lack them on some or all transports and later revisions removed them.",
    fix: "Answer each request of a batch, and nothing for its notifications, or stop offering 2025-03-26. On an official SDK this is the SDK's doing.",
    requirements: &["rpc-batch-received", "rpc-batch-notifications-unanswered"],
    judge: Judge::Live(&[Need::Malformed], batch),
};

fn batch(seen: &Observations, findings: &mut Findings) -> Judged {
    let mut takes_batches = false;
    for probe in seen.probes.iter().filter(survived) {
        let first = probe.exchange.reply().or(probe.strays.first().map(|stray| &**stray));
        let answers = probe
            .strays
            .iter()
            .flat_map(|json| json.as_array().map_or(std::slice::from_ref(&**json), Vec::as_slice));
        let (row, fault) = match probe.label {
            BATCH => {
                let ids: Vec<&Value> = answers.map(|answer| &answer["id"]).collect();
                takes_batches =
                    BATCH_IDS.iter().all(|id| ids.iter().any(|answered| *answered == id));
                (
                    "rpc-batch-received",
                    (!takes_batches).then_some("is not answered request by request"),
                )
            }
            // The refusal of every batch is one cause.
            NOTIFICATION_BATCH if takes_batches => {
                let is_refused =
                    seen.transport != Transport::Stdio && probe.exchange.status() >= Some(400);
                (
                    "rpc-batch-notifications-unanswered",
                    first.filter(|_| !is_refused).map(|_| "gets a reply"),
                )
            }
            _ => continue,
        };
        findings.checked(&[row], probe.exchange.revision);
        if let Some(problem) = fault {
            let finding = findings.report(row, format!("{} {problem}", probe.label));
            finding.breaks(row, probe.exchange.revision).evidence(shown(probe, first, ""));
        }
    }
    findings.or_skipped("only for revision 2025-03-26")
}
