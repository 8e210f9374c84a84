//! What mcprove and a cell's first process say to each other: JSON lines on a Unix socket, with file descriptors.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

/// The most descriptors that Linux passes in one message.
const MAX_DESCRIPTORS: usize = 253;

/// Everything that a cell is made from. It travels by socket so that no secret is on a command line.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    pub ports: Ports,
    pub tree: Tree,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ports {
    /// Caught even on 127.0.0.0/8, where other ports are the server's own.
    pub loopback: BTreeSet<u16>,
    /// Caught on `::1`.
    pub loopback_v6: BTreeSet<u16>,
    /// The other ports to catch if the kernel cannot redirect them all.
    pub remote: BTreeSet<u16>,
}

/// A cell's file system. No directory in any of these paths is a symlink.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tree {
    /// Parents come before their children.
    pub nodes: Vec<(PathBuf, Node)>,
    /// Files that take the place of the host's.
    pub files: BTreeMap<PathBuf, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Node {
    /// A plain directory that later nodes fill.
    Directory,
    /// The host's directory, read-only. It has no mounts under it.
    HostDirectory,
    /// The host's file, read-only.
    HostFile,
    Link(PathBuf),
    /// Empty and read-only.
    Hidden,
    /// Empty and writable.
    Empty,
    /// A writable copy of the host's directory.
    Copy,
    /// Like `Copy`, for a directory too large to copy at each start.
    CopyOnWrite,
}

impl Tree {
    pub(super) fn writable(&self) -> impl Iterator<Item = &Path> {
        let nodes = self
            .nodes
            .iter()
            .filter(|(_, node)| matches!(node, Node::Empty | Node::Copy | Node::CopyOnWrite));
        nodes.map(|(path, _)| path.as_path())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    /// The server is running. Comes with its stdin, each of [`Tree::writable`], the DNS socket, then the listeners.
    Started,
    SetupFailed(String),
    StartFailed(String),
    /// The server has exited, and left these command lines running.
    Survivors(Vec<String>),
}

pub(super) fn send(
    mut socket: &UnixStream,
    report: &Report,
    descriptors: &[OwnedFd],
) -> io::Result<()> {
    let mut line = serde_json::to_vec(report)?;
    line.push(b'\n');
    let descriptors: Vec<BorrowedFd> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if !ancillary.push(SendAncillaryMessage::ScmRights(&descriptors)) {
        return Err(io::Error::other("too many ports and directories"));
    }
    let sent =
        rustix::net::sendmsg(socket, &[IoSlice::new(&line)], &mut ancillary, SendFlags::NOSIGNAL)?;
    socket.write_all(&line[sent..])
}

/// What mcprove has received from a cell so far.
#[derive(Debug, Default)]
pub(super) struct Inbox {
    bytes: Vec<u8>,
    pub descriptors: Vec<OwnedFd>,
}

impl Inbox {
    /// The next report. Never waits: fails with `WouldBlock` if it is not all here yet.
    pub(super) fn receive(&mut self, socket: impl AsFd) -> io::Result<Report> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.bytes) {
                let line: Vec<u8> = self.bytes.drain(..=end).collect();
                return Ok(serde_json::from_slice(&line)?);
            }
            let mut chunk = [0; 4096];
            let mut space =
                [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
            let mut ancillary = RecvAncillaryBuffer::new(&mut space);
            let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
            let message = rustix::net::recvmsg(
                &socket,
                &mut [IoSliceMut::new(&mut chunk)],
                &mut ancillary,
                flags,
            )?;
            for item in ancillary.drain() {
                if let RecvAncillaryMessage::ScmRights(descriptors) = item {
                    self.descriptors.extend(descriptors);
                }
            }
            if message.flags.contains(ReturnFlags::CTRUNC) {
                return Err(io::Error::other("too many open files; raise `ulimit -n`"));
            }
            if message.bytes == 0 {
                return Err(io::Error::new(
                    io::ErrorKind::UnexpectedEof,
                    "its first process ended without a word",
                ));
            }
            self.bytes.extend(&chunk[..message.bytes]);
        }
    }
}
