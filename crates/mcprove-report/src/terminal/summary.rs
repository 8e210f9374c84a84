//! What surrounds the findings: the server, what the run reached, and the verdict.

use mcprove_engine::{
    CallSummary, Check, Fraction, Link, LinkKind, Note, Report, Severity, Status, Verdict,
};

use super::evidence;
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::words::{count, group, list};

const NAMES_SHOWN: usize = 3;
const LINKS_SHOWN: usize = 4;
const REASONS_SHOWN: usize = 6;

pub(super) fn header(page: &mut Page, report: &Report) {
    let server = &report.server;
    if report.catalog.is_none() && server.revisions.is_empty() {
        return;
    }
    let saved = server.transport == "catalog";
    let name = match server.name.as_str() {
        "" if saved => "saved catalog",
        "" => "unnamed server",
        name => name,
    };
    let mut title = format!("{name} {}", server.version).trim_end().to_owned();
    if !saved {
        title += &format!(" · {}", server.transport);
    }
    if !server.revisions.is_empty() {
        title += &format!(" · MCP {}", server.revisions.join(", "));
    }
    page.wrapped(&[], &[(PLAIN, "  ")], (BOLD, &title), 3);
    let Some(catalog) = &report.catalog else { return };
    let others = [
        (catalog.prompts, "prompt"),
        (catalog.resources, "resource"),
        (catalog.resource_templates, "resource template"),
    ];
    let mut counts = vec![count(catalog.tools, "tool")];
    counts.extend(others.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)));
    let mut facts = vec![counts.join(", ")];
    let coverage =
        [(catalog.description_coverage, "tools"), (catalog.parameter_coverage, "parameters")];
    let described: Vec<_> = coverage
        .iter()
        .filter(|(fraction, _)| fraction.total > 0)
        .map(|(Fraction { covered, total }, noun)| format!("{covered}/{total} {noun}"))
        .collect();
    if !described.is_empty() {
        facts.push(format!("{} described", described.join(" and ")));
    }
    facts.push(format!("about {}", count(catalog.tokens, "token")));
    page.facts(&[], &facts);
}

/// A `fatal` note is all that the run has to say, so it is shown as an error.
pub(super) fn note(page: &mut Page, fatal: bool, note: &Note) {
    page.gap();
    let (style, label) = if fatal { (RED, "error") } else { (CYAN, "note") };
    page.heading(style, label, &note.message);
    if let Some(output) = &note.output {
        evidence::log(page, "", output);
    }
    if let Some(help) = &note.help {
        page.remark("help", help);
    }
}

pub(super) fn calls(page: &mut Page, calls: &CallSummary) {
    let total =
        calls.called.len() + calls.uncalled.iter().map(|group| group.tools.len()).sum::<usize>();
    if total == 0 {
        return;
    }
    page.gap();
    let place =
        if calls.sandbox { "in the sandbox".into() } else { format!("--calls {}", calls.mode) };
    let mut text = format!("{} of {} ({place})", calls.called.len(), count(total, "tool"));
    if !calls.called.is_empty() {
        text += &format!(
            " in {}; {} gave a real answer",
            count(calls.count, "call"),
            calls.worked.len()
        );
    }
    page.paragraph(&[(BOLD, "called: ")], 2, PLAIN, &text);
    for (index, group) in calls.uncalled.iter().enumerate() {
        let tools = list(&group.tools, page.fold_at(NAMES_SHOWN));
        item(page, &format!("{} not called ({tools}): {}", group.tools.len(), group.reason));
        let next = calls.uncalled.get(index + 1);
        if !group.help.is_empty() && next.is_none_or(|next| next.help != group.help) {
            page.paragraph(
                &[(PLAIN, "    "), (BOLD, "help"), (PLAIN, ": ")],
                4,
                PLAIN,
                &group.help,
            );
        }
    }
    graph(page, &calls.graph);
}

fn graph(page: &mut Page, links: &[Link]) {
    if links.is_empty() {
        return;
    }
    let mut links: Vec<_> = links.iter().collect();
    links.sort_by_key(|link| (!link.confirmed, link.kind != LinkKind::Prerequisite));
    let groups = group(links.into_iter().map(|link| {
        ((&link.from, link.kind, link.parameter.as_deref(), link.confirmed), link.to.as_str())
    }));
    page.line(&[(BOLD, "tool graph:")]);
    let limit = page.fold_at(LINKS_SHOWN);
    for ((from, kind, parameter, confirmed), tools) in groups.iter().take(limit) {
        let verb = match (kind, parameter) {
            (LinkKind::Prerequisite, _) => "comes before".into(),
            (LinkKind::Teardown, _) => "is undone by".into(),
            (_, Some(parameter)) => format!("gives `{parameter}` to"),
            (_, None) => "feeds".into(),
        };
        let basis = if *confirmed { "" } else { " (inferred)" };
        item(page, &format!("{from} {verb} {}{basis}", list(tools, page.fold_at(NAMES_SHOWN))));
    }
    more(page, groups.len().saturating_sub(limit));
}

pub(super) fn unchecked(page: &mut Page, checks: &[Check]) {
    let (open, moot): (Vec<_>, Vec<_>) = checks
        .iter()
        .filter(|check| !judged(check))
        .partition(|check| page.verbose() || is_unlockable(check) || !checks.iter().any(judged));
    let mut groups = group(
        open.iter().map(|check| ((check.status, check.reason.as_str()), check.rule.as_str())),
    );
    let moot = (!moot.is_empty())
        .then(|| format!("{} had nothing to test; --verbose says why", count(moot.len(), "rule")));
    if groups.is_empty() {
        if let Some(moot) = moot {
            page.gap();
            page.paragraph(&[(BOLD, "not checked: ")], 2, PLAIN, &moot);
        }
        return;
    }
    groups.sort_by_key(|((status, _), rules)| {
        (*status != Status::Inconclusive, std::cmp::Reverse(rules.len()))
    });
    page.gap();
    page.line(&[(BOLD, "not checked:")]);
    let inconclusive =
        groups.iter().filter(|((status, _), _)| *status == Status::Inconclusive).count();
    let limit = page.fold_at(REASONS_SHOWN.max(inconclusive));
    for ((_, reason), rules) in groups.iter().take(limit) {
        let names = if rules.len() <= page.fold_at(2) {
            rules.join(", ")
        } else {
            count(rules.len(), "rule")
        };
        item(page, &format!("{names}: {reason}"));
    }
    more(page, groups.iter().skip(limit).map(|(_, rules)| rules.len()).sum());
    moot.inspect(|moot| item(page, moot));
}

/// Whether the reader can do something about it: a reason that has a remedy names it.
fn is_unlockable(check: &Check) -> bool {
    check.status == Status::Inconclusive
        || check.reason.contains("--")
        || check.reason.starts_with("needs ")
}

fn judged(check: &Check) -> bool {
    matches!(check.status, Status::Pass | Status::Fail)
}

fn item(page: &mut Page, text: &str) {
    page.paragraph(&[(DIM, "  - ")], 4, PLAIN, text);
}

fn more(page: &mut Page, hidden: usize) {
    if hidden > 0 {
        page.line(&[(DIM, &format!("  - and {hidden} more, which --verbose shows"))]);
    }
}

pub(super) fn verdict(page: &mut Page, report: &Report) {
    let (style, word) = match report.verdict {
        Verdict::Pass => (GREEN, "pass"),
        Verdict::Fail => (RED, "fail"),
        Verdict::Inconclusive => (YELLOW, "inconclusive"),
    };
    let found =
        |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    let mut facts = Vec::new();
    if report.verdict != Verdict::Inconclusive || !report.findings.is_empty() {
        facts.push(format!(
            "{}, {}, {} info",
            count(found(Severity::Error), "error"),
            count(found(Severity::Warning), "warning"),
            found(Severity::Info)
        ));
    }
    let checked = report.checks.iter().filter(|check| judged(check)).count();
    let seconds = report.duration_ms as f64 / 1000.0;
    facts.push(format!("{checked}/{} rules checked in {seconds:.1} s", report.checks.len()));
    page.gap();
    page.facts(&[(style, word), (PLAIN, ": ")], &facts);
}
