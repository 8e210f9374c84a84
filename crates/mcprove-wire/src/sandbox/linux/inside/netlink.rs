//! Just enough netlink to configure a cell's network without the `ip` and `nft` programs.

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

const HEADER_LENGTH: usize = 16;
pub(super) const CREATE: i32 = libc::NLM_F_CREATE | libc::NLM_F_APPEND;

pub(super) fn message(kind: u16, flags: i32, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let length = (HEADER_LENGTH + body.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | flags) as u16;
    let sequence_and_sender = [0; 8];
    [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &sequence_and_sender,
        &body,
    ]
    .concat()
}

pub(super) fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [&(4 + value.len() as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

pub(super) fn nested(kind: u16, attributes: &[Vec<u8>]) -> Vec<u8> {
    attribute(kind | libc::NLA_F_NESTED as u16, &attributes.concat())
}

/// Sends messages that ask for no acknowledgement. Linux handles them during the call, so any reply is an error.
pub(super) fn request(protocol: Option<Protocol>, messages: &[Vec<u8>]) -> io::Result<()> {
    let socket: OwnedFd = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::RAW,
        SocketFlags::CLOEXEC,
        protocol,
    )?;
    rustix::net::send(&socket, &messages.concat(), SendFlags::empty())?;
    let mut reply = [0; HEADER_LENGTH + 4];
    match rustix::net::recv(&socket, &mut reply, RecvFlags::DONTWAIT) {
        Err(rustix::io::Errno::AGAIN) => Ok(()),
        Err(error) => Err(error.into()),
        Ok(_) => {
            let [.., a, b, c, d] = reply;
            Err(io::Error::from_raw_os_error(-i32::from_ne_bytes([a, b, c, d])))
        }
    }
}
