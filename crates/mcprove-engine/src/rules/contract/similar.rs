//! Tools that their descriptions do not tell apart.

use std::collections::{BTreeMap, BTreeSet};

use super::descriptions::is_placeholder;
use crate::catalog::is_verb;
use crate::finding::Findings;
use crate::prose::{among, is_filler, plain_stem, tokens, words};
use crate::rule::{Judge, Judged};
use crate::{Catalog, Rule, Settings, Severity, Tool};

/// Tools whose names mean the same are compared in pairs, so their number is bounded.
const MAX_NAMESAKES: usize = 8;
/// Words whose presence tells no two tools apart.
const IDLE: &str =
    "a an the this tool given specified provided some please simply just quickly easily";

pub(super) static RULE: Rule = Rule {
    id: "contract/similar-tools",
    severity: Severity::Warning,
    summary: "Two tools' descriptions do not say how they differ",
    why: "A model picks between them by chance. Descriptions count as the same only if they differ \
        in nothing but articles, word forms and synonyms such as get and fetch: one differing noun \
        is enough to tell them apart. Where the names mean the same too, word order and one added \
        word are not.",
    fix: "Say in each description when to choose this tool over the other, or merge them.",
    requirements: &[],
    judge: Judge::Catalog(judge),
};

fn judge(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    let (mut by_gist, mut by_name) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for tool in catalog.model_tools().filter(|tool| !is_placeholder(tool.description())) {
        by_gist.entry(gist(tool.description())).or_default().push(tool);
    }
    for group in by_gist.values() {
        report(group, "say the same", findings);
        by_name.entry(meaning(group[0].name())).or_default().push(group[0]);
    }
    for namesakes in by_name.values().filter(|tools| (2..=MAX_NAMESAKES).contains(&tools.len())) {
        let contents: Vec<_> = namesakes.iter().map(|tool| content(tool.description())).collect();
        for (later, one) in contents.iter().enumerate() {
            for (earlier, other) in contents[..later].iter().enumerate() {
                let shared = one.intersection(other).count();
                let (least, most) = (one.len().min(other.len()), one.len().max(other.len()));
                if shared == least
                    && most <= least + 1
                    && one.iter().chain(other).all(|word| word != "deprecat")
                {
                    report(
                        &[namesakes[earlier], namesakes[later]],
                        "hardly differ, and nor do their names",
                        findings,
                    );
                }
            }
        }
    }
    Ok(())
}

fn report(group: &[&Tool], likeness: &str, findings: &mut Findings) {
    let names: BTreeSet<_> = group.iter().map(|tool| tool.name()).collect();
    // A text that they share can still say what each is for.
    if names.len() == 1
        || names.is_subset(&tokens(group[0].description()).map(|token| token.text).collect())
    {
        return;
    }
    let cause = Vec::from_iter(names.iter().copied()).join(" ");
    let finding =
        findings.report(&cause, format!("the descriptions of {} tools {likeness}", names.len()));
    for tool in group {
        finding.tool(tool.name()).evidence(tool.cite("description", ""));
    }
}

/// What `search_docs`, `findDocs` and `search_docs_v2` share.
fn meaning(name: &str) -> Vec<String> {
    let mut parts = words(name);
    parts.pop_if(|last| among(last, "2 3 v1 v2 v3 new alt"));
    if let Some(verb) = parts.first_mut().filter(|first| is_verb(first)) {
        *verb = plain_stem(verb);
    }
    parts
}

fn content(description: &str) -> BTreeSet<String> {
    let said = words(description).into_iter().filter(|word| !is_filler(word) && !among(word, IDLE));
    said.map(|word| plain_stem(&word)).collect()
}

/// Order, prepositions and symbols stay: they tell `a to b` from `b to a`, and `+` from `-`.
fn gist(description: &str) -> Vec<String> {
    let words = description
        .split_whitespace()
        .map(|word| word.trim_matches(['.', ',', ';', ':', '!']).to_lowercase());
    words
        .filter(|word| !word.is_empty() && !among(word, IDLE))
        .map(|word| {
            // A plural may be the whole difference, but not in the verb.
            let stem = plain_stem(&word);
            if among(&stem, "get search delet creat run updat list return") { stem } else { word }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{catalog, judge, tool};
    use super::*;

    fn pair(first: &str, second: &str) -> Catalog {
        catalog([tool("one", first, json!({})), tool("two", second, json!({}))])
    }

    #[test]
    fn synonyms_and_articles_are_no_difference() {
        let findings = judge(&RULE, &pair("Searches the notes by word.", "Find notes by a word"));
        assert_eq!(findings[0].tools, ["one", "two"]);
    }

    #[test]
    fn one_real_difference_is_enough() {
        for (first, second) in [
            ("Opens a ticket in the tracker.", "Opens a branch in the tracker."),
            ("Converts JSON to YAML.", "Converts YAML to JSON."),
            ("Copies to the server.", "Copies from the server."),
            ("Computes x + y.", "Computes x - y."),
            ("Gets the note.", "Gets the notes."),
            ("Use one to read, two to write.", "Use one to read, two to write."),
            ("", ""),
        ] {
            assert!(judge(&RULE, &pair(first, second)).is_empty(), "{first}");
        }
    }

    #[test]
    fn names_that_mean_the_same_need_a_clear_difference() {
        for (name, description, fires) in [
            ("findNotes", "Finds the matching notes by word.", true),
            ("search_notes_v2", "By a word, searches notes.", true),
            ("find_notes", "Finds notes by date.", false),
            ("find_notes", "Deprecated. Finds notes by word.", false),
            ("search_old_notes", "Searches old notes by word.", false),
        ] {
            let tools = [
                tool("search_notes", "Searches notes by word.", json!({})),
                tool(name, description, json!({})),
            ];
            assert_eq!(judge(&RULE, &catalog(tools)).len(), usize::from(fires), "{description}");
        }
    }

    #[test]
    fn a_tool_that_the_model_never_sees_does_not_count() {
        let mut listed = pair("Shows the board.", "Shows the board.");
        listed.tools[1].0["_meta"] = json!({"ui": {"visibility": ["app"]}});
        assert!(judge(&RULE, &listed).is_empty());
    }
}
