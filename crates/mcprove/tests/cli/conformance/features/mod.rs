//! Breaches of the features above the base protocol.

mod asking;
mod catalog;
mod notifications;
mod results;
mod tasks;

use mcprove_specimen::Transport::{Http, Stdio};
use serde_json::{Value, json};

use super::Breach;
use crate::support::{Guarded, Specimen, Workspace, each_case};

pub(super) fn breaches() -> Vec<Breach> {
    let lists = [
        asking::breaches,
        asking::with_every_call,
        catalog::breaches,
        notifications::breaches,
        results::breaches,
        tasks::breaches,
    ];
    lists.iter().flat_map(|list| list()).collect()
}

impl Breach {
    fn without_calls(self) -> Self {
        self.options(&["--calls", "none"])
    }

    /// Lets mcprove call this tool and no other, which saves most of the time.
    fn calling(self, tool: &'static str) -> Self {
        self.without_calls().options(&["--allow-tool", tool])
    }

    /// Makes the response to `selector` this result.
    fn answer(self, selector: &str, result: Value) -> Self {
        self.patch(format!("{selector} /result {result}")).patch(format!("{selector} /error"))
    }

    /// Makes the response to `selector` an error.
    fn refuse(self, selector: &str, code: i64) -> Self {
        self.fail(selector, json!({"code": code, "message": "No."}))
    }

    fn fail(self, selector: &str, error: Value) -> Self {
        self.patch(format!("{selector} /error {error}")).patch(format!("{selector} /result"))
    }

    /// Sends a notification before the message that `selector` picks.
    fn notify(self, selector: &str, name: &str, params: Value) -> Self {
        self.inject(notification(selector, name, params))
    }

    fn notify_after(self, selector: &str, name: &str, params: Value) -> Self {
        self.with("--inject-after", notification(selector, name, params))
    }
}

fn notification(selector: &str, name: &str, params: Value) -> String {
    let method = format!("notifications/{name}");
    format!("{selector} {}", json!({"jsonrpc": "2.0", "method": method, "params": params}))
}

const RULES: &str = "protocol/content,protocol/bad-request-served,protocol/completion,protocol/listing,\
    protocol/caching,protocol/logging,protocol/progress,protocol/cancellation,protocol/subscription,\
    protocol/input-required,protocol/roots,protocol/sampling,protocol/elicitation,protocol/task-support,\
    protocol/task-lifecycle,protocol/task-extension";

fn with_status(report: &Value, status: &str) -> Vec<String> {
    let checks =
        report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == status);
    checks.map(|check| check["rule"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_correct_specimen_passes_every_feature_rule_when_probed_thoroughly() {
    each_case([Stdio, Http], |transport| {
        let specimen = Specimen::on(*transport).with("--revisions", "2025-11-25,2026-07-28");
        let run = specimen.check(&["--thorough", "--calls", "all", "--only", RULES]);
        let mut expected: Vec<&str> = RULES.split(',').collect();
        // Over HTTP, 2026-07-28 has no message that cancels.
        expected.retain(|rule| *transport == Stdio || *rule != "protocol/cancellation");
        assert_eq!(with_status(&run.json(), "pass"), expected, "{run}");
    });
}

#[test]
fn a_feature_that_was_never_seen_is_skipped() {
    let run = Specimen::on(Stdio)
        .with("--revisions", "2025-06-18")
        .check(&["--calls", "none", "--only", RULES]);
    let passed = ["content", "bad-request-served", "completion", "listing", "logging"];
    assert_eq!(with_status(&run.json(), "pass"), passed.map(|name| format!("protocol/{name}")));
    assert_eq!(with_status(&run.json(), "skipped").len(), RULES.split(',').count() - passed.len());
}

#[test]
fn the_feature_probes_call_no_tool_that_is_denied() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("calls");
    let denied = ["--deny-tool", "count_words", "--deny-tool", "get_client_context"];
    let specimen = Specimen::on(Stdio)
        .with("--revisions", "2025-11-25,2026-07-28")
        .with("--call-log", log.display());
    specimen.check(&[&["--thorough", "--only", RULES], &denied[..]].concat()).exits(0);
    let called = std::fs::read_to_string(log).unwrap();
    assert!(called.contains("echo"));
    for name in ["count_words", "get_client_context", "create_", "delete_", "update_"] {
        assert!(!called.contains(name), "{name} was called");
    }
}

#[test]
fn a_task_is_exposed_only_if_every_identity_can_read_it() {
    let identity = |name: &str| {
        format!(
            "[servers.guarded.identities.{name}]\ntoken = 'specimen-{name}-token'\nmay_call = ['echo']\n"
        )
    };
    let owner = "headers = { Authorization = 'Bearer specimen-admin-token' }\n";
    let cases = [(["admin", "reader"], 1), (["admin", "expired"], 0)];
    each_case(cases, |(names, expected)| {
        let running = Specimen::on(Http).switch("--oauth").start();
        let guarded = Guarded::adopt(
            Workspace::new(),
            running,
            &[owner.into(), names.map(identity).concat()].concat(),
        );
        let rules = "protocol/task-extension,protocol/task-lifecycle";
        let run = guarded.run(&[
            "check",
            "--format",
            "json",
            "--only",
            rules,
            "--calls",
            "none",
            "--allow-tool",
            "count_words",
        ]);
        assert_eq!(run.findings().len(), expected * 2, "{run}");
        assert!(!run.stdout.contains("specimen-reader-token"));
    });
}
