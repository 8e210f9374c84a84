//! `list`, `call`, `read` and `prompt`, and through them the raw client on every transport.

use mcprove_specimen::Transport::{Http, Sse, Stdio};
use serde_json::{Value, json};

use crate::support::{Specimen, Workspace, each_case};

/// Each transport and reply style in each era.
fn every_way() -> Vec<Specimen> {
    let styles = [(Stdio, "json"), (Http, "json"), (Http, "sse"), (Http, "resumed"), (Sse, "json")];
    let eras = |(transport, replies)| {
        let revisions = ["2025-11-25", "2026-07-28"].into_iter();
        revisions.take(if transport == Sse { 1 } else { 2 }).map(move |revision| {
            Specimen::on(transport).with("--replies", replies).with("--revisions", revision)
        })
    };
    styles.into_iter().flat_map(eras).collect()
}

#[test]
fn every_page_of_every_list_is_read() {
    let list = |specimen: &Specimen, page_size: usize| {
        let paged = specimen.clone().with("--page-size", page_size);
        paged.run(&["list", "--format", "json"]).exits(0).json()
    };
    each_case(every_way(), |specimen| {
        let whole = list(specimen, 1000);
        for member in ["tools", "prompts", "resources"] {
            assert!(whole[member].as_array().unwrap().len() > 1, "{member}");
        }
        assert_eq!(list(specimen, 1), whole);
    });
}

#[test]
fn a_list_that_loops_is_shown_once_and_called_incomplete() {
    let run = Specimen::on(Stdio).fault("protocol/pagination-loop").run(&["list"]);
    run.exits(3).says("entries may be missing");
    assert_eq!(run.stdout.matches("  echo(").count(), 1, "{run}");
}

#[test]
fn a_saved_list_is_a_catalog() {
    let (workspace, running) = (Workspace::new(), Specimen::on(Stdio).start());
    workspace.run(running.after(&["list", "--format", "json", "-o", "saved.json"])).exits(0);
    let live = workspace.run(running.after(&["check", "--format", "json"])).json();
    let saved = workspace.run(["check", "--format", "json", "--catalog", "saved.json"]);
    assert_eq!(saved.exits(0).json()["catalog"], live["catalog"]);
}

/// As requests of the server's own in the handshake era, and as `input_required` rounds after it.
#[test]
fn a_server_gets_its_roots_sampling_and_elicitation() {
    each_case(every_way(), |specimen| {
        let run = specimen.run(&["call", "get_client_context"]);
        let expected = json!({
            "roots": {"count": 0},
            "sampling": {"model": "mcprove"},
            "elicitation": {"action": "decline"},
        });
        assert_eq!(run.exits(0).json(), expected);
    });
}

#[test]
fn text_comes_back_unchanged() {
    let text = "naïve 日本語 😀 \"quoted\"\nsecond line\u{2028}";
    let args = json!({"text": text}).to_string();
    each_case(every_way(), |specimen| {
        let run = specimen.run(&["call", "echo", "--args", &args, "--format", "json"]);
        assert_eq!(run.exits(0).json()["content"][0]["text"], format!("Echo: {text}"));
    });
}

#[test]
fn an_argument_that_a_header_must_repeat_is_sent_there_too() {
    let specimen = Specimen::on(Http).with("--page-size", 1);
    let tools = specimen.run(&["list", "--format", "json"]).json()["tools"].take();
    let quota = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "get_quota").unwrap();
    let region: &Value = &quota["inputSchema"]["properties"]["region"];
    assert_eq!(region["x-mcp-header"], "Region");
    let args = json!({"region": region["enum"][0]}).to_string();
    specimen.run(&["call", "get_quota", "--args", &args]).exits(0);
}

#[test]
fn resources_and_prompts_are_shown_as_a_model_would_get_them() {
    let specimen = Specimen::on(Stdio);
    specimen
        .run(&["read", "notebook://sample.bin"])
        .exits(0)
        .says("[application/octet-stream data]");
    let prompt = specimen.run(&["prompt", "draft_note", "--args", r#"{"topic": "leeks"}"#]);
    prompt.exits(0).says("user:").says("leeks");
}

#[test]
fn the_exit_code_tells_a_refusal_from_no_answer() {
    let specimen = Specimen::on(Stdio);
    specimen.run(&["call", "no_such_tool"]).exits(1).says("error -32602");
    specimen.run(&["call", "echo"]).exits(1).says("isError:");
    let quota = ["call", "get_quota", "--args", r#"{"region": "europe"}"#, "--timeout", "2s"];
    specimen.clone().fault("calls/hang").run(&quota).exits(3).says("no answer");
    specimen.fault("calls/crash").run(&quota).exits(3).says("the process exited with code 1");
}
