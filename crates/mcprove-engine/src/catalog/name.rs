//! Finding the verb of a tool's name.

use super::verbs::{Action, Force, Verb, verb};
use crate::prose::{among, is_filler, singular, words};

/// Last words that make a name a thing to look at: `build_status`.
const FACTS: &str = "status history info details stats statistics summary log logs diff usage";

pub(super) struct Name {
    words: Vec<String>,
    verbs: Vec<Option<Verb>>,
    /// Where the verb stands that says most about what the tool does.
    main: Option<usize>,
}

impl Name {
    pub(super) fn new(name: &str) -> Self {
        // The longest legal name has fewer words, and finding the verb looks ahead from each.
        let words: Vec<_> = words(name).into_iter().take(128).collect();
        let verbs = (0..words.len())
            .map(|at| {
                let next = words.get(at + 1).map_or("", String::as_str);
                let is_compound =
                    among(&words[at], "pull merge change") && next.starts_with("request");
                let run_together = || {
                    verb(words[at].strip_suffix("all")?).filter(|verb| verb.force == Force::Writer)
                };
                verb(&words[at]).or_else(run_together).filter(|_| !is_compound)
            })
            .collect();
        let mut name = Self { words, verbs, main: None };
        let places = || 0..name.words.len();
        let is = |at: usize, test: fn(Verb) -> bool| name.verbs[at].is_some_and(test);
        name.main = places()
            .find(|&at| name.writes_at(at) && !is(at, |verb| verb.force == Force::NounFirst))
            .or_else(|| places().find(|&at| name.writes_at(at)))
            .or_else(|| places().find(|&at| is(at, |verb| !verb.writes())));
        name
    }

    /// Whether the word at a place is an order to write or run, and not a noun.
    fn writes_at(&self, at: usize) -> bool {
        let Some(verb) = self.verbs[at].filter(|verb| verb.writes()) else { return false };
        let previous = at.checked_sub(1).map_or("", |before| self.words[before].as_str());
        if among(previous, "and or then") {
            return true;
        }
        let (before, after) = (&self.verbs[..at], &self.verbs[at + 1..]);
        let is_getter = |verb: &Verb| verb.force == Force::Getter;
        let follows_reader = before.iter().flatten().any(|verb| verb.reads());
        match verb.force {
            // `get_create_options` gets options.
            Force::Writer => !among(previous, "get describe") || after.is_empty(),
            // `list_update` updates a list.
            Force::VerbFirst if follows_reader => {
                !before.iter().flatten().any(is_getter)
                    && among(previous, "list query view search")
                    && among(&self.words[at], "update push pop set put move edit run")
                    && (after.is_empty() || self.words[at] != "run")
            }
            // `post_get` gets a post, but `mark_read` marks.
            Force::VerbFirst => {
                !self.words[at + 1..].iter().any(|word| among(word, "get describe retrieve"))
                    || !among(&self.words[at], "post commit run deploy import upload")
            }
            _ => {
                let is_fact = self.words.last().is_some_and(|last| among(last, FACTS));
                let is_changed = among(&self.words[at], "change log record store");
                let is_object = at > 0 && after.is_empty() && before.iter().any(Option::is_some);
                !(follows_reader
                    || is_object
                    || after.iter().flatten().any(|verb| verb.reads())
                        && self.words[at] != "change"
                    || is_fact && (!is_changed || after.is_empty()))
            }
        }
    }

    pub(super) fn verb(&self) -> Option<Verb> {
        self.verbs[self.main?]
    }

    pub(super) fn verb_word(&self) -> Option<&str> {
        Some(&self.words[self.main?])
    }

    /// Whether a reading verb is joined to a word that is not one: `digest_and_search`.
    pub(super) fn has_second_step(&self) -> bool {
        let reads = |at: usize| self.verbs[at].is_some_and(Verb::reads);
        (2..self.words.len())
            .any(|at| among(&self.words[at - 1], "and then") && reads(at - 2) != reads(at))
    }

    pub(super) fn has_word(&self, list: &str) -> bool {
        self.words.iter().any(|word| among(word, list))
    }

    pub(super) fn action(&self) -> Action {
        let Some(at) = self.main else { return Action::Other };
        let action = self.verbs[at].map_or(Action::Other, |verb| verb.action);
        let object =
            self.words[at + 1..].iter().take_while(|word| !among(word, "by for from of in"));
        let gets_many = among(&self.words[at], "get retrieve fetch show")
            && object.last().is_some_and(|last| {
                singular(last) != *last && !among(last, "details contents stats")
            });
        if gets_many { Action::List } else { action }
    }

    pub(super) fn subject(&self) -> Vec<String> {
        let is_joined = |at: usize| {
            let neighbours = [at.wrapping_sub(1), at + 1];
            self.verbs[at].is_some()
                && neighbours
                    .iter()
                    .filter_map(|&at| self.words.get(at))
                    .any(|word| among(word, "and or then"))
        };
        (0..self.words.len())
            .filter(|&at| Some(at) != self.main && !is_joined(at))
            .map(|at| &self.words[at])
            .filter(|word| {
                !(is_filler(word) && !among(word, "tool function") || among(word, "all then"))
            })
            .map(|word| singular(word))
            .collect()
    }
}
