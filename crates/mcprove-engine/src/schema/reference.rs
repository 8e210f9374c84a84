use serde_json::Value;

use super::Tree;

const MAX_HOPS: usize = 32;

/// The schema that `node` stands for once its local `$ref`s are followed.
///
/// A reference that is remote, dangling or circular is left as it is.
pub(crate) fn resolve<'a>(root: &'a Value, node: &'a Value) -> &'a Value {
    let mut current = node;
    for _ in 0..MAX_HOPS {
        match current["$ref"].as_str().and_then(|reference| target(root, reference)) {
            Some(next) => current = next,
            None => return current,
        }
    }
    node
}

/// What a reference such as `#/$defs/Item` or `#anchor` points at within `root`.
pub(crate) fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = reference.strip_prefix('#')?;
    if fragment.is_empty() || fragment.starts_with('/') {
        return root.pointer(fragment).or_else(|| {
            root.pointer(&percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?)
        });
    }
    Tree::new(root).nodes().map(|node| node.value()).find(|schema| {
        schema["$anchor"] == fragment
            || schema["$dynamicAnchor"] == fragment
            || schema["$id"] == reference
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn local_references_are_followed() {
        let root = json!({"$defs": {
            "a": {"$ref": "#/$defs/b%20c"},
            "b c": {"$ref": "#leaf"},
            "d": {"$anchor": "leaf", "type": "string"},
        }});
        assert_eq!(resolve(&root, &root["$defs"]["a"])["type"], "string");
    }

    #[test]
    fn other_references_stay() {
        let root = json!({"$defs": {"loop": {"$ref": "#/$defs/loop"}}});
        for reference in ["#/$defs/loop", "#/$defs/none", "https://schemas.invalid/a"] {
            let node = json!({"$ref": reference});
            assert_eq!(resolve(&root, &node), &node);
        }
    }
}
