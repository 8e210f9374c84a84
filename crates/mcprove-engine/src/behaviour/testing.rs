//! Made-up calls for tests.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use mcprove_wire::{Exchange, Outcome};
use serde_json::{Value, json};

use super::answer::Answer;
use super::{Call, Purpose};
use crate::Tool;

/// A call whose result is `text`, without `isError`.
pub(crate) fn call(tool: &str, arguments: Value, text: &str) -> Call {
    let tool = Rc::new(Tool(json!({"name": tool})));
    let exchange = Exchange {
        connection: 0,
        revision: None,
        request: Arc::new(
            json!({"method": "tools/call", "params": {"name": tool.name(), "arguments": arguments}}),
        ),
        outcome: Outcome::Reply(Arc::new(
            json!({"result": {"content": [{"type": "text", "text": text}]}}),
        )),
        http: None,
        elapsed: Duration::ZERO,
        notifications: Vec::new(),
        stderr: String::new(),
    };
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let answer = Answer::read(&tool, &arguments, &exchange);
    Call {
        number: 0,
        tool,
        arguments,
        valid: true,
        purpose: Purpose::Plain,
        exchange,
        answer,
        upstream: None,
        reaches: Vec::new(),
        blocked: false,
        kept_progressing: false,
    }
}
