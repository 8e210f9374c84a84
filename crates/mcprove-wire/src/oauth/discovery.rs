//! Finds a server's resource metadata (RFC 9728) and that of its authorization servers (RFC 8414).

use futures_util::future::join_all;
use serde_json::Value;
use url::Url;

use super::{Challenge, Fetched, Web};
use crate::endpoint::is_loopback;

const MAX_ISSUERS: usize = 4;
const RESOURCE_SUFFIX: &str = "oauth-protected-resource";
const OAUTH_SUFFIX: &str = "oauth-authorization-server";
const OPENID_SUFFIX: &str = "openid-configuration";

#[derive(Clone, Debug)]
pub struct Discovery {
    /// The challenge's `resource_metadata`, and its answer. Clients that are given one look nowhere else.
    pub named: Option<String>,
    pub resource: Lookup,
    /// Those that the resource metadata lists. Without any metadata, the server's own origin, as in 2025-03-26.
    pub issuers: Vec<Issuer>,
}

#[derive(Clone, Debug)]
pub struct Issuer {
    pub name: String,
    pub metadata: Lookup,
}

/// The places tried for one document, in order.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    pub attempts: Vec<Fetched>,
    /// What the last attempt found.
    pub document: Option<Value>,
}

impl Lookup {
    /// `telling` are members of which a guessed place must have one: many servers answer any path with some JSON.
    async fn first_of(web: &Web, mut places: Vec<Url>, telling: &[&str]) -> Self {
        let mut lookup = Self::default();
        places.dedup();
        for place in places {
            let fetched = web.document(&place).await;
            lookup.document = fetched.json().filter(|document| {
                fetched.status() == Some(200)
                    && (telling.is_empty()
                        || telling.iter().any(|name| document.get(name).is_some()))
            });
            let unreachable = fetched.answer.is_err();
            lookup.attempts.push(fetched);
            if lookup.document.is_some() || unreachable {
                break;
            }
        }
        lookup
    }

    /// The document with the answer that held it.
    pub fn found(&self) -> Option<(&Value, &Fetched)> {
        self.document.as_ref().zip(self.attempts.last())
    }

    /// An attempt that leaves open whether the document exists.
    pub fn obstacle(&self) -> Option<&Fetched> {
        let is_unclear =
            |fetched: &&Fetched| matches!(fetched.status(), None | Some(407 | 429 | 502..));
        self.attempts.iter().find(is_unclear).filter(|_| self.document.is_none())
    }
}

impl Discovery {
    pub async fn run(web: &Web, endpoint: &Url, challenge: Option<&Challenge>) -> Self {
        let named = challenge.and_then(|challenge| challenge.get("resource_metadata"));
        let resource = match named {
            Some(named) => {
                Lookup::first_of(web, Url::parse(named).into_iter().collect(), &[]).await
            }
            None => {
                let places =
                    [endpoint.path(), ""].map(|path| well_known(endpoint, RESOURCE_SUFFIX, path));
                Lookup::first_of(web, places.into(), &["resource", "authorization_servers"]).await
            }
        };
        let lookups: Vec<(String, Vec<Url>)> = match &resource.document {
            Some(document) => {
                let listed = document["authorization_servers"].as_array().into_iter().flatten();
                let names = listed.filter_map(Value::as_str).take(MAX_ISSUERS);
                names.map(|name| (name.to_owned(), issuer_places(name))).collect()
            }
            None if named.is_some() => Vec::new(),
            None => {
                let places = vec![well_known(endpoint, OAUTH_SUFFIX, "")];
                vec![(endpoint.origin().ascii_serialization(), places)]
            }
        };
        let issuers = join_all(lookups.into_iter().map(async |(name, places)| Issuer {
            name,
            metadata: Lookup::of_issuer(web, places).await,
        }));
        Self { named: named.map(str::to_owned), issuers: issuers.await, resource }
    }

    /// Authorization-server metadata below the endpoint's path, where no client looks.
    pub async fn misplaced(web: &Web, endpoint: &Url) -> Lookup {
        let appended = appended(endpoint, OAUTH_SUFFIX);
        Lookup::of_issuer(web, vec![appended, well_known(endpoint, OAUTH_SUFFIX, endpoint.path())])
            .await
    }
}

impl Lookup {
    async fn of_issuer(web: &Web, places: Vec<Url>) -> Self {
        Self::first_of(web, places, &["issuer", "authorization_endpoint", "token_endpoint"]).await
    }
}

fn issuer_places(issuer: &str) -> Vec<Url> {
    let Some(issuer) = Url::parse(issuer).ok().filter(|url| url.scheme().starts_with("http"))
    else {
        return Vec::new();
    };
    let inserted = |suffix| well_known(&issuer, suffix, issuer.path());
    vec![inserted(OAUTH_SUFFIX), inserted(OPENID_SUFFIX), appended(&issuer, OPENID_SUFFIX)]
}

fn well_known(base: &Url, suffix: &str, path: &str) -> Url {
    at_path(base, &format!("/.well-known/{suffix}{}", path.trim_end_matches('/')))
}

fn appended(base: &Url, suffix: &str) -> Url {
    at_path(base, &format!("{}/.well-known/{suffix}", base.path().trim_end_matches('/')))
}

/// Leaves out the query and the user's name, which may be credentials.
pub(super) fn at_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// How the metadata's `resource` relates to the endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Same,
    /// The same but for a trailing slash.
    Slash,
    /// The origin, or a path above the endpoint.
    Parent,
    /// It would match if one name for this machine were another.
    LoopbackAlias,
    Other,
    /// Not an absolute URI, or one with a fragment.
    Invalid,
}

pub fn compare_resource(resource: &str, endpoint: &Url) -> Match {
    let Some(stated) = Url::parse(resource).ok().filter(|url| url.fragment().is_none()) else {
        return Match::Invalid;
    };
    let below =
        endpoint.path().trim_end_matches('/').strip_prefix(stated.path().trim_end_matches('/'));
    let by_path = match below {
        Some("") if stated.path() == endpoint.path() => Match::Same,
        Some("") => Match::Slash,
        Some(rest) if rest.starts_with('/') => Match::Parent,
        _ => return Match::Other,
    };
    let same_port = stated.scheme() == endpoint.scheme() && stated.port() == endpoint.port();
    if stated.origin() == endpoint.origin() {
        by_path
    } else if same_port && is_loopback(&stated) && is_loopback(endpoint) {
        Match::LoopbackAlias
    } else {
        Match::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_is_compared_by_origin_and_whole_segments() {
        let endpoint = "http://localhost:7/api/mcp?tenant=a".parse().unwrap();
        for (resource, expected) in [
            ("HTTP://LOCALHOST:7/api/mcp", Match::Same),
            ("http://localhost:7/api/mcp/", Match::Slash),
            ("http://localhost:7", Match::Parent),
            ("http://localhost:7/api/", Match::Parent),
            ("http://127.0.0.1:7/api/mcp", Match::LoopbackAlias),
            ("http://localhost:7/ap", Match::Other),
            ("http://localhost:8/api/mcp", Match::Other),
            ("https://localhost:7/api/mcp", Match::Other),
            ("http://localhost:7/api/mcp#x", Match::Invalid),
            ("/api/mcp", Match::Invalid),
        ] {
            assert_eq!(compare_resource(resource, &endpoint), expected, "{resource}");
        }
    }

    #[test]
    fn an_issuer_with_a_path_has_three_places() {
        let places = issuer_places("https://me:pw@id.invalid/team/");
        assert_eq!(
            places.iter().map(Url::as_str).collect::<Vec<_>>(),
            [
                "https://id.invalid/.well-known/oauth-authorization-server/team",
                "https://id.invalid/.well-known/openid-configuration/team",
                "https://id.invalid/team/.well-known/openid-configuration",
            ]
        );
    }
}
