//! The `mcprove` binary, run as a user runs it. One test binary, since each costs a link.

mod faults;
mod support;
