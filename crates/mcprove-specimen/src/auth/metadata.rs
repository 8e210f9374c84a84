//! The two metadata documents, and the routes beside the endpoint.

use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Authority;
use crate::faults::Switch;
use crate::transport::http::json;

const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource";
const ISSUER_PATH: &str = "/.well-known/oauth-authorization-server";
const MAX_FORM_BYTES: usize = 64 << 10;

/// A change to one member of a document: `resource|issuer MEMBER [JSON]`.
#[derive(Clone, Debug)]
pub(crate) struct Amendment {
    document: String,
    member: String,
    /// `None` removes the member.
    value: Option<String>,
}

impl Amendment {
    pub(crate) fn from_argument(text: &str) -> Result<Self, String> {
        let mut words = text.splitn(3, ' ').map(str::to_owned);
        let (Some(document), Some(member), value) = (words.next(), words.next(), words.next())
        else {
            return Err("write `resource MEMBER [JSON]` or `issuer MEMBER [JSON]`".into());
        };
        if document != "resource" && document != "issuer" {
            return Err("the documents are `resource` and `issuer`".into());
        }
        value
            .as_deref()
            .map(serde_json::from_str::<Value>)
            .transpose()
            .map_err(|error| error.to_string())?;
        Ok(Self { document, member, value })
    }
}

impl Authority {
    pub(super) fn metadata_url(&self) -> String {
        format!("{}{RESOURCE_PATH}{}", self.origin, &self.resource[self.origin.len()..])
    }

    /// Serves every path but the endpoint's.
    pub(crate) async fn route(&self, head: &Parts, body: Body) -> Response {
        let (path, options) = (head.uri.path(), &self.server.options);
        let has = |switch| self.server.has(switch);
        let form = to_bytes(body, MAX_FORM_BYTES).await.unwrap_or_default();
        let issuer_path = options.issuer_metadata_at.as_deref().unwrap_or(ISSUER_PATH);
        let is_hidden =
            has(Switch::NoMetadata) || options.hide.iter().any(|start| path.starts_with(start));
        match (head.method.as_str(), path) {
            _ if is_hidden => StatusCode::NOT_FOUND.into_response(),
            ("GET", _)
                if self.metadata_url() == format!("{}{path}", self.origin)
                    && !has(Switch::DeadMetadataLink) =>
            {
                self.amended("resource", self.of_resource())
            }
            ("GET", _) if path == issuer_path => self.amended("issuer", self.of_issuer()),
            ("GET", "/authorize") => self.authorize(head.uri.query().unwrap_or("")),
            ("POST", "/register") => self.register(&form),
            ("POST", "/token") => self.issue(head, &form),
            ("POST", "/revoke") => self.revoke(&form),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }

    fn of_resource(&self) -> Value {
        let resource = if self.server.has(Switch::OtherResource) {
            "https://another.invalid/mcp"
        } else {
            &self.resource
        };
        json!({
            "resource": resource,
            "authorization_servers": [self.origin],
            "scopes_supported": ["notes:read", "notes:write"],
            "bearer_methods_supported": ["header"],
        })
    }

    fn of_issuer(&self) -> Value {
        let (origin, has) = (&self.origin, |switch| self.server.has(switch));
        let mut document = json!({
            "issuer": if has(Switch::OtherIssuer) { "https://another.invalid" } else { origin },
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "revocation_endpoint": format!("{origin}/revoke"),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
            "authorization_response_iss_parameter_supported": !has(Switch::NoIss),
        });
        if !has(Switch::NoPkce) {
            document["code_challenge_methods_supported"] = json!(["S256"]);
        }
        if !has(Switch::NoRegistration) {
            document["registration_endpoint"] = format!("{origin}/register").into();
            document["client_id_metadata_document_supported"] = true.into();
        }
        document
    }

    fn amended(&self, name: &str, mut document: Value) -> Response {
        for change in self.server.options.metadata.iter().filter(|change| change.document == name) {
            let value = change.value.as_ref().map(|value| value.replace("$origin", &self.origin));
            match value.and_then(|value| serde_json::from_str(&value).ok()) {
                Some(value) => document[&change.member] = value,
                None => drop(
                    document.as_object_mut().map(|members| members.shift_remove(&change.member)),
                ),
            }
        }
        json(StatusCode::OK, &document)
    }
}
