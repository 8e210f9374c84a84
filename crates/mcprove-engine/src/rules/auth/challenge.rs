//! What a refusal tells the client.

use mcprove_wire::oauth::Challenge;
use mcprove_wire::{Exchange, Revision};

use super::{Guarded, blocked, challenged, fetch, gate, lists, member};
use crate::finding::Findings;
use crate::observations::Observations;
use crate::probes::auth::Conventions;
use crate::prose::list;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Rule, Severity};

pub(super) static NO_CHALLENGE: Rule = Rule {
    id: "auth/no-challenge",
    severity: Severity::Warning,
    summary: "A 401 leads to no resource metadata, so OAuth clients cannot sign in",
    why: "A client learns where to sign in from the `WWW-Authenticate` header or from `/.well-known/oauth-protected-resource`. An API key is legal, but works only in clients that let the user set a header; turn the rule off if that is intended.",
    fix: "Publish RFC 9728 metadata, and answer 401 with `WWW-Authenticate: Bearer resource_metadata=\"URL\"`.",
    requirements: &[
        "auth-follows-spec",
        "auth-bearer-challenge",
        "auth-challenge-names-metadata",
        "auth-metadata-discoverable",
        "as-metadata-own-origin",
    ],
    judge: Judge::Live(&[Need::Authorization], no_challenge),
};

fn no_challenge(seen: &Observations, findings: &mut Findings) -> Judged {
    let guarded = Guarded::of(seen)?;
    let Guarded { refusal, discovery, .. } = guarded;
    if refusal.status() != Some(401) {
        return Err(Unobserved::skipped(format!(
            "a request with no token gets {}, not 401",
            refusal.summary()
        )));
    }
    let has_metadata = discovery.named.is_some() || discovery.resource.document.is_some();
    if let Some(obstacle) = discovery.resource.obstacle().filter(|_| !has_metadata) {
        return Err(blocked(obstacle));
    }
    guarded.checked(findings, &["auth-follows-spec"]);
    if !guarded.uses_oauth() {
        without_metadata(&guarded, findings);
        return Ok(());
    }
    guarded.checked(
        findings,
        &["auth-bearer-challenge", "auth-challenge-names-metadata", "auth-metadata-discoverable"],
    );
    if !has_metadata {
        guarded.checked(findings, &["as-metadata-own-origin"]);
    }
    let needs_header = guarded.owes("auth-challenge-names-metadata") && discovery.named.is_none();
    let draft = if !has_metadata && guarded.newest() > Revision::V2025_03_26 {
        let message = "the server has authorization-server metadata at its origin, as in 2025-03-26, but no resource metadata";
        let draft = guarded.report(findings, "auth-metadata-discoverable", message);
        discovery
            .resource
            .attempts
            .iter()
            .fold(draft, |draft, attempt| draft.evidence(fetch(attempt)))
    } else if guarded.challenge.is_none() {
        guarded.report(
            findings,
            "auth-bearer-challenge",
            "the 401 has no `Bearer` challenge in `WWW-Authenticate`",
        )
    } else if needs_header {
        let message =
            "the challenge has no `resource_metadata`, and clients of 2025-06-18 look nowhere else";
        let is_newest = guarded.newest() == Revision::V2025_06_18;
        findings.report("auth-challenge-names-metadata", message).severity(if is_newest {
            Severity::Warning
        } else {
            Severity::Info
        })
    } else {
        return Ok(());
    };
    if needs_header {
        guarded.breaks(draft, "auth-challenge-names-metadata");
    }
    if guarded.challenge.is_none() {
        guarded.breaks(draft, "auth-bearer-challenge");
    }
    draft.evidence(challenged(refusal));
    Ok(())
}

fn without_metadata(guarded: &Guarded, findings: &mut Findings) {
    match &guarded.gate.conventions {
        // `auth/bad-metadata` has these.
        Some(found) if found.misplaced.document.is_some() || found.lacks_token_endpoint() => {}
        Some(found) if found.authorizes() => {
            let message = "the server has OAuth endpoints, but no metadata that describes them";
            let draft = guarded.report(findings, "as-metadata-own-origin", message);
            draft.fix("Publish RFC 8414 metadata at `/.well-known/oauth-authorization-server`.");
            let attempts =
                guarded.discovery.issuers.iter().flat_map(|issuer| &issuer.metadata.attempts);
            attempts.fold(draft, |draft, attempt| draft.evidence(fetch(attempt)));
        }
        _ => {
            let message = "the 401 leads to no OAuth metadata, so a client can get in only with a token that it is handed";
            let draft = guarded
                .report(findings, "auth-follows-spec", message)
                .evidence(challenged(guarded.refusal));
            guarded
                .discovery
                .resource
                .attempts
                .iter()
                .fold(draft, |draft, attempt| draft.evidence(fetch(attempt)));
        }
    }
}

impl Conventions {
    /// Only a complaint about its parameters shows that `/authorize` is there: a page or a redirect may be a catch-all's.
    pub(super) fn authorizes(&self) -> bool {
        matches!(self.authorize.status(), Some(400 | 422))
    }

    pub(super) fn lacks_token_endpoint(&self) -> bool {
        self.authorizes() && self.token.status() == Some(404)
    }
}

pub(super) static SCOPE_CHALLENGE: Rule = Rule {
    id: "auth/scope-challenge",
    severity: Severity::Warning,
    summary: "A challenge does not name the scopes to ask for, or asks for `offline_access`",
    why: "A client asks for the scopes that a 401 names, and for more when a 403 says `insufficient_scope`. Without them it asks for everything, or cannot recover. The official SDKs leave `scope` out of a 401 unless told otherwise, so that is info.",
    fix: "Put `scope` in each challenge. Refuse a token that lacks one with 403 and `Bearer error=\"insufficient_scope\", scope=\"…\", resource_metadata=\"…\"`.",
    requirements: &[
        "auth-challenge-scope",
        "auth-insufficient-scope-challenge",
        "auth-no-offline-access",
    ],
    judge: Judge::Live(&[Need::Authorization], scope_challenge),
};

/// The answers to requests that had valid credentials, as far as is known.
pub(super) fn answers_to_tokens(seen: &Observations) -> Vec<&Exchange> {
    let Ok(gate) = gate(seen) else { return Vec::new() };
    // A probe that sets headers may earn its 403 another way.
    let is_plain =
        |exchange: &&Exchange| exchange.http.as_ref().is_some_and(|http| http.overrides.is_empty());
    let own = seen.all_probes().map(|probe| &probe.exchange);
    let own =
        own.chain(seen.behaviour.calls.iter().map(|call| &call.exchange)).chain(&seen.turned_away);
    let others = gate.visitors.iter().filter(|visitor| !visitor.anonymous).flat_map(|visitor| {
        visitor.trials.iter().map(|trial| &trial.exchange).chain([&visitor.opening])
    });
    own.filter(|_| gate.has_credentials).chain(others).filter(is_plain).collect()
}

fn scope_challenge(seen: &Observations, findings: &mut Findings) -> Judged {
    let guarded = Guarded::by_oauth(seen)?;
    if !guarded.owes("auth-challenge-scope") {
        return Err(Unobserved::skipped("only for revisions from 2025-11-25"));
    }
    guarded.checked(findings, &["auth-no-offline-access"]);
    let scope = guarded.challenge.as_ref().and_then(|challenge| challenge.get("scope"));
    if guarded.challenge.is_some() {
        guarded.checked(findings, &["auth-challenge-scope"]);
        if scope.is_none() {
            guarded
                .report(
                    findings,
                    "auth-challenge-scope",
                    "the 401 names no `scope`, so clients ask for every scope there is",
                )
                .severity(Severity::Info)
                .evidence(challenged(guarded.refusal));
        }
    }
    let in_challenge = scope.filter(|scope| scope.split(' ').any(|name| name == "offline_access"));
    let in_metadata = guarded
        .discovery
        .resource
        .found()
        .filter(|(document, _)| lists(document, "scopes_supported", "offline_access"));
    let places = in_challenge.map(|_| challenged(guarded.refusal)).into_iter().chain(
        in_metadata.map(|(document, fetched)| member(fetched, document, "scopes_supported")),
    );
    for evidence in places.filter(|_| guarded.owes("auth-no-offline-access")) {
        guarded
            .report(findings, "auth-no-offline-access", "the server asks for `offline_access`, which no request needs")
            .fix("Leave `offline_access` out of the challenge and of the resource's `scopes_supported`. A client that wants a refresh token asks for it itself.")
            .evidence(evidence);
    }
    for exchange in answers_to_tokens(seen).into_iter().filter(|it| it.status() == Some(403)) {
        forbidden(&guarded, exchange, findings);
    }
    Ok(())
}

fn forbidden(guarded: &Guarded, exchange: &Exchange, findings: &mut Findings) -> Option<()> {
    const ROW: &str = "auth-insufficient-scope-challenge";
    let http = exchange.http.as_ref()?;
    let challenge = Challenge::bearer(http).unwrap_or_default();
    let names_error = challenge.get("error") == Some("insufficient_scope");
    let said = exchange.error().map_or(http.body.as_str(), |error| error.message);
    if !names_error && !said.to_lowercase().contains("scope") {
        return None;
    }
    guarded.checked(findings, &[ROW]);
    let parts = [
        ("`error=\"insufficient_scope\"`", names_error),
        ("`scope`", challenge.get("scope").is_some()),
        ("`resource_metadata`", challenge.get("resource_metadata").is_some()),
    ];
    let missing: Vec<&str> =
        parts.iter().filter(|(_, present)| !present).map(|(name, _)| *name).collect();
    if !missing.is_empty() {
        guarded
            .report(
                findings,
                ROW,
                format!("a 403 for want of a scope lacks {} in its challenge", list(missing)),
            )
            .severity(if parts[0].1 && parts[1].1 { Severity::Info } else { Severity::Warning })
            .evidence_once(|| challenged(exchange));
    }
    Some(())
}
