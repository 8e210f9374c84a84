//! What a login consists of, and the requests that get, renew and revoke its tokens.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Error, Fetched, Web};

/// A token is renewed this long before it expires, or halfway through a shorter life.
const MARGIN_SECONDS: u64 = 60;

/// It has no `Debug`, so that it cannot be printed by accident.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub issuer: String,
    pub resource: String,
    pub token_endpoint: Url,
    pub revocation_endpoint: Option<Url>,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Whether the secret goes in an `Authorization: Basic` header rather than in the form.
    pub secret_in_header: bool,
    /// Whether the client's own credentials get the next token.
    pub client_credentials: bool,
    pub scope: Option<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970.
    pub renew_at: Option<u64>,
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Grant {
    pub(super) fn secrets(&self) -> impl Iterator<Item = &String> {
        let all = [&self.access_token].into_iter().chain(&self.refresh_token);
        all.chain(&self.client_secret).filter(|secret| !secret.is_empty())
    }

    pub(super) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|due| due <= now())
    }

    pub(super) async fn renew(&mut self, web: &Web) -> Result<(), Error> {
        let (scope, refresh_token) = (self.scope.clone(), self.refresh_token.clone());
        let mut fields = Vec::new();
        if self.client_credentials {
            fields.push(("grant_type", "client_credentials"));
            fields.extend(scope.as_deref().map(|scope| ("scope", scope)));
        } else if let Some(token) = &refresh_token {
            fields.extend([("grant_type", "refresh_token"), ("refresh_token", token)]);
        } else {
            return Err(Error::remote("it came without a refresh token"));
        }
        self.obtain(web, &fields).await
    }

    pub(super) async fn obtain(&mut self, web: &Web, fields: &[(&str, &str)]) -> Result<(), Error> {
        let fields = [fields, &[("resource", &self.resource)]].concat();
        let fetched = self.post(web, &self.token_endpoint, &fields).await;
        let answer = fetched.json().filter(|_| fetched.status() == Some(200)).unwrap_or_default();
        let text = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
        let Some(token) = text("access_token") else {
            let sent = fields.iter().filter(|(name, _)| name.starts_with("code"));
            let hidden = self.secrets().map(String::as_str).chain(sent.map(|(_, value)| *value));
            let cause = refusal(&fetched, hidden);
            return Err(Error::remote(format!("{} gave no token: {cause}", self.token_endpoint)));
        };
        if text("token_type").is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
            return Err(Error::remote("the token that was issued is no bearer token"));
        }
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::remote("the token that was issued cannot go in a header"));
        }
        let life = answer["expires_in"].as_u64().or_else(|| text("expires_in")?.parse().ok());
        self.renew_at =
            life.map(|life| now().saturating_add(life - MARGIN_SECONDS.min(life.div_ceil(2))));
        self.access_token = token.to_owned();
        self.refresh_token = text("refresh_token").map(Into::into).or(self.refresh_token.take());
        self.scope = text("scope").map(Into::into).or(self.scope.take());
        Ok(())
    }

    /// Whether the authorization server confirmed it.
    pub(super) async fn revoke(&self, web: &Web) -> bool {
        let Some(endpoint) = &self.revocation_endpoint else { return false };
        let mut confirmed = true;
        for token in self.refresh_token.iter().chain([&self.access_token]) {
            confirmed &= self.post(web, endpoint, &[("token", token)]).await.status() == Some(200);
        }
        confirmed
    }

    async fn post(&self, web: &Web, url: &Url, fields: &[(&str, &str)]) -> Fetched {
        let mut fields = [fields, &[("client_id", &self.client_id)]].concat();
        let secret = self.client_secret.as_deref();
        fields.extend(secret.filter(|_| !self.secret_in_header).map(|it| ("client_secret", it)));
        let basic = secret.filter(|_| self.secret_in_header).map(|it| (&*self.client_id, it));
        web.post_form(url, &fields, basic).await
    }
}

/// An OAuth error in a line, without the secrets that the request held.
pub(super) fn refusal<'a>(fetched: &Fetched, hidden: impl Iterator<Item = &'a str>) -> String {
    let answer = fetched.json().unwrap_or_default();
    let parts = ["error", "error_description"].map(|name| answer[name].as_str());
    let stated = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
    let stated = hidden.fold(stated, |text, secret| text.replace(secret, "[masked]"));
    match stated.chars().take(300).collect::<String>() {
        stated if stated.is_empty() => fetched.summary(),
        stated => format!("{} ({stated})", fetched.summary()),
    }
}
