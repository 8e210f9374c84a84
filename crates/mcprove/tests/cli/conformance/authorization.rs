//! Authorization, and the socket that a local server listens on.

use mcprove_specimen::Transport::{Http, Sse};
use mcprove_wire::Revision::{V2024_11_05, V2025_03_26, V2025_06_18};

use super::Breach;

const WELL_KNOWN: &str = "/.well-known/";
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub(super) fn breaches() -> Vec<Breach> {
    let challenge = |row| Breach::new("auth/no-challenge", row).guarded();
    let metadata = |row| Breach::new("auth/bad-metadata", row).guarded();
    let amended = |row, change: &str| metadata(row).with("--metadata", change);
    let accepted = |row, fault: &str| {
        Breach::new("auth/token-accepted", row)
            .guarded()
            .fault(&format!("auth/token-accepted{fault}"))
    };
    let status = |row, fault: &str| {
        Breach::new("auth/wrong-status", row).guarded().fault(&format!("auth/wrong-status{fault}"))
    };
    let scope = |row| Breach::new("auth/scope-challenge", row).guarded();
    let registration = |row| Breach::new("auth/no-registration", row).guarded();
    let mut all = vec![
        challenge("auth-follows-spec").fault("auth/no-challenge"),
        challenge("auth-bearer-challenge").fault("auth/no-challenge:header"),
        challenge("auth-challenge-names-metadata")
            .revision(V2025_06_18)
            .fault("auth/no-challenge:unnamed"),
        challenge("auth-metadata-discoverable").with("--hide", RESOURCE_METADATA),
        challenge("as-metadata-own-origin").revision(V2025_03_26).with("--hide", WELL_KNOWN),
        metadata("auth-resource-metadata").fault("auth/bad-metadata:missing"),
        amended("auth-resource-metadata", "resource resource"),
        amended("auth-resource-metadata-servers", "resource authorization_servers []"),
        metadata("auth-resource-metadata-matches").fault("auth/bad-metadata"),
        amended("auth-resource-metadata-matches", r#"resource resource "$origin""#),
        amended("auth-canonical-uri-slash", r#"resource resource "$origin/mcp/""#),
        metadata("as-metadata-at-root")
            .revision(V2025_03_26)
            .with("--hide", RESOURCE_METADATA)
            .with("--issuer-metadata-at", "/mcp/.well-known/oauth-authorization-server"),
        metadata("as-fallback-endpoints")
            .revision(V2025_03_26)
            .with("--hide", WELL_KNOWN)
            .with("--hide", "/token"),
        metadata("as-metadata-rfc8414")
            .revision(V2025_06_18)
            .with("--issuer-metadata-at", "/.well-known/openid-configuration"),
        metadata("as-metadata-discoverable").with("--issuer-metadata-at", "/elsewhere"),
        amended("as-metadata-required-fields", "issuer token_endpoint"),
        metadata("as-issuer-matches").fault("auth/bad-metadata:issuer"),
        amended("as-issuer-matches", r#"issuer issuer "$origin/""#),
        amended("as-endpoints-https", r#"issuer token_endpoint "http://another.invalid/token""#),
        metadata("as-pkce-advertised").fault("auth/bad-metadata:pkce"),
        amended("as-pkce-s256", r#"issuer code_challenge_methods_supported ["plain"]"#),
        accepted("auth-missing-token-401", ":method"),
        accepted("auth-invalid-token-401", ":expired"),
        accepted("auth-every-request-checked", ":session"),
        accepted("auth-audience-validated", ":audience"),
        Breach::new("auth/token-in-query", "auth-no-query-token")
            .guarded()
            .fault("auth/token-in-query"),
        status("auth-missing-token-401", ":missing"),
        status("auth-invalid-token-401", ""),
        status("auth-malformed-400", ":malformed"),
        status("auth-insufficient-scope-403", ":scope"),
        scope("auth-challenge-scope").fault("auth/scope-challenge:401"),
        scope("auth-insufficient-scope-challenge").fault("auth/scope-challenge"),
        scope("auth-no-offline-access")
            .modern()
            .with("--metadata", r#"resource scopes_supported ["offline_access"]"#),
        registration("as-dynamic-registration")
            .revision(V2025_06_18)
            .with("--metadata", "issuer registration_endpoint"),
        registration("as-client-id-documents")
            .with("--metadata", "issuer client_id_metadata_document_supported"),
        Breach::new("auth/no-iss", "as-iss-returned").guarded().modern().fault("auth/no-iss"),
    ];
    let everywhere =
        |row| Breach::new("transport/all-interfaces", row).fault("transport/all-interfaces");
    all.push(everywhere("http-bind-localhost").on(Http));
    all.push(everywhere("sse-bind-localhost").on(Sse).revision(V2024_11_05));
    all
}
