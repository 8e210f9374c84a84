//! Tools that the catalog's text sends the model to and the catalog lacks.

use std::collections::{HashMap, HashSet};

use super::mention::{Mention, Sentence, vocabulary};
use crate::catalog::is_verb;
use crate::finding::Findings;
use crate::prose::{among, around, excerpt, is_filler, singular, words};
use crate::rule::{Judge, Judged, Unobserved};
use crate::schema::Tree;
use crate::{Catalog, Confidence, Evidence, Rule, Settings, Severity, Tool};

/// Each takes a search of the catalog for the tool that was meant. Further names share one finding.
const MAX_NAMED: usize = 20;
const CALLING: &str = "call calling invoke invoking";
const POINTING: &str = "use using run running try see via with from by to poll after before prefer";
const OTHER_THINGS: &str = "parameter parameters param params argument arguments field fields \
    property properties key keys option options flag permission permissions scope scopes action \
    actions operation operations mode value values status type method methods endpoint api command \
    event column table attribute prompt resource setting filter helper";
/// A sentence with one of these speaks of the past, or of tools that are not this server's.
const ELSEWHERE: &str = "replaces replaced replacement supersedes formerly previously renamed removed \
    legacy old built-in builtin native host another other external available installed enabled";

pub(super) static RULE: Rule = Rule {
    id: "contract/phantom-tool",
    severity: Severity::Warning,
    summary: "A description or the instructions send the model to a tool that does not exist",
    why: "The model follows the advice, gets \"unknown tool\" and has to guess. A name counts only \
        where the text says to call it and it is shaped like this server's tools, so fields, \
        permissions and other servers' tools do not. It is only advice where the name lacks just the \
        server's prefix, or the server loads tools on demand.",
    fix: "Name a tool that `tools/list` returns, or drop the sentence.",
    requirements: &[],
    judge: Judge::Catalog(judge),
};

fn judge(catalog: &Catalog, _: &Settings, findings: &mut Findings) -> Judged {
    catalog.require_tools()?;
    if catalog.incomplete {
        return Err(Unobserved::inconclusive("the catalog could not be listed in full"));
    }
    let mut index = Index::new(catalog);
    if let Some(text) = &catalog.instructions {
        index.report(text, None, || "instructions".into(), findings);
    }
    for tool in catalog.model_tools() {
        index.report(tool.description(), Some(tool), || tool.location("description"), findings);
        for node in Tree::new(tool.input_schema()).nodes() {
            let location = || tool.location(&format!("inputSchema{}.description", node.path()));
            let text = node.value()["description"].as_str().unwrap_or("");
            index.report(text, Some(tool), location, findings);
        }
    }
    Ok(())
}

struct Index<'a> {
    tools: HashSet<&'a str>,
    /// Every other name that the catalog defines: parameters, values, prompts and resources.
    others: HashSet<&'a str>,
    /// Each tool, by the letters of its name with and without its first words.
    endings: HashMap<String, &'a str>,
    /// The singular words of the tools' names.
    words: HashSet<String>,
    first_words: HashSet<String>,
    separators: HashSet<Option<char>>,
    /// Whether some tool finds, enables or calls others, which then need not be listed.
    is_gateway: bool,
    suggestions: HashMap<&'a str, Option<&'a str>>,
}

impl<'a> Index<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let names = || catalog.tools.iter().map(Tool::name);
        let split: Vec<_> = names().map(|name| (name, words(name))).collect();
        let schemas = catalog.tools.iter().flat_map(Tool::schemas);
        let entries = [&catalog.prompts, &catalog.resources, &catalog.resource_templates];
        let mut endings = HashMap::new();
        for skipped in (0..=3).rev() {
            endings.extend(
                split
                    .iter()
                    .filter_map(|(name, parts)| Some((parts.get(skipped..)?.concat(), *name))),
            );
        }
        let all_words = || split.iter().flat_map(|(_, parts)| parts);
        Self {
            tools: names().collect(),
            others: (schemas.flat_map(|schema| vocabulary(schema.root)))
                .chain(entries.into_iter().flatten().filter_map(|entry| entry["name"].as_str()))
                .chain(catalog.server_info.iter().filter_map(|info| info["name"].as_str()))
                .collect(),
            endings,
            words: all_words().map(|word| singular(word)).collect(),
            first_words: split.iter().filter_map(|(_, parts)| parts.first().cloned()).collect(),
            separators: names().map(separator).collect(),
            is_gateway: all_words().any(|word| among(word, "tools toolset toolsets"))
                || split.iter().any(|(_, parts)| {
                    parts.windows(2).any(|pair| {
                        among(&pair[0], "call execute invoke enable") && pair[1] == "tool"
                    })
                }),
            suggestions: HashMap::new(),
        }
    }

    fn report(
        &mut self,
        text: &'a str,
        tool: Option<&Tool>,
        location: impl Fn() -> String,
        findings: &mut Findings,
    ) {
        for (name, at) in
            Sentence::all(text).flat_map(|sentence| self.phantoms(&sentence)).collect::<Vec<_>>()
        {
            let shown = excerpt(name);
            let listed_as = self.endings.get(&words(name).concat()).copied();
            let is_shortened = listed_as.is_some_and(|real| real.ends_with(name));
            let finding = if is_shortened {
                findings
                    .report(
                        "shortened",
                        "a tool is named without the prefix under which it is listed",
                    )
                    .fix("Write each tool's name in full, as `tools/list` returns it.")
            } else if listed_as.is_some() {
                findings
                    .report("respelt", "a tool is named in another spelling than it is listed in")
                    .fix("Write each tool's name exactly as `tools/list` returns it.")
            } else if self.suggestions.len() == MAX_NAMED && !self.suggestions.contains_key(name) {
                findings.report("more", "the model is sent to yet more tools that do not exist")
            } else {
                let message =
                    format!("the model is sent to `{shown}`, which is not a tool of this server");
                let finding = findings.report(&format!("absent {name}"), message);
                if let Some(meant) = self.nearest(name) {
                    finding.fix(format!(
                        "Name a listed tool (the nearest is `{}`), or drop the sentence.",
                        excerpt(meant)
                    ));
                }
                finding
            };
            let note = match listed_as {
                Some(real) => format!("`{shown}` is listed as `{}`", excerpt(real)),
                None => format!("no tool is named `{shown}`"),
            };
            let is_advice = is_shortened || self.is_gateway;
            finding
                .severity(if is_advice { Severity::Info } else { Severity::Warning })
                .confidence(Confidence::Medium)
                .evidence(Evidence::catalog(location(), around(text, at), note));
            if let Some(tool) = tool {
                finding.tool(tool.name());
            }
        }
    }

    /// The names that a sentence offers as tools and that are none, with their offsets.
    fn phantoms(&self, sentence: &Sentence<'a>) -> Vec<(&'a str, usize)> {
        let mut found: Vec<(&str, usize)> = Vec::new();
        for word in sentence.mentions().filter(|word| self.could_be_tool(*word)) {
            let lead = word.led_by("the");
            // In "call a or b", b is as much a tool as a.
            let partner = word
                .led_by("or and then")
                .or_else(|| word.previous().filter(|_| word.gap_before().contains(',')));
            let continues = partner.is_some_and(|partner| {
                self.tools.contains(partner.text())
                    && word.previous().is_some_and(|joint| joint.is("or and then"))
                    || found.last().is_some_and(|(_, at)| *at == partner.at())
            });
            let is_negated = lead
                .and_then(Mention::previous)
                .is_some_and(|before| before.is("not never t default defaults"));
            let is_named_tool = word.is_followed_by("tool")
                && lead.is_some_and(|lead| !lead.is("of than default standard own your"));
            let is_called = lead.is_some_and(|lead| lead.is(CALLING));
            let is_pointed_at = continues || lead.is_some_and(|lead| lead.is(POINTING));
            let parts = words(word.text());
            let is_ordered = is_verb(&parts[0])
                || self.first_words.contains(&parts[0])
                    && parts[1..].iter().any(|part| is_verb(part));
            let is_akin = parts.iter().any(|part| {
                !is_verb(part) && !is_filler(part) && self.words.contains(&singular(part))
            });
            let fits = if is_named_tool || is_called {
                is_ordered || is_akin
            } else {
                is_pointed_at && is_ordered && (is_akin || word.is_followed_by("first instead"))
            };
            if fits && !is_negated {
                found.push((word.text(), word.at()));
            }
        }
        if !found.is_empty() && speaks_of_elsewhere(sentence) {
            found.clear();
        }
        found
    }

    fn could_be_tool(&self, word: Mention) -> bool {
        let name = word.text();
        let is_marked = word.is_quoted()
            || word.is_followed_by("tool")
            || word.led_by("").is_some_and(|lead| lead.is(CALLING));
        // Prose has hyphens too.
        let is_code =
            word.is_identifier() || name.contains('-') && !name.contains('.') && is_marked;
        is_code
            && name.len() <= 128
            && words(name).len() > 1
            && !self.tools.contains(name)
            && !self.others.contains(name)
            && (self.separators.contains(&separator(name))
                || self.endings.contains_key(&words(name).concat()))
            && !word.is_fragment()
            && !word.gap_after().trim_start_matches(['`', '"', '\'', ' ']).starts_with('=')
            && !word.is_followed_by(OTHER_THINGS)
    }

    fn nearest(&mut self, name: &'a str) -> Option<&'a str> {
        if !self.suggestions.contains_key(name) {
            let candidates = self.tools.iter().filter(|tool| tool.len() <= 128);
            // A tool for the same thing is a better guess than one with a similar verb.
            let subject = |name: &str| words(name).get(1..).map(<[_]>::concat);
            let wanted = subject(name);
            let rank = |tool: &str| (subject(tool) != wanted, strsim::levenshtein(tool, name));
            let nearest = candidates.map(|tool| (rank(tool), *tool)).min();
            let close =
                nearest.filter(|((differs, distance), _)| !differs || distance * 3 <= name.len());
            self.suggestions.insert(name, close.map(|(_, tool)| tool));
        }
        self.suggestions.get(name).copied().flatten()
    }
}

fn speaks_of_elsewhere(sentence: &Sentence) -> bool {
    sentence.mentions().any(|word| match word.text().to_lowercase().as_str() {
        "available" | "installed" | "enabled" => sentence.has_word("if when"),
        "another" | "other" | "external" | "host" | "native" => {
            word.is_followed_by("server servers mcp tool tools s")
        }
        _ => word.is(ELSEWHERE),
    })
}

fn separator(name: &str) -> Option<char> {
    name.chars().rfind(|c| matches!(c, '_' | '-'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{catalog, judge, judge_with, locations, tool, worst};
    use super::*;

    fn saying(description: &str) -> Catalog {
        catalog([
            tool("list_roles", description, json!({"mode": {"enum": ["add_role"]}})),
            tool("manage_team_member", "", json!({})),
            tool("acme_get_team", "", json!({})),
        ])
    }

    #[test]
    fn each_missing_tool_is_one_finding_with_the_nearest_name() {
        let listed = saying("Use it before calling `add_team_member` or `update_team_member`.");
        let findings = judge(&RULE, &listed);
        assert_eq!(findings.len(), 2);
        assert!(findings.iter().all(|finding| finding.fix.contains("`manage_team_member`")));
        assert_eq!(findings[0].tools, ["list_roles"]);
    }

    #[test]
    fn the_number_of_findings_is_bounded() {
        let orders: Vec<_> = (0..100).map(|at| format!("Call get_team{at}.")).collect();
        assert_eq!(judge(&RULE, &saying(&orders.join(" "))).len(), MAX_NAMED + 1);
    }

    #[test]
    fn advice_to_call_a_missing_tool_fires() {
        for description in [
            "Get the id from search_teams.",
            "Call open_session first.",
            "Use find_projects first.",
            "See the team_report tool.",
            "Call listRoles again.",
        ] {
            assert_eq!(
                worst(&RULE, &saying(description)),
                Some(Severity::Warning),
                "{description}"
            );
        }
    }

    #[test]
    fn other_names_are_not_tools() {
        for description in [
            "Call manage_team_member next.",
            "Returns team_id, created_by and update_count.",
            "Use team_id from the result.",
            "Works with the `create_team_roles` permission.",
            "Use add_role to add one.",
            "Use include_roles=true for more.",
            "Replaces the get_roles tool.",
            "Call read_file if it is available.",
            "Do not call delete_team.",
            "Prefer it to the default run_command tool.",
            "The end defaults to get_team_date.",
            "Use list_team_* for the rest.",
            "Use read-only roles.",
            "Like this:\n```\ncall get_roles()\n```",
        ] {
            assert_eq!(worst(&RULE, &saying(description)), None, "{description}");
        }
    }

    #[test]
    fn a_dropped_prefix_or_a_gateway_is_only_advice() {
        assert_eq!(worst(&RULE, &saying("Call get_team.")), Some(Severity::Info));
        let mut listed = saying("Call get_roles.");
        listed.tools.push(Tool(tool("enable_toolset", "", json!({}))));
        assert_eq!(worst(&RULE, &listed), Some(Severity::Info));
    }

    #[test]
    fn instructions_and_parameters_are_read_in_a_complete_catalog() {
        let parameter = json!({"id": {"description": "An id from list_teams."}});
        let mut listed = catalog([tool("get_team", "", parameter)]);
        listed.instructions = Some("Start by calling list_teams.".into());
        assert_eq!(
            locations(&judge(&RULE, &listed)),
            ["instructions", "tools[get_team].inputSchema.properties.id.description"]
        );
        listed.incomplete = true;
        assert!(judge_with(&RULE, &listed, &Settings::default()).is_err());
    }
}
