//! The status of a refusal.

use mcprove_wire::oauth::Challenge;

use super::challenge::answers_to_tokens;
use super::tokens::is_answered;
use super::{Guarded, challenged};
use crate::finding::Findings;
use crate::observations::Observations;
use crate::probes::auth::Pass;
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

const MISSING: &str = "auth-missing-token-401";
const INVALID: &str = "auth-invalid-token-401";
const MALFORMED: &str = "auth-malformed-400";
const INSUFFICIENT: &str = "auth-insufficient-scope-403";

pub(super) static WRONG_STATUS: Rule = Rule {
    id: "auth/wrong-status",
    severity: Severity::Error,
    summary: "An OAuth server refuses a missing or bad token with another status than 401, or a weak one with 401",
    why: "Only a 401 makes a client sign in or refresh, so with any other status it stays broken once its token expires. A 401 for a token that is valid but too weak sends it round in circles. Servers with API keys are not judged.",
    fix: "Answer 401 for a missing, invalid or expired token, 403 for one that lacks a scope, and 400 for a malformed header. In the TypeScript SDK a verifier must throw the SDK's own invalid-token error, since any other becomes a 500.",
    requirements: &[MISSING, INVALID, MALFORMED, INSUFFICIENT],
    judge: Judge::Live(&[Need::Authorization], wrong_status),
};

fn wrong_status(seen: &Observations, findings: &mut Findings) -> Judged {
    let guarded = Guarded::by_oauth(seen)?;
    let gate = guarded.gate;
    for (revision, refusal) in &gate.refusals {
        findings.checked(&[MISSING], *revision);
        if refusal.status() != Some(401) {
            findings
                .report(
                    MISSING,
                    format!("a request with no token gets {}, not 401", refusal.summary()),
                )
                .breaks(MISSING, *revision)
                .evidence_once(|| challenged(refusal));
        }
    }
    // Where a token got in, whatever else went wrong came after the guard.
    let got_in = |pass: Pass| gate.knocks.iter().any(|knock| knock.pass == pass && knock.served);
    for knock in gate.knocks.iter().filter(|knock| is_answered(knock) && !got_in(knock.pass)) {
        let (row, fitting): (_, &[u16]) = match knock.pass {
            Pass::None | Pass::InQuery => continue,
            Pass::Empty => (MALFORMED, &[400, 401]),
            // A token for another resource is as good as one with too few rights.
            Pass::WrongAudience => (INVALID, &[401, 403]),
            _ => (INVALID, &[401]),
        };
        // A tool that fails has been let in, or checks the token itself.
        if knock.exchange.result().is_some() {
            continue;
        }
        findings.checked(&[row], knock.revision);
        let Some(status) = knock.exchange.status().filter(|status| !fitting.contains(status))
        else {
            continue;
        };
        let like_none = gate
            .refusals
            .iter()
            .any(|(_, refusal)| refusal.status() == Some(status) && status != 401);
        // A server that takes only JWTs may call any other token malformed.
        let is_arguable = status == 400 && knock.pass == Pass::MadeUp;
        let message = format!("{} gets HTTP {status}, not {}", knock.pass.describe(), fitting[0]);
        findings
            .report(if like_none { MISSING } else { row }, message)
            .breaks(row, knock.revision)
            .severity(if is_arguable && !like_none { Severity::Warning } else { Severity::Error })
            .evidence_once(|| {
                Evidence::exchange(&knock.exchange, format!("sent with {}", knock.pass.describe()))
            });
    }
    // Only its own challenge shows that a refusal is about rights, and not about a token that has just expired.
    let error = |exchange: &mcprove_wire::Exchange| {
        Some(Challenge::bearer(exchange.http.as_ref()?)?.get("error")?.to_owned())
    };
    for exchange in answers_to_tokens(seen) {
        let is_about_scope = error(exchange).as_deref() == Some("insufficient_scope");
        if is_about_scope || exchange.status() == Some(403) {
            guarded.checked(findings, &[INSUFFICIENT]);
        }
        if is_about_scope && exchange.status() != Some(403) {
            guarded
                .report(
                    findings,
                    INSUFFICIENT,
                    format!(
                        "a token that lacks a scope gets HTTP {}, not 403",
                        exchange.status().unwrap_or_default()
                    ),
                )
                .evidence_once(|| challenged(exchange));
        }
    }
    Ok(())
}
