//! Parameters that a description names and the schema lacks.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::mention::{Mention, Sentence, vocabulary};
use crate::finding::Findings;
use crate::prose::{among, excerpt, words};
use crate::rule::{Judge, Judged};
use crate::schema::Tree;
use crate::{Catalog, Confidence, Rule, Settings, Severity, Tool};

/// What frameworks pass to a handler themselves, though its docstring lists it.
const INJECTED: &str = "self cls ctx context kwargs args none";
const OF_RESULTS: &str = "return returns returned returning response responses result results output \
    outputs includes including contains containing field fields";
const DISOWNING: &str = "no not never former formerly previously removed renamed deprecated legacy \
    alias aliases also old";

pub(super) static RULE: Rule = Rule {
    id: "contract/phantom-param",
    severity: Severity::Warning,
    summary: "A description names a parameter that the schema lacks",
    why: "A model sends the name that it read, and the call is refused or the argument is dropped \
        in silence. Result fields, other tools' parameters and the keys of a free-form object do \
        not count.",
    fix: "Use the schema's name in the description, or add the parameter to the schema.",
    requirements: &[],
    judge: Judge::Catalog(judge),
};

fn judge(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    let tool_names: HashSet<_> = catalog.tools.iter().map(Tool::name).collect();
    // A schema that lost its properties is `contract/invalid-schema`.
    for tool in catalog.model_tools().filter(|tool| tool.input_schema()["type"] == "object") {
        let signature = Signature::new(tool);
        let mut named = signature.listed();
        for sentence in Sentence::all(tool.description()) {
            let mut mentions = sentence.mentions().map(Mention::text);
            if !mentions.any(|word| word != tool.name() && tool_names.contains(word)) {
                named.extend(signature.mentioned(&sentence));
            }
        }
        let mut seen = HashSet::new();
        for (name, at) in named.into_iter().filter(|(name, _)| seen.insert(*name)) {
            let (cause, message, note) = match signature.respelt(name) {
                Some(real) => (
                    "spelling",
                    "a description spells a parameter differently from the schema",
                    format!("the schema has `{}`, not `{}`", excerpt(real), excerpt(name)),
                ),
                None => (
                    "absent",
                    "a description names a parameter that the tool does not take",
                    format!("the schema has no `{}`", excerpt(name)),
                ),
            };
            findings
                .report(cause, message)
                .confidence(Confidence::Medium)
                .tool(tool.name())
                .evidence(tool.cite_description(at, note));
        }
    }
    Ok(())
}

struct Signature<'a> {
    tool: &'a Tool,
    known: HashSet<&'a str>,
    /// Each top-level parameter, by its letters alone.
    spellings: HashMap<String, &'a str>,
    /// Whether some argument takes keys that the schema does not list.
    is_open: bool,
}

impl<'a> Signature<'a> {
    fn new(tool: &'a Tool) -> Self {
        let is_free_form = |schema: &Value| {
            schema["type"] == "object"
                && schema["properties"].as_object().is_none_or(|all| all.is_empty())
                || schema["additionalProperties"].is_object()
        };
        let root = tool.input_schema();
        Self {
            tool,
            known: tool
                .schemas()
                .flat_map(|schema| vocabulary(schema.root))
                .chain([tool.name()])
                .collect(),
            spellings: tool.parameters().map(|(name, _)| (words(name).concat(), name)).collect(),
            is_open: root["additionalProperties"] == true
                || Tree::new(root).nodes().skip(1).any(|node| is_free_form(node.value()))
                || tool.parameters().any(|(name, _)| {
                    among(name, "params parameters args arguments options kwargs")
                }),
        }
    }

    fn respelt(&self, name: &str) -> Option<&'a str> {
        self.spellings.get(&words(name).concat()).copied()
    }

    fn lacks(&self, name: &str) -> bool {
        !self.known.contains(name) && (!self.is_open || self.respelt(name).is_some())
    }

    /// The unknown parameters that running text speaks of, with their offsets.
    fn mentioned(&self, sentence: &Sentence<'a>) -> Vec<(&'a str, usize)> {
        let is_phantom = |word: &Mention| {
            let is_code = word.is_identifier() || word.is_quoted() && !word.text().contains('.');
            if !is_code || word.is_fragment() || !self.lacks(word.text()) {
                return false;
            }
            let is_entry =
                word.previous().is_none() && word.gap_after().contains([':', '(', '-', '=']);
            let is_respelt =
                word.is_identifier() && !is_entry && self.respelt(word.text()).is_some();
            is_respelt && !sentence.has_word(OF_RESULTS) || is_offered(*word)
        };
        let mut found: Vec<_> =
            sentence.mentions().filter(is_phantom).map(|word| (word.text(), word.at())).collect();
        if !found.is_empty() && sentence.has_word(DISOWNING) {
            found.clear();
        }
        found
    }

    /// The unknown entries of a docstring's `Args:` section, with their offsets.
    fn listed(&self) -> Vec<(&'a str, usize)> {
        let description = self.tool.description();
        let is_heading = |line: &str| {
            let title = line.trim_matches(|c: char| !c.is_alphabetic());
            title.len() < 24 && {
                let mut title = words(title);
                title.retain(|word| !among(word, "required optional input explained"));
                title.len() == 1 && among(&title[0], "args arguments parameters params")
            }
        };
        let lines = description.lines().skip_while(|line| !is_heading(line)).skip(1);
        let mut lines = lines.skip_while(|line| line.trim().is_empty()).peekable();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let depth = lines.peek().map_or(0, |line| indent(line));
        lines
            .take_while(|line| !line.trim().is_empty() && indent(line) >= depth)
            .filter(|line| indent(line) == depth)
            .map_while(entry_name)
            .filter(|name| self.lacks(name) && !among(name, INJECTED))
            .map(|name| (name, name.as_ptr().addr() - description.as_ptr().addr()))
            .collect()
    }
}

/// "Set the `depth` parameter", but not "the API's `depth` parameter".
fn is_offered(word: Mention) -> bool {
    const KINDS: &str = "parameter param argument";
    const ORDERS: &str = "use using with via set setting pass passing provide providing specify \
        specifying supply accepts takes";
    let lead = word.led_by("the a an optional required");
    if word.is_followed_by(KINDS) {
        let opens_sentence =
            lead.is_none() && word.previous().is_some_and(|before| before.is("the"));
        opens_sentence || lead.is_some_and(|lead| lead.is(ORDERS))
    } else if lead.is_some_and(|lead| lead.is(KINDS)) {
        word.led_by("the a an optional required parameter param argument")
            .is_some_and(|lead| lead.is(ORDERS))
    } else {
        let value = word.next().and_then(Mention::next);
        lead.is_some_and(|lead| lead.is("set pass") && lead.previous().is_none())
            && (word.gap_after() == "=" && word.next().is_some_and(|value| value.is("true false"))
                || word.is_followed_by("to") && value.is_some_and(|value| value.is("true false")))
    }
}

/// The name that opens a line such as `- limit (int): how many`.
fn entry_name(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '\t', '-', '*', '•', '`']);
    let end = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    let (name, rest) = line.split_at(end);
    let rest = rest.trim_start_matches(['`', '*', ' ']);
    let is_entry = rest.starts_with(':') || rest.starts_with('(') && rest.contains("):");
    (is_entry && name.starts_with(|c: char| c.is_ascii_lowercase())).then_some(name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{catalog, tool, worst};
    use super::*;

    fn fires(description: &str, other: Value) -> bool {
        let properties = json!({"pageSize": {}, "sort": {"enum": ["by_date"]}, "other": other});
        let tools = [tool("list_notes", description, properties), tool("get_note", "", json!({}))];
        worst(&RULE, &catalog(tools)).is_some()
    }

    #[test]
    fn names_offered_as_parameters_must_exist() {
        for description in [
            "Raise page_size for more.",
            "Use the `folder` parameter to narrow it.",
            "The max_age parameter drops stale notes.",
            "Narrow it with the parameter 'folder'.",
            "Set include_drafts to true for drafts.",
            "Pass `include_drafts=true` for drafts.",
            "Lists notes.\n\nArgs:\n  sort: the order\n    more: text\n  folder (str): where",
        ] {
            assert!(fires(description, json!({})), "{description}");
        }
    }

    #[test]
    fn other_identifiers_are_not_parameters() {
        for description in [
            "Set pageSize, and sort by_date.",
            "Returns note_id and page_size.",
            "Returns:\n- page_size: how many came",
            "Then call get_note with the `note_id` parameter.",
            "It relies on the service's `copy_from` parameter.",
            "The `folder` parameter was removed.",
            "Args:\n  ctx: the context\n  sort: the order\nReturns:\n  total: a count",
            "Args:\n  sort: one of\n    newest: by date",
            "Like this:\n```\nuse the `folder` parameter\n```",
        ] {
            assert!(!fires(description, json!({})), "{description}");
        }
        assert!(!fires("Use the `folder` parameter.", json!({"type": "object"})));
    }
}
