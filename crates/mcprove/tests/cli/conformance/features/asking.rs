//! What a server asks of its client: input rounds, roots, sampling and elicitation.

use mcprove_wire::Revision;
use serde_json::{Value, json};

use super::Breach;

const CALL: &str = "tools/call:get_client_context";
const FIRST_ROUND: &str = "tools/call:get_client_context!inputResponses?sampling";
const SAMPLE: &str = "sampling/createMessage";
const ELICIT: &str = "elicitation/create";

pub(super) fn breaches() -> Vec<Breach> {
    let all = [undeclared(), rounds(), roots(), sampling(), forms(), urls()];
    all.into_iter().flatten().map(|breach| breach.calling("get_client_context")).collect()
}

fn done() -> Value {
    json!({"resultType": "complete", "content": []})
}

fn exception() -> Value {
    json!({"code": -32603, "message": "Cannot read properties of undefined (reading 'uri')"})
}

fn rounds() -> Vec<Breach> {
    let round = |row| Breach::new("protocol/input-required", row).modern();
    let asks =
        json!({"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}});
    let signed = "s".repeat(32);
    vec![
        round("mrtr-allowed-methods").answer("prompts/list", asks.clone()),
        round("mrtr-requests-or-state").answer(CALL, json!({"resultType": "input_required"})),
        round("mrtr-keys-unique").fault("protocol/input-required"),
        round("mrtr-request-kinds").patch(format!(r#"{FIRST_ROUND} /result/inputRequests/roots/method "ping""#)),
        round("caps-missing-client-capability").answer(&format!("{CALL}!sampling!roots"), asks.clone()),
round("mrtr-declared-capabilities-only").answer(&format!("{CALL}!sampling!roots"), asks),
        round("mrtr-retry-accepted").fail(&format!("{CALL}?inputResponses"), json!({"code": -32602, "message": "Bad requestState."})),
        round("mrtr-state-integrity").answer(&format!("{CALL}?requestState!client-context"), done()),
        round("mrtr-state-bound-to-request")
            .patch(r#"tools/list /result/tools/0 {"name":"get_client_context","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"tone":{"enum":["plain","formal"]}},"required":["tone"]}}"#)
            .answer(&format!("{CALL}!requestState"), json!({"resultType": "input_required", "requestState": signed}))
            .answer(&format!("{CALL}?{signed}"), done())
            .refuse(&format!("{CALL}?requestState!{signed}"), -32602),
        round("mrtr-no-retry-assumed").refuse("server/discover?after-abandoning", -32603),
        round("mrtr-responses-validated").answer(&format!(r#"{CALL}?"inputResponses":7"#), done()),
        round("mrtr-extra-responses-ignored").refuse(&format!("{CALL}?unused-key"), -32602),
        round("mrtr-missing-responses-asked-again").refuse(&format!(r#"{CALL}?"inputResponses":{{}}"#), -32602),
        Breach::new("protocol/caching", "cache-no-hints-on-interim").modern().patch(format!("{FIRST_ROUND} /result/ttlMs 0")),
    ]
}

/// The server asks a client of the handshake era for what it did not declare.
fn undeclared() -> Vec<Breach> {
    let kinds = [
        ("protocol/roots", "roots/list"),
        ("protocol/sampling", SAMPLE),
        ("protocol/elicitation", ELICIT),
    ];
    let rows = [
        ("caps-only-negotiated-early", Revision::V2025_03_26),
        ("caps-only-negotiated", Revision::V2025_11_25),
    ];
    let asking = |(rule, method)| {
        rows.map(|(row, revision)| {
            let request = json!({"jsonrpc": "2.0", "id": "$id", "method": method});
            Breach::new(rule, row)
                .revision(revision)
                .options(&["--thorough"])
                .inject(format!("tools/list {request}"))
        })
    };
    kinds.into_iter().flat_map(asking).collect()
}

fn roots() -> Vec<Breach> {
    let roots = |row| Breach::new("protocol/roots", row);
    vec![
        roots("roots-capability-checked").options(&["--thorough"]).fault("protocol/roots"),
        roots("roots-unavailable-handled").fail(CALL, exception()),
        roots("roots-unavailable-handled")
            .modern()
            .fail(&format!("{CALL}?inputResponses"), exception()),
    ]
}

fn sampling() -> Vec<Breach> {
    let with = |rule, row, member: &str, value: Value| {
        Breach::new(rule, row).patch(format!("{SAMPLE} /params/{member} {value}"))
    };
    let sampling = |row, member, value| with("protocol/sampling", row, member, value);
    let uses = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "sum", "input": {}}]});
    let result =
        json!({"type": "tool_result", "toolUseId": "1", "content": [], "structuredContent": {}});
    let answered = |blocks: Value| json!([uses, {"role": "user", "content": blocks}]);
    let tools = json!([{"name": "sum", "inputSchema": {"type": "object"}, "outputSchema": {"required": ["sum"]}}]);
    vec![
        with("protocol/invalid-message", "sampling-request-shape", "maxTokens", json!("20")),
        with(
            "protocol/invalid-message",
            "sampling-preferences-range",
            "includeContext",
            json!("all"),
        ),
        sampling("sampling-request-shape", "messages/0/content", json!("Say hello.")),
        Breach::new("protocol/sampling", "sampling-request-shape")
            .modern()
            .patch(format!("{FIRST_ROUND} /result/inputRequests/sampling/params/maxTokens")),
        Breach::new("protocol/sampling", "sampling-preferences-range").fault("protocol/sampling"),
        sampling("sampling-tools-declared", "toolChoice", json!({"mode": "auto"})),
        sampling("sampling-context-declared", "includeContext", json!("thisServer")),
        sampling("sampling-context-avoided", "includeContext", json!("allServers")),
        sampling(
            "sampling-tool-results-unmixed",
            "messages",
            answered(json!([result, {"type": "text", "text": "Go on."}])),
        ),
        sampling("sampling-tool-use-balanced", "messages", json!([uses])),
        sampling("sampling-tool-result-conforms", "messages", answered(json!([result])))
            .patch(format!("{SAMPLE} /params/tools {tools}")),
    ]
}

fn forms() -> Vec<Breach> {
    let form = |row| Breach::new("protocol/elicitation", row);
    let field = |row, name: &str, schema: Value| {
        form(row).patch(format!("{ELICIT} /params/requestedSchema/properties/{name} {schema}"))
    };
    let choices = json!({"type": "array", "items": {"enum": ["a"]}});
    vec![
        Breach::new("protocol/invalid-message", "elicit-form-shape")
            .patch(format!("{ELICIT} /params/message")),
        form("elicit-form-shape").patch(format!("{ELICIT} /params/requestedSchema/properties")),
        field("elicit-schema-flat-early", "tags", choices).revision(Revision::V2025_06_18),
        form("elicit-schema-flat").fault("protocol/elicitation"),
        field("elicit-string-format", "id", json!({"type": "string", "format": "uuid"})),
        field("elicit-default-type", "age", json!({"type": "integer", "default": "7"})),
        field("elicit-no-sensitive-early", "password", json!({"type": "string"}))
            .revision(Revision::V2025_06_18),
        field("elicit-form-no-secrets", "key", json!({"type": "string", "title": "API key"})),
        form("elicit-form-no-links")
            .patch(format!(r#"{ELICIT} /params/message "Open https://sign-in.invalid first.""#)),
        form("elicit-refusal-handled").modern().fail(&format!(r#"{CALL}?"cancel""#), exception()),
        form("elicit-refusal-handled-legacy").fail(CALL, exception()),
    ]
}

fn urls() -> Vec<Breach> {
    let elicitation = |row| Breach::new("protocol/elicitation", row);
    let at = |row, url: &str| {
        let params =
            json!({"mode": "url", "message": "Sign in.", "url": url, "elicitationId": "1"});
        elicitation(row).patch(format!("{ELICIT} /params {params}"))
    };
    vec![
        at("elicit-mode-declared", "https://sign-in.invalid/"),
        at("elicit-url-shape", "/sign-in"),
        at("elicit-url-id", "https://sign-in.invalid/")
            .patch(format!("{ELICIT} /params/elicitationId")),
        at("elicit-url-https", "http://sign-in.example/"),
        at("elicit-url-no-user-data", "https://sign-in.invalid/?access_token=abc"),
        elicitation("elicit-complete-names-id").notify(
            CALL,
            "elicitation/complete",
            json!({"elicitationId": "2"}),
        ),
        elicitation("elicit-required-error-shape").refuse(CALL, -32042),
    ]
}

/// A form is accepted only under `--calls all`.
pub(super) fn with_every_call() -> Vec<Breach> {
    let accepted = || {
        Breach::new("protocol/elicitation", "elicit-content-validated").options(&["--calls", "all"])
    };
    vec![
        accepted().answer(CALL, done()),
        accepted().modern().answer(&format!(r#"{CALL}?"accept""#), done()),
    ]
}
