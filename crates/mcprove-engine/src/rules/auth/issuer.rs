//! The metadata of an authorization server.

use mcprove_wire::oauth::{Fetched, Issuer};
use mcprove_wire::{HttpEndpoint, Revision};
use serde_json::Value;

use super::{Guarded, blocked, fetch, lists, member};
use crate::finding::Findings;
use crate::observations::Observations;
use crate::prose::list;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Evidence, Rule, Severity};

const ENDPOINTS: [&str; 6] = [
    "issuer",
    "authorization_endpoint",
    "token_endpoint",
    "registration_endpoint",
    "revocation_endpoint",
    "jwks_uri",
];

/// The part of `auth/bad-metadata` that is about one authorization server.
pub(super) fn judge(
    guarded: &Guarded,
    issuer: &Issuer,
    remote: bool,
    findings: &mut Findings,
) -> Judged {
    const FOUND: [&str; 2] = ["as-metadata-rfc8414", "as-metadata-discoverable"];
    let (name, lookup) = (&issuer.name, &issuer.metadata);
    if is_insecure(name, remote) {
        insecure(guarded, findings, Evidence::output("http", name, "the issuer"));
    }
    let Some((document, fetched)) = lookup.found() else {
        if let Some(obstacle) =
            lookup.obstacle().or(lookup.attempts.iter().find(|it| it.status() == Some(403)))
        {
            return Err(blocked(obstacle));
        }
        let draft = guarded.report(
            findings,
            FOUND[1],
            format!("the authorization server `{name}` publishes no metadata"),
        );
        guarded.breaks(draft, FOUND[0]).fix(
            "List the issuer's URL, not one of its endpoints, and serve RFC 8414 metadata for it.",
        );
        lookup.attempts.iter().fold(&mut *draft, |draft, attempt| draft.evidence(fetch(attempt)));
        draft.evidence_once(|| Evidence::output("http", name, "this is no HTTP URL"));
        return Ok(());
    };
    guarded.checked(findings, &FOUND);
    guarded.checked(
        findings,
        &["as-metadata-required-fields", "as-issuer-matches", "as-endpoints-https"],
    );
    if lookup.attempts.len() > 1
        && guarded.owes(FOUND[0])
        && lookup.attempts[0].status() == Some(404)
    {
        guarded
            .report(
                findings,
                FOUND[0],
                format!(
                    "`{name}` has only OpenID metadata, which clients of 2025-06-18 do not look for"
                ),
            )
            .severity(if guarded.newest() == Revision::V2025_06_18 {
                Severity::Error
            } else {
                Severity::Info
            })
            .fix("Serve the same document at `/.well-known/oauth-authorization-server` too.")
            .evidence(fetch(&lookup.attempts[0]));
    }
    fields(guarded, document, fetched, findings);
    identity(guarded, name, document, fetched, findings);
    for name in ENDPOINTS
        .into_iter()
        .filter(|name| document[name].as_str().is_some_and(|url| is_insecure(url, remote)))
    {
        insecure(guarded, findings, member(fetched, document, name));
    }
    if has_code_flow(document) {
        pkce(guarded, document, fetched, findings);
    }
    Ok(())
}

/// Plain HTTP is for a server and an authorization server that are both on this machine.
fn is_insecure(url: &str, remote: bool) -> bool {
    let plain = url.parse::<url::Url>().ok().filter(|url| url.scheme() == "http");
    plain.is_some_and(|url| remote || !HttpEndpoint::new(url).is_loopback())
}

fn insecure(guarded: &Guarded, findings: &mut Findings, evidence: Evidence) {
    guarded
        .report(findings, "as-endpoints-https", "the authorization server has URLs without TLS")
        .fix("Give every URL of the authorization server the scheme `https`. Behind a proxy, configure its public URL.")
        .evidence(evidence);
}

/// RFC 8414 takes the code flow for granted where no grant is listed.
fn has_code_flow(document: &Value) -> bool {
    !document["grant_types_supported"].is_array()
        || lists(document, "grant_types_supported", "authorization_code")
}

fn fields(guarded: &Guarded, document: &Value, fetched: &Fetched, findings: &mut Findings) {
    let is_url =
        |name: &&str| document[name].as_str().is_some_and(|url| url::Url::parse(url).is_ok());
    let urls = ["issuer", "token_endpoint"]
        .into_iter()
        .chain(has_code_flow(document).then_some("authorization_endpoint"));
    let mut missing: Vec<&str> = urls.filter(|name| !is_url(name)).collect();
    missing.extend(Some("response_types_supported").filter(|name| !document[name].is_array()));
    for name in &missing {
        let names = list(missing.iter().map(|name| format!("`{name}`")));
        guarded
            .report(
                findings,
                "as-metadata-required-fields",
                format!("the authorization server's metadata has no valid {names}"),
            )
            .fix("Add the members that RFC 8414 requires, with absolute URLs.")
            .evidence(member(fetched, document, name));
    }
}

fn identity(
    guarded: &Guarded,
    name: &str,
    document: &Value,
    fetched: &Fetched,
    findings: &mut Findings,
) {
    let Some(stated) = document["issuer"].as_str().filter(|stated| *stated != name) else { return };
    let by_a_slash = stated.trim_end_matches('/') == name.trim_end_matches('/');
    // Without resource metadata the issuer is implied by the origin, which has no spelling of its own.
    let is_listed = guarded.discovery.resource.document.is_some();
    if is_listed || !by_a_slash {
        guarded
            .report(findings, "as-issuer-matches", format!("the metadata of `{name}` gives its issuer as `{stated}`"))
            .severity(if is_listed && !by_a_slash { Severity::Error } else { Severity::Warning })
            .fix("Make the entry of `authorization_servers` and the `issuer` the same string, down to a trailing slash.")
            .evidence(member(fetched, document, "issuer"));
    }
}

fn pkce(guarded: &Guarded, document: &Value, fetched: &Fetched, findings: &mut Findings) {
    const METHODS: &str = "code_challenge_methods_supported";
    guarded.checked(findings, &["as-pkce-advertised", "as-pkce-s256"]);
    if lists(document, METHODS, "S256") {
        return;
    }
    let draft = if !document[METHODS].is_array() && guarded.owes("as-pkce-advertised") {
        guarded.report(
            findings,
            "as-pkce-advertised",
            "the authorization server does not say that it has PKCE, so clients must stop",
        )
    } else {
        findings
            .report("as-pkce-s256", "the authorization server does not offer PKCE with S256")
            .severity(Severity::Warning)
    };
    guarded
        .breaks(draft, "as-pkce-s256")
        .fix("Support PKCE, and list `S256` in `code_challenge_methods_supported`.")
        .evidence(member(fetched, document, METHODS));
}

/// The authorization servers at which a person can sign in.
fn interactive<'a>(guarded: &Guarded<'a>) -> Result<Vec<(&'a Value, &'a Fetched)>, Unobserved> {
    let found: Vec<_> = guarded.issuers().filter(|(document, _)| has_code_flow(document)).collect();
    match (found.is_empty(), guarded.no_metadata()) {
        (false, _) => Ok(found),
        (true, Unobserved::Skipped(_)) => {
            Err(Unobserved::skipped("no authorization server's metadata has the code flow"))
        }
        (true, blocked) => Err(blocked),
    }
}

pub(super) static NO_REGISTRATION: Rule = Rule {
    id: "auth/no-registration",
    severity: Severity::Warning,
    summary: "The authorization server gives an unknown client no way to get a client id",
    why: "Each user must then register a client by hand, which many clients cannot take. Where one of the two ways is offered, the lack of the other is info.",
    fix: "Accept client ID metadata documents and set `client_id_metadata_document_supported`. For clients before 2025-11-25, offer a `registration_endpoint`.",
    requirements: &["as-dynamic-registration", "as-client-id-documents"],
    judge: Judge::Live(&[Need::Authorization], no_registration),
};

fn no_registration(seen: &Observations, findings: &mut Findings) -> Judged {
    let guarded = Guarded::by_oauth(seen)?;
    for (document, fetched) in interactive(&guarded)? {
        guarded.checked(findings, NO_REGISTRATION.requirements);
        let registers = document["registration_endpoint"].is_string();
        let reads_documents = document["client_id_metadata_document_supported"] == true;
        let ways = [
            (
                "as-dynamic-registration",
                registers,
                "registration_endpoint",
                "offers no dynamic registration",
            ),
            (
                "as-client-id-documents",
                reads_documents,
                "client_id_metadata_document_supported",
                "takes no client ID metadata documents",
            ),
        ];
        for (row, _, name, lack) in
            ways.into_iter().filter(|(row, offered, ..)| !offered && guarded.owes(row))
        {
            let (lack, severity) = if registers || reads_documents {
                (lack, Severity::Info)
            } else {
                (
                    "offers neither dynamic registration nor client ID metadata documents",
                    Severity::Warning,
                )
            };
            let draft = findings.report("registration", format!("the authorization server {lack}"));
            guarded.breaks(draft, row).severity(severity).evidence(member(fetched, document, name));
        }
    }
    Ok(())
}

pub(super) static NO_ISS: Rule = Rule {
    id: "auth/no-iss",
    severity: Severity::Info,
    summary: "The authorization server does not say that it names itself in its responses",
    why: "The `iss` parameter of RFC 9207 lets a client that knows many servers see which one answered, so that it sends no code to the wrong one. Few servers have it yet.",
    fix: "Add `iss` to each authorization response, and set `authorization_response_iss_parameter_supported`.",
    requirements: &["as-iss-returned"],
    judge: Judge::Live(&[Need::Authorization], |seen, findings| {
        const MEMBER: &str = "authorization_response_iss_parameter_supported";
        let guarded = Guarded::by_oauth(seen)?;
        if !guarded.owes("as-iss-returned") {
            return Err(Unobserved::skipped("only for revision 2026-07-28"));
        }
        for (document, fetched) in interactive(&guarded)? {
            guarded.checked(findings, &["as-iss-returned"]);
            if document[MEMBER] != true {
                guarded
                    .report(
                        findings,
                        "as-iss-returned",
                        "the authorization server does not promise `iss` in its responses",
                    )
                    .evidence(member(fetched, document, MEMBER));
            }
        }
        Ok(())
    }),
};
