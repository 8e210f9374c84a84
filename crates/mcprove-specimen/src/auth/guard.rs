//! Decides whether a request to the endpoint may pass.

use std::time::Instant;

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::{Authority, BOTH, READ, fields};
use crate::faults::Switch;
use crate::transport::http::{json, text};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Denial {
    Missing,
    Malformed,
    Invalid,
    Scope,
}

impl Authority {
    /// The refusal of a request, if it earns one. `message` is null for a request with no body.
    pub(crate) fn refuse(&self, head: &Parts, message: &Value) -> Option<Response> {
        let has = |switch| self.server.has(switch);
        let in_session = head.headers.contains_key("mcp-session-id")
            || head.uri.query().is_some_and(|query| query.starts_with("session"));
        let denial = match self.scope_of(head) {
            Err(Denial::Missing) if has(Switch::SessionAsToken) && in_session => return None,
            Err(Denial::Missing)
                if has(Switch::OpenMethod) && message["method"] == "resources/list" =>
            {
                return None;
            }
            Err(Denial::Missing)
                if self.server.options.open_lists && message["method"] != "tools/call" =>
            {
                return None;
            }
            Err(denial) => denial,
            Ok(scope)
                if needs_write(message)
                    && !scope.contains("notes:write")
                    && !has(Switch::NoBoundary) =>
            {
                Denial::Scope
            }
            Ok(_) => return None,
        };
        Some(self.refusal(denial))
    }

    fn scope_of(&self, head: &Parts) -> Result<String, Denial> {
        let has = |switch| self.server.has(switch);
        let in_query = fields(head.uri.query().unwrap_or("").as_bytes()).remove("access_token");
        let given = match text(&head.headers, "authorization") {
            Some(value) => match value.split_once(' ') {
                Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                    token.trim().to_owned()
                }
                _ => return Err(Denial::Malformed),
            },
            None => in_query.filter(|_| has(Switch::TokenInQuery)).ok_or(Denial::Missing)?,
        };
        let Some(token) = self.token(&given) else {
            let header = given
                .split_once('.')
                .and_then(|(header, _)| BASE64_URL_SAFE_NO_PAD.decode(header).ok());
            let header: Value =
                header.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
            let fooled = has(Switch::AnyToken)
                || has(Switch::UnsignedToken) && header["alg"] == "none"
                || has(Switch::UnverifiedToken) && header.is_object();
            return if fooled { Ok(BOTH.into()) } else { Err(Denial::Invalid) };
        };
        let is_live = token.expires > Instant::now() || has(Switch::ExpiredToken);
        let is_ours = token.audience == self.resource || has(Switch::ForeignToken);
        if is_live && is_ours { Ok(token.scope) } else { Err(Denial::Invalid) }
    }

    fn refusal(&self, denial: Denial) -> Response {
        let has = |switch| self.server.has(switch);
        let (status, error, scope) = match denial {
            Denial::Missing if has(Switch::MissingToken403) => (StatusCode::FORBIDDEN, None, BOTH),
            Denial::Missing => (StatusCode::UNAUTHORIZED, None, READ),
            Denial::Malformed if has(Switch::Malformed500) => {
                (StatusCode::INTERNAL_SERVER_ERROR, None, READ)
            }
            Denial::Malformed => (StatusCode::BAD_REQUEST, Some("invalid_request"), READ),
            Denial::Invalid if has(Switch::InvalidToken500) => {
                (StatusCode::INTERNAL_SERVER_ERROR, None, READ)
            }
            Denial::Invalid => (StatusCode::UNAUTHORIZED, Some("invalid_token"), READ),
            Denial::Scope if has(Switch::WeakToken401) => {
                (StatusCode::UNAUTHORIZED, Some("insufficient_scope"), BOTH)
            }
            Denial::Scope => (StatusCode::FORBIDDEN, Some("insufficient_scope"), BOTH),
        };
        let names_metadata = !has(Switch::NoMetadata)
            && !has(Switch::UnnamedMetadata)
            && self.server.options.hide.is_empty();
        let names_scope = !has(if denial == Denial::Scope {
            Switch::UnnamedStepUp
        } else {
            Switch::UnnamedScope
        });
        let parameters = [
            Some(("realm", "mcprove-specimen".to_owned())),
            error.map(|error| ("error", error.to_owned())),
            names_scope.then(|| ("scope", scope.to_owned())),
            names_metadata.then(|| ("resource_metadata", self.metadata_url())),
        ];
        let parameters: Vec<String> = parameters
            .iter()
            .flatten()
            .map(|(name, value)| format!("{name}=\"{value}\""))
            .collect();
        let body = json(status, &json!({"error": error.unwrap_or("unauthorized")}));
        if has(Switch::NoChallengeHeader) && status == StatusCode::UNAUTHORIZED {
            return body;
        }
        ([(header::WWW_AUTHENTICATE, format!("Bearer {}", parameters.join(", ")))], body)
            .into_response()
    }
}

/// Changing the notebook takes `notes:write`, and so does the binary sample, as a resource to guard.
fn needs_write(message: &Value) -> bool {
    let params = &message["params"];
    let writes =
        |name: &str| ["create_", "update_", "delete_"].iter().any(|verb| name.starts_with(verb));
    message["method"] == "tools/call" && params["name"].as_str().is_some_and(writes)
        || message["method"] == "resources/read" && params["uri"] == "notebook://sample.bin"
}
