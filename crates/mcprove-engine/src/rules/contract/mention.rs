//! A word of a description, with the sentence around it.

use std::collections::HashSet;

use serde_json::Value;

use crate::prose::{Token, among, sentences, tokens};
use crate::schema::Tree;

/// The rest of a longer text goes unread. Clients cut descriptions far sooner.
const MAX_TEXT_BYTES: usize = 100_000;

pub(super) struct Sentence<'a> {
    text: &'a str,
    /// The byte offset in the whole text.
    start: usize,
    tokens: Vec<Token<'a>>,
    lowered: Vec<String>,
}

impl<'a> Sentence<'a> {
    /// The sentences of a text, without its fenced code.
    pub(super) fn all(whole: &'a str) -> impl Iterator<Item = Self> {
        let read = &whole[..whole.floor_char_boundary(MAX_TEXT_BYTES)];
        read.split("```").step_by(2).flat_map(sentences).map(move |text| {
            let tokens: Vec<_> = tokens(text).collect();
            let lowered = tokens.iter().map(|token| token.text.to_lowercase()).collect();
            Self { text, start: text.as_ptr().addr() - whole.as_ptr().addr(), tokens, lowered }
        })
    }

    pub(super) fn mentions(&self) -> impl Iterator<Item = Mention<'_, 'a>> {
        (0..self.tokens.len()).map(|index| Mention { sentence: self, index })
    }

    pub(super) fn has_word(&self, list: &str) -> bool {
        self.lowered.iter().any(|word| among(word, list))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Mention<'s, 'a> {
    sentence: &'s Sentence<'a>,
    index: usize,
}

impl<'s, 'a> Mention<'s, 'a> {
    pub(super) fn text(self) -> &'a str {
        self.sentence.tokens[self.index].text
    }

    /// The byte offset in the whole text.
    pub(super) fn at(self) -> usize {
        self.sentence.start + self.sentence.tokens[self.index].start
    }

    pub(super) fn is(self, list: &str) -> bool {
        among(&self.sentence.lowered[self.index], list)
    }

    pub(super) fn previous(self) -> Option<Self> {
        self.index.checked_sub(1).map(|index| Self { index, ..self })
    }

    pub(super) fn next(self) -> Option<Self> {
        Some(Self { index: self.index + 1, ..self })
            .filter(|next| next.index < self.sentence.tokens.len())
    }

    /// The marks and spaces between the previous word and this one.
    pub(super) fn gap_before(self) -> &'a str {
        let from = self.previous().map_or(0, |previous| self.sentence.tokens[previous.index].end());
        &self.sentence.text[from..self.sentence.tokens[self.index].start]
    }

    pub(super) fn gap_after(self) -> &'a str {
        let end = self.sentence.tokens[self.index].end();
        self.next().map_or(&self.sentence.text[end..], Self::gap_before)
    }

    /// The word before, if only spaces and quotes come between, passing over a few `skipped` words.
    pub(super) fn led_by(self, skipped: &str) -> Option<Self> {
        let step = |word: &Self| word.previous().filter(|_| is_blank(word.gap_before()));
        std::iter::successors(step(&self), step).take(4).find(|word| !word.is(skipped))
    }

    pub(super) fn is_followed_by(self, list: &str) -> bool {
        is_blank(self.gap_after()) && self.next().is_some_and(|next| next.is(list))
    }

    pub(super) fn is_quoted(self) -> bool {
        self.gap_before().ends_with(QUOTES) && self.gap_after().starts_with(QUOTES)
    }

    /// Whether it is written as code is: `page_size` or `pageSize`.
    pub(super) fn is_identifier(self) -> bool {
        let text = self.text();
        text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.contains(|c: char| c == '_' || c.is_ascii_uppercase())
            && !text.contains('.')
    }

    /// Whether it is a piece of a path, a URL, a pattern or a template.
    pub(super) fn is_fragment(self) -> bool {
        self.text().ends_with('_')
            || self.gap_after().starts_with(['*', '<', '{', '[', '/'])
                && !self.gap_after().starts_with("**")
            || self.gap_before().ends_with(['.', '/', '$', '@', '<', '{', '-', '?', '&'])
    }
}

const QUOTES: [char; 7] = ['`', '\'', '"', '‘', '’', '“', '”'];

fn is_blank(gap: &str) -> bool {
    gap.chars().all(|c| c.is_whitespace() || c == '*' || QUOTES.contains(&c))
}

/// The property names and listed values of a schema.
pub(super) fn vocabulary(schema: &Value) -> HashSet<&str> {
    let mut known = HashSet::new();
    for node in Tree::new(schema).nodes() {
        let schema = node.value();
        let values = schema["enum"].as_array().into_iter().flatten();
        known
            .extend(values.chain([&schema["const"], &schema["default"]]).filter_map(Value::as_str));
        known.extend(node.property());
    }
    known
}
