use std::collections::HashSet;

use mcprove_specimen::faults;

use crate::support::command;

#[test]
fn every_fault_is_listed_once_and_parses() {
    let names: HashSet<&str> = faults().iter().map(|fault| fault.name).collect();
    assert_eq!(names.len(), faults().len());
    let args: Vec<&str> = names.iter().flat_map(|name| ["--fault", name]).collect();
    let output = command(&args).arg("--list-faults").output().unwrap();
    assert!(output.status.success());
    let listing = String::from_utf8(output.stdout).unwrap();
    let listed: HashSet<&str> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(listed, names);
}

#[test]
fn bad_settings_exit_2_and_name_the_cause() {
    let mut keyless = command(&[]);
    keyless.env("SPECIMEN_UPSTREAM_URL", "http://upstream.invalid");
    for (mut command, cause) in [
        (command(&["--fault", "calls/hagn"]), "the nearest is `calls/hang`"),
        (command(&["--fault", "transport/origin-accepted"]), "--transport http or sse"),
        (command(&["--fault", "upstream/masked"]), "SPECIMEN_UPSTREAM_URL"),
        (command(&["--revisions", "2020-01-01"]), "2026-07-28"),
        (keyless, "SPECIMEN_API_KEY"),
    ] {
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{stderr}");
        assert!(stderr.contains(cause), "{stderr}");
    }
}
