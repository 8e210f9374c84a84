//! A server at a URL.

use mcprove_wire::{Revision, Transport};

use crate::finding::Findings;
use crate::observations::{Observations, Probe};
use crate::probes::conformance::headers::NO_SESSION;
use crate::probes::conformance::streams::TOGETHER;
use crate::probes::http::{
    BESIDE_CLIENT, BESIDE_STREAM, END_SESSION, ENDED_SESSION, FOREIGN_ORIGIN, SECOND_CLIENT,
    UNKNOWN_SESSION,
};
use crate::probes::line::is_unreachable;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Evidence, Rule, Severity};

pub(super) static SESSION_STATUS: Rule = Rule {
    id: "transport/session-status",
    severity: Severity::Error,
    summary: "An ended session id (error) or an unknown one (warning) does not get 404, a missing one 400, or a DELETE success or 405",
    why: "A 404 is what tells a client to start a new session. With any other status it stays broken after each restart of the server.",
    fix: "Answer 404 when `Mcp-Session-Id` names no live session. Keep 400 for a request that has none.",
    requirements: &[
        "session-terminated-404",
        "session-unknown-404",
        "session-missing-400",
        "session-delete-handled",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Malformed], session_status),
};

fn session_status(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    if !seen.lost && !seen.probes.iter().any(|probe| probe.label == UNKNOWN_SESSION) {
        return Err(Unobserved::skipped("the server issues no session ids"));
    }
    let mut probes = seen.probed(&[ENDED_SESSION, UNKNOWN_SESSION])?;
    probes.sort_by_key(|probe| probe.label != ENDED_SESSION);
    for probe in probes {
        let row = if probe.label == ENDED_SESSION {
            "session-terminated-404"
        } else {
            "session-unknown-404"
        };
        if probe.exchange.http.is_some() {
            findings.checked(&[row], probe.exchange.revision);
        }
        if let Some(status) = probe.exchange.status().filter(|status| *status != 404) {
            findings
                .report("status", format!("{} gets HTTP {status}, not 404", probe.label))
                .severity(if probe.label == ENDED_SESSION {
                    Severity::Error
                } else {
                    Severity::Warning
                })
                .breaks(row, probe.exchange.revision)
                .show_once(row, || Evidence::exchange(&probe.exchange, probe.label));
        }
    }
    for probe in seen.probes.iter().filter(|probe| !probe.exchange.gated()) {
        let (row, wanted, fix) = match (probe.label, probe.exchange.status()) {
            // Success shows only that the session is optional.
            (NO_SESSION, Some(300..)) => (
                "session-missing-400",
                400,
                "Answer 400 to a request that lacks the header, as 404 says that a session has ended.",
            ),
            (END_SESSION, Some(_)) => {
                ("session-delete-handled", 405, "End the session on DELETE, or answer 405.")
            }
            _ => continue,
        };
        findings.checked(&[row], probe.exchange.revision);
        if let Some(status) =
            probe.exchange.status().filter(|status| *status >= 300 && *status != wanted)
        {
            findings
                .report(row, format!("{} gets HTTP {status}", probe.label))
                .severity(Severity::Warning)
                .breaks(row, probe.exchange.revision)
                .fix(fix)
                .evidence_once(|| Evidence::exchange(&probe.exchange, ""));
        }
    }
    Ok(())
}

pub(super) static STREAM_CONFLICT: Rule = Rule {
    id: "transport/stream-conflict",
    severity: Severity::Error,
    summary: "Requests fail while a GET stream is open, a second client is connected or others are in flight",
    why: "Most clients open a GET stream as soon as they connect, and a URL is shared by many. The request that fails here had worked just before.",
    fix: "Give each session, or each request if you keep none, a server object and transport of its own. An SDK server connects to one transport at a time.",
    requirements: &["http-concurrent-streams"],
    judge: Judge::Live(&[Need::Protocol], |seen, findings| {
        seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
        for probe in seen.probed(&[BESIDE_STREAM, SECOND_CLIENT, BESIDE_CLIENT, TOGETHER])? {
            let row = (probe.label == TOGETHER).then_some("http-concurrent-streams");
            findings.checked(row.as_slice(), probe.exchange.revision);
            if probe.exchange.result().is_none()
                && !is_unreachable(probe.follow_up.as_ref().unwrap_or(&probe.exchange))
            {
                let finding = findings
                    .report(
                        "conflict",
                        format!("{} fails: {}", probe.label, probe.exchange.summary()),
                    )
                    .evidence(Evidence::exchange(&probe.exchange, probe.label));
                if let Some(row) = row {
                    finding.breaks(row, probe.exchange.revision);
                }
            }
        }
        Ok(())
    }),
};

pub(super) static ORIGIN_ACCEPTED: Rule = Rule {
    id: "transport/origin-accepted",
    severity: Severity::Error,
    summary: "A request with a foreign `Origin` is served, or refused with a status other than 403",
    why: "Any web page that the user visits can then call the tools of a local server, through DNS rebinding. On a public host, which may mean to allow every origin, it is a warning.",
    fix: "Answer 403 when `Origin` is present and not on your list of allowed origins. The official SDKs have an option or middleware for it.",
    requirements: &["http-origin-validated", "http-origin-rejected", "sse-origin-validated"],
    judge: Judge::Live(&[Need::Protocol], origin_accepted),
};

fn origin_accepted(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
    // Here a 403 is the right answer rather than a gate.
    let probes: Vec<&Probe> = seen
        .probes
        .iter()
        .filter(|probe| {
            probe.label == FOREIGN_ORIGIN
                && probe.exchange.status().is_some_and(|status| status != 429)
        })
        .collect();
    let rows: &[_] = match seen.transport {
        Transport::Sse => &["sse-origin-validated"],
        _ => &["http-origin-validated", "http-origin-rejected"],
    };
    for probe in &probes {
        let revision = probe.exchange.revision.or(seen.newest_handshake());
        findings.checked(rows, revision);
        if probe.exchange.result().is_none() {
            if let Some(status @ (400 | 402 | 404..=406 | 408..)) = probe.exchange.status()
                && seen.transport == Transport::Http
                && revision >= Some(Revision::V2025_11_25)
            {
                findings
                    .report(
                        "status",
                        format!("a foreign `Origin` is refused with HTTP {status}, not 403"),
                    )
                    .breaks("http-origin-rejected", revision)
                    .evidence_once(|| Evidence::exchange(&probe.exchange, ""));
            }
            continue;
        }
        let finding = findings
            .report("served", "a request from a foreign web page is served")
            .severity(if seen.remote { Severity::Warning } else { Severity::Error })
            .evidence_once(|| Evidence::exchange(&probe.exchange, ""));
        for row in rows {
            finding.breaks(row, revision);
        }
    }
    if probes.is_empty() {
        Err(Unobserved::inconclusive("no request with a foreign `Origin` was answered"))
    } else {
        Ok(())
    }
}
