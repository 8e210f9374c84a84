//! What the server makes of a request's `_meta`.

use mcprove_wire::{Exchange, Transport};
use serde_json::Value;

use crate::finding::Findings;
use crate::observations::Observations;
use crate::probes::conformance::metadata::{
    EXTRA_KEY, FIRST_CLIENT, NO_CAPABILITIES, NO_CLIENT_INFO, NO_META, NO_VERSION, OTHER_CLIENT,
    UNDISCOVERED,
};
use crate::probes::conformance::streams::CURSOR_ELSEWHERE;
use crate::probes::lists::TOOLS;
use crate::rule::{Judge, Judged, Need};
use crate::{Confidence, Evidence, Rule, Severity};

pub(super) static LAWFUL_REQUEST_REFUSED: Rule = Rule {
    id: "protocol/lawful-request-refused",
    severity: Severity::Error,
    summary: "A request that has worked fails with other lawful `_meta`, on another connection, or with no `server/discover` before it",
    why: "Clients add keys of their own, such as trace context. In 2026-07-28 they may leave out `clientInfo`, share a connection and skip discovery. A list that depends on the client's name is a warning.",
    fix: "Ignore the `_meta` keys that you do not know, use `clientInfo` only for logs, and keep nothing from one request for the next.",
    requirements: &[
        "meta-unknown-keys-tolerated",
        "meta-client-info-optional",
        "meta-client-info-no-effect",
        "stateless-interleaving",
        "stateless-no-connection-affinity",
        "discover-not-prerequisite",
    ],
    judge: Judge::Live(&[Need::Protocol], lawful_request_refused),
};

fn lawful_request_refused(seen: &Observations, findings: &mut Findings) -> Judged {
    for (label, row, severity) in [
        (EXTRA_KEY, "meta-unknown-keys-tolerated", Severity::Warning),
        (NO_CLIENT_INFO, "meta-client-info-optional", Severity::Error),
        (OTHER_CLIENT, "stateless-interleaving", Severity::Warning),
        (CURSOR_ELSEWHERE, "stateless-no-connection-affinity", Severity::Warning),
        (UNDISCOVERED, "discover-not-prerequisite", Severity::Error),
    ] {
        for exchange in seen.answered(label) {
            findings.checked(&[row], exchange.revision);
            if exchange.result().is_none() {
                let finding = findings.report(row, format!("{label} gets {}", exchange.summary()));
                finding
                    .severity(severity)
                    .breaks(row, exchange.revision)
                    .evidence_once(|| Evidence::exchange(exchange, ""));
            }
        }
    }
    client_name(seen, findings);
    findings.or_skipped("no request worked that could be varied")
}

/// The list is read before and after, as it may change by itself.
fn client_name(seen: &Observations, findings: &mut Findings) -> Option<()> {
    fn names(exchange: &Exchange) -> Option<Vec<&Value>> {
        exchange.result().filter(|_| exchange.method() == TOOLS.method)?;
        let mut names: Vec<&Value> =
            TOOLS.entries(exchange).iter().map(|tool| &tool["name"]).collect();
        names.sort_by_key(|name| name.as_str());
        Some(names)
    }
    let (other, after) = (seen.answered(OTHER_CLIENT).next()?, seen.answered(FIRST_CLIENT).next()?);
    let before = seen
        .all_probes()
        .find(|probe| probe.is_modern() && probe.exchange.method() == TOOLS.method)?;
    let usual = names(after).filter(|usual| names(&before.exchange).as_ref() == Some(usual))?;
    let (row, differs) = ("meta-client-info-no-effect", names(other)? != usual);
    findings.checked(&[row], other.revision);
    if differs {
        findings
            .report(
                row,
                "the list of tools depends on the client's name, which any client can make up",
            )
            .severity(Severity::Warning)
            .confidence(Confidence::Medium)
            .breaks(row, other.revision)
            .evidence(Evidence::exchange(other, "under another name"))
            .evidence(Evidence::exchange(after, "as mcprove"));
    }
    Some(())
}

pub(super) static MISSING_META_ACCEPTED: Rule = Rule {
    id: "protocol/missing-meta-accepted",
    severity: Severity::Error,
    summary: "In 2026-07-28, a request that lacks required `_meta` is not refused with -32602",
    why: "The server then guesses the revision and capabilities, or takes another request's, which may be another client's. A server that also has the handshake may take a request with no revision for an older client's.",
    fix: "Refuse a request whose `_meta` lacks `protocolVersion` or `clientCapabilities` with error -32602, and over HTTP with status 400.",
    requirements: &[
        "meta-absent-rejected",
        "meta-version-required",
        "meta-capabilities-required",
        "meta-missing-http-400",
        "stateless-no-inherited-context",
    ],
    judge: Judge::Live(&[Need::Malformed, Need::Protocol], missing_meta_accepted),
};

fn missing_meta_accepted(seen: &Observations, findings: &mut Findings) -> Judged {
    for (label, row) in [
        (NO_CAPABILITIES, "meta-capabilities-required"),
        (NO_VERSION, "meta-version-required"),
        (NO_META, "meta-absent-rejected"),
    ] {
        for exchange in seen.answered(label) {
            // The header's version then has nothing to match, and no order among checks is specified.
            let is_refused = exchange.error_code() == Some(-32602)
                || label != NO_CAPABILITIES && exchange.error_code() == Some(-32020);
            if !is_refused && label != NO_CAPABILITIES && !seen.is_modern_only() {
                continue;
            }
            let revision = exchange.revision;
            findings.checked(&[row], revision);
            if label == NO_CAPABILITIES {
                findings.checked(&["stateless-no-inherited-context"], revision);
            }
            let (cause, row, problem) = match exchange.status() {
                _ if exchange.result().is_some() => ("served", row, "is served".to_owned()),
                _ if !is_refused => {
                    ("code", row, format!("gets {}, not -32602", exchange.summary()))
                }
                Some(status) => {
                    findings.checked(&["meta-missing-http-400"], revision);
                    if status == 400 {
                        continue;
                    }
                    (
                        "status",
                        "meta-missing-http-400",
                        format!("is refused with HTTP {status}, not 400"),
                    )
                }
                None => continue,
            };
            let finding = findings.report(cause, format!("{label} {problem}"));
            finding.breaks(row, revision).evidence(Evidence::exchange(exchange, label));
            if cause == "served" && label == NO_CAPABILITIES && seen.transport == Transport::Stdio {
                finding.breaks("stateless-no-inherited-context", revision);
            }
        }
    }
    findings.or_skipped("only for revision 2026-07-28")
}
