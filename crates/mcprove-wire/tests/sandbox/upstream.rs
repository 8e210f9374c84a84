//! The stand-in, as a program in a cell meets it.

use mcprove_wire::Launch;
use mcprove_wire::upstream::{Contact, HttpRequest, Mode, REASON_MARKER};
use serde_json::json;

use crate::harness::{Guest, launch, tests, until};

tests![
    each_mode_answers_http_and_https,
    a_refusal_is_on_record,
    silence_lasts_until_the_mode_changes,
    a_new_mode_applies_to_an_open_connection,
    any_port_is_caught_and_an_address_gets_a_certificate,
    named_loopback_ports_are_caught_and_others_are_the_servers_own,
    other_protocols_are_recorded_as_connections,
    a_large_body_is_answered_and_capped,
];

const HOST: &str = "api.example.invalid";
const REQUEST: &str = "DELETE /items/7?hard=1 HTTP/1.1\r\nHost: api.example.invalid\r\nX-Key: dummy\r\nContent-Length: 2\r\n\r\n{}";

async fn guest_in(mode: Mode) -> Guest {
    let guest = Guest::plain().await;
    guest.cell.upstream().set_mode(mode);
    guest
}

async fn exchange(guest: &mut Guest, connect: &[&str], request: &str) -> String {
    guest.does(connect).await;
    guest.does(&["send", request]).await;
    guest.ask(&["receive"]).await
}

fn last_contact(guest: &Guest) -> Contact {
    guest.cell.upstream().contacts_since(0).pop().unwrap()
}

fn connection(host: &str, port: u16) -> Contact {
    Contact::Connection { host: Some(host.into()), port }
}

async fn each_mode_answers_http_and_https() {
    let mut guest = Guest::plain().await;
    let modes = [
        (Mode::Status(401), ["HTTP/1.1 401", REASON_MARKER]),
        (Mode::Status(429), ["HTTP/1.1 429", "retry-after: 1"]),
        (Mode::Garbage, ["HTTP/1.1 200", "\r\n\r\n<html>"]),
        (Mode::Answer(json!({"items": []})), ["HTTP/1.1 200", "\r\n\r\n{\"items\":[]}"]),
    ];
    for (mode, wanted) in modes {
        guest.cell.upstream().set_mode(mode);
        for (connect, port, tls) in [("connect", 80, false), ("connect-tls", 443, true)] {
            let mark = guest.cell.upstream().contacts();
            let response = exchange(&mut guest, &[connect, HOST, &port.to_string()], REQUEST).await;
            assert!(wanted.iter().all(|part| response.contains(part)), "{response}");
            let request = HttpRequest {
                tls,
                host: HOST.into(),
                port,
                method: "DELETE".into(),
                target: "/items/7?hard=1".into(),
                headers: [("host", HOST), ("x-key", "dummy"), ("content-length", "2")]
                    .map(|(a, b)| (a.into(), b.into()))
                    .into(),
                body: b"{}".into(),
            };
            assert_eq!(
                guest.cell.upstream().contacts_since(mark),
                [Contact::Lookup { host: HOST.into() }, Contact::Request(request)]
            );
        }
    }
}

async fn a_refusal_is_on_record() {
    let mut guest = Guest::plain().await;
    assert!(exchange(&mut guest, &["connect", HOST, "80"], REQUEST).await.contains("reset"));
    assert_eq!(last_contact(&guest), connection(HOST, 80));
    guest.does(&["connect-tls", HOST, "443"]).await;
    guest.fails(&["send", REQUEST], "reset").await;
    assert_eq!(last_contact(&guest), connection(HOST, 443));
}

async fn silence_lasts_until_the_mode_changes() {
    for connect in [["connect", HOST, "80"], ["connect-tls", HOST, "443"]] {
        let mut guest = guest_in(Mode::Silent).await;
        guest.does(&connect).await;
        guest.does(&["send", REQUEST]).await;
        until(|| matches!(last_contact(&guest), Contact::Request(_))).await;
        guest.cell.upstream().set_mode(Mode::Status(503));
        assert!(guest.ask(&["receive"]).await.starts_with("HTTP/1.1 503"));
    }
}

async fn a_new_mode_applies_to_an_open_connection() {
    let mut guest = guest_in(Mode::Status(200)).await;
    guest.does(&["connect-tls", HOST, "443"]).await;
    let (start, rest) = REQUEST.split_at(10);
    guest.does(&["send", start]).await;
    guest.cell.upstream().set_mode(Mode::Refuse);
    guest.does(&["send", rest]).await;
    guest.fails(&["receive"], "").await;
    assert!(matches!(last_contact(&guest), Contact::Request(_)));
}

async fn any_port_is_caught_and_an_address_gets_a_certificate() {
    let launch = launch(&["127.0.0.2:47124"]);
    let mut guest = Guest::start(&launch, &Default::default()).await;
    guest.cell.upstream().set_mode(Mode::Status(404));
    // With no name to go by, the certificate is made out to the address.
    for (host, port) in [("odd.invalid", 47123), ("127.0.0.2", 47124)] {
        let connect = ["connect-tls", host, &port.to_string()];
        let response = exchange(&mut guest, &connect, "GET / HTTP/1.0\r\n\r\n").await;
        assert!(response.contains("404"), "{response}");
        assert!(
            matches!(last_contact(&guest), Contact::Request(sent) if (sent.host.as_str(), sent.port) == (host, port))
        );
    }
}

async fn named_loopback_ports_are_caught_and_others_are_the_servers_own() {
    let launch = Launch {
        env: vec![("API".into(), "http://localhost:18080/v1".into())],
        ..launch(&["--db=127.0.0.1:18090"])
    };
    let mut guest = Guest::start(&launch, &Default::default()).await;
    for port in [18080, 18090] {
        exchange(&mut guest, &["connect", "localhost", &port.to_string()], REQUEST).await;
        assert_eq!(last_contact(&guest), connection("127.0.0.1", port));
    }
    for port in ["8080", "18081"] {
        assert_eq!(guest.ask(&["talk-to-self", port]).await, "mine");
    }
    assert_eq!(guest.cell.upstream().contacts(), 2);
}

async fn other_protocols_are_recorded_as_connections() {
    let mut guest = guest_in(Mode::Status(500)).await;
    assert!(
        exchange(&mut guest, &["connect", "db.invalid", "5432"], "\0\0\0\x08hello")
            .await
            .contains("reset")
    );
    assert_eq!(last_contact(&guest), connection("db.invalid", 5432));
}

async fn a_large_body_is_answered_and_capped() {
    let mut guest = guest_in(Mode::Status(500)).await;
    let request =
        format!("PUT / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n{}", "x".repeat(1_000_000));
    assert!(
        exchange(&mut guest, &["connect", HOST, "80"], &request).await.starts_with("HTTP/1.1 500")
    );
    assert!(matches!(last_contact(&guest), Contact::Request(sent) if sent.body.len() == 64 * 1024));
}
