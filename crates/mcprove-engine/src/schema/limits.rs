//! References let a small schema stand for a huge one. These bounds are checked before compiling.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::tree::{applies_in_place, each_child};
use super::{Tree, target};

/// Subschemas and references on one path, which the validator compiles by recursion.
const MAX_DEPTH: usize = 128;
/// Subschemas that apply to one value.
const MAX_BRANCHES: usize = 50_000;
/// References that cost a search of the schema each.
const MAX_ANCHOR_REFERENCES: usize = 200;

pub(crate) fn check(root: &Value) -> Result<(), String> {
    let tree = Tree::new(root);
    let mut graph = Graph { root, ..Graph::default() };
    for schema in tree.nodes().map(|node| node.value()) {
        graph.index(schema);
    }
    if graph.searches > MAX_ANCHOR_REFERENCES {
        return Err(format!("it has more than {MAX_ANCHOR_REFERENCES} references to anchors"));
    }
    graph.descend(root, 0)?;
    for schema in tree.nodes().map(|node| node.value()) {
        graph.branches(schema, 0)?;
    }
    Ok(())
}

#[derive(Default)]
struct Graph<'a> {
    root: &'a Value,
    ids: HashMap<&'a str, &'a Value>,
    searches: usize,
    visited: HashSet<*const Value>,
    branches: HashMap<*const Value, usize>,
}

impl<'a> Graph<'a> {
    fn index(&mut self, schema: &'a Value) {
        if let Some(id) = schema["$id"].as_str() {
            self.ids.insert(last_segment(id), schema);
        }
        let fragment = reference(schema).and_then(|reference| reference.split_once('#'));
        let is_anchor = fragment.is_some_and(|(_, name)| name.starts_with(char::is_alphabetic));
        self.searches += usize::from(is_anchor);
    }

    fn referent(&self, schema: &Value) -> Option<&'a Value> {
        let reference = reference(schema)?;
        let (document, fragment) =
            reference.split_at(reference.find('#').unwrap_or(reference.len()));
        let base =
            if document.is_empty() { self.root } else { self.ids.get(last_segment(document))? };
        if fragment.is_empty() { Some(base) } else { target(base, fragment) }
    }

    fn children(&self, schema: &'a Value, wanted: fn(&str) -> bool) -> Vec<&'a Value> {
        let mut children: Vec<_> = self.referent(schema).into_iter().collect();
        each_child(schema, |keyword, _, child| children.extend(wanted(keyword).then_some(child)));
        children
    }

    fn descend(&mut self, schema: &'a Value, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if self.visited.insert(schema) {
            for child in
                self.children(schema, |keyword| !matches!(keyword, "$defs" | "definitions"))
            {
                self.descend(child, depth + 1)?;
            }
        }
        Ok(())
    }

    fn branches(&mut self, schema: &'a Value, depth: usize) -> Result<usize, String> {
        match self.branches.get(&std::ptr::from_ref(schema)) {
            Some(0) => return Err("a `$ref` leads back to itself without reading any input".into()),
            Some(count) => return Ok(*count),
            None if depth > MAX_DEPTH => return Err(too_deep()),
            None => self.branches.insert(schema, 0),
        };
        let mut count = 1;
        for child in self.children(schema, applies_in_place) {
            count += self.branches(child, depth + 1)?;
            if count > MAX_BRANCHES {
                return Err(format!("more than {MAX_BRANCHES} subschemas apply to one value"));
            }
        }
        self.branches.insert(schema, count);
        Ok(count)
    }
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str().or_else(|| schema["$dynamicRef"].as_str())
}

fn last_segment(uri: &str) -> &str {
    uri.rsplit('/').next().unwrap_or(uri)
}

fn too_deep() -> String {
    format!("its subschemas and references nest more than {MAX_DEPTH} deep")
}
