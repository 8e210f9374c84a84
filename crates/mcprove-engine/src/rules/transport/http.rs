//! A server at a URL.

use mcprove_wire::Transport;

use crate::finding::Findings;
use crate::observations::{Observations, Probe};
use crate::probes::http::{
    BESIDE_CLIENT, BESIDE_STREAM, ENDED_SESSION, FOREIGN_ORIGIN, MISMATCHED_METHOD,
    MISMATCHED_NAME, MISMATCHED_PARAMETER, MISMATCHED_VERSION, SECOND_CLIENT, UNKNOWN_SESSION,
};
use crate::probes::line::is_unreachable;
use crate::prose::list;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Evidence, Rule, Severity};

pub(super) static HEADER_MISMATCH_ACCEPTED: Rule = Rule {
    id: "transport/header-mismatch-accepted",
    severity: Severity::Error,
    summary: "In 2026-07-28, a header that contradicts the body is not refused with 400 and -32020",
    why: "Gateways route and authorize by the headers. A server that acts on the body alone lets a request pass as something else.",
    fix: "Compare `MCP-Protocol-Version`, `Mcp-Method`, `Mcp-Name` and each `Mcp-Param-*` with the body, and refuse a difference with status 400 and error -32020.",
    requirements: &[
        "header-version-mismatch",
        "header-method-mismatch",
        "header-name-mismatch",
        "header-param-mismatch",
    ],
    judge: Judge::Live(&[Need::Protocol], header_mismatch_accepted),
};

fn header_mismatch_accepted(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    if !seen.openings.iter().any(|(revision, _)| revision.is_modern()) {
        return Err(Unobserved::skipped("only for revision 2026-07-28"));
    }
    let mut probes = seen.probed(&[
        MISMATCHED_METHOD,
        MISMATCHED_VERSION,
        MISMATCHED_NAME,
        MISMATCHED_PARAMETER,
    ])?;
    // A body in an older revision is also unsupported without a handshake, and no order among checks is specified.
    let fits = |probe: &Probe| {
        probe.exchange.error_code() == Some(-32020)
            || probe.label == MISMATCHED_VERSION && probe.exchange.error_code() == Some(-32022)
    };
    probes.retain(|probe| {
        probe.exchange.http.is_some() && !(probe.exchange.status() == Some(400) && fits(probe))
    });
    let (served, misrefused): (Vec<&Probe>, Vec<&Probe>) =
        probes.iter().partition(|probe| probe.exchange.result().is_some());
    for probe in &served {
        let headers = list(served.iter().filter_map(|probe| {
            Some(format!("`{}`", probe.exchange.http.as_ref()?.overrides.first()?.0))
        }));
        findings
            .report(
                "served",
                format!("a request is served although its body contradicts {headers}"),
            )
            .evidence(Evidence::exchange(&probe.exchange, ""));
    }
    for probe in misrefused {
        let message =
            format!("{} gets {}, not HTTP 400 and -32020", probe.label, probe.exchange.summary());
        findings.report("refusal", message).evidence(Evidence::exchange(&probe.exchange, ""));
    }
    Ok(())
}

pub(super) static SESSION_STATUS: Rule = Rule {
    id: "transport/session-status",
    severity: Severity::Error,
    summary: "An ended session id (error) or an unknown one (warning) does not get 404",
    why: "A 404 is what tells a client to start a new session. With any other status it stays broken after each restart of the server.",
    fix: "Answer 404 when `Mcp-Session-Id` names no live session. Keep 400 for a request that has none.",
    requirements: &["session-terminated-404", "session-unknown-404"],
    judge: Judge::Live(&[Need::Protocol], session_status),
};

fn session_status(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    if !seen.lost && !seen.probes.iter().any(|probe| probe.label == UNKNOWN_SESSION) {
        return Err(Unobserved::skipped("the server issues no session ids"));
    }
    let mut probes = seen.probed(&[ENDED_SESSION, UNKNOWN_SESSION])?;
    probes.sort_by_key(|probe| probe.label != ENDED_SESSION);
    for probe in probes {
        if let Some(status) = probe.exchange.status().filter(|status| *status != 404) {
            findings
                .report("status", format!("{} gets HTTP {status}, not 404", probe.label))
                .severity(if probe.label == ENDED_SESSION {
                    Severity::Error
                } else {
                    Severity::Warning
                })
                .evidence(Evidence::exchange(&probe.exchange, probe.label));
        }
    }
    Ok(())
}

pub(super) static STREAM_CONFLICT: Rule = Rule {
    id: "transport/stream-conflict",
    severity: Severity::Error,
    summary: "Requests fail while a GET stream is open or a second client is connected",
    why: "Most clients open a GET stream as soon as they connect, and a URL is shared by many. The request that fails here had worked just before.",
    fix: "Give each session, or each request if you keep none, a server object and transport of its own. An SDK server connects to one transport at a time.",
    requirements: &["http-concurrent-streams"],
    judge: Judge::Live(&[Need::Protocol], |seen, findings| {
        seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
        for probe in seen.probed(&[BESIDE_STREAM, SECOND_CLIENT, BESIDE_CLIENT])? {
            if probe.exchange.result().is_none()
                && !is_unreachable(probe.follow_up.as_ref().unwrap_or(&probe.exchange))
            {
                findings
                    .report(
                        "conflict",
                        format!("{} fails: {}", probe.label, probe.exchange.summary()),
                    )
                    .evidence(Evidence::exchange(&probe.exchange, probe.label));
            }
        }
        Ok(())
    }),
};

pub(super) static ORIGIN_ACCEPTED: Rule = Rule {
    id: "transport/origin-accepted",
    severity: Severity::Error,
    summary: "A request with a foreign `Origin` is served",
    why: "Any web page that the user visits can then call the tools of a local server, through DNS rebinding. On a public host, which may mean to allow every origin, it is a warning.",
    fix: "Answer 403 when `Origin` is present and not on your list of allowed origins. The official SDKs have an option or middleware for it.",
    requirements: &["http-origin-validated", "sse-origin-validated"],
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
    for probe in probes.iter().filter(|probe| probe.exchange.result().is_some()) {
        findings
            .report("served", "a request from a foreign web page is served")
            .severity(if seen.remote { Severity::Warning } else { Severity::Error })
            .evidence_once(|| Evidence::exchange(&probe.exchange, ""));
    }
    if probes.is_empty() {
        Err(Unobserved::inconclusive("no request with a foreign `Origin` was answered"))
    } else {
        Ok(())
    }
}
