//! Tasks, in both designs.

use mcprove_specimen::Transport::Http;
use serde_json::{Value, json};

use super::Breach;
use crate::conformance::proxy::Answer;

const CREATE: &str = r#"tools/call:count_words?"task""#;
const EXTENDED: &str = "tools/call:count_words?extensions";
const GET: &str = "tasks/get!no-such";
const RELATED: &str = "io.modelcontextprotocol/related-task";

pub(super) fn breaches() -> Vec<Breach> {
    let all = [support(), lifecycle(), extension()].into_iter().flatten();
    all.map(|breach| breach.calling("count_words")).chain(hosted()).collect()
}

fn task(ttl: &str) -> Value {
    let at = "2026-01-01T00:00:00Z";
    json!({"taskId": "0123456789abcdef", "status": "working", "createdAt": at, "lastUpdatedAt": at, ttl: null})
}

fn support() -> Vec<Breach> {
    let support = |row| Breach::new("protocol/task-support", row);
    let listed_as = |row, value: &str| {
        let tool = json!({"name": "count_words", "inputSchema": {"type": "object"}, "execution": {"taskSupport": value}});
        support(row)
            .patch(format!("tools/list /result/tools [{tool}]"))
            .patch("tools/list /result/nextCursor")
    };
    vec![
        support("task-capability-declared").patch("initialize /result/capabilities/tasks/requests"),
        listed_as("task-support-value", "always"),
        support("task-undeclared-ignored")
            .calling("get_stats")
            .patch("initialize /result/capabilities/tasks"),
        support("task-forbidden-code").calling("get_stats").answer(
            "tools/call:get_stats",
            json!({"content": [{"type": "text", "text": "Two notes."}]}),
        ),
        listed_as("task-required-code", "required"),
        support("task-unknown-id").fault("protocol/task-support"),
        support("task-list-invalid-cursor").answer("tasks/list", json!({"tasks": []})),
        support("task-list-needs-identity")
            .on(Http)
            .patch("initialize /result/capabilities/tasks/list {}")
            .answer("tasks/list", json!({"tasks": []})),
        support("taskext-inert-on-legacy")
            .answer("tools/call:count_words", json!({"task": task("ttl")})),
    ]
}

/// The server asks the client for a task.
fn hosted() -> Vec<Breach> {
    let support = |row| Breach::new("protocol/task-support", row).calling("get_client_context");
    let hosting = |row| support(row).options(&["--thorough"]);
    vec![
        support("task-client-support-checked").patch("elicitation/create /params/task {}"),
        hosting("task-requestor-cancel-method").notify(
            "tasks/get!taskId#1",
            "cancelled",
            json!({"requestId": "specimen-2"}),
        ),
        hosting("task-requestor-polling").patch(r#"tasks/get /params/taskId "other""#),
        hosting("task-requestor-assumptions")
            .with("--drop", "tasks/get!taskId")
            .options(&["--timeout", "1s"]),
    ]
}

fn lifecycle() -> Vec<Breach> {
    let life = |row| Breach::new("protocol/task-lifecycle", row);
    let created = |row, member: &str| life(row).patch(format!("{CREATE} /result/task/{member}"));
    // The first task is polled twice, and the second four times.
    let polled =
        |row, poll: usize, member: &str| life(row).patch(format!("{GET}#{poll} /result/{member}"));
    let progress =
        json!({"progressToken": "other", "progress": 1, "_meta": {RELATED: {"taskId": "$task"}}});
    let unmarked = "tasks/get!related-task!no-such";
    vec![
        created("task-create-result", "ttl"),
        created("task-id-unique", r#"taskId "0123456789abcdef""#).answer(GET, task("ttl")),
        created("task-id-unguessable", r#"taskId "task-1""#),
        created("task-starts-working", r#"status "completed""#),
        created("task-timestamps", "createdAt 1767225600"),
        polled("task-ttl-reported", 1, "ttl"),
        polled("task-cancel-status", 2, r#"status "completed""#),
        life("task-cancel-status").patch(r#"tasks/cancel /result/status "working""#),
        life("task-result-blocks").patch(format!(r#"{unmarked}#4 /result/status "working""#)),
        life("task-transitions").patch(format!(r#"{unmarked}#5 /result/status "working""#)),
        life("task-result-is-underlying").patch("tasks/result /result/content"),
        life("task-related-meta").fault("protocol/task-lifecycle"),
        polled(
            "task-related-meta-omitted",
            1,
            &format!("_meta {}", json!({RELATED: {"taskId": "a"}})),
        ),
        life("task-param-wins").refuse("tasks/get?related-task", -32602),
        life("task-status-notification-shape").notify(
            GET,
            "tasks/status",
            json!({"taskId": "$task", "status": "working"}),
        ),
        life("task-progress-token").notify(GET, "progress", progress),
        life("task-list-complete").patch("tasks/list /result/tasks []"),
        life("task-cancel-terminal").answer("tasks/cancel!no-such#2", task("ttl")),
        life("task-failure-status").patch("tasks/result /result/isError true"),
        life("task-get-no-sse").on(Http).notify(
            GET,
            "message",
            json!({"level": "info", "data": "Polled."}),
        ),
        life("taskext-legacy-tasks-reachable")
            .every_revision()
            .refuse("tasks/get!protocolVersion", -32601),
        unguarded(life("task-bound-to-auth")),
    ]
}

/// Only tool calls need the token.
fn unguarded(breach: Breach) -> Breach {
    breach.on(Http).options(&["--header", "Authorization: Bearer dummy-notebook-token"]).proxy(
        |call| {
            (call.is("tools/call") && call.header("authorization").is_none())
                .then(|| Answer::status(401))
        },
    )
}

fn extension() -> Vec<Breach> {
    let extension = |row| Breach::new("protocol/task-extension", row).modern();
    let mut flat = task("ttlMs");
    flat["resultType"] = "task".into();
    let empty = || json!({"resultType": "complete"});
    // The third poll finds the task waiting for input, and the fourth finds it completed.
    let polled = |row, poll: usize, member: &str| {
        extension(row).patch(format!("{GET}!misnamed#{poll} /result/{member}"))
    };
    let failed = |row| polled(row, 4, r#"status "failed""#);
    let plain = "tools/call:count_words!extensions";
    let ack =
        json!({"_meta": {"io.modelcontextprotocol/subscriptionId": "$id"}, "notifications": {}});
    let mut partial = ack.clone();
    partial["status"] = "working".into();
    vec![
        extension("taskext-advertised").patch("server/discover /result/capabilities/tasks {}"),
        extension("taskext-only-when-declared").answer(&format!(r#"{plain}!"task""#), flat.clone()),
        extension("caps-extension-fallback").answer(plain, flat.clone()),
        extension("taskext-task-param-ignored").answer(CREATE, flat),
        extension("taskext-required-error").refuse(plain, -32021),
        extension("taskext-methods-gated").refuse("tasks/get!extensions", -32602),
        extension("taskext-listen-gated").notify(
            "subscriptions/listen?taskIds",
            "subscriptions/acknowledged",
            ack,
        ),
        extension("taskext-result-type")
            .patch(format!(r#"{EXTENDED} /result/resultType "complete""#)),
        extension("taskext-task-shape").fault("protocol/task-extension"),
        extension("taskext-durable-on-create").refuse(&format!("{GET}#1"), -32602),
        extension("taskext-mrtr-first").patch(format!(r#"{EXTENDED} /result/requestState "a""#)),
        polled("taskext-complete-result-type", 1, r#"resultType "task""#),
        polled("taskext-get-input-required", 3, "inputRequests"),
        polled("taskext-get-completed", 4, "result"),
        failed("taskext-get-failed"),
        failed("taskext-failed-message"),
        polled("taskext-input-keys-unique", 2, r#"inputRequests {"roots-1":{"method":"ping"}}"#),
        extension("taskext-update-ack").patch(r#"tasks/update /result/status "working""#),
        extension("taskext-update-unknown-keys").refuse("tasks/update?unused-key", -32602),
        extension("taskext-cancel-ack").patch(r#"tasks/cancel /result/status "cancelled""#),
        extension("taskext-get-unknown-id").answer("tasks/get?no-such?extensions", empty()),
        extension("taskext-write-unknown-id").answer("tasks/cancel?no-such?extensions", empty()),
        extension("taskext-result-method-removed").refuse("tasks/result", -32602),
        extension("taskext-notification-shape").notify_after(
            "notifications/subscriptions/acknowledged?taskIds",
            "tasks",
            partial,
        ),
        extension("taskext-name-header").proxy(|call| {
            if let Some(id) = call.message["params"]["taskId"].as_str().map(str::to_owned) {
                call.set_header("mcp-name", &id);
            }
            None
        }),
        extension("taskext-id-unguessable").patch(format!(r#"{EXTENDED} /result/taskId "7""#)),
        unguarded(extension("taskext-authorized")),
    ]
}
