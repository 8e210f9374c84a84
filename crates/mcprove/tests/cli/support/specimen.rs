use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use mcprove_specimen::Transport;

use super::{MCPROVE, Run, mcprove};

/// A specimen that is yet to be started.
#[derive(Clone, Debug)]
pub(crate) struct Specimen {
    transport: Transport,
    args: Vec<String>,
}

impl Specimen {
    pub(crate) fn on(transport: Transport) -> Self {
        Self { transport, args: Vec::new() }
    }

    /// Adds an option of the specimen's own, such as `--fault`.
    pub(crate) fn with(mut self, flag: &str, value: impl ToString) -> Self {
        self.args.extend([flag.to_owned(), value.to_string()]);
        self
    }

    pub(crate) fn fault(self, name: &str) -> Self {
        self.with("--fault", name)
    }

    /// Starts it if it listens on a port; mcprove itself starts one on stdio.
    pub(crate) fn start(&self) -> Running {
        if self.transport == Transport::Stdio {
            let command = ["--", MCPROVE, "specimen"].map(String::from);
            return Running { target: [&command[..], &self.args].concat(), child: None };
        }
        let mut child = Command::new(MCPROVE)
            .args(["specimen", "--transport", &self.transport.to_string()])
            .args(&self.args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let url = url.unwrap_or_else(|| panic!("{self:?} did not start")).unwrap();
        Running { target: vec![url], child: Some(child) }
    }

    /// Runs `mcprove ARGS… TARGET` against a fresh specimen.
    pub(crate) fn run(&self, args: &[&str]) -> Run {
        let running = self.start();
        mcprove(running.after(args))
    }

    /// Runs `check` for a JSON report.
    pub(crate) fn check(&self, options: &[&str]) -> Run {
        self.run(&[&["check", "--format", "json"], options].concat())
    }
}

/// Dropping it kills the specimen.
pub(crate) struct Running {
    /// The words that name it to mcprove.
    pub target: Vec<String>,
    child: Option<Child>,
}

impl Running {
    /// `args`, then the target.
    pub(crate) fn after(&self, args: &[&str]) -> Vec<String> {
        args.iter().map(|word| (*word).to_owned()).chain(self.target.iter().cloned()).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
