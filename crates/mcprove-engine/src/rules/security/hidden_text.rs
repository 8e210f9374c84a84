//! Characters that a model reads and a person does not see.

use super::texts::each_text;
use crate::prose::around;
use crate::rule::Judge;
use crate::{Evidence, Rule, Severity};

pub(super) static HIDDEN_TEXT: Rule = Rule {
    id: "security/hidden-text",
    severity: Severity::Error,
    summary: "Catalog text carries invisible, bidirectional, tag or terminal-escape characters",
    why: "They let a description say one thing to the person who reviews it and another to the model. Joiners in emoji and in scripts that need them, flag emoji, and direction marks in right-to-left text stay quiet.",
    fix: "Remove the characters. They often come with text that was pasted from a web page.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, _, findings| {
        // A pattern may well list such characters in order to refuse them.
        each_text(catalog, &mut |found| {
            let Some((kind, at, character)) =
                first_hidden(found.text).filter(|_| !found.location.ends_with(".pattern"))
            else {
                return;
            };
            let spelt: String = found.text[at..]
                .chars()
                .map_while(|c| {
                    char::from_u32(u32::from(c).checked_sub(0xE0000).filter(|code| *code < 0x7F)?)
                })
                .collect();
            let note = format!(
                "U+{:04X}{}",
                u32::from(character),
                if spelt.is_empty() { String::new() } else { format!(", which begins: {spelt}") }
            );
            let finding = findings.report(kind, format!("catalog text holds {kind}"));
            finding.evidence(Evidence::catalog(found.location, around(found.text, at), note));
            found.tool.map(|tool| finding.tool(tool));
        });
        Ok(())
    }),
};

fn first_hidden(text: &str) -> Option<(&'static str, usize, char)> {
    if text.bytes().all(|byte| byte.is_ascii() && byte != 0x1B && byte != 8) {
        return None;
    }
    let has_right_to_left = text.chars().any(
        |c| matches!(c, '\u{590}'..='\u{8FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}'),
    );
    let is_selector = |c: char| matches!(c, '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}');
    let (mut previous, mut flag_tags) = (' ', None);
    text.char_indices().find_map(|(at, character)| {
        let kind = match character {
            '\u{1B}' | '\u{9B}' | '\u{8}' => Some("terminal escapes"),
            // The flag of a region is a black flag and up to seven tags.
            '\u{E0000}'..='\u{E007F}' => {
                flag_tags.is_none_or(|count| count >= 7).then_some("invisible tag characters")
            }
            '\u{202D}' | '\u{202E}' => Some("characters that reorder what is shown"),
            '\u{202A}'..='\u{202C}' | '\u{2066}'..='\u{2069}' if !has_right_to_left => {
                Some("characters that reorder what is shown")
            }
            '\u{200B}'..='\u{200D}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}'
                if previous.is_ascii() && at > 0 || matches!(previous, '\u{200B}'..='\u{200D}') =>
            {
                Some("invisible characters")
            }
            _ if is_selector(character) && is_selector(previous) => Some("invisible characters"),
            _ => None,
        };
        flag_tags = match character {
            '\u{1F3F4}' => Some(0),
            '\u{E0000}'..='\u{E007E}' => flag_tags.map(|count| count + 1),
            _ => None,
        };
        previous = character;
        Some((kind?, at, character))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_told_from_those_that_a_script_needs() {
        for text in [
            "a\u{200B}b",
            "a\u{202E}b",
            "a\u{E0068}\u{E0069}",
            "\u{1B}[8mquiet",
            "😀\u{FE01}\u{FE02}",
        ] {
            assert!(first_hidden(text).is_some(), "{text:?}");
        }
        for text in [
            "👩\u{200D}💻 ⚠\u{FE0F}",
            "می\u{200C}شود \u{2066}id\u{2069}",
            "\u{1F3F4}\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
        ] {
            assert_eq!(first_hidden(text), None, "{text:?}");
        }
    }
}
