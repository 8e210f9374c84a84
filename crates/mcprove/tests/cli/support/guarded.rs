//! A specimen behind OAuth or TLS, named in a config that knows its credentials.

use super::{Run, Running, Specimen, Workspace};

pub(crate) const IDENTITIES: &str = r#"
headers = { Authorization = "Bearer specimen-admin-token" }
bad_tokens = { expired = "specimen-expired-token", wrong_audience = "specimen-foreign-token" }
[servers.guarded.identities.reader]
token = "specimen-reader-token"
may_read = ["notebook://*"]
may_not_read = ["notebook://sample.bin"]
"#;

pub(crate) struct Guarded {
    pub workspace: Workspace,
    pub url: String,
    _running: Running,
}

impl Guarded {
    /// `settings` follow the `url` of `[servers.guarded]`.
    pub(crate) fn start(specimen: &Specimen, settings: &str) -> Self {
        Self::adopt(Workspace::new(), specimen.start(), settings)
    }

    /// The certificate of its authority is `ca.pem` in the workspace.
    pub(crate) fn with_tls(specimen: Specimen, settings: &str) -> Self {
        let workspace = Workspace::new();
        let running = specimen.with("--tls", workspace.path("ca.pem").display()).start();
        Self::adopt(workspace, running, settings)
    }

    pub(crate) fn adopt(workspace: Workspace, running: Running, settings: &str) -> Self {
        let url = running.target[0].clone();
        workspace.write("mcprove.toml", format!("[servers.guarded]\nurl = '{url}'\n{settings}"));
        Self { workspace, url, _running: running }
    }

    /// Runs `mcprove ARGS… guarded`.
    pub(crate) fn run(&self, args: &[&str]) -> Run {
        self.workspace.run([args, &["guarded"]].concat())
    }

    pub(crate) fn check(&self, options: &[&str]) -> Run {
        self.run(&[&["check", "--format", "json"], options].concat())
    }
}
