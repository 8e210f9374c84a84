//! What `rules` and `explain` show.

use mcprove_engine::Rule;

use super::Layout;
use super::page::{BOLD, PLAIN, Page, severity_style};

pub fn rules(rules: &[&Rule], layout: Layout) -> String {
    let mut page = Page::new(layout);
    let id_width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    for family in rules.chunk_by(|one, next| one.family() == next.family()) {
        page.gap();
        for rule in family {
            let id = format!("{:id_width$}  ", rule.id);
            let severity = format!("{:9}", rule.severity.as_str());
            let label = [(BOLD, id.as_str()), (severity_style(rule.severity), &severity)];
            let column = id.len() + severity.len();
            // A narrow terminal has no room for a third column.
            let indent = if layout.width >= column + 40 { column } else { 4 };
            page.paragraph(&label, indent, PLAIN, rule.summary);
        }
    }
    page.finish()
}

pub fn explanation(rule: &Rule, layout: Layout) -> String {
    let mut page = Page::new(layout);
    let label = format!("{}[{}]", rule.severity.as_str(), rule.id);
    page.heading(severity_style(rule.severity), &label, rule.summary);
    let requirements = rule.requirements.join(", ");
    for (title, text) in [("Why", rule.why), ("Fix", rule.fix), ("Requirements", &requirements)] {
        if text.is_empty() {
            continue;
        }
        page.gap();
        page.line(&[(BOLD, title)]);
        for line in text.lines() {
            page.paragraph(&[(PLAIN, "  ")], 2, PLAIN, line);
        }
    }
    page.finish()
}
