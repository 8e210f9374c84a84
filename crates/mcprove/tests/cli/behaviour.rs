//! What tool calls may do, and what they cost.

use mcprove_specimen::Transport::{Http, Stdio};
use serde_json::{Value, json};

use crate::support::{Run, Specimen, Workspace, each_case};

const WRITERS: [&str; 7] = [
    "create_note",
    "update_note",
    "delete_note",
    "create_tag",
    "open_session",
    "close_session",
    "start_export",
];

/// Runs mcprove, and also returns the name of each tool that the specimen was asked for.
pub(crate) fn logged(specimen: Specimen, args: &[&str]) -> (Run, Vec<String>) {
    let workspace = Workspace::new();
    let log = workspace.path("calls.log");
    let run = specimen.with("--call-log", log.display()).run(args);
    (run, std::fs::read_to_string(log).unwrap_or_default().lines().map(str::to_owned).collect())
}

fn rules_of(run: &Run) -> Vec<Value> {
    run.findings().iter().map(|finding| finding["rule"].clone()).collect()
}

#[test]
fn a_default_run_never_calls_a_writing_tool() {
    let commands: [&[&str]; 2] = [&["check", "--thorough"], &["fuzz", "--count", "150"]];
    let cases = ["policy:unmarked-writer", "policy:mismarked-writer"]
        .into_iter()
        .flat_map(|fault| commands.map(|command| (fault, command)));
    each_case(cases, |(fault, command)| {
        let (run, called) = logged(Specimen::on(Stdio).fault(fault), command);
        assert!(called.iter().any(|tool| tool == "get_note"), "{fault}: {called:?}");
        assert!(called.iter().all(|tool| !WRITERS.contains(&tool.as_str())), "{fault}: {called:?}");
        run.says("not called").says("--sandbox");
    });
}

#[test]
fn the_globs_refine_the_mode() {
    let (_, called) = logged(
        Specimen::on(Stdio),
        &["check", "--calls", "none", "--allow-tool", "*_tag*", "--deny-tool", "list_*"],
    );
    assert!(!called.is_empty() && called.iter().all(|tool| tool == "create_tag"), "{called:?}");
    assert_eq!(logged(Specimen::on(Stdio), &["check", "--calls", "none"]).1, [""; 0]);
}

#[test]
fn a_deleting_tool_that_only_a_glob_lets_in_finds_nothing_to_delete() {
    let report = Specimen::on(Stdio)
        .check(&[
            "--thorough",
            "--only",
            "calls",
            "--allow-tool",
            "delete_note",
            "--allow-tool",
            "update_note",
        ])
        .json();
    for tool in [json!("delete_note"), json!("update_note")] {
        let is_among = |list: &str| report["calls"][list].as_array().unwrap().contains(&tool);
        assert!(is_among("called") && !is_among("worked"), "{tool}");
    }
}

#[test]
fn a_tool_that_hangs_is_called_once_and_the_rest_go_on() {
    each_case(["calls/hang", "calls/hang:blocking"], |fault| {
        let (run, called) = logged(
            Specimen::on(Stdio).fault(fault),
            &["check", "--format", "json", "--calls", "all", "--timeout", "3s"],
        );
        assert_eq!(called.iter().filter(|tool| *tool == "get_quota").count(), 1, "{fault}");
        assert_eq!(
            (rules_of(&run), &run.findings()[0]["tools"]),
            (vec![json!("calls/hang")], &json!(["get_quota"]))
        );
        let calls = &run.json()["calls"];
        assert_eq!(
            calls["worked"].as_array().unwrap().len() + 1,
            calls["called"].as_array().unwrap().len(),
            "{calls}"
        );
    });
}

#[test]
fn a_crash_is_blamed_on_one_call_and_the_run_goes_on() {
    let run = Specimen::on(Stdio).fault("calls/crash").fault("errors/thin-success").check(&[]);
    assert_eq!(rules_of(&run), ["calls/crash", "errors/thin-success"]);
    assert_eq!(
        (&run.findings()[0]["tools"], &run.findings()[0]["confidence"]),
        (&json!(["get_quota"]), &json!("high"))
    );
}

#[test]
fn the_graph_shows_prerequisites_feeds_and_teardowns() {
    let report = Specimen::on(Http).check(&["--calls", "all", "--only", "sequence"]).json();
    let links = report["calls"]["graph"].as_array().unwrap();
    for (from, kind, to) in [
        ("open_session", "prerequisite", "read_session"),
        ("start_export", "feeds", "get_export_status"),
        ("create_note", "teardown", "delete_note"),
    ] {
        let is_it = |link: &Value| {
            link["from"] == from
                && link["kind"] == kind
                && link["to"] == to
                && link["confirmed"] == true
        };
        assert!(links.iter().any(is_it), "{from} {kind} {to}: {links:?}");
    }
}

#[test]
fn the_config_gives_values_and_pins_the_error_envelope() {
    let (workspace, running) = (Workspace::new(), Specimen::on(Stdio).start());
    let findings = |config: &str| {
        let arguments = [
            "check",
            "--format",
            "json",
            "--only",
            "consistency/error-envelope",
            "--calls",
            "none",
            "--allow-tool",
            "get_note",
        ];
        workspace.write("mcprove.toml", config).run(running.after(&arguments)).findings()
    };
    assert_eq!(findings("errors.envelope = ['error', 'code', 'hint']"), [Value::Null; 0]);
    let found =
        findings("errors.envelope = ['error', 'retry']\nvalues.note_id = 'from-the-config'");
    assert_eq!(
        (&found[0]["severity"], &found[0]["evidence"][0]["request"]["params"]["arguments"]),
        (&json!("warning"), &json!({"note_id": "from-the-config"}))
    );
}

#[test]
fn two_runs_give_the_same_findings() {
    let specimen = Specimen::on(Stdio)
        .fault("calls/lost-write")
        .fault("errors/stack-trace")
        .fault("sequence/unactionable");
    let outline = || {
        specimen
            .check(&["--calls", "all"])
            .findings()
            .iter()
            .map(|finding| json!([finding["id"], finding["tools"]]))
            .collect::<Vec<_>>()
    };
    let first = outline();
    assert_eq!((first.len(), &first), (3, &outline()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_handles_its_upstream_well_only_has_its_hosts_listed() {
    let settings = [
        "--env",
        "SPECIMEN_UPSTREAM_URL=http://api.notebook.test",
        "--env",
        "SPECIMEN_API_KEY=dummy-notebook-key",
    ];
    let run = Specimen::on(Stdio).check(&[&["--sandbox", "--thorough"], &settings[..]].concat());
    assert_eq!(rules_of(&run), ["upstream/hosts"]);
    assert_eq!(run.findings()[0]["evidence"][0]["text"], "api.notebook.test (with a credential)");
    let report = run.json();
    for rule in [
        "upstream/masked",
        "upstream/hang",
        "errors/missing-credential",
        "errors/bad-credential",
        "security/secret-leak",
    ] {
        assert!(
            report["checks"]
                .as_array()
                .unwrap()
                .contains(&json!({"rule": rule, "status": "pass", "reason": ""})),
            "{rule}"
        );
    }
}
