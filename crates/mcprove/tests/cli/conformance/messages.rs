//! Breaches of the base protocol.

use mcprove_specimen::Transport::{Http, Sse};
use mcprove_wire::Revision::{V2025_03_26, V2025_06_18};

use super::Breach;
use super::proxy::Answer;

pub(super) fn breaches() -> Vec<Breach> {
    [shapes(), ids(), methods(), versions(), schemas()].into_iter().flatten().collect()
}

/// A message of the server's own, sent before the answer to `prompts/list`.
pub(super) fn own(members: &str) -> String {
    format!(r#"prompts/list {{"jsonrpc":"2.0",{members}}}"#)
}

fn shapes() -> Vec<Breach> {
    let shape = |row| Breach::new("protocol/invalid-message", row).options(&["--calls", "none"]);
    let link =
        r#"prompts/get /result/messages/0/content {"type":"resource_link","uri":"a:b","name":"b"}"#;
    vec![
        shape("rpc-version-field").patch(r#"ping /jsonrpc "1.0""#),
        shape("rpc-utf8").proxy(|call| {
            let mut answer = call.is("prompts/list").then(|| call.forward())?;
            let at = answer.text().find("weekly")?;
            answer.body[at] = 0xE9;
            Some(answer)
        }),
        shape("rpc-message-matches-schema").fault("protocol/invalid-message"),
        shape("rpc-result-xor-error").fault("protocol/invalid-message:result-and-error"),
        shape("rpc-result-is-object").patch("ping /result null"),
        shape("rpc-error-shape").fault("protocol/invalid-message:error-shape"),
        shape("rpc-error-code-integer").patch(r#"* /error/code "missing""#),
        shape("rpc-notification-no-id").inject(own(r#""id":7,"method":"notifications/x""#)),
        shape("rpc-params-is-object").inject(own(r#""method":"notifications/x","params":[]"#)),
        shape("rpc-server-request-id-type").inject(own(r#""id":null,"method":"ping""#)),
        shape("rpc-no-batch-sent").inject(r#"ping [{"jsonrpc":"2.0","method":"notifications/x"}]"#),
        shape("rpc-no-server-requests").modern().on(Http).inject(own(r#""id":1,"method":"ping""#)),
        shape("rpc-result-type-present").modern().fault("protocol/invalid-message:no-result-type"),
        shape("init-result-shape").patch("initialize /result/serverInfo"),
        shape("discover-result-shape").modern().patch("server/discover /result/capabilities"),
        shape("server-info-shape").fault("protocol/invalid-message:server-info"),
        shape("caps-shape").patch("initialize /result/capabilities/experimental/x true"),
        shape("meta-is-object").patch("prompts/list /result/_meta []"),
        shape("icons-shape").patch("tools/list /result/tools/0/icons [{}]"),
        shape("version-respected-early").revision(V2025_03_26).patch(link),
        shape("http-sse-data-is-message").proxy(|call| {
            call.preface = if call.verb == "GET" { "data: alive\n\n" } else { "" };
            None
        }),
        shape("sse-message-events").on(Sse).proxy(|call| {
            call.preface = if call.verb == "GET" { "data: alive\n\n" } else { "" };
            None
        }),
    ]
}

fn ids() -> Vec<Breach> {
    let id = |row| Breach::new("protocol/id-mismatch", row);
    let reply = |row| Breach::new("protocol/reply-to-notification", row);
    let ping = own(r#""id":"again","method":"ping""#);
    vec![
        id("rpc-single-response").fault("protocol/id-mismatch:twice"),
        id("rpc-result-id-echoed").fault("protocol/id-mismatch:type"),
        id("rpc-error-id-echoed").on(Http).patch("mcprove/no-such-method /id null"),
        id("rpc-server-request-id-unique").inject(&ping).inject(&ping),
        reply("rpc-notification-unanswered").fault("protocol/reply-to-notification"),
        reply("http-notification-refusal-status")
            .on(Http)
            .fault("protocol/reply-to-notification:unknown"),
    ]
}

fn methods() -> Vec<Breach> {
    let required = |row| Breach::new("protocol/required-method", row);
    let unknown = |row| Breach::new("protocol/unknown-method", row);
    let silent = |row| Breach::new("protocol/no-response", row);
    let declared = |row| Breach::new("protocol/capability-mismatch", row);
    let noise = |row| Breach::new("transport/stdout-noise", row).options(&["--calls", "none"]);
    let changed = own(r#""method":"notifications/tools/list_changed""#);
    vec![
        required("ping-empty-result").fault("protocol/required-method"),
        required("ping-empty-result").patch("ping /result/pong true"),
        required("discover-implemented")
            .every_revision()
            .fault("protocol/required-method:discover"),
        required("init-initialized-accepted").proxy(|call| {
            (!call.is("initialize") && call.message.get("id").is_some())
                .then(|| call.refuse(200, -32600))
        }),
        unknown("rpc-unknown-method-error").fault("protocol/unknown-method"),
        unknown("rpc-unknown-method-code").fault("protocol/unknown-method:code"),
        Breach::new("protocol/crash", "rpc-unknown-method-error").fault("protocol/crash"),
        Breach::new("protocol/crash", "init-failure-handled")
            .fault("protocol/crash:unknown-version"),
        silent("rpc-request-answered")
            .proxy(|call| (call.message["id"] == 0).then(|| Answer::status(202))),
        silent("http-request-content-type")
            .proxy(|call| call.is("prompts/list").then(|| Answer::status(202))),
        silent("rpc-unknown-method-error")
            .proxy(|call| call.is("mcprove/no-such-method").then(|| Answer::status(202))),
        silent("http-sse-includes-response")
            .proxy(|call| call.is("prompts/list").then(|| Answer::events(""))),
        silent("http-sse-no-early-close")
            .revision(V2025_06_18)
            .proxy(|call| call.is("prompts/list").then(|| Answer::events(""))),
        silent("resume-delivers-response").proxy(|call| {
            call.is("prompts/list").then(|| Answer::events("id: lost\nretry: 1\ndata:\n\n"))
        }),
        declared("caps-list-changed-declared").inject(&changed),
        declared("caps-list-changed-declared-early").revision(V2025_03_26).inject(&changed),
        noise("stdio-stdout-only-mcp").fault("transport/stdout-noise"),
        noise("stdio-newline-delimited").fault("transport/stdout-noise:pretty"),
        Breach::new("transport/no-exit-on-eof", "stdio-exit-on-eof")
            .modern()
            .fault("transport/no-exit-on-eof")
            .options(&["--calls", "none"]),
    ]
}

fn versions() -> Vec<Breach> {
    let version = |row| Breach::new("protocol/version-negotiation", row);
    vec![
        version("version-counter-offer").fault("protocol/version-negotiation"),
        version("version-unsupported-error").modern().fault("protocol/version-negotiation:code"),
        version("version-unsupported-data").modern().proxy(|call| {
            let answer = call.forward();
            let text = answer.text().replace("requested", "wanted");
            Some(answer.body(text))
        }),
        version("version-advertised-usable")
            .every_revision()
            .fault("protocol/version-negotiation:listed"),
        version("version-echoed-when-supported")
            .every_revision()
            .proxy(|call| {
                if call.is("initialize") {
                    let asked = &mut call.message["params"]["protocolVersion"];
                    *asked = if asked == "2025-11-25" { "2025-06-18" } else { "2025-11-25" }.into();
                }
                None
            })
            .options(&["--revision", "all"]),
        version("version-counter-offer-latest").every_revision().proxy(|call| {
            if call.message["params"]["protocolVersion"] == "1999-01-01" {
                call.message["params"]["protocolVersion"] = "2024-11-05".into();
            }
            None
        }),
        version("version-named-on-initialize")
            .every_revision()
            .with("--revisions", "2026-07-28")
            .proxy(|call| call.is("initialize").then(|| call.refuse(404, -32601))),
        version("version-dual-era-selection")
            .every_revision()
            .patch(r#"initialize /result/protocolVersion "2026-07-28""#),
    ]
}

fn schemas() -> Vec<Breach> {
    let invalid =
        |row| Breach::new("contract/invalid-schema", row).fault("contract/invalid-schema:keyword");
    let faulty = |rule, row| Breach::new(rule, row).fault(rule);
    vec![
        invalid("schema-valid-for-dialect"),
        invalid("schema-valid-early").revision(V2025_06_18),
        faulty("contract/dialect-mismatch", "schema-valid-for-dialect"),
        faulty("contract/network-ref", "schema-self-contained").modern(),
        faulty("portability/output-schema-dialect", "schema-2020-12-recommended"),
    ]
}
