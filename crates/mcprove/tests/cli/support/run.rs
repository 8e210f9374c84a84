use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const MCPROVE: &str = env!("CARGO_BIN_EXE_mcprove");

/// Runs mcprove in an empty directory.
pub(crate) fn mcprove<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Run {
    Workspace::new().run(args)
}

/// A working directory of its own, so that no test meets another's `mcprove.toml`.
pub(crate) struct Workspace(TempDir);

impl Workspace {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// A command that starts here, unaffected by the terminal settings of whoever runs the tests.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).env("MCPROVE_HOME", self.path("state")).stdin(Stdio::null());
        for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "COLUMNS"] {
            command.env_remove(name);
        }
        command
    }

    pub(crate) fn run<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Run {
        Run::of(self.command(MCPROVE).args(args))
    }
}

/// A finished command. `Display` shows all of it, for assertion messages.
pub(crate) struct Run {
    command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self::finished(command, output)
    }

    pub(super) fn finished(command: &Command, Output { status, stdout, stderr }: Output) -> Self {
        Self {
            command: format!("{:?}", command.get_args().collect::<Vec<_>>()),
            code: status.code(),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stdout or stderr has the text, however it is wrapped.
    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(self.has(text), "{text:?} is not in {self}");
        self
    }

    #[track_caller]
    pub(crate) fn omits(&self, text: &str) -> &Self {
        assert!(!self.has(text), "{text:?} is in {self}");
        self
    }

    fn has(&self, text: &str) -> bool {
        let words = self.stdout.split_whitespace().chain(self.stderr.split_whitespace());
        words.collect::<Vec<_>>().join(" ").contains(text)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }

    /// The findings of a JSON report.
    #[track_caller]
    pub(crate) fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap_or_else(|| panic!("no report: {self}")).clone()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "{command} exited with {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
