//! Breaches of the rules for `_meta`, error codes, icons and unusual requests.

use mcprove_specimen::Transport::Http;
use mcprove_wire::Revision::{V2025_03_26, V2025_06_18};
use serde_json::{Value, json};

use super::Breach;
use super::messages::own;
use super::proxy::{Answer, Call};

const CLIENT: &str = "io.modelcontextprotocol/clientInfo";

pub(super) fn breaches() -> Vec<Breach> {
    [keys(), codes(), requests(), unusual()].into_iter().flatten().collect()
}

fn quiet(rule: &'static str, row: &'static str) -> Breach {
    Breach::new(rule, row).options(&["--calls", "none"])
}

fn keys() -> Vec<Breach> {
    let meta = |row| quiet("protocol/invalid-meta", row);
    let key = |row, key: &str| {
        meta(row).patch(format!("tools/list /result/tools/0/_meta {}", json!({key: "x"})))
    };
    let icon = |row| Breach::new("protocol/invalid-icon", row);
    vec![
        key("meta-key-prefix-format", "9lives/cat"),
        meta("meta-key-name-format").fault("protocol/invalid-meta"),
        key("meta-key-reverse-dns", "example.com/owner"),
        key("meta-reserved-prefix-any-label", "tools.mcp.test/owner").revision(V2025_06_18),
        key("meta-reserved-prefix-second-label", "dev.mcp/owner"),
        key("meta-trace-context-format", "traceparent").modern(),
        meta("meta-server-info-in-results").modern().patch("tools/list /result/_meta"),
        meta("caps-extension-id-format").modern().patch("server/discover /result/capabilities/extensions/tasks {}"),
        icon("icons-src-scheme").fault("protocol/invalid-icon"),
        icon("icons-sizes-format").patch(r#"tools/list /result/tools/0/icons [{"src":"https://icons.invalid/a.png","sizes":["48"]}]"#),
    ]
}

fn codes() -> Vec<Breach> {
    let codes = |row| quiet("protocol/error-code", row).modern();
    let code = |row, code: i64| codes(row).patch(format!("prompts/get /error/code {code}"));
    let needs = |what: &str| format!("prompts/get /error/data/requiredCapabilities {what}");
    vec![
        codes("error-reserved-range-undefined").fault("protocol/error-code"),
        code("error-reserved-code-meaning", -32020),
        code("error-reserved-code-meaning", -32021).patch(needs(r#"{"roots":{}}"#)),
        code("error-reserved-code-meaning", -32022),
        codes("error-reserved-code-meaning")
            .proxy(|call| call.is("prompts/list").then(|| call.refuse(400, -32020))),
        code("error-retired-codes", -32042),
        quiet("errors/wrong-code", "error-retired-codes")
            .modern()
            .patch("resources/read /error/code -32002"),
        code("error-legacy-range-avoided", -32000),
        code("error-custom-outside-reserved", -32500),
        codes("rpc-error-message-concise")
            .patch(r#"prompts/get /error/message "a\nb\nc\nd\ne\nf""#),
        code("caps-missing-capability-data", -32021).patch(needs(r#"["sampling"]"#)),
        codes("caps-missing-capability-http-400")
            .proxy(|call| call.is("prompts/get").then(|| call.refuse(200, -32021))),
        codes("caps-undeclared-method-code")
            .fault("protocol/capability-mismatch:undeclared")
            .patch("prompts/list /result/prompts []"),
        codes("header-version-unsupported-400").proxy(|call| Some(restated(call, 400, 200))),
    ]
}

/// The specimen's answer, with one status in place of another.
pub(super) fn restated(call: &Call, from: u16, to: u16) -> Answer {
    let mut answer = call.forward();
    answer.status = if answer.status == from { to } else { answer.status };
    answer
}

fn meta(call: &Call) -> &Value {
    &call.message["params"]["_meta"]
}

/// Serves a request that lacks part of its `_meta`, as if it had it.
fn complete_meta(call: &mut Call) -> Option<Answer> {
    if call.is("tools/list") && meta(call)["io.modelcontextprotocol/protocolVersion"].is_null() {
        let meta = &mut call.message["params"]["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    None
}

fn requests() -> Vec<Breach> {
    let lawful = |row| quiet("protocol/lawful-request-refused", row).modern();
    let missing = |row| quiet("protocol/missing-meta-accepted", row).modern();
    let modern_only = |row| missing(row).every_revision().with("--revisions", "2026-07-28");
    vec![
        lawful("meta-unknown-keys-tolerated").proxy(|call| {
            meta(call).get("invalid.mcprove/probe").map(|_| call.refuse(400, -32602))
        }),
        lawful("meta-client-info-optional").fault("protocol/lawful-request-refused"),
        lawful("stateless-interleaving").proxy(|call| {
            (meta(call)[CLIENT]["name"] == "another-client").then(|| call.refuse(400, -32600))
        }),
        lawful("meta-client-info-no-effect").proxy(|call| {
            let answer =
                (meta(call)[CLIENT]["name"] == "another-client").then(|| call.forward())?;
            let text = answer.text().replace("\"get_note\"", "\"get_any_note\"");
            Some(answer.body(text))
        }),
        lawful("stateless-no-connection-affinity").proxy(|call| {
            let is_elsewhere = call.header("Mcp-Method").is_some();
            (is_elsewhere && call.message["params"]["cursor"].is_string())
                .then(|| call.refuse(200, -32602))
        }),
        // Each connection numbers its requests from 1.
        lawful("discover-not-prerequisite").proxy(|call| {
            (call.message["id"] == 1 && !call.is("server/discover"))
                .then(|| call.refuse(400, -32600))
        }),
        modern_only("meta-absent-rejected").proxy(complete_meta),
        modern_only("meta-version-required").proxy(complete_meta),
        missing("meta-capabilities-required").on(Http).fault("protocol/missing-meta-accepted"),
        missing("stateless-no-inherited-context").fault("protocol/missing-meta-accepted"),
        missing("meta-missing-http-400").proxy(|call| Some(restated(call, 400, 200))),
    ]
}

fn unusual() -> Vec<Breach> {
    let malformed = |row| Breach::new("protocol/malformed-request", row);
    let batch = |row| Breach::new("protocol/batch", row).revision(V2025_03_26);
    let unexpected = |row| quiet("protocol/unexpected-message", row);
    let pings = (0..10).map(|id| own(&format!(r#""id":{id},"method":"ping""#)));
    vec![
        malformed("rpc-parse-error-code").fault("protocol/malformed-request"),
        malformed("rpc-invalid-request-code").proxy(|call| {
            (call.message["id"].is_string() && call.message.get("method").is_none())
                .then(|| call.refuse(400, -32700))
        }),
        malformed("rpc-null-id-not-served").proxy(|call| {
            if call.message.get("id") == Some(&Value::Null) {
                call.message["id"] = "none".into();
            }
            None
        }),
        malformed("rpc-invalid-params-code").on(Http).patch("tools/list /error/code -32603"),
        batch("rpc-batch-received").fault("protocol/batch"),
        batch("rpc-batch-notifications-unanswered").proxy(|call| {
            let is_silent = call.message[0]["method"] == "notifications/cancelled";
            is_silent
                .then(|| Answer::status(200).header("content-type", "application/json").body("[]"))
        }),
        unexpected("version-respected")
            .revision(V2025_06_18)
            .inject(own(r#""method":"notifications/tasks/status","params":{}"#)),
        unexpected("version-respected-early")
            .revision(V2025_03_26)
            .patch(r#"prompts/list /result/resultType "input_required""#),
        unexpected("rpc-result-type-known")
            .modern()
            .patch(r#"prompts/list /result/resultType "partial""#),
        unexpected("init-no-early-requests").fault("protocol/unexpected-message"),
        pings.fold(unexpected("ping-not-excessive"), Breach::inject),
        Breach::new("transport/input-framing", "stdio-input-framing")
            .fault("transport/input-framing"),
        quiet("transport/stderr-encoding", "stdio-stderr-utf8").fault("transport/stderr-encoding"),
    ]
}
