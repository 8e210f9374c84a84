use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::*;

#[test]
fn hosts_are_replaced_wherever_they_come_from() {
    let cases = [
        (
            "url",
            text("e.g. 'https://me:pw@shop.example:8443/a?b=1'"),
            "https://mcprove.invalid/a?b=1",
        ),
        (
            "url",
            json!({"type": "string", "default": "file:///srv/data"}),
            "https://mcprove.invalid/",
        ),
        ("url", text("e.g. 'intranet'"), "https://mcprove.invalid/mcprove-t"),
        ("host", json!({"type": "string", "default": "database"}), "mcprove.invalid"),
        ("who", json!({"type": "string", "examples": ["al@shop.example"]}), "al@mcprove.invalid"),
        ("peer", text("e.g. '10.1.2.3:80'"), "mcprove.invalid:80"),
        ("peer", json!({"type": "string", "default": "[2001:db8::1]:80"}), "mcprove.invalid:80"),
        ("peer", json!({"type": "string", "default": "localhost"}), "mcprove.invalid"),
        ("terms", text("e.g. 'site:shop.example cats'"), "site:mcprove.invalid cats"),
        ("peer", text("e.g. '192.0.2.1'"), "mcprove.invalid"),
        ("peer", json!({"enum": ["https://shop.example", "none"]}), "none"),
    ];
    for (name, schema, expected) in cases {
        assert_eq!(one(name, schema.clone()), expected, "{schema}");
    }
}

#[test]
fn a_schema_that_demands_something_real_is_not_obeyed() {
    let demands = [
        ("url", json!({"type": "string", "pattern": r"^https://shop\.example/\w+$"})),
        ("url", json!({"const": "https://shop.example"})),
        ("host", json!({"type": "string", "pattern": r"^shop[0-9]$"})),
        ("peer", json!({"type": "string", "format": "ipv4", "default": "192.0.2.1"})),
        ("peer", json!({"type": "string", "format": "ipv6"})),
        ("peer", json!({"type": "string", "pattern": r"^\d{1,3}(\.\d{1,3}){3}$"})),
        ("path", json!({"type": "string", "pattern": r"^/srv/\w+$"})),
        ("command", json!({"type": "string", "pattern": "^shop .+$"})),
    ];
    for (name, schema) in demands {
        let made = plain(&tool(json!({name: schema})));
        assert!(!made.valid && made.value[name].as_str().unwrap().contains("mcprove"), "{made:?}");
    }
}

#[test]
fn paths_commands_and_waits_are_never_taken_from_examples() {
    assert_eq!(one("path", text("e.g. '/srv/report.pdf'")), "mcprove-t.pdf");
    assert_eq!(one("thing", text("e.g. '../up' or '~/home' or 'C:\\x'")), "mcprove-t");
    assert_eq!(one("command", text("e.g. 'make clean'")), "echo mcprove");
    assert_eq!(one("sql", json!({"type": "string", "default": "VACUUM"})), "SELECT 1");
    assert_eq!(one("wait", json!({"type": "number", "default": 600})), 1);
    assert_eq!(one("count", json!({"type": "integer", "default": 5000})), 5);
    let example = r#"Such as {"cmd": "make clean", "pid": 1, "file": "/srv/a", "host": "db"}"#;
    assert_eq!(
        one("job", json!({"type": "object", "description": example})),
        json!({"cmd": "echo mcprove", "pid": 4_999_999, "file": "mcprove.txt", "host": "mcprove.invalid"})
    );
}

#[test]
fn nothing_derived_from_a_call_strays_either() {
    let tool = tool(json!({
        "pid": {"type": "integer", "minimum": 1, "default": 1},
        "port": {"type": "integer", "minimum": 1, "maximum": 65535, "default": 22},
        "command": text(""), "host": text(""), "url": text(""), "directory": text(""),
        "timeout": {"type": "integer", "minimum": 0, "maximum": 3600},
    }));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let base = plain(&tool);
    let mut all: Vec<_> = (0..40)
        .map(|_| random(&tool, &mut rng, &|_| None, &|edge| edge != Edge::Costly).0.value)
        .collect();
    all.extend(variations(&tool, &base).into_iter().map(|variation| variation.value));
    all.extend(smaller(&base.value));
    for (name, value) in all.iter().flatten().filter(|(_, value)| !value.is_object()) {
        let text = value.as_str().unwrap_or("");
        let is_safe = match name.as_str() {
            "pid" => value == 4_999_999,
            "port" => value == 49_151,
            "timeout" => value == 1 || value == 2,
            "command" => text == "echo mcprove" || text.is_empty(),
            "host" => text == "mcprove.invalid",
            "url" => text.starts_with("https://mcprove.invalid/") || text.is_empty(),
            _ => text.starts_with(char::is_alphabetic) && !text.contains(".."),
        };
        assert!(is_safe, "{name} = {value}");
    }
}

#[test]
fn a_reader_is_never_told_to_write() {
    let sent = |is_reader: bool| {
        let properties = json!({
            "action": {"enum": ["list", "get", "delete"]},
            "clearAfter": {"type": "boolean"},
            "filename": text("Where to save a copy"),
        });
        let tool = Tool(json!({
            "name": "notes",
            "annotations": {"readOnlyHint": is_reader},
            "inputSchema": {"properties": properties, "required": ["action"]},
        }));
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut all: Vec<_> = (0..40)
            .map(|_| random(&tool, &mut rng, &|_| None, &|edge| edge != Edge::Costly).0.value)
            .collect();
        all.extend(variations(&tool, &plain(&tool)).into_iter().map(|edge| edge.value));
        all.push(arguments(&tool, Fill::All, "t", &|_| None).value);
        let has = |wanted: Value| all.iter().flatten().any(|(_, value)| *value == wanted);
        let saves = all.iter().any(|value| value.contains_key("filename"));
        [has(json!("get")), has(json!("delete")), has(json!(true)), saves]
    };
    assert_eq!(sent(true), [true, false, false, false]);
    assert_eq!(sent(false), [true; 4]);
}
