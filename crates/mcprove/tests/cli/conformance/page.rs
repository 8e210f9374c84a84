//! Writes `docs/conformance.md`.

use std::fmt::Write;

use mcprove_engine::{Level, Requirement, requirements, rules};

const INTRODUCTION: &str = "# Conformance

<!-- Generated from the rules by `MCPROVE_BLESS=1 cargo test docs::`. -->

Each duty that the specification puts on a server has an id here. The ids, areas and levels are \
model-labelled, and where the text only implies a duty, its level is a judgement. For each rule \
and requirement below, a test breaks the requirement and the rule's finding must name it.

A finding lists the requirements that it breaks. `mcprove check --revision all` ends with a \
matrix of areas and revisions, in which a requirement has passed only if that run put it to the \
test in that revision. Many are about messages that a server may never send, and stay unobserved.

## Coverage

Of the requirements that a client can observe, those that a rule checks:

| Area | MUST | SHOULD |
|---|---|---|
";

fn checking(row: &Requirement) -> Vec<String> {
    let claiming = rules().filter(|rule| rule.requirements.contains(&row.id));
    claiming.map(|rule| format!("[`{}`](rules.md#{})", rule.id, rule.id.replace('/', ""))).collect()
}

fn coverage(rows: &[Requirement], level: Level) -> (usize, usize) {
    let observable = || rows.iter().filter(|row| row.observable && row.level == level);
    (observable().filter(|row| !checking(row).is_empty()).count(), observable().count())
}

pub(crate) fn page() -> String {
    let mut page = String::from(INTRODUCTION);
    let areas = || requirements().chunk_by(|one, next| one.area == next.area);
    let [must, should] = [Level::Must, Level::Should].map(|level| {
        let (checked, all) = coverage(requirements(), level);
        format!("**{checked} of {all} ({}%)**", 100 * checked / all)
    });
    let _ = writeln!(page, "| **All** | {must} | {should} |");
    for rows in areas() {
        let [must, should] =
            [Level::Must, Level::Should].map(|level| match coverage(rows, level) {
                (_, 0) => String::new(),
                (checked, all) => format!("{checked} of {all}"),
            });
        let _ = writeln!(page, "| [{0}](#{0}) | {must} | {should} |", rows[0].area);
    }
    for rows in areas() {
        let head = "| Requirement | Level | Revisions | Checked by |\n|---|---|---|---|";
        let _ = writeln!(page, "\n## {}\n\n{head}", rows[0].area);
        for row in rows {
            let revisions = match (row.revisions.start(), row.revisions.end()) {
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first} to {last}"),
            };
            let rules = match (checking(row), row.gap) {
                (rules, _) if !rules.is_empty() => rules.join(", "),
                (_, Some(gap)) => format!("None: {gap}."),
                _ if row.observable => "None.".into(),
                _ => "None: a client cannot observe it.".into(),
            };
            let _ =
                writeln!(page, "| `{}` | {} | {revisions} | {rules} |", row.id, row.level.as_str());
        }
    }
    page
}
