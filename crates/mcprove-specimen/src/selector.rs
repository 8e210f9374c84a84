//! Which messages an option such as `--patch` applies to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

/// `METHOD[:NAME][?TEXT][!TEXT][#N]`
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    method: String,
    name: Option<String>,
    /// Texts that the request's parameters must have (true) or lack (false).
    texts: Vec<(bool, String)>,
    /// Only the match with this number, counted from 1.
    only: Option<usize>,
    matches: Arc<AtomicUsize>,
}

impl Selector {
    pub(crate) fn from_argument(text: &str) -> Result<Self, String> {
        let (text, only) = match text.rsplit_once('#') {
            Some((rest, number)) => (
                rest,
                Some(number.parse().map_err(|_| format!("`{number}` after # is no number"))?),
            ),
            None => (text, None),
        };
        let mut parts = text.split(['?', '!']);
        let head = parts.next().unwrap_or_default();
        let (method, name) =
            head.split_once(':').map_or((head, None), |(method, name)| (method, Some(name)));
        let marks = text.matches(['?', '!']).map(|mark| mark == "?");
        Ok(Self {
            method: method.into(),
            name: name.map(str::to_owned),
            texts: marks.zip(parts.map(str::to_owned)).collect(),
            only,
            matches: Arc::default(),
        })
    }

    /// `*` stands for every response, and for none of the server's own messages.
    pub(crate) fn selects(&self, method: &str, params: &Value, is_response: bool) -> bool {
        let fits = (self.method == method || self.method == "*" && is_response)
            && self.name.as_ref().is_none_or(|name| params["name"] == **name)
            && self.texts.iter().all(|(wanted, text)| params.to_string().contains(text) == *wanted);
        fits && self
            .only
            .is_none_or(|only| self.matches.fetch_add(1, Ordering::Relaxed) + 1 == only)
    }
}
