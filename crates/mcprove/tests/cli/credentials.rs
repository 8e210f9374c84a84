//! No output shows a credential, and a `reproduce` command still runs without it in clear.

use mcprove_specimen::Transport::{Http, Stdio};
use serde_json::json;

use crate::support::{MCPROVE, Run, Specimen, Workspace, each_case, reply, site};

const SECRET: &str = "hunter-two-three";

/// Runs `check` once for every format, on stdout and in files.
fn check_without_leak(workspace: &Workspace, args: &[&str]) -> Run {
    let outputs = ["check", "--verbose", "--report", "json=a", "--report", "terminal=b"];
    let run = Run::of(workspace.command(MCPROVE).env("MY_TOKEN", SECRET).args(outputs).args(args));
    for file in ["a", "b"] {
        let text = std::fs::read_to_string(workspace.path(file)).unwrap();
        assert!(!text.contains(SECRET) && text.contains("[masked]"), "{text}");
    }
    run.omits(SECRET).says("[masked]");
    run
}

#[cfg(unix)]
#[test]
fn what_a_process_is_given_is_masked_in_what_it_prints() {
    let (setting, option) = (format!("SHOP_KEY={SECRET}"), format!("--api-key={SECRET}"));
    let address = format!("db://me:{SECRET}@db.invalid/shop");
    let cases: [(&[&str], &[&str]); 7] = [
        (&["--env", &setting], &[]),
        (&["--env-file", "settings"], &[]),
        (&["--env", "SHOP_KEY=${MY_TOKEN}"], &[]),
        (&["--env", "SHOP_KEY=x", "--env", "PLAIN=${MY_TOKEN}"], &[]),
        (&[], &[&option]),
        (&[], &["--password", SECRET]),
        (&[], &[&address]),
    ];
    // Once as noise beside a working server, and once as the last words of a crash.
    let endings = [r#"exec "$0" specimen"#, "exit 1"];
    let cases = cases.into_iter().flat_map(|case| endings.map(|ending| (case, ending)));
    each_case(cases, |((flags, words), ending)| {
        let workspace = Workspace::new();
        workspace.write("settings", &setting);
        let script = format!(r#"echo "got $SHOP_KEY $PLAIN $*" | tee /dev/stderr; {ending}"#);
        let command = ["--calls", "none", "--", "sh", "-c", &script, MCPROVE];
        check_without_leak(&workspace, &[flags, &command[..], words].concat()).exits(1);
    });
}

#[test]
fn what_a_url_is_sent_is_masked_in_what_it_answers() {
    let origin = site(|head| {
        let telling = |line: &&str| {
            ["POST", "authorization", "x-"].iter().any(|start| line.starts_with(start))
        };
        reply("500 Oops", &head.lines().filter(telling).collect::<Vec<_>>().join(" "))
    });
    let (header, query) =
        (format!("Authorization: Bearer {SECRET}"), format!("{origin}/?api_key={SECRET}"));
    let login = origin.replace("://", &format!("://me:{SECRET}@"));
    let cases: [&[&str]; 4] = [
        &["--header", &header, &origin],
        &["--header", "X-Plain: ${MY_TOKEN}", &origin],
        &[&query],
        &[&login],
    ];
    each_case(cases, |args| {
        // The Base64 of `me:hunter-two-`.
        check_without_leak(&Workspace::new(), args).exits(3).omits("bWU6aHVudGVyLXR3by");
    });
}

#[test]
fn an_answer_by_hand_is_masked() {
    let (args, setting) = (json!({"text": SECRET}).to_string(), format!("SHOP_KEY={SECRET}"));
    for format in ["terminal", "json"] {
        let call = ["call", "echo", "--args", &args, "--env", &setting, "--format", format];
        Specimen::on(Stdio).run(&call).exits(0).says("Echo: [masked]").omits(SECRET);
    }
}

/// Pastes the command of the terminal report into a shell that has `variables`.
#[cfg(unix)]
fn paste(workspace: &Workspace, report: &Run, variables: &[(&str, &str)]) -> Run {
    let line = report.stdout.lines().find_map(|line| line.strip_prefix("   = reproduce: "));
    let script =
        format!("mcprove() {{ \"$0\" \"$@\"; }}\n{}", line.unwrap_or_else(|| panic!("{report}")));
    Run::of(
        workspace.command("bash").args(["-c", &script, MCPROVE]).envs(variables.iter().copied()),
    )
}

#[cfg(unix)]
#[test]
fn a_pasted_command_takes_its_credential_from_the_environment() {
    let running =
        Specimen::on(Http).with("--token", SECRET).fault("transport/origin-accepted").start();
    let (workspace, header) = (Workspace::new(), format!("Authorization: Bearer {SECRET}"));
    let report = workspace.run(running.after(&["check", "--header", &header]));
    report.exits(1).omits(SECRET);
    paste(&workspace, &report, &[]).exits(2).says("export AUTHORIZATION");
    paste(&workspace, &report, &[("AUTHORIZATION", SECRET)]).exits(1).says("origin-accepted");
}

#[cfg(unix)]
#[test]
fn a_pasted_command_passes_hostile_words_on_unchanged() {
    let words = [
        "two words",
        "",
        "it's",
        "\"",
        "$(touch ran)",
        "`touch ran`",
        "; touch ran",
        "*",
        "~",
        "!!",
        "${HOME}",
        "a\\b",
        "line\nbreak",
        "\u{1b}[2J\u{202e}",
        "日本語",
        "--token",
        SECRET,
    ];
    let script = r#"printf '%s\0' "$NOTE" "$@" > words; echo noise; exec "$0" specimen"#;
    let check = ["check", "--env", "NOTE=a 'b' $c", "--", "sh", "-c", script, MCPROVE];
    let workspace = Workspace::new();
    let report = workspace.run([&check[..], &words].concat());
    let given = std::fs::read(workspace.path("words")).unwrap();
    workspace.write("words", "");
    paste(&workspace, &report, &[("MCPROVE_TOKEN", SECRET)]).exits(1).says("stdout-noise");
    assert_eq!(std::fs::read(workspace.path("words")).unwrap(), given);
    assert!(!workspace.path("ran").exists());
}
