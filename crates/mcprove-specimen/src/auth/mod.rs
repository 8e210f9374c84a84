//! OAuth: the guard before the endpoint, and an authorization server at the same origin.

mod guard;
mod issuer;
mod metadata;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub(crate) use metadata::Amendment;

use crate::server::{Server, lock};

const READ: &str = "notes:read";
const BOTH: &str = "notes:read notes:write";

pub(crate) struct Authority {
    server: &'static Server,
    origin: String,
    /// The endpoint's URL.
    resource: String,
    tokens: Mutex<HashMap<String, Token>>,
    ledger: Mutex<issuer::Ledger>,
}

#[derive(Clone)]
struct Token {
    scope: String,
    audience: String,
    expires: Instant,
}

impl Authority {
    /// `None` unless `--oauth` or one of its faults is on.
    pub(crate) fn new(server: &'static Server, origin: &str, path: &str) -> Option<Self> {
        let options = &server.options;
        if !options.oauth && !options.faults.iter().any(|on| on.fault().name.starts_with("auth/")) {
            return None;
        }
        let resource = format!("{origin}/{path}");
        let day = Duration::from_secs(24 * 3600);
        let preset = [
            ("specimen-admin-token", BOTH, &*resource, day),
            ("specimen-reader-token", READ, &resource, day),
            ("specimen-expired-token", BOTH, &resource, Duration::ZERO),
            ("specimen-foreign-token", BOTH, "https://another.invalid/mcp", day),
        ];
        let tokens = preset.map(|(name, scope, audience, life)| {
            (
                name.into(),
                Token {
                    scope: scope.into(),
                    audience: audience.into(),
                    expires: Instant::now() + life,
                },
            )
        });
        let tokens = Mutex::new(tokens.into());
        Some(Self { server, origin: origin.into(), resource, tokens, ledger: Mutex::default() })
    }

    fn token(&self, text: &str) -> Option<Token> {
        lock(&self.tokens).get(text).cloned()
    }
}

fn fields(form: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(form).into_owned().collect()
}
