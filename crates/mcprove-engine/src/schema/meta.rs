//! Whether a schema is valid in a dialect, and where it is not.

use jsonschema::meta::MetaValidator;
use jsonschema::{Draft, draft4, draft6, draft7, draft201909, draft202012};
use serde_json::{Map, Value};

use super::tree::{Key, each_child};
use super::validator::{describe, dialect};
use super::{Node, Tree};

/// Enough to show each kind of mistake in one schema.
const MAX_FAULTS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect(Draft);

/// A keyword that a dialect does not allow as it is written.
pub(crate) struct Violation<'t, 'a> {
    pub(crate) node: Node<'t, 'a>,
    /// Empty where the node itself is not a schema.
    pub(crate) keyword: String,
    pub(crate) reason: String,
}

impl Dialect {
    pub(crate) const DRAFT_07: Self = Self(Draft::Draft7);
    pub(crate) const CURRENT: Self = Self(Draft::Draft202012);

    pub(crate) fn of(schema: &Value) -> Self {
        Self(dialect(schema))
    }

    pub(crate) fn allows(self, schema: &Value) -> bool {
        self.meta().is_valid(schema)
    }

    /// A meta-schema's own errors stop at its first `anyOf`, so each subschema is judged alone.
    pub(crate) fn violations<'t, 'a>(self, tree: &'t Tree<'a>) -> Vec<Violation<'t, 'a>> {
        if tree.nodes().next().is_none_or(|root| self.allows(root.value())) {
            return Vec::new();
        }
        let meta = self.meta();
        let of_node = |node: Node<'t, 'a>| {
            let hollow = hollowed(node.value());
            let mut found = Vec::<Violation>::new();
            for error in meta.iter_errors(&hollow).take(MAX_FAULTS) {
                let keyword = error.instance_path().as_str().split('/').nth(1).unwrap_or("");
                if found.iter().all(|known| known.keyword != keyword) {
                    found.push(Violation {
                        node,
                        keyword: keyword.into(),
                        reason: describe(&error),
                    });
                }
            }
            found
        };
        let nodes = tree.nodes().filter(|node| !node.value().is_boolean());
        nodes.flat_map(of_node).take(MAX_FAULTS).collect()
    }

    fn meta(self) -> MetaValidator<'static> {
        match self.0 {
            Draft::Draft4 => draft4::meta::validator(),
            Draft::Draft6 => draft6::meta::validator(),
            Draft::Draft7 => draft7::meta::validator(),
            Draft::Draft201909 => draft201909::meta::validator(),
            _ => draft202012::meta::validator(),
        }
    }
}

/// A copy whose subschemas are all `{}`.
fn hollowed(schema: &Value) -> Value {
    let mut hollow = schema.clone();
    each_child(schema, |keyword, key, _| {
        let slot = match key {
            Key::None => &mut hollow[keyword],
            Key::Name(name) => &mut hollow[keyword][name],
            Key::Index(index) => &mut hollow[keyword][index],
        };
        *slot = Map::new().into();
    });
    hollow
}
