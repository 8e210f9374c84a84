//! A tool's definition, and the means to write one briefly.

use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Tool {
    /// What `tools/list` shows.
    pub listed: Value,
    /// The code that runs: the name under which the correct server lists the tool.
    pub(super) handler: &'static str,
    /// The schema that arguments are held to, whatever a fault does to the listed one.
    pub(super) enforced: Value,
    pub(super) effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Adds,
    Destroys,
}

impl Tool {
    pub(super) fn new(name: &'static str, effect: Effect, description: &str) -> Self {
        let schema = json!({"type": "object", "properties": {}});
        let listed = json!({
            "name": name,
            "description": description,
            "inputSchema": schema,
            "annotations": {
                "readOnlyHint": effect == Effect::Reads,
                "destructiveHint": effect == Effect::Destroys,
                "openWorldHint": false,
            },
        });
        Self { listed, handler: name, enforced: schema, effect }
    }

    /// Each parameter that is mirrored in a header, with that header's name after `Mcp-Param-`.
    pub(crate) fn header_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let properties = self.enforced["properties"].as_object().into_iter().flatten();
        properties.filter_map(|(name, schema)| Some((&**name, schema["x-mcp-header"].as_str()?)))
    }

    pub(super) fn optional(mut self, name: &str, schema: Value) -> Self {
        self.enforced["properties"][name] = schema;
        self.listed["inputSchema"] = self.enforced.clone();
        self
    }

    pub(super) fn required(mut self, name: &str, schema: Value) -> Self {
        match &mut self.enforced["required"] {
            Value::Array(names) => names.push(name.into()),
            absent => *absent = json!([name]),
        }
        self.optional(name, schema)
    }

    /// Adds the `cursor` and `limit` that every paging tool takes.
    pub(super) fn paged(self) -> Self {
        let cursor = "The next_cursor of the page before. Omit it to get the first page.";
        self.optional("cursor", string(1, 40, cursor))
            .optional("limit", integer(1, 50, 20, "The most entries to return on one page."))
    }

    pub(super) fn with_dry_run(self) -> Self {
        let description = "If true, only preview what would happen and change nothing.";
        let schema = json!({"type": "boolean", "default": false, "description": description});
        self.optional("dry_run", schema)
    }

    pub(super) fn with_output(mut self, schema: Value) -> Self {
        self.listed["outputSchema"] = schema;
        self
    }

    pub(super) fn open_world(mut self) -> Self {
        self.listed["annotations"]["openWorldHint"] = true.into();
        self
    }
}

pub(super) fn string(min: usize, max: usize, description: &str) -> Value {
    json!({"type": "string", "minLength": min, "maxLength": max, "description": description})
}

pub(super) fn integer(min: u64, max: u64, default: u64, description: &str) -> Value {
    json!({
        "type": "integer",
        "minimum": min,
        "maximum": max,
        "default": default,
        "description": description,
    })
}

pub(super) fn choice(values: &[&str], description: &str) -> Value {
    json!({"type": "string", "enum": values, "description": description})
}
