//! Asks for TLS 1.1 or 1.0, which rustls cannot speak. Only the two hellos are exchanged.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const HANDSHAKE_RECORD: u8 = 22;
const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;
/// AES-CBC with SHA-1, under ECDHE-ECDSA, ECDHE-RSA, DHE-RSA and plain RSA; then the signal for secure renegotiation.
const SUITES: [u16; 9] = [0xc009, 0xc00a, 0xc013, 0xc014, 0x33, 0x39, 0x2f, 0x35, 0xff];
/// X25519, P-256 and P-384.
const GROUPS: [u16; 3] = [29, 23, 24];

/// The version that the server agrees to when it is offered nothing above 1.1.
pub(super) async fn accepted(host: &str, port: u16) -> Option<&'static str> {
    let mut stream = TcpStream::connect((host, port)).await.ok()?;
    stream.write_all(&hello(host)).await.ok()?;
    let mut start = [0; 11];
    stream.read_exact(&mut start).await.ok()?;
    match start {
        [HANDSHAKE_RECORD, _, _, _, _, SERVER_HELLO, _, _, _, 3, 1] => Some("1.0"),
        [HANDSHAKE_RECORD, _, _, _, _, SERVER_HELLO, _, _, _, 3, 2] => Some("1.1"),
        _ => None,
    }
}

fn hello(host: &str) -> Vec<u8> {
    let list = |codes: &[u16]| sized(&Vec::from_iter(codes.iter().flat_map(|c| c.to_be_bytes())));
    let extension = |kind: u8, body: &[u8]| [&[0, kind][..], &sized(body)].concat();
    let (supported_groups, point_formats) = (extension(10, &list(&GROUPS)), extension(11, &[1, 0]));
    let server_name = match host.parse::<std::net::IpAddr>() {
        Ok(_) => Vec::new(),
        Err(_) => extension(0, &sized(&[&[0][..], &sized(host.as_bytes())].concat())),
    };
    let (version, random, no_session, no_compression) = ([3, 2], [7; 32], [0], [1, 0]);
    let extensions = sized(&[server_name, supported_groups, point_formats].concat());
    let body =
        [&version[..], &random, &no_session, &list(&SUITES), &no_compression, &extensions].concat();
    let message = [&[CLIENT_HELLO, 0][..], &sized(&body)].concat();
    [&[HANDSHAKE_RECORD, 3, 1][..], &sized(&message)].concat()
}

/// The bytes, after their length in two bytes.
fn sized(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap_or(u16::MAX).to_be_bytes()[..], bytes].concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_independent_parser_reads_the_hello_and_refuses_only_its_age() {
        let mut acceptor = rustls::server::Acceptor::default();
        acceptor.read_tls(&mut &super::hello("server.invalid")[..]).unwrap();
        let refusal = acceptor.accept().unwrap_err().0;
        assert!(matches!(refusal, rustls::Error::PeerIncompatible(_)), "{refusal:?}");
    }
}
