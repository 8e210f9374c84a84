//! `--patch` and `--inject`: faults that are spelt out on the command line.

use serde_json::{Map, Value};

use crate::request::Request;
use crate::rpc;
use crate::selector::Selector;

#[derive(Clone, Debug)]
pub(crate) struct Patch {
    selector: Selector,
    steps: Vec<String>,
    value: Option<Value>,
}

#[derive(Clone, Debug)]
pub(crate) struct Injection {
    selector: Selector,
    text: String,
}

fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("`{text}` is not JSON: {error}"))
}

impl Patch {
    pub(crate) fn from_argument(text: &str) -> Result<Self, String> {
        let (method, rest) =
            text.split_once(" /").ok_or("a JSON pointer must follow the method")?;
        let (pointer, value) =
            rest.split_once(' ').map_or((rest, None), |(at, value)| (at, Some(value)));
        let steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
        Ok(Self {
            selector: Selector::from_argument(method)?,
            steps: steps.collect(),
            value: value.map(json).transpose()?,
        })
    }

    /// Does nothing unless the first step of a longer path exists, so that no error gains a result.
    fn apply(&self, response: &mut Value) -> Option<()> {
        let (last, path) = self.steps.split_last()?;
        if path.first().is_some_and(|first| response.get(first).is_none()) {
            return None;
        }
        let parent = path.iter().try_fold(response, |value, step| member(value, step))?;
        match &self.value {
            Some(value) => *member(parent, last)? = value.clone(),
            None => drop(rpc::remove(parent, last)),
        }
        Some(())
    }
}

/// An item that exists, or a member that is added if it does not.
fn member<'a>(value: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    match value {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        Value::Object(members) => Some(members.entry(step).or_insert(Map::new().into())),
        _ => None,
    }
}

impl Injection {
    pub(crate) fn from_argument(text: &str) -> Result<Self, String> {
        let (method, text) = text.split_once(' ').ok_or("a message must follow the method")?;
        json(text)?;
        Ok(Self { selector: Selector::from_argument(method)?, text: text.into() })
    }
}

/// Sends a response or a message of the server's own, as the options would have it.
pub(crate) fn send(request: &Request, mut message: Value) {
    let options = &request.server.options;
    let own = message["method"].as_str().map(str::to_owned);
    let method = own.as_ref().unwrap_or(&request.method);
    let selects = |selector: &Selector| selector.selects(method, &request.params, own.is_none());
    let inject = |injections: &[Injection]| {
        for injection in injections.iter().filter(|one| selects(&one.selector)) {
            let text = injection.text.replace("\"$id\"", &request.id.to_string());
            if let Ok(extra) =
                json(&text.replace("\"$task\"", &request.params["taskId"].to_string()))
            {
                let _ = request.out.send(extra);
            }
        }
    };
    inject(&options.injections);
    for patch in options.patches.iter().filter(|one| selects(&one.selector)) {
        patch.apply(&mut message);
    }
    if !options.drops.iter().any(selects) {
        let _ = request.out.send(message);
    }
    inject(&options.later_injections);
}
