use super::*;

fn changed(tool: &Tool, kind: Edge) -> Vec<Value> {
    let found = variations(tool, &plain(tool)).into_iter().filter(|edge| edge.kind == kind);
    found.map(|edge| edge.value.into()).collect()
}

#[test]
fn bounds_are_touched_and_crossed() {
    let tool = optional(json!({"limit": {"type": "integer", "minimum": 1, "maximum": 50}}));
    assert_eq!(changed(&tool, Edge::Boundary), [json!({"limit": 1}), json!({"limit": 50})]);
    assert_eq!(changed(&tool, Edge::OutOfRange), [json!({"limit": 0}), json!({"limit": 51})]);
    let unbounded = optional(json!({"tail": {"type": "number", "maximum": 1e15}}));
    assert_eq!(changed(&unbounded, Edge::Boundary), [json!({"tail": 0}), json!({"tail": -1})]);
}

#[test]
fn only_what_the_schema_refuses_counts_as_wrong() {
    let tool = tool(json!({"free": {}, "options": {"type": "object"}}));
    assert_eq!(changed(&tool, Edge::WrongType), [json!({"free": "mcprove-t", "options": 7})]);
    assert_eq!(changed(&tool, Edge::Missing).len(), 2);
}

#[test]
fn a_misspelt_parameter_has_a_value_that_would_matter() {
    let tool = optional(json!({
        "dryRun": {"type": "boolean", "default": false},
        "sort_by": {"enum": ["age", "size"], "default": "age"},
        "verbose": {"type": "boolean"},
    }));
    assert_eq!(
        changed(&tool, Edge::Misspelt),
        [json!({"dry_run": true}), json!({"sortBy": "size"})]
    );
    assert_eq!(changed(&tool, Edge::EnumValue), [json!({"sort_by": "size"})]);
}

#[test]
fn text_is_varied_at_any_depth() {
    let row = json!({"properties": {"title": {"type": "string", "maxLength": 50_000}}});
    let tool = tool(json!({"rows": {"type": "array", "items": row}}));
    let title = |kind| changed(&tool, kind)[0]["rows"][0]["title"].as_str().unwrap().to_string();
    assert_eq!(title(Edge::Gibberish), GIBBERISH);
    assert_eq!(title(Edge::Oversized).len(), 50_000);
    let accented = title(Edge::NonAscii);
    assert!([0x81, 0x8d, 0x8f, 0x90, 0x9d].iter().all(|byte| accented.as_bytes().contains(byte)));
}

#[test]
fn a_missing_file_stays_beside_the_known_one() {
    let tool = tool(json!({"path": text("")}));
    let base = arguments(&tool, Fill::Required, "t", &|_| Some(json!("scratch/a.md")));
    let missing = variations(&tool, &base).into_iter().find(|edge| edge.kind == Edge::Gibberish);
    assert_eq!(missing.unwrap().value["path"], format!("scratch/{GIBBERISH}.md"));
}

#[test]
fn only_arithmetic_is_costly() {
    let costly = changed(&tool(json!({"formula": text("")})), Edge::Costly);
    assert_eq!(costly, [json!({"formula": "9**9**9"})]);
    assert!(changed(&tool(json!({"script": text("")})), Edge::Costly).is_empty());
}
