use std::net::{TcpListener, TcpStream};

use mcprove_specimen::Transport::Http;

use crate::support::{MCPROVE, Specimen, Workspace, mcprove};

/// Below the range from which the system gives out ports, so that no other test takes it meanwhile.
fn free_port(from: u16) -> u16 {
    let from = from + u16::try_from(std::process::id() % 4000).unwrap();
    (from..).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

#[test]
fn the_server_is_started_for_the_run_and_stopped_after_it() {
    let port = free_port(20_000);
    let url = format!("http://127.0.0.1:{port}/mcp");
    let words = [
        MCPROVE,
        "specimen",
        "--transport",
        "http",
        "--port",
        &port.to_string(),
        "--token",
        "a-private-word",
    ];
    let line = shlex::try_join(words).unwrap();
    mcprove(["check", "--only", "auth", "--start", &line, &url])
        .exits(3)
        .says("auth/no-challenge")
        .omits("a-private-word");
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    let workspace = Workspace::new();
    workspace.write(
        "mcprove.toml",
        format!("[servers.own]\nurl = '{url}'\nstart = {}", serde_json::json!(words[..6])),
    );
    workspace.run(["list", "own"]).exits(0).says("search_notes");
}

#[test]
fn a_start_that_fails_says_why() {
    let url = format!("http://127.0.0.1:{}/mcp", free_port(25_000));
    let start = |command: &str, url: &str| mcprove(["check", "--start", command, url]);
    let specimen = shlex::try_join([MCPROVE, "specimen"]).unwrap();
    start(&format!("{specimen} --no-such-flag"), &url)
        .exits(3)
        .says("exited with code 2")
        .says("--no-such-flag");
    mcprove(["list", "--startup-timeout", "50ms", "--start", &specimen, &url])
        .exits(3)
        .says("did not answer within 50ms");
    start("mcprove-no-such-program", &url).exits(2).says("command not found");
    start("make && ./server", &url).exits(2).says("no shell runs it");
    start(&specimen, "http://specimen.invalid/mcp").exits(2).says("on this machine");
    start(&specimen, &Specimen::on(Http).start().target[0])
        .exits(2)
        .says("listens at the URL already");
}

#[cfg(unix)]
#[test]
fn a_credential_in_its_log_is_a_leak() {
    let port = free_port(10_000).to_string();
    let words = [
        "sh",
        "-c",
        r#"printenv SPECIMEN_API_KEY >&2; exec "$0" specimen --transport http --port "$1""#,
        MCPROVE,
        &port,
    ];
    let (line, url) = (shlex::try_join(words).unwrap(), format!("http://127.0.0.1:{port}/mcp"));
    mcprove([
        "check",
        "--only",
        "security/secret-leak",
        "--env",
        "SPECIMEN_API_KEY=a-private-word",
        "--start",
        &line,
        &url,
    ])
    .exits(1)
    .says("written to the server's log")
    .omits("a-private-word");
}
