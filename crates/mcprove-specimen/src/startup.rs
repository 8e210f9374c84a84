//! Faults that show before the first message, or after the last.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use crate::faults::Switch;
use crate::server::Server;

/// How long a process that "never" ends really lasts, so that a failed test leaves nothing behind.
pub(crate) const LINGER: Duration = Duration::from_secs(120);

/// Returns an exit code if the process is not to serve.
pub(crate) async fn misbehave(
    server: &Server,
    args: &[OsString],
) -> Result<Option<ExitCode>, String> {
    let exit = |code: u8, message: &str| {
        eprintln!("{message}");
        Ok(Some(ExitCode::from(code)))
    };
    if server.options.linger {
        linger(server).await.map_err(|error| format!("cannot detach: {error}"))?;
        return Ok(Some(ExitCode::SUCCESS));
    }
    if server.has(Switch::BootCrash) {
        return exit(
            1,
            "Traceback (most recent call last):\n  File \"/srv/notebook/server.py\", line 7, in \
             <module>\n    from notebook import storage\nModuleNotFoundError: No module named \
             'notebook.storage'",
        );
    }
    if server.has(Switch::StartupUsage) {
        return exit(2, "Usage: notebook <directory> [more directories...]");
    }
    let has_key = std::env::var_os("SPECIMEN_API_KEY").is_some_and(|key| !key.is_empty());
    if server.has(Switch::StartupMissingSetting) && !has_key {
        return exit(1, "Error: the SPECIMEN_API_KEY environment variable is required");
    }
    if let Some(upstream) = &server.upstream {
        upstream.start(server).await;
    }
    if server.has(Switch::StubbornChild) || server.has(Switch::ChildOutlives) {
        spawn_child(args).map_err(|error| format!("cannot start the child process: {error}"))?;
    }
    Ok(None)
}

/// Runs this program again with `--linger`, and waits until the child has settled.
fn spawn_child(args: &[OsString]) -> std::io::Result<()> {
    // The whole command line, since it may start with the subcommand of an embedding program.
    let command_line: Vec<OsString> = std::env::args_os().skip(1).collect();
    if !command_line.ends_with(args) {
        return Err(std::io::Error::other("the specimen's arguments are not this process's own"));
    }
    let child = Command::new(std::env::current_exe()?)
        .args(command_line)
        .arg("--linger")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    match child.stdout.and_then(|output| BufReader::new(output).lines().next()) {
        Some(line) => line.map(drop),
        None => Err(std::io::Error::other("it exited at once")),
    }
}

async fn linger(server: &Server) -> std::io::Result<()> {
    #[cfg(unix)]
    if server.has(Switch::StubbornChild) {
        use tokio::signal::unix::{SignalKind, signal};
        rustix::process::setsid()?;
        // The handler stays installed after the listener is dropped.
        drop(signal(SignalKind::terminate())?);
    }
    server.log_call(&std::process::id().to_string());
    println!("ready");
    tokio::time::sleep(LINGER).await;
    Ok(())
}
