use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Map, Value, json};

use crate::support::{Specimen, call, command, initialize, modern, payload, request, tools};

fn correct() -> Specimen {
    Specimen::start(&mut command(&[]))
}

#[test]
fn each_handshake_revision_is_agreed_and_an_unknown_one_gets_the_newest() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        assert_eq!(correct().ask(&initialize(revision))["result"]["protocolVersion"], revision);
    }
    assert_eq!(correct().ask(&initialize("1999-01-01"))["result"]["protocolVersion"], "2025-11-25");
}

#[test]
fn only_2025_03_26_takes_a_batch() {
    let batch =
        json!([request("ping", json!({})), {"jsonrpc": "2.0", "method": "notifications/x"}]);
    let answer = |revision| {
        let mut specimen = correct();
        specimen.ask(&initialize(revision));
        specimen.ask(&batch)
    };
    assert_eq!(answer("2025-03-26"), json!([{"jsonrpc": "2.0", "id": 1, "result": {}}]));
    assert_eq!(answer("2025-06-18")["error"]["code"], -32600);
}

#[test]
fn every_example_in_a_description_works() {
    let mut specimen = correct();
    let (tools, pages) = tools(&mut specimen);
    assert_eq!(pages, 2);
    for tool in tools.iter().filter(|tool| tool["name"] != "get_client_context") {
        let example = tool["description"].as_str().unwrap().split_once("Example: ");
        let arguments = example.map_or(Map::new().into(), |(_, rest)| {
            serde_json::Deserializer::from_str(rest).into_iter::<Value>().next().unwrap().unwrap()
        });
        let response = specimen.ask(&call(tool["name"].as_str().unwrap(), arguments));
        assert_eq!(response["result"]["resultType"], "complete", "{response}");
        assert_eq!(response["result"].get("isError"), None, "{response}");
    }
}

#[test]
fn errors_name_the_argument_or_the_next_tool() {
    let mut specimen = correct();
    for (tool, arguments, named) in [
        ("echo", json!({}), "'text'"),
        ("list_notes", json!({"limit": 0}), "'limit'"),
        ("delete_note", json!({"note_id": "note-1", "dryRun": true}), "'dry_run'"),
        ("get_note", json!({"note_id": "nope"}), "list_notes"),
        ("create_note", json!({"title": "Shopping"}), "update_note"),
        ("read_session", json!({}), "open_session"),
    ] {
        let response = specimen.ask(&call(tool, arguments));
        assert_eq!(response["result"]["isError"], true, "{response}");
        assert!(payload(&response)["hint"].as_str().unwrap().contains(named), "{response}");
    }
}

#[test]
fn the_client_is_asked_for_roots_in_the_way_of_its_era() {
    let mut specimen = correct();
    let roots = json!({"roots": [{"uri": "file:///a"}]});
    let mut params = json!({"name": "get_client_context"});
    let interim = specimen.ask(&modern("tools/call", params.clone()))["result"].take();
    assert_eq!(interim["inputRequests"], json!({"roots": {"method": "roots/list"}}));

    specimen.ask(&initialize("2025-11-25"));
    specimen.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    let asked = specimen.ask(&request("tools/call", params.clone()));
    assert_eq!(asked["method"], "roots/list");
    let done = specimen.ask(&json!({"jsonrpc": "2.0", "id": asked["id"], "result": roots}));
    assert_eq!(payload(&done)["roots"]["count"], 1);

    params["requestState"] = interim["requestState"].clone();
    params["inputResponses"] = json!({"roots": roots});
    assert_eq!(payload(&specimen.ask(&modern("tools/call", params))), payload(&done));
}

#[test]
fn upstream_failures_are_told_apart() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let mut specimen = Specimen::start(
        command(&[]).env("SPECIMEN_UPSTREAM_URL", url).env("SPECIMEN_API_KEY", "k"),
    );
    for (reply, key, expected) in [
        ("200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n[7]\r\n0\r\n\r\n", "items", json!([7])),
        ("200 OK\r\n\r\n<html>", "code", json!("bad_response")),
        ("401 No\r\n\r\n", "code", json!("unauthorized")),
        ("404 No\r\n\r\n", "code", json!("not_found")),
        ("429 No\r\n\r\n", "code", json!("rate_limited")),
        ("500 No\r\n\r\n", "code", json!("upstream_error")),
    ] {
        specimen.send(&call("search_remote_items", json!({"query": "a b"})));
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], "GET /v1/items?q=a+b&limit=20 HTTP/1.1");
        assert!(head.contains(&"Authorization: Bearer k".into()));
        write!(stream, "HTTP/1.1 {reply}").unwrap();
        drop(stream);
        assert_eq!(payload(&serde_json::from_str(&specimen.line()).unwrap())[key], expected);
    }
}
