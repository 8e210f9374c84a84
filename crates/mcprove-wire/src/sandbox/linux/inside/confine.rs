//! Takes away every means of undoing the cell. The server inherits all of it.

use std::collections::BTreeMap;
use std::io;

use rustix::process::{DumpableBehavior, Resource, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::During;

/// The families that a network namespace contains. Others, such as vsock, reach past it.
const SOCKET_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// Kernel keyrings are shared with the host, and io_uring can make sockets without calling `socket`.
const FORBIDDEN_CALLS: [libc::c_long; 4] =
    [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];
/// On x86-64, each call has a second number with this bit set.
const X32_BIT: i64 = 0x4000_0000;

pub(super) fn drop_privileges() -> io::Result<()> {
    // The bounding set goes too, or root would get its capabilities back at `exec`.
    for bit in 0..u64::BITS {
        match rustix::thread::remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(
            1 << bit,
        )) {
            Err(rustix::io::Errno::INVAL) if bit > 0 => break,
            outcome => outcome.during("dropping capabilities")?,
        }
    }
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )
    .during("dropping capabilities")?;
    rustix::thread::set_no_new_privs(true).during("setting no_new_privs")?;
    // A limit of exactly 1 also stops dumps to a crash collector on the host. If it cannot be set, it is 0 already.
    let _ =
        rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(1), maximum: Some(1) });
    forbid_inspection()?;
    let filter =
        call_filter().map_err(io::Error::other).during("building the system call filter")?;
    seccompiler::apply_filter(&filter)
        .map_err(io::Error::other)
        .during("installing the system call filter")
}

/// No core dump, and no way for the server to trace this process or borrow its descriptors.
pub(super) fn forbid_inspection() -> io::Result<()> {
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
        .during("forbidding tracing")
}

fn call_filter() -> Result<BpfProgram, BackendError> {
    let is_not = |family: i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
    };
    let other_family =
        SeccompRule::new(SOCKET_FAMILIES.into_iter().map(is_not).collect::<Result<_, _>>()?)?;
    let mut rules = BTreeMap::from(FORBIDDEN_CALLS.map(|call| (call, Vec::new())));
    rules.insert(libc::SYS_socket, vec![other_family]);
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rule)| (call | X32_BIT, rule)));
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
