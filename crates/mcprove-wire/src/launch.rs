use std::path::PathBuf;

/// How to start a stdio server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    /// Added to mcprove's own environment; in the sandbox, to `PATH` alone.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}
