//! The client and the rules against servers on the official SDKs, which share none of our code.
//!
//! `.ci/run interop` builds the servers in `interop/` and runs these tests.

use mcprove_wire::Revision;
use serde_json::{Value, json};

use crate::support::{Guarded, MCPROVE, Run, Running, Workspace, browser, each_case, mcprove};

const INTEROP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../interop");
const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

/// One way to run a server.
#[derive(Debug)]
struct Mode {
    /// The server's own argument.
    name: &'static str,
    transport: &'static str,
    /// The newest revision of each era that it speaks.
    eras: &'static [&'static str],
    /// The revisions in which its `ask_name` tool can reach the client.
    elicits_in: &'static [&'static str],
}

const BOTH: &[&str] = &[LEGACY, MODERN];
const STDIO: Mode = Mode { name: "stdio", transport: "stdio", eras: BOTH, elicits_in: BOTH };
const HTTP: Mode = Mode { name: "http", transport: "http", ..STDIO };
const SSE: Mode = Mode { name: "sse", transport: "sse", eras: &[LEGACY], elicits_in: &[LEGACY] };

fn exercise(command: &[String], modes: impl IntoIterator<Item = Mode>, serves_all_kinds: bool) {
    each_case(modes, |mode| {
        let running =
            Running::start(&[command, &[mode.name.into()]].concat(), mode.name != "stdio");
        let run = |args: &[&str]| mcprove(running.after(args));

        let check = run(&[
            "check",
            "--format",
            "json",
            "--revision",
            "all",
            "--only",
            "protocol,transport,calls",
        ]);
        let report = check.exits(0).json();
        assert!(check.findings().iter().all(|finding| finding["severity"] == "info"), "{check}");
        let checks = report["checks"].as_array().unwrap();
        assert!(checks.iter().all(|rule| rule["status"] != "inconclusive"), "{check}");
        let newest = mode.eras.last().unwrap();
        let spoken = Revision::ALL.map(Revision::as_str).into_iter().filter(|date| date <= newest);
        assert_eq!(report["server"]["revisions"], Value::from_iter(spoken));
        assert_eq!(report["server"]["transport"], mode.transport);

        let text = "naïve 日本語 😀";
        for revision in mode.eras {
            let answer = |args: &[&str]| {
                run(&[args, &["--revision", revision]].concat())
                    .exits(0)
                    .stdout
                    .trim_end()
                    .to_owned()
            };
            assert_eq!(
                answer(&["call", "repeat", "--args", &json!({"text": text}).to_string()]),
                text
            );
            if serves_all_kinds {
                assert_eq!(answer(&["read", "interop://motto"]), "Measure twice.");
                assert_eq!(answer(&["prompt", "greet"]), "user: Say hello.");
            }
            if mode.elicits_in.contains(revision) {
                assert_eq!(answer(&["call", "ask_name"]), "decline");
            }
        }
    });
}

#[test]
#[ignore = "needs interop/typescript built"]
fn typescript_sdk() {
    let stateless = Mode { elicits_in: &[MODERN], ..HTTP };
    let sessions = Mode { name: "sessions", transport: "http", ..SSE };
    let command = ["node".into(), format!("{INTEROP}/typescript/dist/server.js")];
    exercise(&command, [STDIO, stateless, sessions, SSE], true);
}

#[test]
#[ignore = "needs interop/python/.venv"]
fn python_sdk() {
    let plain_json = Mode { name: "json", elicits_in: &[MODERN], ..HTTP };
    let command = [".venv/bin/python", "server.py"].map(|file| format!("{INTEROP}/python/{file}"));
    exercise(&command, [STDIO, HTTP, plain_json, SSE], true);
}

#[test]
#[ignore = "needs interop/rust built"]
fn rust_sdk() {
    let command = [format!("{INTEROP}/rust/target/debug/mcprove-interop-rmcp")];
    exercise(&command, [STDIO, HTTP].map(|mode| Mode { elicits_in: &[], ..mode }), false);
}

#[test]
#[ignore = "needs interop/python/.venv"]
fn login_at_the_python_sdks_authorization_server() {
    let command =
        [".venv/bin/python", "oauth_server.py"].map(|file| format!("{INTEROP}/python/{file}"));
    let server = Guarded::adopt(Workspace::new(), Running::start(&command, true), "");
    let is_clean =
        |check: &Run| check.findings().iter().all(|finding| finding["severity"] == "info");
    let check = server.check(&["--only", "auth"]);
    assert!(is_clean(check.exits(3)), "{check}");

    browser::sign_in(server.workspace.command(MCPROVE).args(["login", "guarded", "--no-keyring"]))
        .exits(0);
    server.run(&["call", "get_motto"]).exits(0).says("Measure twice.");
    let check = server.check(&["--only", "auth,protocol,transport", "--revision", "all"]);
    assert!(is_clean(check.exits(0).omits("inconclusive")), "{check}");

    server.run(&["logout"]).exits(0).says("revoked and removed");
    server.run(&["call", "get_motto"]).exits(3);
}
