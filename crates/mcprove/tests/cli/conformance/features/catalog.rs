//! Lists, their entries, their pages and their cache hints.

use serde_json::json;

use super::Breach;

pub(super) fn breaches() -> Vec<Breach> {
    let all = [shapes(), entries(), capabilities(), lists()];
    all.into_iter().flatten().map(Breach::without_calls).collect()
}

fn shapes() -> Vec<Breach> {
    let shape = |row| Breach::new("protocol/invalid-message", row);
    let content = |row| Breach::new("protocol/content", row);
    vec![
        shape("page-cursor-is-string").fault("protocol/invalid-message:null-cursor"),
        shape("tools-list-shape").patch("tools/list /result/tools/0/description 1"),
        shape("tools-annotations-shape")
            .patch(r#"tools/list /result/tools/0/annotations/readOnlyHint "yes""#),
        shape("resources-list-shape").fault("protocol/invalid-message"),
        shape("resources-templates-shape")
            .patch("resources/templates/list /result/resourceTemplates/0/name"),
        shape("prompts-list-shape").patch("prompts/list /result/prompts/0/arguments/0/required 1"),
        shape("cache-hints-discover").modern().patch("server/discover /result/ttlMs"),
        shape("cache-hints-lists").modern().fault("protocol/invalid-message:no-cache-hints"),
        shape("cache-hints-read").modern().patch("resources/read /result/cacheScope"),
        shape("cache-ttl-non-negative").modern().patch("prompts/list /result/ttlMs -1"),
        shape("cache-scope-value").modern().patch(r#"prompts/list /result/cacheScope "shared""#),
        content("resources-templates-shape").fault("protocol/content"),
        content("resources-uri-valid")
            .patch(r#"resources/list /result/resources/0/uri "docs/guide.md""#),
        content("resources-uri-valid")
            .patch(r#"resources/list /result/resources/0/uri "file:///my guide.md""#),
        content("resources-listed-readable").fail(
            "resources/read?guide",
            json!({"code": -32002, "message": "Resource not found."}),
        ),
        Breach::new("protocol/caching", "cache-scope-same-across-pages")
            .modern()
            .fault("protocol/caching"),
    ]
}

fn entries() -> Vec<Breach> {
    let first = |pointer: &str, value: serde_json::Value| {
        format!("tools/list /result/tools/0/{pointer} {value}")
    };
    let schema = |row| Breach::new("contract/invalid-schema", row);
    let header = |row, properties| {
        Breach::new("contract/invalid-header-annotation", row)
            .modern()
            .patch(first("inputSchema/properties", properties))
    };
    let named = |row, name: String| {
        Breach::new("portability/tool-name", row).patch(first("name", name.into()))
    };
    let mirrored = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
    let mut huge = mirrored("integer", "N");
    huge["default"] = (1_u64 << 60).into();
    let twice = |row| Breach::new("contract/duplicate-tool", row).fault("contract/duplicate-tool");
    let entry = |row| Breach::new("contract/duplicate-entry", row);
    vec![
        twice("tools-name-unique"),
        twice("tools-name-identifies-early").revision(mcprove_wire::Revision::V2025_06_18),
        entry("prompts-name-unique").fault("contract/duplicate-entry"),
        entry("resources-uri-unique")
            .patch(r#"resources/list /result/resources/1/uri "notebook://guide""#),
        schema("tools-input-schema-object").patch(first("inputSchema", json!({}))),
        schema("tools-output-schema-object-root")
            .patch(first("outputSchema", json!({"type": "array"}))),
        schema("tools-output-schema-any-root").modern().patch(first("outputSchema", json!(true))),
        header("tools-header-name-token", json!({"a": mirrored("string", "My Region")})),
        header(
            "tools-header-name-unique",
            json!({"a": mirrored("string", "A"), "b": mirrored("string", "a")}),
        ),
        header("tools-header-primitive-only", json!({"a": mirrored("number", "A")})),
        header("tools-header-integer-range", json!({"a": huge})),
        header(
            "tools-header-statically-reachable",
            json!({"a": {"items": mirrored("string", "A")}}),
        ),
        Breach::new("contract/sensitive-header", "tools-header-not-sensitive")
            .modern()
            .fault("contract/sensitive-header"),
        named("tools-name-length", "a".repeat(129)),
        named("tools-name-characters", "notes/list".into()),
        Breach::new("portability/boolean-schema", "tools-input-schema-members")
            .fault("portability/boolean-schema"),
    ]
}

fn capabilities() -> Vec<Breach> {
    let mismatch = |row| Breach::new("protocol/capability-mismatch", row);
    let undeclared =
        |row, name| mismatch(row).patch(format!("initialize /result/capabilities/{name}"));
    let missing = |row, method| mismatch(row).refuse(method, -32601);
    vec![
        undeclared("tools-capability-declared", "tools"),
        undeclared("resources-capability-declared", "resources"),
        undeclared("prompts-capability-declared", "prompts"),
        undeclared("log-capability-declared", "logging").notify(
            "ping",
            "message",
            json!({"level": "info", "data": "Hello."}),
        ),
        missing("tools-list-served-legacy", "tools/list"),
        missing("tools-list-served", "tools/list").modern(),
        missing("resources-list-served-legacy", "resources/list"),
        missing("resources-list-served", "resources/list").modern(),
        missing("prompts-list-served-legacy", "prompts/list"),
        missing("prompts-list-served", "prompts/list").modern(),
        missing("log-set-level-supported", "logging/setLevel"),
        missing("resources-subscribe-served", "resources/subscribe"),
        missing("resources-unsubscribe-served", "resources/unsubscribe"),
    ]
}

fn lists() -> Vec<Breach> {
    let listing = |row| Breach::new("protocol/listing", row).with("--page-size", 100);
    // A list is read at the start, before the calls in 2026-07-28, and after them.
    // There the tools are also read twice to compare client names.
    let last_reading = |list| if list == "tools" { 5 } else { 3 };
    let changed = |row, list: &str, reading: usize| {
        let key = if list == "resources" { "uri" } else { "name" };
        listing(row)
            .patch(format!(r#"{list}/list!cursor#{reading} /result/{list}/0/{key} "new:one""#))
    };
    let silent = |row, list| {
        changed(row, list, 2)
            .patch(format!("initialize /result/capabilities/{list}/listChanged true"))
    };
    let silent_modern = |row, list| {
        changed(row, list, last_reading(list)).modern()
            .patch(format!("server/discover /result/capabilities/{list}/listChanged true"))
            .patch(format!("notifications/subscriptions/acknowledged#1 /params/notifications/{list}ListChanged true"))
    };
    vec![
        Breach::new("protocol/pagination-loop", "page-cursor-advances")
            .fault("protocol/pagination-loop"),
        Breach::new("protocol/listing", "page-cursor-stable").fault("protocol/listing"),
        listing("page-invalid-cursor").answer("tools/list?no-such-cursor", json!({"tools": []})),
        listing("tools-list-deterministic-order")
            .modern()
            .patch(r#"tools/list /result/tools [{"name":"a"},{"name":"b"}]"#)
            .patch(r#"tools/list!cursor#2 /result/tools [{"name":"b"},{"name":"a"}]"#),
        changed("tools-list-connection-independent", "tools", last_reading("tools")).modern(),
        changed("prompts-list-connection-independent", "prompts", 3)
            .modern()
            .on(mcprove_specimen::Transport::Http),
        changed("resources-list-connection-independent", "resources", 3).modern(),
        silent("tools-list-changed-sent-legacy", "tools"),
        silent("prompts-list-changed-sent-legacy", "prompts"),
        silent("resources-list-changed-sent", "resources"),
        silent_modern("tools-list-changed-sent", "tools"),
        silent_modern("prompts-list-changed-sent", "prompts"),
    ]
}
