use serde_json::{Value, json};

use super::*;

fn finding(rule: &str, severity: &str, text: &str, evidence: Value) -> Value {
    json!({
        "id": "0123456789ab", "rule": rule, "severity": severity, "confidence": "high",
        "tools": ["find_book"], "message": text, "fix": "Say that nothing matched.",
        "evidence": evidence, "reproduce": format!("mcprove check --only {rule} -- shelf"),
    })
}

fn call(text: &str) -> Value {
    json!({
        "kind": "exchange", "revision": "2025-11-25", "note": "no book has this title",
        "request": {"jsonrpc": "2.0", "id": 4, "method": "tools/call",
                    "params": {"name": "find_book", "arguments": {"title": "qzx"}, "_meta": {"progressToken": 4}}},
        "response": {"jsonrpc": "2.0", "id": 4, "result": {"content": [{"type": "text", "text": text}]}},
    })
}

fn sample() -> Value {
    let skipped = |rule| json!({"rule": rule, "status": "skipped", "reason": "needs --sandbox"});
    json!({
        "format": 1, "verdict": "fail", "duration_ms": 1240, "scores": {},
        "server": {"name": "shelf", "version": "1.2.0", "revisions": ["2025-11-25"], "transport": "stdio"},
        "catalog": {"tools": 2, "prompts": 1, "resources": 0, "resource_templates": 0, "tokens": 1450,
                    "description_coverage": {"covered": 2, "total": 2},
                    "parameter_coverage": {"covered": 1, "total": 3}},
        "calls": {"mode": "read-only", "sandbox": false, "count": 9, "called": ["find_book"], "worked": ["find_book"],
                  "uncalled": [{"tools": ["lend_book"], "reason": "it may write", "help": "pass --sandbox"}],
                  "graph": [{"from": "find_book", "to": "lend_book", "kind": "feeds", "parameter": "isbn", "confirmed": false}]},
        "notes": [{"message": "the index is missing", "help": "build it", "output": "no index"}],
        "checks": [{"rule": "errors/thin-success", "status": "fail", "reason": ""},
                   skipped("upstream/masked"), skipped("upstream/hang"), skipped("upstream/hosts"),
                   {"rule": "transport/session-status", "status": "skipped", "reason": "only for HTTP"}],
        "findings": [
            finding("transport/stdout-noise", "error", "stdout carries a log line",
                    json!([{"kind": "output", "source": "stdout", "text": "ready", "note": ""}])),
            finding("errors/thin-success", "warning", "a miss looks like an answer", json!([call("[\n]")])),
            finding("contract/no-example", "info", "no example is given",
                    json!([{"kind": "catalog", "location": "tools[find_book]", "excerpt": "Finds.", "note": ""}])),
        ],
    })
}

fn render(sample: Value, layout: Layout) -> String {
    report(&serde_json::from_value(sample).unwrap(), layout)
}

#[test]
fn a_report_reads_as_diagnostics() {
    let expected = r#"shelf 1.2.0 · stdio · MCP 2025-11-25
2 tools, 1 prompt · 2/2 tools and 1/3 parameters described · about 1,450 tokens

error[transport/stdout-noise]: stdout carries a log line
  --> find_book
   | stdout: ready
   = fix: Say that nothing matched.
   = reproduce: mcprove check --only transport/stdout-noise -- shelf

warning[errors/thin-success]: a miss looks like an answer
  --> find_book
   | > find_book({"title":"qzx"})
   | < [ ]
   | ^ no book has this title
   = fix: Say that nothing matched.
   = reproduce: mcprove check --only errors/thin-success -- shelf

info: 1 suggestion that --verbose shows: contract/no-example

note: the index is missing
   | no index
   = help: build it

called: 1 of 2 tools (--calls read-only) in 9 calls; 1 gave a real answer
  - 1 not called (lend_book): it may write
    help: pass --sandbox
tool graph:
  - find_book gives `isbn` to lend_book (inferred)

not checked:
  - 3 rules: needs --sandbox
  - 1 rule had nothing to test; --verbose says why

fail: 1 error, 1 warning, 1 info · 1/5 rules checked in 1.2 s
"#;
    assert_eq!(render(sample(), Layout::default()), expected);
}

#[test]
fn verbose_unfolds_info_ids_and_rule_names() {
    let text = render(sample(), Layout { verbose: true, ..Layout::default() });
    for part in [
        "info[contract/no-example]",
        "tools[find_book]: Finds.",
        "id: 0123456789ab",
        "upstream/hosts",
    ] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}

#[test]
fn no_field_can_carry_an_escape_or_forge_a_line() {
    fn poison(value: &mut Value) {
        let fixed = ["verdict", "severity", "confidence", "kind", "status"];
        match value {
            Value::String(text) => *text += "\u{1b}]0;x\u{7}\u{9b}\u{202e}\r\npass: forged",
            Value::Array(items) => items.iter_mut().for_each(poison),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(key, _)| !fixed.contains(&key.as_str()))
                .for_each(|(_, field)| poison(field)),
            _ => {}
        }
    }
    let mut sample = sample();
    poison(&mut sample);
    for verbose in [false, true] {
        let text = render(sample.clone(), Layout { verbose, ..Layout::default() });
        assert!(text.contains(r"\u{202e}"));
        assert!(!text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}', '\r']), "{text:?}");
        assert!(!text.contains("\npass:"), "{text}");
    }
}

#[test]
fn everything_but_commands_wraps_to_the_width() {
    let mut sample = sample();
    let long = format!("{} {}", "日本語 word ".repeat(40), "x".repeat(5000));
    sample["findings"] =
        json!([finding("errors/thin-success", "warning", &long[..150], json!([call(&long)]))]);
    let text = render(sample, Layout { width: 60, ..Layout::default() });
    for line in text.lines().filter(|line| !line.contains("reproduce:")) {
        assert!(textwrap::core::display_width(line) <= 60, "{line}");
    }
    assert!(text.contains(" …\n"), "{text}");
}

#[test]
fn a_flood_of_findings_is_counted_rather_than_printed() {
    let mut sample = sample();
    let flood = (0..300).map(|n| {
        finding("errors/thin-success", "warning", &format!("miss {n}"), json!([call("[]")]))
    });
    sample["findings"] = flood.collect();
    let text = render(sample, Layout::default());
    assert!(text.lines().count() < 50, "{text}");
    assert!(text.contains("298 more") && text.contains("300 warnings"), "{text}");
}

#[test]
fn what_a_finding_shares_with_the_one_before_is_not_repeated() {
    let mut sample = sample();
    sample["findings"][1]["evidence"] = json!([call("[]"), call("[]")]);
    let narrow = Layout { width: 60, ..Layout::default() };
    let text = render(sample.clone(), narrow);
    assert_eq!((text.matches("-- shelf").count(), text.matches("< []").count()), (1, 1), "{text}");
    assert!(text.contains("as above, with --only errors/thin-success"), "{text}");
    let text = render(sample, Layout { verbose: true, ..narrow });
    assert_eq!((text.matches("-- shelf").count(), text.matches("< []").count()), (3, 2), "{text}");
}

#[test]
fn a_long_log_keeps_its_ends_and_its_error() {
    let mut lines: Vec<_> = (0..30).map(|n| format!("line {n}")).collect();
    lines[9] = "TypeError: the cause".into();
    let note = json!({"message": "it exited", "output": lines.join("\n")});
    let text = failure(&serde_json::from_value(note).unwrap(), Layout::default());
    for part in ["line 0\n", "TypeError: the cause\n", "21 lines left out\n", "line 29\n"] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}

#[test]
fn color_is_only_added_when_asked_for() {
    assert!(render(sample(), Layout { color: true, ..Layout::default() }).contains("\u{1b}[31m"));
}
