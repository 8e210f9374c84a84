use serde_json::Value;

use super::Tree;

const MAX_HOPS: usize = 32;
const MAX_ANCHORS_SEARCHED: usize = 128;

/// The schema that `node` stands for once its local `$ref`s are followed.
///
/// A reference that is remote, dangling or circular is left as it is.
pub(crate) fn resolve<'a>(root: &'a Value, node: &'a Value) -> &'a Value {
    let mut current = node;
    for _ in 0..MAX_HOPS {
        match current["$ref"].as_str().and_then(|reference| nearby_target(root, reference)) {
            Some(next) => current = next,
            None => return current,
        }
    }
    node
}

/// Like `target`, but cheap enough for every node: an anchor is sought only among the root's members.
fn nearby_target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    if !reference.strip_prefix('#')?.starts_with(|c| c != '/') {
        return target(root, reference);
    }
    let lists =
        ["$defs", "definitions", "properties"].into_iter().filter_map(|key| root[key].as_object());
    let members = [root].into_iter().chain(lists.flat_map(|members| members.values()));
    members.take(MAX_ANCHORS_SEARCHED).find(|schema| is_anchor(schema, reference))
}

fn is_anchor(schema: &Value, reference: &str) -> bool {
    let name = &reference[1..];
    schema["$anchor"] == name || schema["$dynamicAnchor"] == name || schema["$id"] == reference
}

/// What a reference such as `#/$defs/Item` or `#anchor` points at within `root`.
pub(crate) fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = reference.strip_prefix('#')?;
    if fragment.is_empty() || fragment.starts_with('/') {
        return root.pointer(fragment).or_else(|| {
            root.pointer(&percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?)
        });
    }
    Tree::new(root).nodes().map(|node| node.value()).find(|schema| is_anchor(schema, reference))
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
