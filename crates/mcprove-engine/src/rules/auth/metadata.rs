//! The resource's metadata.

use mcprove_wire::oauth::{Fetched, Match, compare_resource};
use serde_json::Value;

use super::{Guarded, blocked, challenged, fetch, issuer, member};
use crate::finding::Findings;
use crate::observations::Observations;
use crate::probes::auth::Conventions;
use crate::rule::{Judge, Judged, Need};
use crate::{Rule, Severity};

pub(super) static BAD_METADATA: Rule = Rule {
    id: "auth/bad-metadata",
    severity: Severity::Error,
    summary: "Resource or authorization-server metadata is missing, invalid or names another resource",
    why: "Clients must stop when the metadata names another resource or issuer, or offers no PKCE, so no one can sign in. What lenient clients let pass is a warning: a `resource` that is only a parent of the endpoint, or an issuer that differs by a slash.",
    fix: "Serve RFC 9728 metadata whose `resource` is the endpoint's URL, and make each of its `authorization_servers` equal to the `issuer` in that server's own metadata.",
    requirements: &[
        "auth-resource-metadata",
        "auth-resource-metadata-servers",
        "auth-resource-metadata-matches",
        "auth-canonical-uri-slash",
        "as-metadata-at-root",
        "as-fallback-endpoints",
        "as-metadata-rfc8414",
        "as-metadata-discoverable",
        "as-metadata-required-fields",
        "as-issuer-matches",
        "as-endpoints-https",
        "as-pkce-advertised",
        "as-pkce-s256",
    ],
    judge: Judge::Live(&[Need::Authorization], bad_metadata),
};

fn bad_metadata(seen: &Observations, findings: &mut Findings) -> Judged {
    let guarded = Guarded::of(seen)?;
    let discovery = guarded.discovery;
    match (discovery.resource.found(), &discovery.named, &guarded.gate.conventions) {
        (Some((document, fetched)), ..) => resource(&guarded, document, fetched, findings),
        (None, Some(named), _) => return named_in_vain(&guarded, named, findings),
        (None, None, Some(found)) if found.misplaced.document.is_some() || found.authorizes() => {
            conventions(&guarded, found, findings);
            return Ok(());
        }
        _ if !guarded.uses_oauth() => return Err(guarded.no_metadata()),
        _ => guarded.checked(findings, &["as-metadata-at-root"]),
    }
    // Each is judged, whatever became of those before it.
    let judged: Vec<Judged> = discovery
        .issuers
        .iter()
        .map(|one| issuer::judge(&guarded, one, seen.remote, findings))
        .collect();
    judged.into_iter().collect()
}

fn named_in_vain(guarded: &Guarded, named: &str, findings: &mut Findings) -> Judged {
    let lookup = &guarded.discovery.resource;
    // A deployment's own URL may be out of reach from here, and a 403 may be a firewall's.
    if let Some(obstacle) =
        lookup.obstacle().or(lookup.attempts.iter().find(|it| it.status() == Some(403)))
    {
        return Err(blocked(obstacle));
    }
    let message = match lookup.attempts.last() {
        Some(attempt) => {
            format!("the resource metadata that the challenge names gets {}", attempt.summary())
        }
        None => format!("the challenge's `resource_metadata` is no absolute URL: `{named}`"),
    };
    let draft = guarded
        .report(findings, "auth-resource-metadata", message)
        .evidence(challenged(guarded.refusal));
    draft.fix("Serve a JSON object at that URL to clients with no token.");
    lookup.attempts.iter().fold(draft, |draft, attempt| draft.evidence(fetch(attempt)));
    Ok(())
}

fn resource(guarded: &Guarded, document: &Value, fetched: &Fetched, findings: &mut Findings) {
    guarded.checked(findings, &["auth-resource-metadata", "auth-resource-metadata-servers"]);
    let servers = document["authorization_servers"].as_array();
    if !servers.is_some_and(|servers| !servers.is_empty() && servers.iter().all(Value::is_string)) {
        guarded
            .report(
                findings,
                "auth-resource-metadata-servers",
                "the resource metadata lists no authorization server",
            )
            .fix("List each issuer's URL in the array `authorization_servers`.")
            .evidence(member(fetched, document, "authorization_servers"));
    }
    let evidence = member(fetched, document, "resource");
    let Some(stated) = document["resource"].as_str() else {
        guarded
            .report(findings, "auth-resource-metadata", "the resource metadata has no `resource`")
            .evidence(evidence);
        return;
    };
    let media_type = fetched.answer.as_ref().map(|http| http.media_type()).unwrap_or_default();
    if media_type != "application/json" {
        guarded
            .report(
                findings,
                "auth-resource-metadata",
                format!(
                    "the resource metadata is served as `{media_type}`, not `application/json`"
                ),
            )
            .severity(Severity::Warning)
            .fix("Set its `Content-Type` to `application/json`.")
            .evidence(fetch(fetched));
    }
    const MATCHES: &str = "auth-resource-metadata-matches";
    guarded.checked(findings, &[MATCHES, "auth-canonical-uri-slash"]);
    let url = &guarded.gate.url;
    // RFC 9728 has the document at the root describe the origin, unless a challenge led there.
    let of_the_origin =
        guarded.discovery.named.is_none() && fetched.url.path().ends_with("protected-resource");
    let (row, severity, problem) = match compare_resource(stated, url) {
        Match::Same => return,
        Match::Slash if stated.ends_with('/') => (
            "auth-canonical-uri-slash",
            Severity::Info,
            "has a trailing slash that the endpoint lacks",
        ),
        Match::Slash => (MATCHES, Severity::Info, "lacks the endpoint's trailing slash"),
        Match::Parent if of_the_origin => return,
        Match::Parent => (
            MATCHES,
            Severity::Warning,
            "is only a parent of the endpoint, which strict clients refuse",
        ),
        Match::LoopbackAlias => (
            MATCHES,
            Severity::Warning,
            "has another name for this machine, so clients must use that one",
        ),
        Match::Other => (MATCHES, Severity::Error, "is not this endpoint"),
        Match::Invalid => (MATCHES, Severity::Error, "is not an absolute URI without a fragment"),
    };
    guarded
        .report(findings, row, format!("the metadata's `resource`, `{stated}`, {problem}"))
        .severity(severity)
        .fix(format!(
            "Set `resource` to the URL that clients use, here `{}{}`.",
            url.origin().ascii_serialization(),
            url.path()
        ))
        .evidence(evidence);
}

fn conventions(guarded: &Guarded, found: &Conventions, findings: &mut Findings) {
    guarded.checked(findings, &["as-metadata-at-root"]);
    if let Some((_, fetched)) = found.misplaced.found() {
        guarded
            .report(findings, "as-metadata-at-root", "the authorization server's metadata is only below the endpoint's path, where clients do not look")
            .fix("Serve it at `/.well-known/oauth-authorization-server` on the origin.")
            .evidence(fetch(fetched));
        return;
    }
    guarded.checked(findings, &["as-fallback-endpoints"]);
    if found.lacks_token_endpoint() {
        guarded
            .report(
                findings,
                "as-fallback-endpoints",
                "the server has `/authorize`, but neither `/token` nor metadata that names another",
            )
            .fix(
                "Publish RFC 8414 metadata at the origin, or serve the token endpoint at `/token`.",
            )
            .evidence(fetch(&found.authorize))
            .evidence(fetch(&found.token));
    }
}
