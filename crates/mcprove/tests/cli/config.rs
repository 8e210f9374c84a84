//! `mcprove.toml`, and which of it and the flags wins.

use mcprove_specimen::Transport::{Http, Stdio};
use serde_json::json;

use crate::support::{MCPROVE, Run, Specimen, Workspace, each_case};

const NOISE: &str = "transport/stdout-noise";

/// Checks a specimen whose one fault is `NOISE`, an error.
fn check(config: &str, flags: &[&str]) -> Run {
    let running = Specimen::on(Stdio).fault(NOISE).start();
    let args = running.after(&[&["check", "--calls", "none"], flags].concat());
    Workspace::new().write("mcprove.toml", config).run(args)
}

#[test]
fn a_rule_can_be_regraded_or_turned_off() {
    check("", &[]).exits(1);
    let regraded = format!("[rules]\n'{NOISE}' = 'warning'");
    check(&regraded, &[]).exits(0).says(&format!("warning[{NOISE}]"));
    let off = format!("[rules]\n'{NOISE}' = 'off'");
    check(&off, &[]).exits(0).omits(NOISE);
    check(&off, &["--only", NOISE]).exits(1);
}

#[test]
fn flags_beat_the_file() {
    check("[check]\nfail_on = 'never'", &[]).exits(0).says(NOISE);
    check("[check]\nfail_on = 'never'", &["--fail-on", "error"]).exits(1);
    check("[check]\nskip = ['transport']", &[]).exits(0);
    check("[check]\nskip = ['transport']", &["--only", NOISE]).exits(1);
}

#[test]
fn the_contract_rules_can_be_tuned() {
    let cases = [
        ("min_description_length = 1000", "contract/thin-description"),
        ("example_pattern = '^Sample call:'", "contract/no-example"),
        ("expected_tools = ['echo']", "contract/unexpected-catalog"),
        ("max_catalog_tokens = 100", "contract/token-cost"),
        ("max_tool_tokens = 100", "contract/token-cost"),
    ];
    each_case(cases, |(setting, rule)| {
        let flags = ["--only", rule, "--fail-on", "info"];
        check("", &flags).exits(0);
        check(&format!("[contract]\n{setting}"), &flags).exits(1).says(rule);
    });
}

#[test]
fn a_mistake_is_shown_with_its_line() {
    let run = check("[check]\ntimeuot = '2s'", &[]);
    run.exits(2).says("mcprove.toml:2:1").says("did you mean `timeout`?");
    check("format = 2", &[]).exits(2).says("upgrade mcprove");
}

#[test]
fn a_server_can_be_named() {
    let remote = Specimen::on(Http).with("--token", "open-sesame").start();
    let config = format!(
        "[servers.local]\ncommand = {}\nargs = ['specimen', '--fault', '{NOISE}']\n\
         [servers.remote]\nurl = '{}'\nheaders = {{ Authorization = 'Bearer ${{WORD}}' }}",
        json!(MCPROVE),
        remote.target[0]
    );
    let workspace = Workspace::new();
    workspace.write("mcprove.toml", config);
    workspace.run(["check", "local"]).exits(1).says(&format!("--only {NOISE} local"));
    workspace.run(["check", "locall"]).exits(2).says("did you mean `local`?");
    workspace.run(["list", "remote"]).exits(2).says("WORD, which is not set");
    Run::of(workspace.command(MCPROVE).env("WORD", "open-sesame").args(["list", "remote"]))
        .exits(0);
}

#[test]
fn a_named_client_makes_its_own_limits_errors() {
    let dotted = Specimen::on(Stdio).fault("portability/tool-name");
    dotted.check(&["--only", "portability", "--client", "openai"]).exits(1);
    dotted.check(&["--only", "portability", "--client", "gemini"]).exits(0);
}
