//! Progress, logging, cancellation and subscriptions.

use mcprove_specimen::Transport::Http;
use serde_json::{Value, json};

use super::Breach;

const COUNT: &str = "tools/call:count_words";
const ACK: &str = "notifications/subscriptions/acknowledged";
const TAG: &str = "io.modelcontextprotocol/subscriptionId";
/// One more than is allowed in a second, twice over, in case the specimen is held up.
const FLOOD: usize = 402;

pub(super) fn breaches() -> Vec<Breach> {
    [progress(), logging(), cancellation(), subscriptions()].into_iter().flatten().collect()
}

fn log(level: &str) -> Value {
    json!({"level": level, "data": "Hello."})
}

fn progress() -> Vec<Breach> {
    let progress = |row| Breach::new("protocol/progress", row).calling("count_words");
    let at = |done: usize| json!({"progressToken": "$id", "progress": done});

    vec![
        Breach::new("protocol/invalid-message", "progress-shape")
            .calling("count_words")
            .patch("notifications/progress /params/total null"),
        progress("progress-token-known").notify(
            "tools/call:count_words!progressToken",
            "progress",
            at(1),
        ),
        progress("progress-increases").fault("protocol/progress"),
        progress("progress-stops-at-completion").notify_after(
            "tools/call:count_words#1",
            "progress",
            at(9),
        ),
        (10..10 + FLOOD).fold(progress("progress-rate-limited"), |breach, done| {
            breach.notify("tools/call:count_words#1", "progress", at(done))
        }),
        progress("progress-own-tokens-valid")
            .calling("get_client_context")
            .patch("roots/list /params {\"_meta\":{\"progressToken\":1.5}}"),
    ]
}

fn logging() -> Vec<Breach> {
    let logging = |row| Breach::new("protocol/logging", row).calling("count_words");
    vec![
        Breach::new("protocol/invalid-message", "log-message-shape")
            .calling("count_words")
            .fault("protocol/invalid-message:notification"),
        logging("log-set-level-invalid").answer("logging/setLevel?loudest", json!({})),
        logging("log-level-filter").notify(COUNT, "message", log("error")),
        logging("log-level-filter").modern().notify(
            "tools/call?emergency",
            "message",
            log("error"),
        ),
        logging("log-meta-level-invalid").modern().proxy(|call| {
            call.message.to_string().contains("loudest").then(|| call.refuse(200, -32603))
        }),
        logging("log-only-on-request").modern().notify(
            "tools/call!logLevel",
            "message",
            log("info"),
        ),
        logging("log-request-scoped").modern().on(Http).with("--replies", "sse").notify_after(
            COUNT,
            "message",
            log("info"),
        ),
        (0..FLOOD).fold(logging("log-rate-limited"), |breach, _| {
            breach.notify("ping#1", "message", log("info"))
        }),
        Breach::new("security/secret-leak", "log-no-sensitive-data")
            .without_calls()
            .on(Http)
            .options(&["--header", "X-Api-Key: dummy-notebook-key"])
            .with("--replies", "sse")
            .notify(
                "tools/list",
                "message",
                json!({"level": "debug", "data": "key dummy-notebook-key"}),
            ),
    ]
}

fn cancellation() -> Vec<Breach> {
    let cancellation = |row| Breach::new("protocol/cancellation", row).without_calls();
    let fatal = |row, selector| Breach::new("protocol/crash", row).with("--exit-on", selector);

    vec![
        fatal("cancel-unknown-ignored", "notifications/cancelled?987654321"),
        fatal("cancel-race-tolerated", "notifications/cancelled?requestId!987654321"),
        fatal("cancel-malformed-ignored", "notifications/cancelled!requestId"),
        fatal("roots-list-changed-handled", "notifications/roots/list_changed"),
        cancellation("cancel-own-requests-only").fault("protocol/cancellation"),
        cancellation("cancel-server-listen-only").modern().fault("protocol/cancellation"),
        cancellation("cancel-no-further-messages")
            .modern()
            .options(&["--only", "protocol/completion"])
            .notify(
                "completion/complete?ref/mcprove",
                "prompts/list_changed",
                json!({"_meta": {TAG: "mcprove-subscription"}}),
            ),
    ]
}

fn subscriptions() -> Vec<Breach> {
    let listening = |row| Breach::new("protocol/subscription", row).modern().without_calls();
    let tagged = || json!({"_meta": {TAG: "$id"}});
    let narrow = format!("{ACK}#2");
    let response = |member: &str, value: Value| {
        format!("{narrow} {}", json!({"jsonrpc": "2.0", "id": "$id", member: value}))
    };
    let failure = response("error", json!({"code": -32603, "message": "Closed."}));
    let mut logged = log("info");
    logged["_meta"] = json!({TAG: "$id"});

    let refused = |breach: Breach, selector: &str| {
        let error =
            json!({"jsonrpc": "2.0", "id": "$id", "error": {"code": -32601, "message": "No."}});
        breach.inject(format!("{selector} {error}")).with("--drop", selector)
    };
    vec![
        listening("sub-ack-first").notify(ACK, "prompts/list_changed", tagged()),
        refused(listening("sub-ack-first"), ACK),
        refused(listening("sub-concurrent"), &narrow),
        listening("sub-ack-shape").patch(format!("{ACK} /params/notifications")),
        listening("sub-ack-shape")
            .patch(format!("{narrow} /params/notifications/toolsListChanged true")),
        listening("sub-ack-omits-unsupported")
            .patch(format!("{ACK} /params/notifications/promptsListChanged true")),
        listening("sub-id-on-every-notification").fault("protocol/subscription"),
        listening("sub-filter-respected").notify_after(&narrow, "tools/list_changed", tagged()),
        listening("sub-changes-only-when-listening").notify(
            "prompts/list",
            "tools/list_changed",
            json!({}),
        ),
        listening("sub-no-request-scoped-notifications").notify_after(ACK, "message", logged),
        listening("sub-http-stream").on(Http).fault("protocol/subscription:json"),
        listening("sub-graceful-result").notify_after(
            &narrow,
            "cancelled",
            json!({"requestId": "$id"}),
        ),
        listening("sub-result-has-id")
            .with("--inject-after", response("result", json!({"resultType": "complete"}))),
        listening("sub-teardown-cancelled").with("--inject-after", failure),
        Breach::new("protocol/subscription", "resources-updated-only-subscribed")
            .without_calls()
            .notify("resources/read", "resources/updated", json!({"uri": "notebook://guide"})),
        Breach::new("protocol/invalid-message", "resources-updated-shape").without_calls().notify(
            "ping",
            "resources/updated",
            json!({}),
        ),
    ]
}
