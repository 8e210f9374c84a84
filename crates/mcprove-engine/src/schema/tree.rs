use std::fmt::Write;

use serde_json::Value;

/// Of a name in a path, which is written again for each finding below it.
const MAX_NAME_CHARS: usize = 160;

/// Every subschema of a schema, in document order. References are not followed.
///
/// Only keywords that hold schemas are entered, so a property named `$ref`, or an object under
/// `default`, is never taken for a schema.
pub(crate) struct Tree<'a> {
    entries: Vec<Entry<'a>>,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    value: &'a Value,
    parent: Option<usize>,
    keyword: &'a str,
    key: Key<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    None,
    Name(&'a str),
    Index(usize),
}

/// Calls `visit` with the keyword, key and value of each direct subschema.
pub(super) fn each_child<'a>(
    schema: &'a Value,
    mut visit: impl FnMut(&'a str, Key<'a>, &'a Value),
) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas"
                | "dependencies",
                Value::Object(members),
            ) => {
                for (name, member) in members.iter().filter(|(_, member)| !member.is_array()) {
                    visit(keyword, Key::Name(name), member);
                }
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(members)) => {
                for (index, member) in members.iter().enumerate() {
                    visit(keyword, Key::Index(index), member);
                }
            }
            (
                "items"
                | "additionalItems"
                | "additionalProperties"
                | "unevaluatedItems"
                | "unevaluatedProperties"
                | "contains"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contentSchema",
                _,
            ) => visit(keyword, Key::None, value),
            _ => {}
        }
    }
}

/// Whether a keyword's subschemas describe the same value as the schema that holds them.
pub(super) fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else")
        || matches!(keyword, "dependentSchemas" | "dependencies")
}

impl<'a> Tree<'a> {
    pub(crate) fn new(root: &'a Value) -> Self {
        let mut entries = Vec::new();
        let mut pending = vec![Entry { value: root, parent: None, keyword: "", key: Key::None }];
        while let Some(entry) = pending.pop() {
            let (parent, first_child) = (Some(entries.len()), pending.len());
            entries.push(entry);
            each_child(entry.value, |keyword, key, value| {
                pending.push(Entry { value, parent, keyword, key });
            });
            pending[first_child..].reverse();
        }
        Self { entries }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_, 'a>> {
        (0..self.entries.len()).map(|index| Node { tree: self, index })
    }
}

/// A subschema and its place.
#[derive(Clone, Copy)]
pub(crate) struct Node<'t, 'a> {
    tree: &'t Tree<'a>,
    index: usize,
}

impl<'a> Node<'_, 'a> {
    fn entry(self) -> Entry<'a> {
        self.tree.entries[self.index]
    }

    pub(crate) fn value(self) -> &'a Value {
        self.entry().value
    }

    pub(crate) fn has(self, keyword: &str) -> bool {
        self.value().get(keyword).is_some()
    }

    /// Whether `type` is, or lists, this type.
    pub(crate) fn has_type(self, name: &str) -> bool {
        match &self.value()["type"] {
            Value::Array(types) => types.iter().any(|listed| listed == name),
            single => single == name,
        }
    }

    /// The keyword of the parent that holds this schema; empty at the root.
    pub(crate) fn keyword(self) -> &'a str {
        self.entry().keyword
    }

    /// The name of the property that this schema describes.
    pub(crate) fn property(self) -> Option<&'a str> {
        match self.entry() {
            Entry { keyword: "properties", key: Key::Name(name), .. } => Some(name),
            _ => None,
        }
    }

    pub(crate) fn parent(self) -> Option<Self> {
        self.entry().parent.map(|index| Self { index, ..self })
    }

    /// This node, its parent and so on, without the root.
    pub(crate) fn steps(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent()).filter(|node| node.index > 0)
    }

    /// Whether this schema describes the same value as its parent, as a branch of `anyOf` does.
    pub(crate) fn is_branch(self) -> bool {
        applies_in_place(self.keyword())
    }

    /// Whether this schema is part of a test (`if`, `not`) rather than a demand on the value.
    pub(crate) fn is_condition(self) -> bool {
        self.steps().any(|step| matches!(step.keyword(), "if" | "not"))
    }

    /// The names in `required` that this node's own `properties` lacks.
    pub(crate) fn undefined_required(self) -> Vec<&'a str> {
        let names = self.value()["required"].as_array().into_iter().flatten();
        names
            .filter_map(Value::as_str)
            .filter(|name| self.value()["properties"].get(name).is_none())
            .collect()
    }

    /// The way from the root, such as `.properties.tags.anyOf[0]`.
    pub(crate) fn path(self) -> String {
        let mut path = String::new();
        for step in self.steps().collect::<Vec<_>>().into_iter().rev() {
            let Entry { keyword, key, .. } = step.entry();
            let _ = match key {
                Key::None => write!(path, ".{keyword}"),
                Key::Name(name) => write!(path, ".{keyword}.{name:.MAX_NAME_CHARS$}"),
                Key::Index(index) => write!(path, ".{keyword}[{index}]"),
            };
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_schema_keywords_are_entered() {
        let schema = json!({
            "properties": {"items": {"anyOf": [{"items": true}]}, "b": {}},
            "default": {"properties": {"c": {}}},
        });
        let paths: Vec<_> = Tree::new(&schema).nodes().map(Node::path).collect();
        let branch = ".properties.items.anyOf[0]";
        let leaf = format!("{branch}.items");
        assert_eq!(paths, ["", ".properties.items", branch, &leaf, ".properties.b"]);
    }
}
