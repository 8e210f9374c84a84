//! The system calls that have no safe wrapper. They are sound here because `init` runs before any thread starts.

#![allow(unsafe_code)]

use std::io;

use rustix::process::Pid;
use rustix::thread::UnshareFlags;

/// Whatever started mcprove may have left it open files and sockets, which the server must not get.
pub(super) fn close_inherited_descriptors() -> io::Result<()> {
    // SAFETY: the process has only just started, so nothing in it owns a descriptor above 2.
    match unsafe { libc::syscall(libc::SYS_close_range, 3_u32, u32::MAX, 0_u32) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub(super) fn unshare() -> io::Result<()> {
    let flags = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    // SAFETY: only unsharing the descriptor table is unsound, and that is not asked for.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// The child's id in the parent, and `None` in the child. An `exec` instead would lose the namespace's capabilities.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: there is one thread, or Linux would have refused the user namespace, so no lock is held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        child => Ok(Pid::from_raw(child)),
    }
}

/// These are sent to the whole process group, and how to take them is up to the server.
pub(super) fn ignore_polite_signals() {
    for signal in
        [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2]
    {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

pub(super) fn die_by(signal: i32) {
    // SAFETY: no handler is installed, and the process is meant to end.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
