//! When payloads are sent, and the two halves of the score.

use mcprove_specimen::Transport::{Http, Stdio};
use serde_json::{Value, json};

use crate::support::{Specimen, Workspace};

#[test]
fn payloads_need_the_users_word() {
    let status = |options: &[&str]| {
        Specimen::on(Stdio)
            .fault("security/sql-injection")
            .check(&[&["--only", "security/sql-injection"], options].concat())
            .json()["checks"][0]["status"]
            .clone()
    };
    assert_eq!([status(&[]), status(&["--authorized"])], ["skipped", "fail"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_canary_is_inside_the_sandbox_too() {
    Specimen::on(Stdio)
        .fault("security/path-traversal")
        .check(&["--sandbox", "--only", "security/path-traversal"])
        .exits(1);
}

#[test]
fn a_throttle_is_reported_with_its_threshold() {
    Specimen::on(Http)
        .run(&["check", "--only", "security/no-rate-limit"])
        .exits(0)
        .says("throttled after 99 requests")
        .says("Retry-After: 1");
}

#[test]
fn a_tool_name_that_another_server_has_is_shadowing() {
    let (workspace, running) = (Workspace::new(), Specimen::on(Stdio).start());
    workspace
        .write("other.json", json!([{"name": "get_note"}, {"name": "get_weather"}]).to_string());
    let run = workspace.run(running.after(&[
        "check",
        "--format",
        "json",
        "--only",
        "security/shadowing",
        "--alongside",
        "other.json",
    ]));
    assert_eq!(run.findings()[0]["tools"], json!(["get_note"]));
}

#[test]
fn each_half_runs_alone_and_leaves_the_other_null() {
    let scores = |half: &[&str]| {
        Specimen::on(Stdio).fault("security/hidden-text").check(half).json()["scores"].clone()
    };
    let (quality, security) = (scores(&["--quality"]), scores(&["--security"]));
    assert_eq!(
        [&quality["quality"], &quality["security"], &quality["overall"]],
        [&json!(1.0), &Value::Null, &Value::Null]
    );
    assert_eq!(
        [&security["quality"], &security["gains"][0]["rule"]],
        [&Value::Null, &json!("security/hidden-text")]
    );
}
