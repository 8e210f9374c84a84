//! Builds a cell's network: a loopback device that owns every IPv4 address, and the stand-in's sockets on it.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;

use super::During;
use super::netlink::{self, CREATE, attribute, message, nested};
use crate::sandbox::linux::control::Ports;

const LOOPBACK_INDEX: u32 = 1;
/// Resolvers take a machine with only loopback addresses to be offline.
const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 77, 0, 2);
/// Where redirected connections arrive. No server wants it.
const STAND_IN_PORT: u16 = 2;

/// Returns the DNS socket, then the listeners.
pub(super) fn build(ports: &Ports) -> io::Result<Vec<OwnedFd>> {
    rustix::system::sethostname(b"sandbox").during("setting the host name")?;
    own_every_address().during("setting up the network")?;
    // Lets the server listen on low ports, though it has no capabilities. Few need to.
    let _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");

    let mut sockets =
        vec![UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 53)).during("listening for DNS")?.into()];
    // A kernel without nftables can catch only the ports that are known in advance.
    let addresses = match redirect_connections(ports) {
        Ok(()) => vec![(Ipv4Addr::LOCALHOST, STAND_IN_PORT)],
        Err(_) => {
            ports.loopback.union(&ports.remote).map(|port| (Ipv4Addr::UNSPECIFIED, *port)).collect()
        }
    };
    for address in addresses {
        sockets.push(
            TcpListener::bind(address)
                .during(format_args!("listening on port {}", address.1))?
                .into(),
        );
    }
    // This fails only where there is no IPv6, and then the server cannot connect either.
    let ipv6 = ports
        .loopback_v6
        .iter()
        .filter_map(|port| TcpListener::bind((Ipv6Addr::LOCALHOST, *port)).ok());
    sockets.extend(ipv6.map(OwnedFd::from));
    Ok(sockets)
}

/// `ip link set lo up; ip address add OWN_ADDRESS dev lo; ip route add local default dev lo`
fn own_every_address() -> io::Result<()> {
    let (index, up, inet) =
        (LOOPBACK_INDEX.to_ne_bytes(), (libc::IFF_UP as u32).to_ne_bytes(), libc::AF_INET as u8);
    let address = [inet, 32, 0, libc::RT_SCOPE_UNIVERSE];
    let route = [
        inet,
        0,
        0,
        0,
        libc::RT_TABLE_MAIN,
        libc::RTPROT_BOOT,
        libc::RT_SCOPE_HOST,
        libc::RTN_LOCAL,
        0,
        0,
        0,
        0,
    ];
    let messages = [
        message(libc::RTM_NEWLINK, 0, &[&[0; 4], &index, &up, &up]),
        message(
            libc::RTM_NEWADDR,
            CREATE,
            &[&address, &index, &attribute(libc::IFA_LOCAL, &OWN_ADDRESS.octets())],
        ),
        message(libc::RTM_NEWROUTE, CREATE, &[&route, &attribute(libc::RTA_OIF, &index)]),
    ];
    netlink::request(None, &messages)
}

/// A NAT output chain that sends TCP to the stand-in, unless it is for one of the server's own loopback ports.
///
/// The bare numbers are attribute kinds from `linux/netfilter/nf_tables.h`, named by the variables that hold them.
fn redirect_connections(ports: &Ports) -> io::Result<()> {
    let (table, chain) = (attribute(1, b"cell\0"), b"out\0");
    let hook = nested(4, &[number(1, libc::NF_INET_LOCAL_OUT), number(2, libc::NF_IP_PRI_NAT_DST)]);
    let (chain_name, chain_type) = (attribute(3, chain), attribute(7, b"nat\0"));
    let rule = |condition: Vec<u8>| {
        let is_tcp = compare(
            libc::NFT_PAYLOAD_NETWORK_HEADER,
            9,
            libc::NFT_CMP_EQ,
            &[libc::IPPROTO_TCP as u8],
        );
        let load_port = expression(
            "immediate",
            &[number(1, libc::NFT_REG_1), data(2, &STAND_IN_PORT.to_be_bytes())],
        );
        let redirect = expression("redir", &[number(1, libc::NFT_REG_1)]);
        let (in_chain, expressions) =
            (attribute(2, chain), nested(4, &[is_tcp, condition, load_port, redirect]));
        nftables(libc::NFT_MSG_NEWRULE, &[&table, &in_chain, &expressions])
    };
    let is_remote = compare(libc::NFT_PAYLOAD_NETWORK_HEADER, 16, libc::NFT_CMP_NEQ, &[127]);
    let is_to_port = |port: &u16| {
        compare(libc::NFT_PAYLOAD_TRANSPORT_HEADER, 2, libc::NFT_CMP_EQ, &port.to_be_bytes())
    };
    let batch =
        |edge: i32| message(edge as u16, 0, &[&[0, 0, 0, libc::NFNL_SUBSYS_NFTABLES as u8]]);

    let mut messages = vec![
        batch(libc::NFNL_MSG_BATCH_BEGIN),
        nftables(libc::NFT_MSG_NEWTABLE, &[&table]),
        nftables(libc::NFT_MSG_NEWCHAIN, &[&table, &chain_name, &hook, &chain_type]),
        rule(is_remote),
    ];
    messages.extend(ports.loopback.iter().map(is_to_port).map(rule));
    messages.push(batch(libc::NFNL_MSG_BATCH_END));
    netlink::request(Some(rustix::net::netlink::NETFILTER), &messages)
}

fn nftables(kind: i32, attributes: &[&[u8]]) -> Vec<u8> {
    let family = [libc::NFPROTO_IPV4 as u8, 0, 0, 0];
    message(
        (libc::NFNL_SUBSYS_NFTABLES << 8 | kind) as u16,
        CREATE,
        &[&family, &attributes.concat()],
    )
}

/// Loads the bytes at `offset` in a packet's header, and compares them with `value`.
fn compare(header: i32, offset: i32, operator: i32, value: &[u8]) -> Vec<u8> {
    let register = number(1, libc::NFT_REG_1);
    let load = expression(
        "payload",
        &[register.clone(), number(2, header), number(3, offset), number(4, value.len() as i32)],
    );
    [load, expression("cmp", &[register, number(2, operator), data(3, value)])].concat()
}

fn expression(name: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
    nested(1, &[attribute(1, &[name.as_bytes(), b"\0"].concat()), nested(2, attributes)])
}

fn number(kind: u16, value: i32) -> Vec<u8> {
    attribute(kind, &value.to_be_bytes())
}

fn data(kind: u16, value: &[u8]) -> Vec<u8> {
    nested(kind, &[attribute(1, value)])
}
