//! The authorization server. It approves every request at once, and checks everything else.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::{Authority, READ, Token, fields};
use crate::faults::Switch;
use crate::server::lock;
use crate::transport::http::{json, text};

const PRESET_CLIENT: &str = "specimen-client";
const PRESET_SECRET: &str = "specimen-client-secret";

type Fields = HashMap<String, String>;

#[derive(Default)]
pub(super) struct Ledger {
    /// The redirect URIs of each registered client.
    clients: HashMap<String, Value>,
    /// The authorization request behind each code and refresh token.
    codes: HashMap<String, Fields>,
    refresh_tokens: HashMap<String, Fields>,
}

fn fresh(kind: &str) -> String {
    let mut bytes = [0; 18];
    getrandom::fill(&mut bytes).expect("the system has random bytes");
    format!("{kind}-{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

fn refuse(error: &str) -> Response {
    json(StatusCode::BAD_REQUEST, &json!({"error": error}))
}

fn field<'f>(fields: &'f Fields, name: &str) -> &'f str {
    fields.get(name).map_or("", String::as_str)
}

impl Authority {
    pub(super) fn register(&self, body: &[u8]) -> Response {
        let mut client: Value = serde_json::from_slice(body).unwrap_or_default();
        if !client["redirect_uris"].is_array() {
            return refuse("invalid_client_metadata");
        }
        let id = fresh("client");
        lock(&self.ledger).clients.insert(id.clone(), client["redirect_uris"].clone());
        client["client_id"] = id.into();
        json(StatusCode::CREATED, &client)
    }

    pub(super) fn authorize(&self, query: &str) -> Response {
        let (request, mut ledger) = (fields(query.as_bytes()), lock(&self.ledger));
        let (client, redirect) = (field(&request, "client_id"), field(&request, "redirect_uri"));
        // The preset client may come back to any loopback port, and so may one with a document, which is not fetched.
        let is_known = match ledger.clients.get(client).and_then(Value::as_array) {
            Some(registered) => registered.iter().any(|uri| uri == redirect),
            None => {
                (client == PRESET_CLIENT || client.starts_with("https://"))
                    && redirect.starts_with("http://127.0.0.1:")
            }
        };
        let Some(mut back) = Url::parse(redirect).ok().filter(|_| is_known) else {
            return refuse("invalid_request");
        };
        let knows_scopes =
            field(&request, "scope").split_whitespace().all(|scope| scope.starts_with("notes:"));
        let outcome = if field(&request, "code_challenge_method") != "S256" {
            ("error", "invalid_request".into())
        } else if !knows_scopes {
            ("error", "invalid_scope".into())
        } else {
            let code = fresh("code");
            ledger.codes.insert(code.clone(), request.clone());
            ("code", code)
        };
        back.query_pairs_mut()
            .append_pair(outcome.0, &outcome.1)
            .append_pair("state", field(&request, "state"))
            .extend_pairs((!self.server.has(Switch::NoIss)).then_some(("iss", &self.origin)));
        (StatusCode::FOUND, [(header::LOCATION, back.as_str())]).into_response()
    }

    pub(super) fn issue(&self, head: &Parts, form: &[u8]) -> Response {
        let (form, mut ledger) = (fields(form), lock(&self.ledger));
        let (client, kind) = (field(&form, "client_id"), field(&form, "grant_type"));
        let proof =
            format!("Basic {}", BASE64_STANDARD.encode(format!("{PRESET_CLIENT}:{PRESET_SECRET}")));
        let is_own = kind == "client_credentials";
        if (client == PRESET_CLIENT || is_own)
            && text(&head.headers, "authorization") != Some(&proof)
        {
            return json(StatusCode::UNAUTHORIZED, &json!({"error": "invalid_client"}));
        }
        let grant = match kind {
            "authorization_code" => ledger.codes.remove(field(&form, "code")).filter(|request| {
                let challenge =
                    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field(&form, "code_verifier")));
                challenge == field(request, "code_challenge")
                    && field(&form, "redirect_uri") == field(request, "redirect_uri")
            }),
            "refresh_token" => ledger.refresh_tokens.remove(field(&form, "refresh_token")),
            "client_credentials" => Some(form.clone()),
            _ => return refuse("unsupported_grant_type"),
        };
        let Some(grant) = grant.filter(|grant| field(grant, "client_id") == client) else {
            return refuse("invalid_grant");
        };
        if [&grant, &form].iter().any(|fields| field(fields, "resource") != self.resource) {
            return refuse("invalid_target");
        }
        // Only a login's first token can be made short, so that a test needs no wait and renews it once.
        let is_first = kind == "authorization_code"
            || is_own && lock(&self.tokens).keys().all(|token| !token.starts_with("access"));
        let life = self.server.options.first_token_life.filter(|_| is_first).unwrap_or(3600);
        let (access_token, scope) =
            (fresh("access"), grant.get("scope").map_or(READ, String::as_str));
        let expires = Instant::now() + Duration::from_secs(life.into());
        lock(&self.tokens).insert(
            access_token.clone(),
            Token { scope: scope.into(), audience: self.resource.clone(), expires },
        );
        let mut answer = json!({"access_token": access_token, "token_type": "Bearer", "expires_in": life, "scope": scope});
        if !is_own {
            let refresh_token = fresh("refresh");
            answer["refresh_token"] = refresh_token.as_str().into();
            ledger.refresh_tokens.insert(refresh_token, grant);
        }
        json(StatusCode::OK, &answer)
    }

    pub(super) fn revoke(&self, form: &[u8]) -> Response {
        let form = fields(form);
        lock(&self.ledger).refresh_tokens.remove(field(&form, "token"));
        lock(&self.tokens).remove(field(&form, "token"));
        StatusCode::OK.into_response()
    }
}
