//! The `mcprove` binary, run as a user runs it. One test binary, since each costs a link.

mod access;
mod bad_input;
mod behaviour;
mod by_hand;
mod config;
mod conformance;
mod credentials;
mod docs;
mod faults;
#[cfg(unix)]
mod hostile;
mod interop;
mod output;
#[cfg(target_os = "linux")]
mod processes;
mod reruns;
mod security;
mod support;
