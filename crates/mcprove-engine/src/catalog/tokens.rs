//! What a catalog takes of a context window.

use super::{Catalog, Tool};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Space,
    Mark,
    /// A letter of another alphabet.
    Accented,
    /// An ideograph, a syllable or an emoji.
    Wide,
}

impl Class {
    fn of(c: char) -> Self {
        match c {
            'a'..='z' | 'A'..='Z' => Self::Letter,
            '0'..='9' => Self::Digit,
            ' ' | '\t' | '\r' | '\n' => Self::Space,
            '\0'..='\x7f' => Self::Mark,
            '\u{80}'..='\u{1fff}' => Self::Accented,
            _ => Self::Wide,
        }
    }

    /// The hundredths of a token that a run of this class takes.
    fn cost(self, length: usize) -> usize {
        match self {
            Self::Letter => 100 + length.saturating_sub(8) * 15,
            Self::Digit => length.div_ceil(3) * 100,
            Self::Space if length == 1 => 0,
            Self::Space => length.div_ceil(16) * 100,
            Self::Mark if length == 1 => 60,
            Self::Mark => 100 + length.saturating_sub(3) * 30,
            Self::Accented => length * 35,
            Self::Wide => length * 80,
        }
    }
}

/// Estimates the tokens of prose or JSON from its runs of letters, digits and punctuation.
pub fn estimate_tokens(text: &str) -> usize {
    let (mut hundredths, mut length) = (0, 0);
    let mut previous = ' ';
    for current in text.chars() {
        let starts_word = previous.is_ascii_lowercase() && current.is_ascii_uppercase();
        if length > 0 && (starts_word || Class::of(current) != Class::of(previous)) {
            hundredths += Class::of(previous).cost(length);
            length = 0;
        }
        length += 1;
        previous = current;
    }
    (hundredths + Class::of(previous).cost(length)).div_ceil(100)
}

impl Tool {
    /// The tokens of what clients give the model: the name, description and input schema.
    pub(crate) fn tokens(&self) -> usize {
        estimate_tokens(self.name())
            + estimate_tokens(self.description())
            + estimate_tokens(&self.input_schema().to_string())
    }
}

impl Catalog {
    pub(crate) fn tokens(&self) -> usize {
        self.model_tools().map(Tool::tokens).sum::<usize>()
            + self.instructions.as_deref().map_or(0, estimate_tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_word_is_a_token_and_long_runs_cost_more() {
        assert_eq!(estimate_tokens(""), 0);
        assert_eq!(estimate_tokens("list the open notes"), 4);
        assert_eq!(estimate_tokens("listOpenNotes"), 3);
        for run in ["x", "7", "{", "语"] {
            assert!(estimate_tokens(&run.repeat(1_000)) > 100, "{run}");
        }
    }
}
