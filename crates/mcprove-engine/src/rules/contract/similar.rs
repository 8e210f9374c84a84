//! Tools that their descriptions do not tell apart.

use std::collections::{BTreeMap, BTreeSet};

use super::descriptions::thinness;
use crate::finding::Findings;
use crate::prose::{among, plain_stem, tokens};
use crate::rule::{Judge, Judged};
use crate::{Catalog, Rule, Settings, Severity, Tool};

/// Words whose presence tells no two tools apart.
const IDLE: &str =
    "a an the this tool given specified provided some please simply just quickly easily";

pub(super) static RULE: Rule = Rule {
    id: "contract/similar-tools",
    severity: Severity::Warning,
    summary: "Two tools' descriptions do not say how they differ",
    why: "A model picks between them by chance. Descriptions count as the same only if they differ \
        in nothing but articles, word forms and synonyms such as get and fetch: one differing noun \
        is enough to tell them apart.",
    fix: "Say in each description when to choose this tool over the other, or merge them.",
    requirements: &[],
    judge: Judge::Catalog(judge),
};

fn judge(catalog: &Catalog, settings: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    let mut by_gist = BTreeMap::<_, Vec<&Tool>>::new();
    for tool in catalog.model_tools().filter(|tool| thinness(tool, settings).is_none()) {
        by_gist.entry(gist(tool.description())).or_default().push(tool);
    }
    for (_, group) in
        by_gist.into_iter().filter(|(gist, group)| group.len() > 1 && !gist.is_empty())
    {
        let names: BTreeSet<_> = group.iter().map(|tool| tool.name()).collect();
        // A text that they share can still say what each is for.
        let said: BTreeSet<_> = tokens(group[0].description()).map(|token| token.text).collect();
        if names.len() == 1 || names.is_subset(&said) {
            continue;
        }
        let cause = Vec::from_iter(names.iter().copied()).join(" ");
        let finding = findings
            .report(&cause, format!("the descriptions of {} tools say the same", names.len()));
        for tool in group {
            finding.tool(tool.name()).evidence(tool.cite("description", ""));
        }
    }
    Ok(())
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
    fn a_tool_that_the_model_never_sees_does_not_count() {
        let mut listed = pair("Shows the board.", "Shows the board.");
        listed.tools[1].0["_meta"] = json!({"ui": {"visibility": ["app"]}});
        assert!(judge(&RULE, &listed).is_empty());
    }
}
