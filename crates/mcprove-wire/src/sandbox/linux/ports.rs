//! Which ports lead to the stand-in.

use super::control::Ports;
use crate::Launch;

/// The web, and databases and brokers that servers look for on this machine by default.
const SERVICE_PORTS: [u16; 15] =
    [80, 443, 1433, 3306, 5432, 5672, 6333, 6379, 7687, 8123, 9092, 9200, 11211, 11434, 27017];
/// Not caught on loopback, where a server or its helper may well listen on them.
const REMOTE_PORTS: [u16; 12] = [21, 22, 25, 465, 587, 993, 3000, 5000, 8000, 8080, 8443, 9000];
const MAX_NAMED_PORTS: usize = 32;

pub(super) fn of(launch: &Launch) -> Ports {
    let mut ports =
        Ports { loopback: SERVICE_PORTS.into(), remote: REMOTE_PORTS.into(), ..Ports::default() };
    let texts = launch.env.iter().map(|(_, value)| value).chain(&launch.args);
    for (host, port) in texts.flat_map(|text| addresses(text)).take(MAX_NAMED_PORTS) {
        let host = host.to_lowercase();
        let is_loopback = host.starts_with("127.")
            || host == "0.0.0.0"
            || host.rsplit('.').next() == Some("localhost");
        match host.as_str() {
            "[::1]" => ports.loopback_v6.insert(port),
            _ if is_loopback => ports.loopback.insert(port),
            _ => ports.remote.insert(port),
        };
    }
    ports
}

/// Each `host:port` in the text, whether bare, in a URL, in a list or in JSON.
fn addresses(text: &str) -> impl Iterator<Item = (&str, u16)> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !".-_:[]".contains(c)).filter_map(|word| {
        let (host, port) = word.rsplit_once(':')?;
        let host = if host.ends_with(']') {
            &host[host.rfind('[')?..]
        } else {
            host.rsplit([':', '[']).next()?
        };
        Some((
            host,
            port.trim_end_matches(']')
                .parse()
                .ok()
                .filter(|port| *port != 0 && !host.is_empty())?,
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_wherever_they_are_written() {
        let found = |text| addresses(text).collect::<Vec<_>>();
        assert_eq!(found("db://user:secret@127.0.0.1:18080/x"), [("127.0.0.1", 18080)]);
        assert_eq!(
            found("--brokers=a.invalid:91,localhost:92"),
            [("a.invalid", 91), ("localhost", 92)]
        );
        assert_eq!(found(r#"{"url":"http://[::1]:7000/","retries":3}"#), [("[::1]", 7000)]);
        assert_eq!(found("https://a.invalid/x:99999"), []);
    }
}
