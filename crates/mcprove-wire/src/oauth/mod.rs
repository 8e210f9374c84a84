//! OAuth as MCP uses it: finding the metadata, signing in, and keeping tokens.
//!
//! Discovery keeps every answer as it came, since rules judge those.

mod callback;
mod challenge;
mod discovery;
mod grant;
mod keyring;
mod login;
mod sign_in;
mod store;
mod web;

pub use challenge::Challenge;
pub use discovery::{Discovery, Issuer, Lookup, Match, compare_resource};
pub use login::Login;
pub use sign_in::{Client, Request, SignedIn, sign_in, sign_out};
pub use store::{Keeping, Store};
pub use web::{Fetched, Web};

/// Why signing in, or reading or writing a login, failed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    /// Whether the cause is the user's options or files rather than a server.
    pub is_local: bool,
}

impl Error {
    fn remote(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, is_local: false }
    }

    fn local(message: impl Into<String>) -> Self {
        Self { is_local: true, ..Self::remote(message) }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
