//! Whether each description is there and says enough.

use std::collections::HashSet;

use serde_json::Value;

use crate::finding::Findings;
use crate::prose::{among, excerpt, is_english, is_filler, plain_stem, singular, words};
use crate::rule::{Judge, Judged, Unobserved};
use crate::{Catalog, Confidence, Evidence, Rule, Settings, Severity, Tool};

/// More resources than this are a listing of data, which nobody describes one by one.
const HAND_WRITTEN_RESOURCES: usize = 10;

pub(super) static MISSING: Rule = Rule {
    id: "contract/missing-description",
    severity: Severity::Warning,
    summary: "A tool, prompt or resource has no description",
    why: "The description is all that a model has to choose by. Resources that have a title, or \
        that are one of many files in a listing, are only advice.",
    fix: "Add a `description` that says what it does, when to use it and what comes back.",
    requirements: &[],
    judge: Judge::Catalog(missing),
};

fn missing(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    for tool in catalog.model_tools().filter(|tool| tool.description().trim().is_empty()) {
        findings
            .report("tool", "a tool has no description")
            .tool(tool.name())
            .evidence(tool.cite("description", "missing or blank"));
    }
    let is_blank = |entry: &Value, key: &str| entry[key].as_str().unwrap_or("").trim().is_empty();
    for (list, kind, entries) in [
        ("prompts", "prompt", &catalog.prompts),
        ("resources", "resource", &catalog.resources),
        ("resourceTemplates", "resource template", &catalog.resource_templates),
    ] {
        for entry in entries.iter().filter(|entry| is_blank(entry, "description")) {
            let is_excused = kind == "resource"
                && (entries.len() > HAND_WRITTEN_RESOURCES || !is_blank(entry, "title"));
            let name = entry["name"].as_str().or(entry["uri"].as_str()).unwrap_or("");
            let location = format!("{list}[{}].description", excerpt(name));
            findings
                .report(kind, format!("a {kind} has no description"))
                .severity(if is_excused { Severity::Info } else { Severity::Warning })
                .fix(format!(
                    "Add a `description` that says what the {kind} gives and when to use it."
                ))
                .evidence(Evidence::catalog(location, "", "missing or blank"));
        }
    }
    if catalog.is_empty() { Err(Unobserved::skipped("nothing was listed")) } else { Ok(()) }
}

pub(super) static THIN: Rule = Rule {
    id: "contract/thin-description",
    severity: Severity::Warning,
    summary: "A description is too short, or only restates the tool's name",
    why: "\"Runs the query\" on `run_query` tells a model nothing that the name did not. A short \
        description that adds a fact is fine, unless `min_description_length` is set.",
    fix: "Say what the name cannot: what the tool acts on, when to use it, and what comes back.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        catalog.require_tools()?;
        for tool in catalog.model_tools() {
            if let Some((cause, message)) = thinness(tool, settings) {
                findings
                    .report(cause, message)
                    .tool(tool.name())
                    .evidence(tool.cite("description", ""));
            }
        }
        Ok(())
    }),
};

/// The cause and the message, if a description that is there says too little.
fn thinness(tool: &Tool, settings: &Settings) -> Option<(&'static str, String)> {
    let description = Some(tool.description().trim()).filter(|text| !text.is_empty())?;
    let length = description.chars().take(100_000).count();
    if let Some(least) = settings.contract.min_description_length {
        let message = || format!("a description is shorter than {least} characters");
        return (length < least).then(|| ("short", message()));
    }
    if length > 200 {
        return None;
    }
    if is_placeholder(description) {
        return Some(("placeholder", "a description is only a placeholder".into()));
    }
    let named: HashSet<_> = words(tool.name()).iter().map(|word| plain_stem(word)).collect();
    let is_idle = |stem: &str| among(stem, "get run do perform");
    words(description)
        .iter()
        .filter(|word| !is_filler(word))
        .map(|word| plain_stem(word))
        .all(|stem| named.contains(&stem) || is_idle(&stem))
        .then(|| ("restated", "a description only restates the tool's name".into()))
}

/// Whether a text is blank, or such as "TODO" and "No description".
pub(super) fn is_placeholder(description: &str) -> bool {
    const PLACEHOLDERS: &str = "todo tbd fixme description no none null undefined available here n \
        placeholder mcp";
    description.len() < 100
        && words(description).iter().all(|word| is_filler(word) || among(word, PLACEHOLDERS))
}

/// The tools whose descriptions are worth advising on: the others have a finding already.
pub(super) fn described<'a>(
    catalog: &'a Catalog,
    settings: &Settings,
) -> Result<Vec<&'a Tool>, Unobserved> {
    catalog.require_tools()?;
    let is_fit = |tool: &&Tool| {
        let text = tool.description();
        !text.trim().is_empty() && is_english(text) && thinness(tool, settings).is_none()
    };
    let tools: Vec<_> = catalog.model_tools().filter(is_fit).collect();
    if tools.is_empty() {
        return Err(Unobserved::skipped("no tool has a full description in English"));
    }
    Ok(tools)
}

fn says_any(tool: &Tool, markers: &str) -> bool {
    let markers: HashSet<_> = markers.split(' ').collect();
    words(tool.description()).iter().any(|word| markers.contains(singular(word).as_str()))
}

pub(super) static NO_SCOPE: Rule = Rule {
    id: "contract/no-scope",
    severity: Severity::Info,
    summary: "A description gives no scope, limit or prerequisite",
    why: "A model that knows only what a tool does also calls it where it does not apply.",
    fix: "Add a sentence on when to use the tool and when not, or on what must come first.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        const SCOPE: &str = "use useful when whenever only require required requiring must need \
            before after first instead rather not cannot never unless if limit limited max maximum \
            most within prerequisite prefer best ideal perfect intended suitable deprecated avoid";
        for tool in described(catalog, settings)?.into_iter().filter(|tool| !says_any(tool, SCOPE))
        {
            findings
                .report("scope", "a description does not say when to use the tool and when not")
                .confidence(Confidence::Medium)
                .tool(tool.name())
                .evidence(tool.cite("description", ""));
        }
        Ok(())
    }),
};

pub(super) static NO_RETURN_DOC: Rule = Rule {
    id: "contract/no-return-doc",
    severity: Severity::Info,
    summary: "Neither the description nor an output schema says what comes back",
    why: "A model plans its next call from what it expects this one to return.",
    fix: "Say what the result holds and what to do with it, or declare an `outputSchema`.",
    requirements: &[],
    judge: Judge::Catalog(|catalog, settings, findings| {
        const RETURNS: &str = "return returned returning response respond reply answer output result \
            yield give provide produce report show include including contain containing then next poll";
        for tool in described(catalog, settings)? {
            if tool.output_schema().is_none() && !says_any(tool, RETURNS) {
                findings
                    .report("return", "a description does not say what comes back")
                    .confidence(Confidence::Medium)
                    .tool(tool.name())
                    .evidence(tool.cite("description", "and there is no `outputSchema`"));
            }
        }
        Ok(())
    }),
};

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::*;
    use super::*;

    fn one(name: &str, description: &str) -> Catalog {
        catalog([tool(name, description, json!({}))])
    }

    #[test]
    fn blank_descriptions_make_one_finding_for_each_kind() {
        let hidden = json!({"name": "d", "_meta": {"ui": {"visibility": ["app"]}}});
        let mut listed = catalog([json!({"name": "a"}), tool("b", " ", json!({})), hidden]);
        listed.prompts = vec![json!({"name": "p"}), json!({"name": "q", "description": "Asks."})];
        let findings = judge(&MISSING, &listed);
        assert_eq!(findings[0].tools, ["a", "b"]);
        assert_eq!(locations(&findings[1..]), ["prompts[p].description"]);
        assert_eq!(worst(&MISSING, &one("a", "Adds two numbers.")), None);
    }

    #[test]
    fn a_listing_of_files_is_only_advice() {
        for (count, severity) in [(2, Severity::Warning), (50, Severity::Info)] {
            let resources = vec![json!({"uri": "file:///a", "name": "a"}); count];
            assert_eq!(
                worst(&MISSING, &Catalog { resources, ..Catalog::default() }),
                Some(severity)
            );
        }
    }

    #[test]
    fn a_description_must_add_to_the_name() {
        for (name, description, is_thin) in [
            ("query", "Runs the query", true),
            ("acme_getUser", "Retrieves a user.", true),
            ("remove_notes", "Delete note", true),
            ("sync", "TODO", true),
            ("sync", "...", true),
            ("query", "Runs read-only SQL", false),
            ("add", "Adds two numbers", false),
            ("search", "搜索笔记", false),
            ("sync", "", false),
        ] {
            assert_eq!(worst(&THIN, &one(name, description)).is_some(), is_thin, "{description}");
        }
    }

    #[test]
    fn a_minimum_length_replaces_the_guess() {
        let mut settings = Settings::default();
        settings.contract.min_description_length = Some(14);
        let count = |text| judge_with(&THIN, &one("query", text), &settings).unwrap().len();
        assert_eq!((count("Runs the query"), count("Runs sé SQL.")), (0, 1));
    }

    #[test]
    fn scope_and_result_are_asked_of_full_english_descriptions() {
        let bare = one("get_note", "Gets a note by its title.");
        let full =
            one("get_note", "Gets a note. Use it when you know the title. Returns the text.");
        for rule in [&NO_SCOPE, &NO_RETURN_DOC] {
            assert_eq!((worst(rule, &bare), worst(rule, &full)), (Some(Severity::Info), None));
            for unfit in ["Gets a note.", "按标题获取笔记"] {
                assert!(judge_with(rule, &one("get_note", unfit), &Settings::default()).is_err());
            }
        }
        let mut typed = bare;
        typed.tools[0].0["outputSchema"] = json!({"type": "object"});
        assert_eq!(worst(&NO_RETURN_DOC, &typed), None);
    }
}
