//! Authorization, `login`, and what lies beneath a URL.

mod listener;
mod login;
mod proxy;
mod rules;
mod start;

use mcprove_specimen::Transport::Http;

use crate::support::{Run, Specimen};

fn oauth() -> Specimen {
    Specimen::on(Http).switch("--oauth")
}

/// A rule's status and reason: `skipped: only for HTTP`.
fn standing(run: &Run, rule: &str) -> String {
    let report = run.json();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["rule"] == rule);
    let text = |name: &str| check.unwrap()[name].as_str().unwrap_or("").to_owned();
    format!("{}: {}", text("status"), text("reason"))
}

#[track_caller]
fn stands(run: &Run, rule: &str, start: &str) {
    assert!(standing(run, rule).starts_with(start), "{rule} is {}\n{run}", standing(run, rule));
}

/// Each finding, as `severity rule`.
fn found(run: &Run) -> Vec<String> {
    let name = |finding: &serde_json::Value| {
        format!("{} {}", finding["severity"], finding["rule"]).replace('"', "")
    };
    run.findings().iter().map(name).collect()
}
