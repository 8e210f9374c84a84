//! Messages of the server's own that come in the wrong revision, too early or too often.

use mcprove_wire::Revision::{V2025_06_18, V2025_11_25, V2026_07_28};
use mcprove_wire::{Event, Revision, Transcript, Transport};

use crate::finding::Findings;
use crate::message::traffic::Relation;
use crate::observations::Observations;
use crate::prose::excerpt;
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

/// The revision that introduced each method that a server may send, where that is not the first.
const INTRODUCED: &[(&str, Revision)] = &[
    ("elicitation/create", V2025_06_18),
    ("notifications/elicitation/complete", V2025_11_25),
    ("notifications/tasks/status", V2025_11_25),
    ("notifications/subscriptions/acknowledged", V2026_07_28),
];
/// So many pings, at more than two a second.
const EXCESSIVE_PINGS: usize = 10;

pub(super) static UNEXPECTED_MESSAGE: Rule = Rule {
    id: "protocol/unexpected-message",
    severity: Severity::Error,
    summary: "The server sends what the revision in use lacks, a request before the handshake has ended, or a flood of pings",
    why: "The client has no handler for it, or none yet, so the server waits for nothing or the result is misread. Early requests and pings are warnings.",
    fix: "Choose what to send by the negotiated revision, and wait for `notifications/initialized` before any request but `ping`.",
    requirements: &[
        "version-respected",
        "version-respected-early",
        "rpc-result-type-known",
        "init-no-early-requests",
        "ping-not-excessive",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Calls], unexpected_message),
};

fn unexpected_message(seen: &Observations, findings: &mut Findings) -> Judged {
    for received in &seen.traffic {
        let (revision, kind) =
            (received.revision, received.message["result"]["resultType"].as_str());
        let is_newer =
            |(method, since): &(&str, Revision)| *method == received.method() && *since > revision;
        let fault = match (received.relation, kind) {
            (Relation::Own, _) => {
                INTRODUCED.iter().any(is_newer).then(|| format!("`{}`", received.method()))
            }
            (Relation::Answers, Some("input_required")) if !revision.is_modern() => {
                Some("an `input_required` result".into())
            }
            // Whether a task may come is for the rules of that extension.
            (Relation::Answers, Some(kind)) if revision.is_modern() => {
                (!["complete", "input_required", "task"].contains(&kind))
                    .then(|| format!("the `resultType` \"{}\"", excerpt(kind)))
            }
            (Relation::Answers, _) if !revision.is_modern() => None,
            _ => continue,
        };
        let rows = ["version-respected", "version-respected-early", "rpc-result-type-known"];
        findings.checked(&rows, revision);
        let Some(what) = fault else { continue };
        let finding = findings
            .report(&what, format!("the server sends {what}, which {revision} does not have"));
        finding.severity(if revision < V2025_06_18 { Severity::Warning } else { Severity::Error });
        finding.evidence_once(|| received.evidence(""));
        for row in rows {
            finding.breaks(row, revision);
        }
    }
    for transcript in &seen.transcripts {
        own_requests(transcript, findings);
    }
    findings.or_skipped("the server sent nothing")
}

fn own_requests(transcript: &Transcript, findings: &mut Findings) -> Option<()> {
    let is_ready = |event: &Event| matches!(event, Event::Sent(sent) if sent["method"] == "notifications/initialized");
    let ready = transcript.entries.iter().position(|entry| is_ready(&entry.event))?;
    let revision = transcript.entries[ready].revision;
    findings.checked(&["init-no-early-requests"], revision);
    let source = if transcript.transport == Transport::Stdio { "stdout" } else { "http" };
    let mut pings = Vec::new();
    for (index, entry) in transcript.entries.iter().enumerate() {
        let Event::Received(frame, _) = &entry.event else { continue };
        for request in frame
            .messages()
            .iter()
            .filter(|message| message["method"].is_string() && message.get("id").is_some())
        {
            if request["method"] == "ping" {
                pings.push(entry.at);
            } else if index < ready && request.get("jsonrpc").is_some() {
                findings
                    .report(
                        "early",
                        "the server sends a request before `notifications/initialized`",
                    )
                    .severity(Severity::Warning)
                    .breaks("init-no-early-requests", revision)
                    .evidence_once(|| Evidence::output(source, request.to_string(), ""));
            }
        }
    }
    let span = *pings.last()? - *pings.first()?;
    findings.checked(&["ping-not-excessive"], revision);
    if pings.len() >= EXCESSIVE_PINGS && span.as_secs_f64() < (pings.len() - 1) as f64 / 2.0 {
        findings
            .report("pings", "the server pings more than twice a second")
            .severity(Severity::Warning)
            .breaks("ping-not-excessive", revision)
            .fix("Ping only an idle connection, and seconds apart.")
            .evidence_once(|| {
                Evidence::output(source, format!("{} pings in {span:.1?}", pings.len()), "")
            });
    }
    Some(())
}
