//! Keeps a server's text from acting on the terminal that shows it.

use std::borrow::Cow;

/// Whether a terminal would obey the character, reorder text around it, or hide it.
pub(crate) fn is_hazard(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{FEFF}'
            | '\u{200B}'..='\u{200F}'
            | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}'
            | '\u{FFF9}'..='\u{FFFB}'
            | '\u{E0000}'..='\u{E0FFF}')
}

/// The text as one line, with each control, bidirectional or invisible character written `\u{…}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hazard) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(' '),
            _ if is_hazard(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// A log without its colour codes, which would only be clutter once escaped.
pub(crate) fn without_colors(log: &str) -> String {
    let mut pieces = log.split("\u{1B}[");
    let mut plain = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\u{1B}[", piece]),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hazards_are_spelt_out_and_other_text_is_kept() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\r\u{202e}b"), r"a\u{1b}[2J\u{9b}\u{d}\u{202e}b");
        assert_eq!(printable("one\r\ntwo\tשלום 日本語 😀"), "one two שלום 日本語 😀");
    }

    #[test]
    fn only_color_codes_are_dropped_from_logs() {
        assert_eq!(without_colors("\u{1b}[1;31mno\u{1b}[0m \u{1b}[2J"), "no \u{1b}[2J");
    }
}
