//! Where mcprove keeps its state.

use std::path::PathBuf;

/// `MCPROVE_HOME`, or else a folder in the platform's data directory. `None` if the user has no home.
pub(crate) fn directory() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let data = || {
        if cfg!(windows) {
            variable("LOCALAPPDATA")
        } else if cfg!(target_os = "macos") {
            Some(variable("HOME")?.join("Library/Application Support"))
        } else {
            variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")))
        }
    };
    variable("MCPROVE_HOME").or_else(|| Some(data()?.join("mcprove")))
}
