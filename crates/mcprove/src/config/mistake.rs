//! Turns a TOML error into a message that points at the user's line.

use std::ops::Range;

use mcprove_engine::Error;

use super::FILE_NAME;
use crate::suggest::did_you_mean;

const MAX_LINE: usize = 160;

pub(super) fn explain(text: &str, error: &toml::de::Error) -> Error {
    let (message, help) = reworded(error.message());
    Error { help, ..at(text, error.span(), &message) }
}

/// Serde's words, in TOML's terms and with a suggestion.
fn reworded(message: &str) -> (String, Option<String>) {
    let mut quoted = message.split('`').skip(1).step_by(2);
    for (serde_word, word) in [("unknown field", "key"), ("unknown variant", "value")] {
        if message.starts_with(serde_word) {
            let (given, known) = (quoted.next().unwrap_or(""), quoted.collect::<Vec<_>>());
            let help = match given {
                "authorized" => "it is never read from a file; pass --authorized".into(),
                _ => did_you_mean(given, known.iter().copied())
                    .unwrap_or(format!("the {word}s here are {}", known.join(", "))),
            };
            return (format!("unknown {word} `{given}`"), Some(help));
        }
    }
    let terms = [
        ("expected u64", "expected a whole number, 0 or more"),
        ("expected usize", "expected a whole number, 0 or more"),
        ("expected i64", "expected a whole number"),
        ("a sequence", "an array, as in [\"a\", \"b\"]"),
        ("type: sequence", "type: array"),
        ("a map", "a table"),
        ("type: map", "type: table"),
        ("wanted string or table", "expected a string"),
    ];
    let message =
        terms.iter().fold(message.to_owned(), |message, (from, to)| message.replace(from, to));
    match message.split_once("; ") {
        Some((problem, help)) => (problem.into(), Some(help.into())),
        None => (message, None),
    }
}

pub(super) fn at(text: &str, span: Option<Range<usize>>, message: &str) -> Error {
    let Some((before, span)) = span.and_then(|span| Some((text.get(..span.start)?, span))) else {
        return Error::new(format!("{message}\n  --> {FILE_NAME}"));
    };
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let (number, column) = (before.matches('\n').count() + 1, before[start..].chars().count());
    let mut message = format!("{message}\n  --> {FILE_NAME}:{number}:{}", column + 1);
    let line = text[start..].lines().next().unwrap_or("");
    // A server's table may hold credentials, which must not reach a CI log.
    let section =
        text[..start + line.len()].lines().rfind(|line| line.trim_start().starts_with('['));
    let private =
        section.unwrap_or(line).contains("servers") && !line.trim_start().starts_with('[');
    if !private && !line.is_empty() && line.len() <= MAX_LINE {
        let marked = text.get(span).and_then(|marked| marked.lines().next()).unwrap_or("");
        let carets = "^".repeat(marked.chars().count().max(1));
        message += &format!("\n   | {line}\n   | {}{carets}", " ".repeat(column));
    }
    Error::new(message)
}
