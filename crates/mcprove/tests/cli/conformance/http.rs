//! Breaches of the HTTP transports.

use std::sync::Mutex;

use mcprove_specimen::Transport::{Http, Sse};
use mcprove_wire::Revision::V2025_03_26;

use super::Breach;
use super::messages::own;
use super::metadata::restated;
use super::proxy::{Answer, Call};

pub(super) fn breaches() -> Vec<Breach> {
    [responses(), sessions(), streams(), refused_headers(), lawful_headers()]
        .into_iter()
        .flatten()
        .collect()
}

fn http(rule: &'static str, row: &'static str) -> Breach {
    Breach::new(rule, row).on(Http).options(&["--calls", "none"])
}

fn modern_only(breach: Breach) -> Breach {
    breach.every_revision().with("--revisions", "2026-07-28")
}

fn responses() -> Vec<Breach> {
    let response = |row| http("transport/http-response", row);
    let origin = |row| http("transport/origin-accepted", row);
    vec![
        response("http-endpoint-post")
            .proxy(|call| call.is("notifications/initialized").then(|| Answer::status(405))),
        response("http-notification-202").fault("transport/http-response"),
        response("http-client-response-202")
            .fault("transport/http-response")
            .inject(own(r#""id":"p","method":"ping""#)),
        response("http-request-content-type").proxy(|call| {
            call.is("ping").then(|| call.forward().header("content-type", "text/plain"))
        }),
        response("http-json-body-single").proxy(|call| {
            let answer = call.is("prompts/list").then(|| call.forward())?;
            let twice = answer.text().repeat(2);
            Some(answer.body(twice))
        }),
        response("http-json-body-single").revision(V2025_03_26).proxy(|call| {
            let answer = call.is("prompts/list").then(|| call.forward())?;
            let listed = format!("[{}]", answer.text());
            Some(answer.body(listed))
        }),
        response("http-get-sse-or-405")
            .proxy(|call| (call.verb == "GET").then(|| Answer::status(404))),
        response("http-unknown-method-404").modern().proxy(|call| Some(restated(call, 404, 200))),
        response("http-removed-methods-404")
            .modern()
            .proxy(|call| call.is("ping").then(|| call.refuse(400, -32600))),
        modern_only(response("http-modern-get-delete-405"))
            .proxy(|call| Some(restated(call, 405, 404))),
        origin("http-origin-validated").fault("transport/origin-accepted"),
        origin("http-origin-rejected")
            .proxy(|call| call.header("origin").map(|_| Answer::status(400))),
        origin("sse-origin-validated").on(Sse).fault("transport/origin-accepted"),
    ]
}

fn sessions() -> Vec<Breach> {
    let status = |row| http("transport/session-status", row);
    let id = |row| http("transport/session-id", row);
    vec![
        status("session-terminated-404").fault("transport/session-status"),
        status("session-unknown-404").fault("transport/session-status:unknown"),
        status("session-missing-400").proxy(|call| {
            call.header("mcp-session-id").is_none().then(|| restated(call, 400, 404))
        }),
        status("session-delete-handled")
            .proxy(|call| (call.verb == "DELETE").then(|| Answer::status(404))),
        id("session-id-unique-secure").fault("transport/session-id"),
        id("session-id-visible-ascii").proxy(|call| {
            call.is("initialize").then(|| call.forward().header("mcp-session-id", "two words"))
        }),
        http("transport/stream-conflict", "http-concurrent-streams").proxy(|call| {
            // The first ping with `_meta` is the last request before the three that go at once.
            static AFTER: Mutex<Option<u64>> = Mutex::new(None);
            let (mut after, id) = (AFTER.lock().unwrap(), call.message["id"].as_u64());
            if call.is("ping") && call.message["params"].get("_meta").is_some() {
                *after = id;
            }
            (call.is("ping") && id.is_some() && id == after.map(|after| after + 2))
                .then(|| Answer::status(409))
        }),
    ]
}

fn on_get(call: &mut Call, events: &'static str) -> Option<Answer> {
    call.preface = if call.verb == "GET" { events } else { "" };
    None
}

/// The answer of a specimen that streams, without the lines that `is_dropped` picks.
fn without_lines(call: &Call, is_dropped: fn(&str) -> bool) -> Option<Answer> {
    let answer = (call.verb == "POST").then(|| call.forward())?;
    let kept: String =
        answer.text().split_inclusive('\n').filter(|line| !is_dropped(line)).collect();
    Some(answer.body(kept))
}

fn streams() -> Vec<Breach> {
    const RESPONSE: &str = "data: {\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{}}\n\n";
    const PROGRESS: &str = "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{\"progressToken\":2,\"progress\":1}}\n\n";
    let stream = |row| http("transport/event-stream", row);
    let resumed = |row| http("transport/resumption", row).with("--replies", "sse");
    let progress =
        own(r#""method":"notifications/progress","params":{"progressToken":2,"progress":1}"#);
    let ping = r#"ping {"jsonrpc":"2.0","id":"everywhere","method":"ping"}"#;
    vec![
        stream("http-get-no-responses").proxy(|call| on_get(call, RESPONSE)),
        stream("http-no-broadcast").proxy(|call| on_get(call, RESPONSE)),
        stream("http-no-broadcast").inject(ping),
        stream("http-get-messages-unrelated").proxy(|call| on_get(call, PROGRESS)),
        stream("http-sse-messages-related-legacy").inject(&progress),
        stream("http-sse-notifications-related").modern().inject(&progress),
        stream("http-sse-ends-after-response").modern().fault("transport/event-stream"),
        stream("http-sse-no-buffering-header")
            .modern()
            .with("--replies", "sse")
            .proxy(|call| Some(call.forward().header("x-accel-buffering", "yes"))),
        stream("sse-endpoint-event")
            .on(Sse)
            .proxy(|call| on_get(call, "event: hello\ndata: 1\n\n")),
        stream("sse-message-events")
            .on(Sse)
            .proxy(|call| on_get(call, "event: log\ndata: {\"jsonrpc\":\"2.0\"}\n\n")),
        stream("sse-two-endpoints")
            .on(Sse)
            .proxy(|call| call.is("prompts/list").then(|| call.refuse(200, -32603))),
        resumed("resume-event-id-unique").fault("transport/resumption"),
        resumed("resume-no-cross-stream-replay")
            .proxy(|call| call.header("last-event-id").map(|_| Answer::events(RESPONSE))),
        resumed("resume-priming-event").proxy(|call| without_lines(call, |line| line == "data:\n")),
        http("transport/resumption", "resume-retry-before-close")
            .with("--replies", "resumed")
            .proxy(|call| {
                call.is("prompts/list")
                    .then(|| without_lines(call, |line| line.starts_with("retry")))?
            }),
    ]
}

fn refused_headers() -> Vec<Breach> {
    let mismatch = |row| Breach::new("transport/header-mismatch-accepted", row).on(Http).modern();
    let unchecked = |row, header: &str| {
        mismatch(row).fault(&format!("transport/header-mismatch-accepted{header}"))
    };
    let missing = |row| {
        Breach::new("transport/missing-header-accepted", row)
            .on(Http)
            .modern()
            .fault("transport/missing-header-accepted")
    };
    vec![
        unchecked("header-method-mismatch", ""),
        unchecked("header-version-mismatch", ":version").every_revision(),
        unchecked("header-name-mismatch", ":name"),
        unchecked("header-param-mismatch", ":param"),
        unchecked("header-values-case-sensitive", ""),
        unchecked("header-param-bad-base64", ":param"),
        mismatch("header-invalid-characters").proxy(|call| {
            let uri = call.header("mcp-name")?.strip_suffix('é')?.to_owned();
            call.set_header("mcp-name", &uri);
            call.message["params"]["uri"] = uri.into();
            None
        }),
        missing("header-method-required"),
        missing("header-name-required"),
        missing("header-param-required"),
        modern_only(missing("header-version-required")),
        http("transport/version-header", "header-version-invalid-400")
            .fault("transport/version-header"),
    ]
}

fn lawful_headers() -> Vec<Breach> {
    let lawful = |row| Breach::new("transport/lawful-header-refused", row).on(Http).modern();
    fn mismatch(call: &Call, is_refused: bool) -> Option<Answer> {
        is_refused.then(|| call.refuse(400, -32020))
    }
    let counted = r#"{"name":"count","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}"#;
    vec![
        lawful("header-names-case-insensitive")
            .proxy(|call| mismatch(call, call.header("mcp-method").is_none())),
        lawful("header-name-base64-decoded").fault("transport/lawful-header-refused"),
        lawful("header-param-base64-decoded").fault("transport/lawful-header-refused"),
        lawful("header-param-base64-decoded")
            .proxy(|call| mismatch(call, call.header("mcp-param-region")?.ends_with("=="))),
        lawful("header-whitespace-trimmed")
            .proxy(|call| mismatch(call, call.header("mcp-name")?.ends_with(' '))),
        lawful("header-param-absent-allowed").proxy(|call| {
            mismatch(
                call,
                call.message["params"]["name"] == "get_quota"
                    && call.header("mcp-param-region").is_none(),
            )
        }),
        lawful("header-param-integer-numeric")
            .patch(format!("tools/list /result/tools/0 {counted}"))
            .proxy(|call| mismatch(call, call.header("mcp-param-n")?.contains('.'))),
        http("transport/lawful-header-refused", "header-version-absent-default").proxy(|call| {
            (!call.is("initialize") && call.header("mcp-protocol-version").is_none())
                .then(|| Answer::status(400))
        }),
        modern_only(lawful("http-modern-session-ignored"))
            .proxy(|call| call.header("mcp-session-id").map(|_| Answer::status(404))),
        modern_only(lawful("http-modern-session-ignored"))
            .proxy(|call| Some(call.forward().header("mcp-session-id", "minted"))),
        modern_only(lawful("http-modern-last-event-id-ignored"))
            .proxy(|call| call.header("last-event-id").map(|_| Answer::status(400))),
    ]
}
