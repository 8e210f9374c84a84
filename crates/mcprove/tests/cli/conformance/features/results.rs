//! What tools, resources, prompts and completions return, and what they must refuse.

use serde_json::{Value, json};

use super::Breach;

pub(super) fn breaches() -> Vec<Breach> {
    [content(), refusals(), completions(), failures()].into_iter().flatten().collect()
}

fn returning(rule: &'static str, row: &'static str, block: Value) -> Breach {
    Breach::new(rule, row)
        .calling("get_stats")
        .patch(format!("tools/call:get_stats /result/content/0 {block}"))
}

fn content() -> Vec<Breach> {
    let shape = |row| Breach::new("protocol/invalid-message", row).calling("get_stats");
    let misshapen = |row, block| returning("protocol/invalid-message", row, block);
    let invalid = |row, block| returning("protocol/content", row, block);
    let embedded =
        |uri: &str| json!({"type": "resource", "resource": {"uri": uri, "text": "Hello."}});
    let output = |row| Breach::new("calls/output-schema", row).calling("get_stats");
    vec![
        shape("tools-call-result-shape").patch("tools/call:get_stats /result/content"),
        shape("tools-structured-content-object")
            .patch("tools/call:get_stats /result/structuredContent []"),
        shape("resources-read-shape").patch("resources/read /result/contents/0/uri"),
        shape("resources-blob-base64")
            .patch(r#"resources/read?sample /result/contents/0/blob "*""#),
        shape("prompts-get-shape").patch(r#"prompts/get /result/messages/0/role "system""#),
        misshapen("content-type-known", json!({"type": "json"})),
        misshapen("content-text-shape", json!({"type": "text", "text": {}})),
        misshapen(
            "content-annotations-shape",
            json!({"type": "text", "text": "", "annotations": {"priority": 2}}),
        ),
        misshapen(
            "content-image-valid",
            json!({"type": "image", "mimeType": "image/png", "data": "data:,"}),
        ),
        misshapen("content-audio-valid", json!({"type": "audio", "data": "aGk="})),
        misshapen(
            "content-embedded-resource-shape",
            json!({"type": "resource", "resource": {"uri": "a:b"}}),
        ),
        misshapen("content-resource-link-shape", json!({"type": "resource_link", "uri": "a:b"})),
        invalid("content-image-valid", json!({"type": "image", "mimeType": "png", "data": "aGk="})),
        invalid("content-audio-valid", json!({"type": "audio", "mimeType": "", "data": "aGk="})),
        invalid("content-embedded-resource-shape", embedded("/notes/1")),
        invalid(
            "content-resource-link-shape",
            json!({"type": "resource_link", "uri": "a b", "name": "a"}),
        ),
        invalid(
            "content-last-modified-format",
            json!({"type": "text", "text": "", "annotations": {"lastModified": "today"}}),
        ),
        invalid("tools-structured-content-text-copy", json!({"type": "text", "text": "Counted."})),
        invalid("tools-embedded-needs-resources", embedded("note:1"))
            .patch("initialize /result/capabilities/resources"),
        Breach::new("protocol/content", "prompts-embedded-resource-complete")
            .without_calls()
            .patch(format!("prompts/get /result/messages/0/content {}", embedded("note:1"))),
        output("tools-structured-content-present").fault("calls/output-schema:missing"),
        output("tools-structured-content-conforms").fault("calls/output-schema"),
    ]
}

fn refusals() -> Vec<Breach> {
    let served = |row| Breach::new("protocol/bad-request-served", row);
    let text = json!({"contents": [{"uri": "a:b", "text": "Not found."}]});
    let code = |row| Breach::new("errors/wrong-code", row);
    vec![
        served("tools-malformed-call-is-protocol-error")
            .answer(r#"tools/call!"name""#, json!({"content": [], "isError": true})),
        served("tools-name-case-sensitive")
            .calling("get_stats")
            .answer("tools/call:GET_STATS", json!({"content": []})),
        served("resources-not-found-legacy-code")
            .without_calls()
            .fault("protocol/bad-request-served"),
        served("resources-not-found-code")
            .without_calls()
            .modern()
            .answer("resources/read?no-such", text.clone()),
        served("resources-not-found-no-empty-contents")
            .without_calls()
            .modern()
            .answer("resources/read?no-such", json!({"contents": []})),
        served("resources-uri-validated").without_calls().answer("resources/read!://", text),
        served("prompts-arguments-validated")
            .without_calls()
            .answer(r#"prompts/get?"mcprove":1"#, json!({"messages": []})),
        code("resources-not-found-legacy-code")
            .without_calls()
            .refuse("resources/read?no-such", -32603),
        code("resources-not-found-code")
            .without_calls()
            .modern()
            .refuse("resources/read?no-such", -32603),
        code("prompts-unknown-name").without_calls().fault("errors/wrong-code:prompt"),
        code("prompts-missing-argument")
            .without_calls()
            .refuse("prompts/get:draft_note!topic", -32603),
        code("tools-unknown-is-protocol-error").fault("errors/wrong-code"),
    ]
}

fn completions() -> Vec<Breach> {
    let completion = |row| Breach::new("protocol/completion", row);
    let nothing = || json!({"completion": {"values": []}});
    vec![
        Breach::new("protocol/invalid-message", "completion-result-shape")
            .without_calls()
            .patch("completion/complete /result/completion/values [1]"),
        completion("completion-capability-declared").fault("protocol/completion"),
        completion("completion-unsupported-code")
            .patch("initialize /result/capabilities/completions"),
        completion("completion-max-100").patch(format!(
            "completion/complete /result/completion/values {}",
            json!(vec!["a"; 101])
        )),
        completion("completion-unknown-prompt")
            .answer("completion/complete?no_such_prompt", nothing()),
        completion("completion-missing-argument").refuse("completion/complete!argument", -32603),
        completion("completion-inputs-validated")
            .answer("completion/complete?ref/mcprove", nothing()),
    ]
}

fn failures() -> Vec<Breach> {
    const UNKNOWN: &str = "tools-unknown-is-protocol-error";
    const FAILURE: &str = "tools-execution-failure-is-error";
    let own = |rule, row| Breach::new(rule, row).fault(rule);
    let channel = |row, fault| Breach::new("errors/wrong-channel", row).fault(fault);
    let mut all = vec![
        own("errors/unknown-tool-accepted", UNKNOWN),
        own("errors/invalid-accepted", "tools-inputs-validated"),
        Breach::new("errors/invalid-accepted", "prompts-missing-argument")
            .answer("prompts/get:draft_note", json!({"messages": []})),
        own("errors/wrong-channel", FAILURE),
        channel("tools-invalid-arguments-is-error", "errors/wrong-channel:arguments"),
        channel(UNKNOWN, "errors/wrong-channel:unknown-tool"),
        own("errors/error-as-success", FAILURE),
        own("calls/crash", FAILURE).calling("get_quota"),
    ];
    if cfg!(target_os = "linux") {
        let settings = [
            "--sandbox",
            "--env",
            "SPECIMEN_UPSTREAM_URL=http://api.notebook.test",
            "--env",
            "SPECIMEN_API_KEY=dummy-notebook-key",
        ];
        all.push(own("upstream/masked", FAILURE).options(&settings).calling("*_remote_*"));
        all.push(own("upstream/invalid-forwarded", "tools-inputs-validated").options(&settings));
    }
    all
}
