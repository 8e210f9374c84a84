use super::*;

fn read(sent: Value, message: &str) -> Vec<Hint> {
    let tool = optional(json!({
        "shelf_id": text(""), "name": text(""), "path": text(""), "genre": text(""),
        "due": text(""), "url": text(""), "command": text(""),
        "copies": {"type": "integer"}, "confirm": {"type": "boolean"},
    }));
    hints(&tool, sent.as_object().unwrap(), message)
}

#[test]
fn needed_parameters_are_found() {
    let cases: [(&str, &[&str]); 10] = [
        ("'shelf_id' field is required", &["shelf_id"]),
        ("shelfId must be a positive integer", &["shelf_id"]),
        ("Missing required arguments: name and genre", &["name", "genre"]),
        ("Provide either url or path.", &["url"]),
        ("One of genre, name, path is required", &["genre"]),
        ("1 validation error\nname\n  Field required", &["name"]),
        ("[{\"path\": [\n \"genre\"\n ],\n \"message\": \"Required\"}]", &["genre"]),
        ("Invalid input: expected string, received undefined at due", &["due"]),
        ("No book has that name. A login is required.", &[]),
        ("copies must be even", &[]),
    ];
    for (message, names) in cases {
        let expected: Vec<_> = names.iter().map(|name| Hint::Provide(name.to_string())).collect();
        assert_eq!(read(json!({"copies": 1}), message), expected, "{message}");
    }
}

#[test]
fn wanted_values_are_found() {
    let sent =
        json!({"genre": "xyzzy", "path": "box/a.txt", "due": "soon", "copies": 1, "url": "a"});
    let cases = [
        ("Unknown genre. Valid values: delete, poetry, drama", "genre", json!("poetry")),
        ("'xyzzy' is not known. Did you mean 'jazz'?", "genre", json!("jazz")),
        ("Unsupported extension .txt; it must be .epub or .pdf", "path", json!("box/a.epub")),
        ("due must look like YYYY-MM-DD", "due", json!("2024-01-15")),
        ("copies must be at least 3", "copies", json!(3)),
        ("This is final. Call again with confirm=true.", "confirm", json!(true)),
        ("Bad url, e.g. 'http://10.1.2.3/a'", "url", json!("http://mcprove.invalid/a")),
    ];
    for (message, parameter, value) in cases {
        let expected = Hint::Use { parameter: parameter.into(), value };
        assert_eq!(read(sent.clone(), message), [expected], "{message}");
    }
}

#[test]
fn harmful_suggestions_are_ignored() {
    let sent = json!({"path": "a.txt", "command": "echo", "copies": 1});
    for message in
        ["Bad path, e.g. '/srv/a'", "Bad command, e.g. 'make'", "copies: at least 9999999"]
    {
        assert_eq!(read(sent.clone(), message), [], "{message}");
    }
}
