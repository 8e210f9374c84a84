//! The two processes between mcprove and the server.
//!
//! The *keeper* is mcprove's child. It makes the namespaces, and later exits as the server did. Its child is
//! *process 1* of the cell, which builds the rest and starts the server. When that ends, Linux kills the whole cell.

mod confine;
mod mounts;
mod netlink;
mod network;
mod system;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use super::control::{self, Plan, Report};

const MAX_SURVIVORS: usize = 32;
const MAX_COMMAND_LINE_BYTES: u64 = 400;
/// A helper that was told to stop, or whose pipe has just closed, gets a second to go.
const SURVIVOR_CHECKS: usize = 50;
const SURVIVOR_PAUSE: Duration = Duration::from_millis(20);

/// Names the step that failed.
trait During<T> {
    fn during(self, step: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, step: impl Display) -> io::Result<T> {
        self.map_err(Into::into)
            .map_err(|error| io::Error::new(error.kind(), format!("{step}: {error}")))
    }
}

/// The whole life of the binary when it is run with [`INIT_ARGUMENT`](crate::sandbox::INIT_ARGUMENT).
pub fn init() -> ExitCode {
    let outcome = system::close_inherited_descriptors()
        .and_then(|()| io::stdin().as_fd().try_clone_to_owned());
    let outcome = outcome.map(UnixStream::from).and_then(|control| {
        keep(&control).or_else(|error| {
            control::send(&control, &Report::SetupFailed(error.to_string()), &[])
                .map(|()| ExitCode::FAILURE)
        })
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("mcprove: this argument is for the sandbox's own use: {error}");
        ExitCode::from(2)
    })
}

fn keep(control: &UnixStream) -> io::Result<ExitCode> {
    rustix::net::sockopt::socket_type(control)?;
    let mut line = String::new();
    BufReader::new(control).read_line(&mut line)?;
    let plan: Plan = serde_json::from_str(&line).during("reading the plan")?;
    // Leads a new process group, and parts from the user's terminal.
    rustix::process::setsid().during("starting a session")?;
    enter_namespaces()?;
    die_with_parent()?;

    let (mut status_reader, status_writer) = io::pipe()?;
    let nothing =
        File::options().read(true).write(true).open("/dev/null").during("opening /dev/null")?;
    let Some(first) = system::fork().during("starting process 1")? else {
        drop(nothing);
        return be_process_one(control, &plan, status_writer);
    };
    drop(status_writer);
    system::ignore_polite_signals();
    release_standard_streams(&nothing)?;
    rustix::process::waitpid(Some(first), WaitOptions::empty())?;
    let mut raw = [0; 4];
    // With no status, the cell was killed as a whole.
    let raw = status_reader
        .read_exact(&mut raw)
        .map_or(Signal::KILL.as_raw(), |()| i32::from_ne_bytes(raw));
    let status = ExitStatus::from_raw(raw);
    if let Some(signal) = status.signal() {
        confine::forbid_inspection()?;
        system::die_by(signal);
    }
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

/// The user keeps their own ids, so files seem to belong to the same people as outside.
fn enter_namespaces() -> io::Result<()> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let reworded = |error: io::Error| match error.kind() {
        // Linux says "No space left on device".
        io::ErrorKind::StorageFull => {
            io::Error::other("they are turned off, or the limit is reached")
        }
        _ => error,
    };
    system::unshare().map_err(reworded).during("creating namespaces")?;
    fs::write("/proc/self/setgroups", "deny").during("fixing the groups")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1")).during("mapping the user")?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1")).during("mapping the group")
}

fn die_with_parent() -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))
        .during("tying the cell to mcprove")
}

/// Only the server may hold the pipes, or mcprove would not see it close them.
fn release_standard_streams(nothing: &File) -> io::Result<()> {
    rustix::stdio::dup2_stdin(nothing)?;
    rustix::stdio::dup2_stdout(nothing)?;
    Ok(rustix::stdio::dup2_stderr(nothing)?)
}

fn be_process_one(
    control: &UnixStream,
    plan: &Plan,
    mut status_writer: PipeWriter,
) -> io::Result<ExitCode> {
    die_with_parent()?;
    let (server_stdin, stdin_writer) = io::pipe()?;
    let mut descriptors = vec![OwnedFd::from(stdin_writer)];
    let sockets = network::build(&plan.ports)?;
    mounts::build(&plan.tree)?;
    for path in plan.tree.writable() {
        descriptors.push(File::open(path).during(path.display())?.into());
    }
    descriptors.extend(sockets);
    confine::drop_privileges()?;

    let spawned = Command::new(&plan.program)
        .args(&plan.args)
        .env_clear()
        .envs(&plan.env)
        .current_dir(&plan.cwd)
        .stdin(server_stdin)
        .spawn();
    let server = match spawned {
        Ok(server) => Pid::from_child(&server),
        Err(error) => {
            return control::send(control, &Report::StartFailed(error.to_string()), &[])
                .map(|()| ExitCode::FAILURE);
        }
    };
    release_standard_streams(&File::options().read(true).write(true).open("/dev/null")?)?;
    control::send(control, &Report::Started, &descriptors)?;
    drop(descriptors);

    // mcprove writes nothing more, so this read ends only when it drops the cell or dies.
    let mut lifeline = control.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        let _ = io::copy(&mut lifeline, &mut io::sink());
        std::process::exit(1)
    })?;

    let status = loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((process, status))) if process == server => break status,
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    status_writer.write_all(&status.as_raw().to_ne_bytes())?;
    control::send(control, &Report::Survivors(survivors()), &[])?;
    Ok(ExitCode::SUCCESS)
}

fn survivors() -> Vec<String> {
    for _ in 0..SURVIVOR_CHECKS {
        if other_processes().is_empty() {
            break;
        }
        std::thread::sleep(SURVIVOR_PAUSE);
    }
    other_processes()
}

/// The command lines of the cell's other processes. Zombies have none.
fn other_processes() -> Vec<String> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let others = entries
        .filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok_and(|id| id != 1));
    let commands = others.filter_map(|entry| {
        let mut command = Vec::new();
        File::open(entry.path().join("cmdline"))
            .ok()?
            .take(MAX_COMMAND_LINE_BYTES)
            .read_to_end(&mut command)
            .ok()?;
        Some(String::from_utf8_lossy(&command).replace('\0', " ").trim().to_owned())
            .filter(|command| !command.is_empty())
    });
    commands.take(MAX_SURVIVORS).collect()
}
