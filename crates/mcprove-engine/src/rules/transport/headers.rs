//! What the server makes of the headers of Streamable HTTP.

use mcprove_wire::{Exchange, Revision, Transport};

use crate::finding::Findings;
use crate::observations::{Label, Observations};
use crate::probes::conformance::headers::*;
use crate::probes::conformance::streams::{STRAY_EVENT_ID, STRAY_SESSION, TITLE_CASE};
use crate::prose::list;
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

const MISMATCHES: &[(Label, &str)] = &[
    (MISMATCHED_METHOD, "header-method-mismatch"),
    (MISMATCHED_VERSION, "header-version-mismatch"),
    (MISMATCHED_NAME, "header-name-mismatch"),
    (MISMATCHED_PARAMETER, "header-param-mismatch"),
    (UPPER_CASE_METHOD, "header-values-case-sensitive"),
    (NON_ASCII_NAME, "header-invalid-characters"),
    (BAD_BASE64, "header-param-bad-base64"),
];
const OMISSIONS: &[(Label, &str)] = &[
    (NO_METHOD, "header-method-required"),
    (NO_VERSION, "header-version-required"),
    (NO_NAME, "header-name-required"),
    (NO_PARAMETER, "header-param-required"),
];

pub(super) static HEADER_MISMATCH_ACCEPTED: Rule = Rule {
    id: "transport/header-mismatch-accepted",
    severity: Severity::Error,
    summary: "In 2026-07-28, a header that contradicts the body, or is malformed, is not refused with 400 and -32020",
    why: "Gateways route and authorize by the headers. A server that acts on the body alone lets a request pass as something else.",
    fix: "Compare `MCP-Protocol-Version`, `Mcp-Method`, `Mcp-Name` and each `Mcp-Param-*` with the body, and refuse a difference with status 400 and error -32020.",
    requirements: &[
        "header-version-mismatch",
        "header-method-mismatch",
        "header-name-mismatch",
        "header-param-mismatch",
        "header-values-case-sensitive",
        "header-invalid-characters",
        "header-param-bad-base64",
    ],
    judge: Judge::Live(&[Need::Malformed], |seen, findings| refusals(seen, MISMATCHES, findings)),
};

pub(super) static MISSING_HEADER_ACCEPTED: Rule = Rule {
    id: "transport/missing-header-accepted",
    severity: Severity::Error,
    summary: "In 2026-07-28, a request that lacks a required header is not refused with 400 and -32020",
    why: "Leaving a header out then takes a request past a gateway's rules for it. A server that also has the handshake may do without `MCP-Protocol-Version`.",
    fix: "Require `MCP-Protocol-Version` and `Mcp-Method`, `Mcp-Name` on calls, reads and prompts, and an `Mcp-Param-*` for each annotated argument that has a value.",
    requirements: &[
        "header-version-required",
        "header-method-required",
        "header-name-required",
        "header-param-required",
    ],
    judge: Judge::Live(&[Need::Malformed, Need::Protocol], |seen, findings| {
        refusals(seen, OMISSIONS, findings)
    }),
};

/// Whether the refusal is right; `None` where another check may rightly have come first.
fn is_refused(seen: &Observations, label: Label, exchange: &Exchange) -> Option<bool> {
    let is_bad_request = exchange.status() == Some(400);
    match (label, exchange.error_code()) {
        (_, Some(-32020)) => Some(is_bad_request),
        // A body in an older revision is also unsupported without a handshake.
        (MISMATCHED_VERSION, Some(-32022)) => Some(is_bad_request),
        // The HTTP layer itself may refuse such bytes.
        (NON_ASCII_NAME, None) if is_bad_request => Some(true),
        (NON_ASCII_NAME, _) if exchange.result().is_none_or(|result| result["isError"] == true) => {
            None
        }
        (NO_VERSION, _) if !seen.is_modern_only() => None,
        _ => Some(false),
    }
}

fn refusals(
    seen: &Observations,
    probes: &[(Label, &'static str)],
    findings: &mut Findings,
) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    let mut faults = Vec::new();
    for &(label, row) in probes {
        for exchange in seen.answered(label) {
            let Some(is_refused) = is_refused(seen, label, exchange) else { continue };
            findings.checked(&[row], Revision::CURRENT);
            faults.extend((!is_refused).then_some((label, row, exchange)));
        }
    }
    // One wrong way of refusing is one cause, which the rule for contradictions reports.
    let misrefuses = seen.answered(MISMATCHED_METHOD).any(|exchange| {
        exchange.result().is_none() && is_refused(seen, MISMATCHED_METHOD, exchange) == Some(false)
    });
    faults.retain(|(.., exchange)| {
        !(misrefuses && probes == OMISSIONS && exchange.result().is_none())
    });
    let served = faults.iter().filter(|(.., exchange)| exchange.result().is_some());
    let served = list(served.map(|(label, ..)| label));
    for (label, row, exchange) in faults {
        let finding = match exchange.result() {
            Some(_) => findings.report("served", format!("the server accepts {served}")),
            None => findings.report(
                "refusal",
                format!("{label} gets {}, not HTTP 400 and -32020", exchange.summary()),
            ),
        };
        finding.breaks(row, Revision::CURRENT).evidence(Evidence::exchange(exchange, label));
    }
    findings.or_skipped("only for revision 2026-07-28")
}

pub(super) static VERSION_HEADER: Rule = Rule {
    id: "transport/version-header",
    severity: Severity::Error,
    summary: "After a handshake, an `MCP-Protocol-Version` that does not exist is not refused with 400",
    why: "A client that has gone on to a newer revision is served in the old one, and never learns to fall back.",
    fix: "Answer 400 when the header names a revision that you do not implement.",
    requirements: &["header-version-invalid-400"],
    judge: Judge::Live(&[Need::Malformed, Need::Protocol], |seen, findings| {
        seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
        for exchange in seen.answered(UNKNOWN_LEGACY_VERSION) {
            findings.checked(VERSION_HEADER.requirements, exchange.revision);
            if exchange.status() != Some(400) {
                findings
                    .report(
                        "status",
                        format!(
                            "{UNKNOWN_LEGACY_VERSION} gets {}, not HTTP 400",
                            exchange.summary()
                        ),
                    )
                    .breaks("header-version-invalid-400", exchange.revision)
                    .evidence_once(|| Evidence::exchange(exchange, ""));
            }
        }
        findings.or_skipped("only for revisions 2025-06-18 and 2025-11-25")
    }),
};

pub(super) static LAWFUL_HEADER_REFUSED: Rule = Rule {
    id: "transport/lawful-header-refused",
    severity: Severity::Error,
    summary: "A request is refused for headers that the specification allows",
    why: "Clients must wrap some names and values in Base64, and proxies and older clients add or drop headers. Such requests then fail however often they are tried.",
    fix: "Trim a header and decode `=?base64?…?=` before comparing it, compare integers as numbers, and expect no header for an absent argument.",
    requirements: &[
        "header-names-case-insensitive",
        "header-name-base64-decoded",
        "header-whitespace-trimmed",
        "header-param-base64-decoded",
        "header-param-absent-allowed",
        "header-param-integer-numeric",
        "header-version-absent-default",
        "http-modern-session-ignored",
        "http-modern-last-event-id-ignored",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Malformed], lawful_header_refused),
};

fn lawful_header_refused(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    let mismatch: fn(&Exchange) -> bool = |exchange| exchange.error_code() == Some(-32020);
    let fails: fn(&Exchange) -> bool = |exchange| exchange.result().is_none();
    let ignore = "Ignore the header, as 2026-07-28 has no sessions and no resumption.";
    for (label, row, is_refused, severity, fix) in [
        (
            TITLE_CASE,
            "header-names-case-insensitive",
            fails,
            Severity::Error,
            Some("Match header names without regard to case."),
        ),
        (WRAPPED_NAME, "header-name-base64-decoded", mismatch, Severity::Error, None),
        (PADDED_NAME, "header-whitespace-trimmed", mismatch, Severity::Error, None),
        (WRAPPED_PARAMETER, "header-param-base64-decoded", mismatch, Severity::Error, None),
        (HALF_WRAPPED_PARAMETER, "header-param-base64-decoded", mismatch, Severity::Error, None),
        (ABSENT_PARAMETER, "header-param-absent-allowed", mismatch, Severity::Error, None),
        (DECIMAL_PARAMETER, "header-param-integer-numeric", mismatch, Severity::Warning, None),
        (
            NO_LEGACY_VERSION,
            "header-version-absent-default",
            fails,
            Severity::Warning,
            Some("Without the header, use the revision that the session negotiated."),
        ),
        (STRAY_SESSION, "http-modern-session-ignored", fails, Severity::Warning, Some(ignore)),
        (
            STRAY_EVENT_ID,
            "http-modern-last-event-id-ignored",
            fails,
            Severity::Warning,
            Some(ignore),
        ),
    ] {
        for exchange in seen.answered(label) {
            findings.checked(&[row], exchange.revision);
            let keeps_session = label == STRAY_SESSION
                && exchange
                    .http
                    .as_ref()
                    .is_some_and(|http| http.header("mcp-session-id").is_some());
            let outcome = match is_refused(exchange) {
                true => exchange.summary(),
                false if keeps_session => "a session id back".into(),
                false => continue,
            };
            let finding = findings.report(row, format!("{label} gets {outcome}"));
            finding
                .severity(severity)
                .breaks(row, exchange.revision)
                .fix(fix.unwrap_or(LAWFUL_HEADER_REFUSED.fix));
            finding.evidence_once(|| Evidence::exchange(exchange, ""));
        }
    }
    findings.or_skipped("the server has no session, and nothing that a header names")
}
