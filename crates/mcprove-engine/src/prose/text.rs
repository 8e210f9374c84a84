use super::among;

const EXCERPT_CHARS: usize = 160;
const CONTEXT_CHARS: usize = 60;
const LISTED: usize = 5;

/// A word or identifier as written, with the `_`, `-` and `.` inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    /// The byte offset in the text that was split.
    pub(crate) start: usize,
}

impl Token<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let is_joint = |c: char| matches!(c, '-' | '.');
    text.split(move |c: char| !(c.is_ascii_alphanumeric() || c == '_' || is_joint(c)))
        .map(move |run| run.trim_matches(is_joint))
        .filter(|run| !run.is_empty())
        .map(move |run| Token { text: run, start: run.as_ptr().addr() - text.as_ptr().addr() })
}

/// The sentences and list items of a text. A line that only continues a sentence stays with it.
pub(crate) fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, mark) in text.match_indices(['.', '!', '?', '\n']) {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let ends = if mark == "\n" {
            let next = after.trim_start_matches([' ', '\t']);
            let is_entry = next.split([' ', '\n']).next().is_some_and(|word| word.ends_with(':'));
            is_entry || !next.starts_with(|c: char| c.is_lowercase() || c == '`')
        } else {
            after.starts_with(char::is_whitespace)
                && !["e.g", "i.e", " vs"].iter().any(|short| before.ends_with(short))
        };
        if ends {
            sentences.push(text[start..=at].trim());
            start = at + 1;
        }
    }
    sentences.push(text[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

/// Whether rules that look for English words can judge a text.
pub(crate) fn is_english(text: &str) -> bool {
    const FOREIGN: &str = "der das und eine einen für mit von zu el los las una del para por con \
        les des une dans pour avec du uma um il di che het een";
    let (mut plain, mut other) = (0, 0);
    for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).take(200) {
        if !word.is_ascii() {
            other += word.chars().filter(|c| !c.is_ascii()).count();
        } else if word.len() <= 5 && among(word, FOREIGN) {
            other += 1;
        } else {
            plain += 1;
        }
    }
    other * 8 <= plain
}

/// The start of a text, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut excerpt: String = chars.by_ref().skip(1).take(EXCERPT_CHARS).collect();
    if chars.next().is_some() {
        excerpt.push('…');
    }
    excerpt
}

/// An excerpt that shows the text at a byte offset, with some words before it.
pub(crate) fn around(text: &str, at: usize) -> String {
    match text[..at].char_indices().rev().nth(CONTEXT_CHARS) {
        Some((cut, _)) => {
            let start = cut + text[cut..at].find(char::is_whitespace).unwrap_or(0);
            format!("…{}", excerpt(&text[start..]))
        }
        None => excerpt(text),
    }
}

/// `a, b and c`; a long list ends in `and 3 more`.
pub(crate) fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> =
        items.by_ref().take(LISTED + 1).map(|item| item.as_ref().to_owned()).collect();
    let more = items.count();
    if more > 0 {
        shown[LISTED] = format!("{} more", more + 1);
    }
    match shown.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_keep_identifiers_whole() {
        let text = "É call `notes.get-one`, then add_tag.";
        let found: Vec<_> = tokens(text).map(|token| &text[token.start..token.end()]).collect();
        assert_eq!(found, ["call", "notes.get-one", "then", "add_tag"]);
    }

    #[test]
    fn sentences_survive_abbreviations_and_wrapped_lines() {
        assert_eq!(
            sentences("Finds a note, e.g. by\n  title. Fast.\n- one\n  tag: a tag"),
            ["Finds a note, e.g. by\n  title.", "Fast.", "- one", "tag: a tag"]
        );
    }

    #[test]
    fn other_languages_are_told_from_english() {
        assert!(is_english("Lists the notes of a folder."));
        assert!(!is_english("列出文件夹中的 notes"));
        assert!(!is_english("Liste les notes dans un dossier."));
    }

    #[test]
    fn excerpts_and_lists_are_short() {
        assert_eq!(excerpt(" a\n  b "), "a b");
        assert_eq!(excerpt(&"é".repeat(500)).chars().count(), EXCERPT_CHARS + 1);
        let text = format!("{} needle", "wörd ".repeat(100));
        assert!(around(&text, text.len() - 6).ends_with("wörd needle"));
        assert_eq!(list(["a", "b", "c"]), "a, b and c");
        assert_eq!(list("abcdefgh".split_inclusive(|_| true)), "a, b, c, d, e and 3 more");
    }
}
