use mcprove_engine::{Confidence, Finding, Severity};

use super::evidence;
use super::page::{CYAN, DIM, PLAIN, Page, severity_style};
use super::words::{count, group, list};

const TOOLS_SHOWN: usize = 6;
const FOLDED_LINES: usize = 3;
const EVIDENCE_SHOWN: usize = 2;
/// The later findings of a rule get one line each, up to `BRIEF_PER_RULE`.
const FULL_PER_RULE: usize = 2;
const BRIEF_PER_RULE: usize = 5;

pub(super) fn write(page: &mut Page, findings: &[Finding]) {
    let (folded, mut shown): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.severity == Severity::Info && !page.verbose());
    shown.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let by_rule =
        group(shown.into_iter().map(|finding| ((finding.severity, &finding.rule), finding)));
    for ((severity, _), findings) in by_rule {
        let full = if severity == Severity::Error { 2 * FULL_PER_RULE } else { FULL_PER_RULE };
        let (full, brief) = findings.split_at(findings.len().min(page.fold_at(full)));
        for (index, finding) in full.iter().enumerate() {
            write_full(page, finding, index.checked_sub(1).map(|previous| full[previous]));
        }
        write_brief(page, brief);
    }
    write_folded(page, &folded);
}

/// What `previous`, of the same rule, has just said is not said again.
fn write_full(page: &mut Page, finding: &Finding, previous: Option<&Finding>) {
    let style = severity_style(finding.severity);
    page.gap();
    page.heading(
        style,
        &format!("{}[{}]", finding.severity.as_str(), finding.rule),
        &finding.message,
    );
    if !finding.tools.is_empty() {
        page.place(&list(&finding.tools, page.fold_at(TOOLS_SHOWN)));
    }
    for piece in finding.evidence.iter().take(page.fold_at(EVIDENCE_SHOWN)) {
        evidence::write(page, piece, style);
    }
    if page.verbose() && finding.evidence_omitted > 0 {
        page.quote("", (DIM, &format!("… and {} more", finding.evidence_omitted)), 1);
    }
    match finding.confidence {
        Confidence::Low => page.remark("confidence", "low"),
        Confidence::Medium if page.verbose() => page.remark("confidence", "medium"),
        _ => {}
    }
    let previous = previous.filter(|_| !page.verbose());
    if previous.is_none_or(|previous| previous.fix != finding.fix) {
        page.remark("fix", &finding.fix);
    }
    if previous.is_none_or(|previous| previous.reproduce != finding.reproduce) {
        page.command("reproduce", &finding.reproduce);
    }
    if page.verbose() {
        page.remark("id", &finding.id);
    }
}

fn write_brief(page: &mut Page, findings: &[&Finding]) {
    let Some(first) = findings.first() else { return };
    page.gap();
    let label = format!("{}[{}]", first.severity.as_str(), first.rule);
    let message = format!("{} more; --verbose shows each in full", findings.len());
    page.heading(severity_style(first.severity), &label, &message);
    for finding in findings.iter().take(BRIEF_PER_RULE) {
        let named = finding.tools.iter().all(|tool| finding.message.contains(tool));
        let tools = if named { String::new() } else { format!("{}: ", list(&finding.tools, 2)) };
        page.quote("", (PLAIN, &format!("{tools}{}", finding.message)), 1);
    }
    if findings.len() > BRIEF_PER_RULE {
        page.quote("", (DIM, "…"), 1);
    }
}

fn write_folded(page: &mut Page, findings: &[&Finding]) {
    if findings.is_empty() {
        return;
    }
    let rules: Vec<_> = group(findings.iter().map(|finding| (finding.rule.as_str(), ())))
        .into_iter()
        .map(|(rule, _)| rule)
        .collect();
    let text = format!(
        "{} that --verbose shows: {}",
        count(findings.len(), "suggestion"),
        rules.join(", ")
    );
    page.gap();
    page.wrapped(&[(CYAN, "info"), (PLAIN, ": ")], &[(PLAIN, "  ")], (PLAIN, &text), FOLDED_LINES);
}
