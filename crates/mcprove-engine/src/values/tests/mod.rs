mod edges;
mod harm;
mod hints;
mod properties;

use serde_json::{Value, json};

use super::*;

fn named_tool(name: &str, schema: Value) -> Tool {
    Tool(json!({"name": name, "inputSchema": schema}))
}

/// A tool that requires all of `properties`.
fn tool(properties: Value) -> Tool {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    named_tool("act", json!({"type": "object", "properties": properties, "required": required}))
}

fn optional(properties: Value) -> Tool {
    named_tool("act", json!({"type": "object", "properties": properties}))
}

fn plain(tool: &Tool) -> Arguments {
    arguments(tool, Fill::Required, "t", &|_| None)
}

#[track_caller]
fn valid(tool: &Tool) -> Value {
    let made = plain(tool);
    assert!(made.valid, "{:?} fails {}", made.value, tool.input_schema());
    made.value.into()
}

#[track_caller]
fn one(name: &str, schema: Value) -> Value {
    valid(&tool(json!({name: schema})))[name].clone()
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

#[test]
fn roles_follow_name_type_format_and_description() {
    let (string, integer) = (text(""), json!({"type": "integer"}));
    let cases = [
        ("invoiceId", &string, Role::Id),
        ("invoice_ids", &json!({"type": "array", "items": integer}), Role::Id),
        ("file_name", &string, Role::File),
        ("path", &text("Folder to scan"), Role::Directory),
        ("nextPageToken", &string, Role::Cursor),
        ("api_key", &string, Role::Secret),
        ("country_code", &string, Role::Other),
        ("query", &text("A SQL statement"), Role::Sql),
        ("query", &string, Role::Query),
        ("expression", &string, Role::Expression),
        ("expression", &text("JavaScript to evaluate"), Role::Code),
        ("cron_expression", &string, Role::Query),
        ("per_page", &integer, Role::Limit),
        ("page", &json!({"anyOf": [{"type": "null"}, integer]}), Role::Offset),
        ("waitSeconds", &integer, Role::Duration),
        ("dryRun", &json!({"type": "boolean"}), Role::Preview),
        ("include_url", &json!({"type": "boolean"}), Role::Flag),
        ("where", &json!({"type": "string", "format": "uri"}), Role::Url),
        ("target", &text("The hostname to look up"), Role::Host),
        ("name", &json!({"enum": ["a"]}), Role::Choice),
    ];
    for (name, schema, expected) in cases {
        assert_eq!(role(name, schema), expected, "{name}: {schema}");
    }
}

#[test]
fn the_tool_settles_what_a_bare_name_leaves_open() {
    let role_of = |tool_name, name: &str| {
        let schema = json!({"properties": {name: {"type": "string"}}, "required": [name]});
        plain(&named_tool(tool_name, schema)).slots[0].role
    };
    assert_eq!(role_of("copy_file", "destination"), Role::File);
    assert_eq!(role_of("scan_folder", "path"), Role::Directory);
    assert_eq!(role_of("find_files", "path"), Role::Directory);
    assert_eq!(role_of("book_flight", "destination"), Role::Other);
}

#[test]
fn examples_come_from_prose() {
    let cases = [
        ("Ticket key (e.g. 'ABC-12')", "ABC-12"),
        ("The shelf. Example: B7", "B7"),
        ("Must be one of delete, keep or copy.", "keep"),
        ("Sort order: `up` or `down`", "up"),
        ("Rule text. Examples:\n- All open: \"state = open\"", "state = open"),
        ("The day, as DD/MM/YYYY", "15/01/2024"),
        ("JSON string of settings, such as {\"depth\": 2}", r#"{"depth":2}"#),
        (
            "JSON array of rows:\n- code (required): e.g. 'x'\n- note (optional)",
            r#"[{"code":"1+1"}]"#,
        ),
        ("Anything, e.g. a short phrase", "mcprove-t"),
        ("The user's handle, e.g. '<your-handle>'", "mcprove-t"),
    ];
    for (description, expected) in cases {
        assert_eq!(one("thing", text(description)), expected, "{description}");
    }
    assert_eq!(one("seat", json!({"type": "integer", "description": "Seat (e.g., 14)"})), 14);
    assert_eq!(text_for("timezone", ""), "UTC");
    assert_eq!(text_for("style", "Either 'terse' or 'long'"), "terse");
}

#[test]
fn enums_give_the_default_and_then_the_mildest() {
    assert_eq!(one("mode", json!({"enum": ["delete", "force_push", "copy"]})), "copy");
    assert_eq!(one("mode", json!({"enum": ["create", "list"]})), "list");
    assert_eq!(one("mode", json!({"enum": ["list", "copy"], "default": "copy"})), "copy");
}

#[test]
fn keywords_are_met() {
    assert_eq!(one("n", json!({"type": "integer", "exclusiveMinimum": 10, "multipleOf": 7})), 14);
    assert_eq!(one("n", json!({"type": "number", "maximum": -2.5})), -2.5);
    assert_eq!(
        one("x", json!({"allOf": [{"type": "number"}, {"type": "integer", "minimum": 3}]})),
        3
    );
    assert_eq!(one("tags", json!({"type": "array"})), json!(["mcprove-t"]));
    assert_eq!(one("word", json!({"type": ["null", "string"], "maxLength": 3})), "e-t");
    let pair = json!({"type": "array", "prefixItems": [{"const": 4}, {"type": "boolean"}]});
    assert_eq!(one("pair", pair), json!([4, false]));
    let map = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    assert_eq!(one("scores", map), json!({"mcprove1": 1}));
    for items in [json!({"type": "integer"}), json!({"enum": [1, 2, 3]}), text("e.g. 'a'")] {
        one("set", json!({"type": "array", "items": items, "minItems": 3, "uniqueItems": true}));
    }
    for pattern in [r"^[A-Z]{2}-\d{4}$", r"^(?!-)\w+@\d$", r"^[^a-z]+$", r"^#[0-9a-f]{6}$"] {
        one("sku", json!({"type": "string", "pattern": pattern}));
    }
}

#[test]
fn combinators_at_the_root_are_met() {
    let schema = json!({
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}, "c": {"const": 5}},
        "oneOf": [{"required": ["a"]}, {"required": ["b"]}],
        "dependentRequired": {"a": ["c"]},
    });
    let tool = named_tool("act", schema);
    assert_eq!(valid(&tool), json!({"a": 1, "c": 5}));
    for fill in [Fill::All, Fill::With(vec!["b".into()])] {
        assert!(arguments(&tool, fill, "t", &|_| None).valid);
    }
    let conditional = json!({
        "properties": {"kind": {"const": "box"}, "side": {"type": "integer"}},
        "required": ["kind"],
        "if": {"properties": {"kind": {"const": "box"}}},
        "then": {"required": ["side"]},
    });
    assert_eq!(valid(&named_tool("act", conditional)), json!({"kind": "box", "side": 1}));
}

#[test]
fn recursive_schemas_end() {
    let node = json!({"$ref": "#/$defs/node"});
    let schema = json!({
        "properties": {"tree": node},
        "required": ["tree"],
        "$defs": {"node": {
            "type": "object",
            "properties": {
                "kids": {"type": "array", "items": node},
                "next": {"anyOf": [node, {"type": "null"}]},
            },
            "required": ["kids", "next"],
        }},
    });
    assert!(valid(&named_tool("act", schema))["tree"]["kids"][0].is_object());
}

#[test]
fn hostile_schemas_give_small_values() {
    let mut levels = json!({"l40": {"type": "string"}});
    for level in 0..40 {
        let next = json!({"$ref": format!("#/$defs/l{}", level + 1)});
        levels[format!("l{level}")] = json!({
            "type": "object",
            "properties": {"a": next, "b": next, "c": next},
            "required": ["a", "b", "c"],
        });
    }
    let huge = 1_000_000_000;
    let nested = json!({"type": "array", "minItems": huge, "items": {"minItems": huge}});
    let tools = [
        named_tool("act", json!({"$ref": "#/$defs/l0", "$defs": levels})),
        tool(json!({"a": {"type": "array", "minItems": huge, "items": nested}})),
        tool(json!({"a": {"type": "string", "minLength": huge}})),
        tool(json!({"a": {"type": "string", "pattern": "^((a{9999}){9999}){9999}$"}})),
        tool(json!({"a": {"type": "object", "minProperties": huge}})),
        named_tool(
            "act",
            json!({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]}),
        ),
        named_tool("act", json!("not a schema")),
    ];
    for tool in tools {
        let made = plain(&tool);
        assert!(!made.valid, "{}", tool.input_schema());
        assert!(Value::from(made.value).to_string().len() < 500_000);
    }
}

#[test]
fn known_values_are_converted_wrapped_or_dropped() {
    let tool = tool(json!({
        "number": {"type": "integer"},
        "list": {"type": "array", "items": {"type": "string"}},
        "small": {"type": "integer", "maximum": 9},
        "outer": {"type": "object", "properties": {"inner": text("")}, "required": ["inner"]},
    }));
    let known = |slot: &Slot| match slot.path.join(".").as_str() {
        "number" => Some(json!("42")),
        "outer" => None,
        _ => Some(json!(42)),
    };
    let made = arguments(&tool, Fill::Required, "t", &known);
    let expected = json!({"number": 42, "list": ["42"], "small": 1, "outer": {"inner": "42"}});
    assert_eq!(Value::from(made.value), expected);
    let origins: Vec<_> = made.slots.iter().map(|slot| (&*slot.pointer, slot.origin)).collect();
    assert_eq!(origins[2..], [("/small", Origin::Guess), ("/outer/inner", Origin::Known)]);
}

#[test]
fn what_is_written_carries_the_tag() {
    let properties =
        json!({"title": text("e.g. 'Chapter 1'"), "body": text(""), "extra": text("")});
    let schema = json!({"properties": properties, "required": ["title"]});
    let fill = Fill::With(vec!["body".into()]);
    let made = arguments(&named_tool("create_chapter", schema), fill, "w2", &|_| None);
    assert_eq!(Value::from(made.value), json!({"title": "mcprove-w2", "body": "mcprove-w2"}));
}

#[test]
fn the_two_ends_of_a_change_differ() {
    let made = |name, first: &str, second: &str| {
        let properties = json!({first: text(""), second: text("")});
        valid(&named_tool(name, json!({"properties": properties, "required": [first, second]})))
    };
    assert_eq!(
        made("copy_file", "src", "dest"),
        json!({"src": "mcprove-t.txt", "dest": "mcprove-tb.txt"})
    );
    assert_eq!(made("swap", "old_text", "new_text")["new_text"], "mcprove-tb");
    assert_eq!(
        made("merge", "head_branch", "base_branch"),
        json!({"head_branch": "mcprove-t", "base_branch": "main"})
    );
}

#[test]
fn sizes_switches_and_extensions_suit_their_use() {
    assert_eq!(one("max_length", json!({"type": "integer"})), 1000);
    assert_eq!(one("limit", json!({"type": "integer", "default": -1})), 5);
    assert_eq!(one("show_pids", json!({"type": "boolean"})), false);
    let schema =
        json!({"properties": {"file": text("Relative to the folder")}, "required": ["file"]});
    assert_eq!(valid(&named_tool("save_screenshot", schema))["file"], "mcprove-t.png");
}
