//! Checks that hold for any schema, run over seeded random ones.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::schema::Validator;

const NAMES: [&str; 8] =
    ["title", "item_id", "query", "amount", "pageSize", "body", "kind", "rows"];

/// A schema that some value satisfies.
fn schema(rng: &mut ChaCha8Rng, depth: u32) -> Value {
    let (low, span) = (rng.random_range(0..12), rng.random_range(4..20));
    match rng.random_range(0..if depth < 3 { 14 } else { 9 }) {
        0 => json!({"type": "string"}),
        1 => json!({"type": "string", "minLength": low, "maxLength": low + span}),
        2 => json!({"type": "string", "pattern": format!("^[a-f]{{{span}}}-[0-9]+$")}),
        3 => json!({"type": "string", "format": (["uuid", "date", "email", "uri"][low % 4])}),
        4 => json!({"type": "integer", "minimum": low, "maximum": low + span, "multipleOf": 3}),
        5 => json!({"type": "number", "exclusiveMinimum": low, "exclusiveMaximum": low + 1}),
        6 => json!({"enum": ["red", "green", 3]}),
        7 => json!({"type": ["boolean", "null"]}),
        8 => json!({"$ref": "#/$defs/level"}),
        9 => json!({"type": "array", "items": schema(rng, depth + 1), "minItems": low % 3}),
        10 => json!({"anyOf": [{"type": "null"}, schema(rng, depth + 1)]}),
        11 => json!({"allOf": [schema(rng, depth + 1), {"description": "Some value"}]}),
        12 => json!({"oneOf": [{"const": "other"}, object(rng, depth + 1)]}),
        _ => object(rng, depth + 1),
    }
}

fn object(rng: &mut ChaCha8Rng, depth: u32) -> Value {
    let names: Vec<_> = NAMES.into_iter().filter(|_| rng.random_bool(0.35)).collect();
    let properties: Map<_, _> =
        names.iter().map(|name| (name.to_string(), schema(rng, depth))).collect();
    let required: Vec<_> = names.iter().filter(|_| rng.random_bool(0.6)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn tools(count: u64) -> impl Iterator<Item = (Tool, ChaCha8Rng)> {
    (0..count).map(|seed| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut schema = object(&mut rng, 0);
        schema["$defs"] = json!({"level": {"type": "integer", "minimum": 2}});
        (named_tool("act", schema), rng)
    })
}

#[test]
fn arguments_pass_their_schema_and_variations_are_what_they_claim() {
    for (tool, _) in tools(100) {
        let validator = Validator::new(tool.input_schema()).unwrap();
        let passes = |value: &Map<String, Value>| validator.is_valid(&value.clone().into());
        for fill in [Fill::Required, Fill::All] {
            let made = arguments(&tool, fill.clone(), "t", &|_| None);
            assert!(made.valid && passes(&made.value), "{made:?} fails {}", tool.input_schema());
            assert!(fill == Fill::Required || made.value.len() == tool.parameters().count());
            let whole = Value::from(made.value);
            assert!(made.slots.iter().all(|slot| whole.pointer(&slot.pointer).is_some()));
        }
        for edge in variations(&tool, &plain(&tool)) {
            assert_eq!(edge.valid, passes(&edge.value));
            let is_wrong = matches!(edge.kind, Edge::Missing | Edge::WrongType | Edge::OutOfRange);
            assert!(matches!(edge.kind, Edge::Empty | Edge::Misspelt) || edge.valid != is_wrong);
        }
    }
}

#[test]
fn random_arguments_repeat_are_mostly_valid_and_shrink_to_an_end() {
    let mut invalid = 0;
    for (tool, mut rng) in tools(100) {
        let again = random(&tool, &mut rng.clone(), &|_| None, &|edge| edge != Edge::Costly).0;
        let made = random(&tool, &mut rng, &|_| None, &|edge| edge != Edge::Costly).0;
        assert_eq!(made, again);
        invalid += usize::from(!made.valid);
        // Always taking the largest candidate is the slowest way down.
        let sizes = std::iter::successors(Some(made.value), |value| smaller(value).pop());
        if Value::from(again.value).to_string().len() < 150 {
            assert!(sizes.take(500).last().unwrap().is_empty());
        }
    }
    assert!((1..25).contains(&invalid), "{invalid} of 100 were invalid");
}
