//! How a cell ends.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal};

use crate::harness::{Guest, home, tests, text, until};

tests![
    the_child_exits_as_the_server_does,
    a_signal_to_the_group_reaches_the_server,
    helpers_that_outlive_the_server_are_named_and_killed,
    dropping_the_cell_kills_everything,
    killing_mcprove_kills_everything,
];

/// Makes a test's own process play mcprove, for another to kill.
const VICTIM_VARIABLE: &str = "SANDBOX_TEST_VICTIM";

/// A word for a helper's command line that no other test uses.
fn mark() -> String {
    text(&home("helper")).to_owned()
}

fn helper_is_running() -> bool {
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes.any(|process| {
        fs::read_to_string(process.path().join("cmdline")).is_ok_and(|line| line.contains(&mark()))
    })
}

async fn guest_with_helper() -> Guest {
    let mut guest = Guest::plain().await;
    guest.does(&["leave-helper", &mark()]).await;
    until(helper_is_running).await;
    guest
}

async fn the_child_exits_as_the_server_does() {
    let mut guest = Guest::plain().await;
    let file = guest.cell.scratch().join("last-words");
    guest.does(&["write", text(&file), "bye"]).await;
    drop(guest.child.stdin.take());
    assert_eq!(guest.child.wait().await.unwrap().code(), Some(0));
    assert_eq!(guest.cell.survivors(), [""; 0]);
    assert_eq!(guest.cell.read_file(&file).unwrap(), b"bye");

    let mut guest = Guest::plain().await;
    guest.tell(&["terminate"]).await;
    assert_eq!(guest.child.wait().await.unwrap().signal(), Some(Signal::TERM.as_raw()));
}

async fn a_signal_to_the_group_reaches_the_server() {
    let mut guest = guest_with_helper().await;
    let _open_stdin = guest.child.stdin.take();
    rustix::process::kill_process_group(
        Pid::from_raw(guest.child.id().unwrap() as i32).unwrap(),
        Signal::TERM,
    )
    .unwrap();
    assert_eq!(guest.child.wait().await.unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert_eq!(guest.cell.survivors().len(), 1, "the cell outlived the signal");
}

async fn helpers_that_outlive_the_server_are_named_and_killed() {
    let mut guest = guest_with_helper().await;
    guest.tell(&["exit", "7"]).await;
    assert_eq!(guest.child.wait().await.unwrap().code(), Some(7));
    assert!(matches!(guest.cell.survivors().as_slice(), [command] if command.ends_with(&mark())));
    assert!(!helper_is_running());
}

async fn dropping_the_cell_kills_everything() {
    let mut guest = guest_with_helper().await;
    let _open_stdin = guest.child.stdin.take();
    drop(guest.cell);
    assert_eq!(guest.child.wait().await.unwrap().signal(), Some(Signal::KILL.as_raw()));
    assert!(!helper_is_running());
}

async fn killing_mcprove_kills_everything() {
    if std::env::var_os(VICTIM_VARIABLE).is_some() {
        let _guest = guest_with_helper().await;
        return std::future::pending().await;
    }
    let temporary = home("temporary");
    fs::create_dir(&temporary).unwrap();
    let mut victim = tokio::process::Command::new(std::env::current_exe().unwrap());
    let mut victim = victim
        .env(VICTIM_VARIABLE, "1")
        .env("TMPDIR", &temporary)
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    until(helper_is_running).await;
    victim.kill().await.unwrap();
    until(|| !helper_is_running()).await;
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}
