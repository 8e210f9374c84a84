//! The part of `protocol/version-negotiation` that compares all the handshakes of a run.

use mcprove_wire::Revision;

use crate::finding::Findings;
use crate::message::traffic::Received;
use crate::observations::Observations;
use crate::probes::versions::{NO_SUCH_REVISION, UNKNOWN_HANDSHAKE};
use crate::{Evidence, Severity};

pub(super) fn judge(seen: &Observations, findings: &mut Findings) {
    let handshakes: Vec<(&str, Revision, &Received)> = seen
        .traffic
        .iter()
        .filter(|received| received.method() == "initialize")
        .filter_map(|received| {
            let asked = received.request.as_ref()?["params"]["protocolVersion"].as_str()?;
            let given = received.message["result"]["protocolVersion"].as_str()?.parse().ok()?;
            Some((asked, given, received))
        })
        .collect();
    let offered =
        || handshakes.iter().map(|(_, given, _)| *given).filter(|given| !given.is_modern());
    for &(asked, given, received) in &handshakes {
        if seen.speaks_modern() {
            findings.checked(&["version-dual-era-selection"], Revision::CURRENT);
        }
        if given.is_modern() {
            findings
                .report(
                    "modern",
                    format!("`initialize` is answered with {given}, which has no handshake"),
                )
                .severity(Severity::Warning)
                .breaks("version-dual-era-selection", given)
                .fix("Answer `initialize` with a revision up to 2025-11-25, or refuse it.")
                .evidence_once(|| received.evidence(""));
        } else if let Some(known) = offered().find(|known| known.as_str() == asked) {
            findings.checked(&["version-echoed-when-supported"], known);
            if given != known {
                findings
                    .report("not echoed", format!("the server offers {known} to others, yet answers a request for it with {given}"))
                    .severity(Severity::Error)
                    .breaks("version-echoed-when-supported", known)
                    .fix("Return the requested revision whenever you implement it.")
                    .evidence_once(|| received.evidence(""));
            }
        } else if let Some(newest) = offered().max().filter(|_| asked == NO_SUCH_REVISION) {
            findings.checked(&["version-counter-offer-latest"], newest);
            if given < newest {
                findings
                    .report(
                        "not newest",
                        format!(
                            "the server's counter-offer is {given}, although it speaks {newest}"
                        ),
                    )
                    .severity(Severity::Warning)
                    .breaks("version-counter-offer-latest", newest)
                    .fix("Offer your newest revision in place of one that you lack.")
                    .evidence_once(|| received.evidence(""));
            }
        }
    }
    refusal(seen, findings);
}

/// An older client can only show the error to its user, so that must say what would work.
fn refusal(seen: &Observations, findings: &mut Findings) {
    let probe = seen.probes.iter().find(|probe| probe.label == UNKNOWN_HANDSHAKE);
    let Some(probe) = probe.filter(|_| seen.is_modern_only()) else { return };
    findings.checked(&["version-named-on-initialize"], Revision::CURRENT);
    let said = probe.exchange.reply().map(ToString::to_string).unwrap_or_default();

    if !said.contains(Revision::CURRENT.as_str()) {
        findings
            .report(
                "unnamed",
                "the refusal of `initialize` does not say which revisions the server speaks",
            )
            .severity(Severity::Warning)
            .breaks("version-named-on-initialize", Revision::CURRENT)
            .fix("Refuse it with -32022, and list your revisions in `data.supported`.")
            .evidence(Evidence::exchange(&probe.exchange, ""));
    }
}
