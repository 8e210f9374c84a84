//! Signing in: the authorization code flow with PKCE, or client credentials.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::callback::Callback;
use super::discovery::at_path;
use super::grant::{Grant, refusal};
use super::{Challenge, Discovery, Error, Keeping, Match, Store, Web, compare_resource};
use crate::endpoint::is_loopback;
use crate::{Connector, Endpoint, HttpEndpoint, OpenError, Outgoing, Revision, Transport, Variant};

/// A client that is registered already. Its id may be the URL of a client metadata document.
#[derive(Clone)]
pub struct Client {
    pub id: String,
    pub secret: Option<String>,
}

pub struct Request<'a> {
    /// `None` registers one.
    pub client: Option<Client>,
    /// Whether the client signs in as itself, with no browser.
    pub client_credentials: bool,
    /// `None` asks for what the server names.
    pub scope: Option<String>,
    /// The only authorization server to deal with; `None` takes the first that the server lists.
    pub issuer: Option<String>,
    /// Of the redirect URI; 0 picks a free one.
    pub port: u16,
    pub keeping: Keeping,
    /// For each request.
    pub timeout: Duration,
    /// For the person at the browser.
    pub browser_timeout: Duration,
    /// Sends the user to this page.
    pub browse: &'a dyn Fn(&Url),
}

#[derive(Debug)]
pub struct SignedIn {
    pub issuer: String,
    pub scope: Option<String>,
    pub keeping: Keeping,
}

/// An authorization server whose metadata has been checked.
struct Authority {
    issuer: String,
    metadata: Value,
    /// Whether the MCP server is on this machine, so that its authorization server may be.
    local: bool,
}

/// Gets tokens for the endpoint and keeps them in `store`.
pub async fn sign_in(
    endpoint: &HttpEndpoint,
    store: &Store,
    request: Request<'_>,
) -> Result<SignedIn, Error> {
    if endpoint.url.scheme() != "https" && !endpoint.is_loopback() {
        return Err(Error::local("a token would cross the network in clear")
            .help("use the server's https:// URL"));
    }
    store.prepare()?;
    let web = Web::new(endpoint, request.timeout);
    let challenge = challenge(endpoint, request.timeout).await?;
    let discovery = Discovery::run(&web, &endpoint.url, challenge.as_ref()).await;
    let resource = resource(&discovery, &endpoint.url)?;
    let authority = Authority::choose(&discovery, endpoint, request.issuer.as_deref())?;
    let scope = request.scope.clone().or_else(|| named_scope(challenge.as_ref(), &discovery));
    let client = request.client.clone();
    let mut grant = Grant {
        issuer: authority.issuer.clone(),
        resource,
        token_endpoint: authority.endpoint("token_endpoint")?,
        revocation_endpoint: authority.endpoint("revocation_endpoint").ok(),
        client_id: client.as_ref().map(|client| client.id.clone()).unwrap_or_default(),
        client_secret: client.and_then(|client| client.secret),
        secret_in_header: !authority
            .lists("token_endpoint_auth_methods_supported", "client_secret_post"),
        client_credentials: request.client_credentials,
        scope,
        access_token: String::new(),
        refresh_token: None,
        renew_at: None,
    };
    if request.client_credentials {
        grant.renew(&web).await?;
    } else {
        authority.ask_the_user(&web, &mut grant, &request).await?;
    }
    let _lock = store.lock().await?;
    let keeping = store.save(&grant, request.keeping)?;
    Ok(SignedIn { issuer: grant.issuer, scope: grant.scope, keeping })
}

/// Forgets a login, and says whether its tokens were revoked too. `None` if there was none.
pub async fn sign_out(
    endpoint: &HttpEndpoint,
    store: &Store,
    timeout: Duration,
) -> Result<Option<bool>, Error> {
    let stored = store.load().ok().flatten();
    if !store.remove()? {
        return Ok(None);
    }
    Ok(Some(match stored {
        Some((grant, _)) => grant.revoke(&Web::new(endpoint, timeout)).await,
        None => false,
    }))
}

/// What the server says to a client with no token. One that guards only some operations says nothing yet.
async fn challenge(endpoint: &HttpEndpoint, timeout: Duration) -> Result<Option<Challenge>, Error> {
    let failed = |error: OpenError| Error::remote(error.to_string());
    let anonymous = Endpoint::Http(HttpEndpoint { login: None, ..endpoint.clone() });
    let connector = Connector::new(anonymous, None, timeout).await.map_err(failed)?;
    let legacy_sse = endpoint.transport == Some(Transport::Sse);
    let exchange = match connector.open(&Variant { legacy_sse, ..Variant::default() }).await {
        Ok(connection) => {
            let request = connection.compose_initialize(Revision::LAST_HANDSHAKE.as_str());
            let mut exchange = connection.send(Outgoing::message(request)).await;
            // HTTP+SSE guards its GET, and has no route for a POST.
            if matches!(exchange.status(), Some(404 | 405)) {
                exchange = connection.send(Outgoing::get()).await;
            }
            connection.close().await;
            exchange
        }
        Err(OpenError::NoStream(exchange)) => *exchange,
        Err(other) => return Err(failed(other)),
    };
    let response = exchange.http.as_ref().ok_or_else(|| Error::remote(exchange.summary()))?;
    Ok(Challenge::bearer(response))
}

/// What to ask a token for. A server that names another resource would be handed a token for that one.
fn resource(discovery: &Discovery, url: &Url) -> Result<String, Error> {
    let Some(document) = &discovery.resource.document else {
        return match (&discovery.named, discovery.resource.attempts.last()) {
            (None, _) => Ok(at_path(url, url.path()).into()),
            (Some(named), attempt) => {
                let cause = attempt.map_or("it is no URL".into(), super::Fetched::summary);
                Err(Error::remote(format!("there is no resource metadata at {named}: {cause}")))
            }
        };
    };
    let stated = document["resource"].as_str().unwrap_or("");
    match compare_resource(stated, url) {
        Match::Other | Match::Invalid => Err(Error::remote(format!(
            "the server's metadata is about another resource: `{stated}`"
        ))
        .help("if that is this server, sign in at that URL")),
        _ => Ok(stated.to_owned()),
    }
}

fn named_scope(challenge: Option<&Challenge>, discovery: &Discovery) -> Option<String> {
    let supported = || {
        let listed = discovery.resource.document.as_ref()?["scopes_supported"].as_array()?;
        Some(listed.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
    };
    let named = challenge.and_then(|challenge| challenge.get("scope")).map(str::to_owned);
    named.or_else(supported).filter(|scope| !scope.is_empty())
}

impl Authority {
    fn choose(
        discovery: &Discovery,
        endpoint: &HttpEndpoint,
        wanted: Option<&str>,
    ) -> Result<Self, Error> {
        let same = |a: &str, b: &str| a.trim_end_matches('/') == b.trim_end_matches('/');
        let mut listed = discovery.issuers.iter();
        let Some(issuer) = listed.find(|issuer| wanted.is_none_or(|name| same(name, &issuer.name)))
        else {
            let names: Vec<&str> = discovery.issuers.iter().map(|issuer| &*issuer.name).collect();
            return Err(Error::remote(match wanted {
                Some(wanted) if !names.is_empty() => {
                    format!("the server names {}, not {wanted}", names.join(" and "))
                }
                _ => "the server's metadata names no authorization server".into(),
            }));
        };
        let Some((metadata, fetched)) = issuer.metadata.found() else {
            let cause = issuer
                .metadata
                .attempts
                .last()
                .map_or("it is no URL".into(), super::Fetched::summary);
            return Err(match discovery.resource.document {
                Some(_) => Error::remote(format!("{} has no OAuth metadata: {cause}", issuer.name)),
                None => Error::remote(format!("the server publishes no OAuth metadata ({cause})"))
                    .help("it may need no credentials, or an API key: pass that with --header"),
            });
        };
        let stated = metadata["issuer"].as_str().unwrap_or("");
        // A server of 2025-03-26 may publish another's metadata as its own.
        let expected = wanted.or(discovery.resource.document.as_ref().map(|_| &*issuer.name));
        if expected.is_some_and(|expected| !same(stated, expected)) {
            return Err(Error::remote(format!(
                "the metadata of {} claims to be that of `{stated}`",
                issuer.name
            )));
        }
        let authority = Self {
            issuer: stated.into(),
            metadata: metadata.clone(),
            local: endpoint.is_loopback(),
        };
        authority.require_secure("metadata", &fetched.url)?;
        Ok(authority)
    }

    fn lists(&self, member: &str, value: &str) -> bool {
        self.metadata[member]
            .as_array()
            .is_some_and(|listed| listed.iter().any(|item| item == value))
    }

    fn endpoint(&self, member: &str) -> Result<Url, Error> {
        let url = self.metadata[member].as_str().and_then(|url| Url::parse(url).ok());
        let url =
            url.ok_or_else(|| Error::remote(format!("{} has no valid `{member}`", self.issuer)))?;
        self.require_secure(&format!("`{member}`"), &url)?;
        Ok(url)
    }

    fn require_secure(&self, what: &str, url: &Url) -> Result<(), Error> {
        if url.scheme() == "https" || url.scheme() == "http" && self.local && is_loopback(url) {
            return Ok(());
        }
        Err(Error::remote(format!(
            "the authorization server's {what} is not at an HTTPS URL: {url}"
        )))
    }

    async fn ask_the_user(
        &self,
        web: &Web,
        grant: &mut Grant,
        request: &Request<'_>,
    ) -> Result<(), Error> {
        if !self.lists("code_challenge_methods_supported", "S256") {
            return Err(Error::remote(format!("{} does not offer PKCE with S256", self.issuer)));
        }
        let mut page = self.endpoint("authorization_endpoint")?;
        let callback = Callback::listen(request.port).await?;
        // An OpenID provider gives a refresh token only for this scope.
        if request.scope.is_none()
            && self.lists("scopes_supported", "offline_access")
            && let Some(scope) =
                grant.scope.as_mut().filter(|scope| !scope.contains("offline_access"))
        {
            scope.push_str(" offline_access");
        }
        if request.client.is_none() {
            self.register(web, grant, &callback.uri).await?;
        }
        let (state, verifier) = (unguessable()?, unguessable()?);
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &grant.client_id)
            .append_pair("redirect_uri", &callback.uri)
            .append_pair("state", &state)
            .append_pair(
                "code_challenge",
                &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)),
            )
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", &grant.resource)
            .extend_pairs(grant.scope.iter().map(|scope| ("scope", scope)));
        (request.browse)(&page);
        let response =
            tokio::time::timeout(request.browser_timeout, callback.response(&state)).await;
        let response = response.map_err(|_| {
            Error::remote(format!("the browser did not come back in {:?}", request.browser_timeout))
        })?;
        // RFC 9207: a code from another issuer must not go to this one's token endpoint.
        let promised = self.metadata["authorization_response_iss_parameter_supported"] == true;
        if response.get("iss").map_or(promised, |issuer| *issuer != self.issuer) {
            return Err(Error::remote(format!(
                "the browser's answer does not come from {}",
                self.issuer
            )));
        }
        let Some(code) = response.get("code").filter(|code| !code.is_empty()) else {
            let parts =
                ["error", "error_description"].map(|name| response.get(name).map(String::as_str));
            let cause = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
            return Err(Error::remote(format!("the sign-in was refused ({cause:.300})")));
        };
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &verifier),
            ("redirect_uri", &callback.uri),
        ];
        grant.obtain(web, &fields).await
    }

    /// RFC 7591.
    async fn register(
        &self,
        web: &Web,
        grant: &mut Grant,
        redirect_uri: &str,
    ) -> Result<(), Error> {
        let help =
            "register a client there, and pass --client-id and the --port of its redirect URI";
        if self.metadata["registration_endpoint"].is_null() {
            return Err(
                Error::local(format!("{} does not let clients register", self.issuer)).help(help)
            );
        }
        let methods = ["none", "client_secret_post", "client_secret_basic"];
        let mut offered = methods
            .into_iter()
            .filter(|method| self.lists("token_endpoint_auth_methods_supported", method));
        let mut description = json!({
            "client_name": "mcprove",
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": offered.next().unwrap_or("none"),
        });
        if let Some(scope) = &grant.scope {
            description["scope"] = scope.as_str().into();
        }
        let fetched = web.post_json(&self.endpoint("registration_endpoint")?, &description).await;
        let client = fetched
            .json()
            .filter(|_| matches!(fetched.status(), Some(200 | 201)))
            .unwrap_or_default();
        let Some(id) = client["client_id"].as_str() else {
            let cause = refusal(&fetched, std::iter::empty());
            return Err(
                Error::remote(format!("{} registered no client: {cause}", self.issuer)).help(help)
            );
        };
        let method = client["token_endpoint_auth_method"].as_str();
        let secret = client["client_secret"]
            .as_str()
            .filter(|secret| !secret.is_empty() && method != Some("none"));
        (grant.client_id, grant.client_secret) = (id.into(), secret.map(Into::into));
        grant.secret_in_header =
            method.map_or(grant.secret_in_header, |it| it == "client_secret_basic");
        Ok(())
    }
}

fn unguessable() -> Result<String, Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::local(format!("cannot get random bytes: {error}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
