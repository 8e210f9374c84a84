use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Specimen, call, command, initialize, modern, request};

const MODERN: &str = "MCP-Protocol-Version: 2026-07-28";

struct Site {
    _specimen: Specimen,
    address: String,
    path: String,
}

struct Reply {
    status: u16,
    headers: Vec<String>,
    body: BufReader<TcpStream>,
}

impl Site {
    fn start(args: &[&str]) -> Self {
        let mut specimen = Specimen::start(&mut command(args));
        let url = specimen.line();
        let (port, path) = url.strip_prefix("http://127.0.0.1:").unwrap().split_once('/').unwrap();
        Self { _specimen: specimen, address: format!("127.0.0.1:{port}"), path: format!("/{path}") }
    }

    /// Speaks HTTP/1.0, so that no body comes in chunks.
    fn send(&self, method: &str, headers: &[&str], body: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let (path, length) = (&self.path, body.len());
        let message = format!(
            "{method} {path} HTTP/1.0\r\nContent-Type: application/json\r\n\
             Content-Length: {length}\r\n{headers}\r\n{body}"
        );
        stream.write_all(message.as_bytes()).unwrap();
        let mut body = BufReader::new(stream);
        let lines = body.by_ref().lines().map(Result::unwrap);
        let headers: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        Reply { status: headers[0][9..12].parse().unwrap(), headers, body }
    }

    fn post(&self, headers: &[&str], message: &Value) -> Reply {
        self.send("POST", headers, &message.to_string())
    }

    /// Shakes hands and returns the session's header.
    fn session(&self) -> String {
        self.post(&[], &initialize("2025-11-25")).header("mcp-session-id")
    }
}

impl Reply {
    fn header(&self, name: &str) -> String {
        self.headers.iter().find(|line| line.starts_with(name)).unwrap().clone()
    }

    fn json(self) -> Value {
        serde_json::from_reader(self.body).unwrap()
    }

    /// The value of the next event field with this name, unless the stream ends first.
    fn field(&mut self, name: &str) -> Option<String> {
        let mut lines = self.body.by_ref().lines().map(Result::unwrap);
        lines.find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(": ")?.into()))
    }

    fn message(&mut self) -> Value {
        serde_json::from_str(&self.field("data").unwrap()).unwrap()
    }
}

#[test]
fn a_session_serves_and_pushes_until_it_is_deleted() {
    let site = Site::start(&["--transport", "http"]);
    let (session, ping) = (site.session(), request("ping", json!({})));
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    assert_eq!(site.post(&[&session], &initialized).status, 202);
    assert_eq!(site.post(&[], &ping).status, 400);
    assert_eq!(site.post(&[&session, "MCP-Protocol-Version: 1"], &ping).status, 400);
    assert_eq!(site.post(&[&session, "Origin: http://other.invalid"], &ping).status, 403);

    let mut pushed = site.send("GET", &[&session], "");
    let note = json!({"uri": "notebook://notes/note-1"});
    let subscribed = site.post(&[&session], &request("resources/subscribe", note.clone()));
    assert_eq!(subscribed.json()["result"], json!({}));
    let delete = json!({"name": "delete_note", "arguments": {"note_id": "note-1"}});
    site.post(&[&session], &request("tools/call", delete));
    assert_eq!(pushed.message()["params"], note);

    assert_eq!(site.send("DELETE", &[&session], "").status, 204);
    assert_eq!(pushed.field("data"), None);
    assert_eq!(site.post(&[&session], &ping).status, 404);
}

#[test]
fn a_stream_that_closes_early_can_be_resumed() {
    let site = Site::start(&["--transport", "http", "--replies", "resumed"]);
    let session = site.session();
    let mut cut = site.post(&[&session], &request("tools/call", json!({"name": "count_words"})));
    let resume = format!("Last-Event-ID: {}", cut.field("id").unwrap());
    assert_eq!(cut.field("data"), None);
    let mut resumed = site.send("GET", &[&session, &resume], "");
    assert_eq!(resumed.message()["method"], "notifications/message");
    assert_eq!(resumed.message()["method"], "notifications/message");
    assert_eq!(resumed.message()["id"], 1);
    assert_eq!(resumed.field("data"), None);
}

#[test]
fn modern_headers_must_mirror_the_body() {
    let site = Site::start(&["--transport", "http", "--replies", "sse"]);
    let quota = call("get_quota", json!({"region": "asia"}));
    let good = [
        MODERN,
        "Mcp-Method: tools/call",
        "Mcp-Name: get_quota",
        "Mcp-Param-Region: =?base64?YXNpYQ==?=",
    ];
    assert_eq!(site.post(&good, &quota).message()["result"]["resultType"], "complete");
    for index in 0..good.len() {
        let (mut headers, spoilt) = (good, format!("{}x", good[index]));
        headers[index] = &spoilt;
        let reply = site.post(&headers, &quota);
        assert_eq!(reply.status, 400, "{spoilt}");
        assert_eq!(reply.json()["error"]["code"], -32020, "{spoilt}");
    }
    assert_eq!(site.post(&[MODERN, "Mcp-Method: ping"], &modern("ping", json!({}))).status, 404);
}

#[test]
fn a_token_is_demanded() {
    let site = Site::start(&["--transport", "http", "--token", "right"]);
    let post = |header| site.post(&[header], &initialize("2025-11-25"));
    let refused = post("Authorization: Bearer wrong");
    assert_eq!(refused.status, 401);
    assert!(refused.header("www-authenticate").contains("Bearer"));
    assert_eq!(post("Authorization: Bearer right").status, 200);
}

#[test]
fn the_legacy_transport_answers_on_its_stream() {
    let mut site = Site::start(&["--transport", "sse"]);
    let mut stream = site.send("GET", &[], "");
    assert_eq!(stream.field("event").unwrap(), "endpoint");
    site.path = stream.field("data").unwrap();
    assert_eq!(site.post(&[], &initialize("2024-11-05")).status, 202);
    assert_eq!(stream.message()["result"]["protocolVersion"], "2024-11-05");
}
