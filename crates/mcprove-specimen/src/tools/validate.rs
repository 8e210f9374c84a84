//! Holds arguments to the few schema keywords that the catalog uses.

use serde_json::Value;

use super::definition::Tool;
use super::failure::Failure;
use crate::faults::Switch;
use crate::request::Request;
use crate::rpc;
use crate::server::crash;

const TYPE_ERROR: &str = "TypeError: Cannot read properties of undefined (reading 'length')";

pub(super) fn arguments(request: &Request, tool: &Tool, arguments: &Value) -> Result<(), Failure> {
    let Err(mut failure) = check(request, tool, arguments) else { return Ok(()) };
    let text = arguments.get("text");
    match tool.handler {
        "echo" if request.has(Switch::BadArgumentCrashes) => crash(TYPE_ERROR),
        "echo" if request.has(Switch::MissingAccepted) && text.is_none() => return Ok(()),
        "echo" if request.has(Switch::MistypedAccepted) && text.is_some_and(|t| !t.is_string()) => {
            return Ok(());
        }
        "echo" if request.has(Switch::RawException) && text.is_none() => {
            failure.error = TYPE_ERROR.into();
        }
        "delete_remote_item"
            if request.has(Switch::InvalidForwarded) && !arguments["item_id"].is_string() =>
        {
            return Ok(());
        }
        _ => {}
    }
    Err(failure)
}

fn check(request: &Request, tool: &Tool, arguments: &Value) -> Result<(), Failure> {
    let properties = &tool.enforced["properties"];
    for (name, value) in arguments.as_object().into_iter().flatten() {
        if let Some(schema) = properties.get(name) {
            if let Some(problem) = problem(request, schema, value) {
                return Err(Failure::argument(name, &problem));
            }
        // The schemas allow extra arguments, but dropping a misspelt `dry_run` would do harm.
        } else if let Some(meant) = near_miss(properties, name)
            && !request.has(Switch::MisspeltIgnored)
        {
            return Err(Failure::argument(meant, &format!("is misspelt as {}", rpc::quoted(name))));
        }
    }
    let required = tool.enforced["required"].as_array().into_iter().flatten();
    match required.filter_map(Value::as_str).find(|name| arguments.get(name).is_none()) {
        Some(name) => Err(Failure::argument(name, "is required but missing")),
        None => Ok(()),
    }
}

fn problem(request: &Request, schema: &Value, value: &Value) -> Option<String> {
    let outside = |number: f64, low: &str, high: &str| {
        let (low, high) = (schema[low].as_f64()?, schema[high].as_f64()?);
        (number < low || number > high).then(|| format!("from {low} to {high}"))
    };
    if let Some(allowed) = schema["enum"].as_array() {
        let names = || allowed.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
        return (!allowed.contains(value)).then(|| format!("must be one of: {}", names()));
    }
    match (schema["type"].as_str()?, value) {
        ("boolean", Value::Bool(_)) => None,
        ("boolean", _) => Some("must be a boolean".into()),
        ("string", Value::String(text)) => {
            let range = outside(text.chars().count() as f64, "minLength", "maxLength")?;
            Some(format!("must be {range} characters long"))
        }
        ("string", _) => Some("must be a string".into()),
        // JSON Schema counts 2.0 as an integer.
        _ => match value.as_f64().filter(|number| number.fract() == 0.0) {
            None => Some("must be an integer".into()),
            Some(_) if request.has(Switch::OutOfRangeAccepted) => None,
            Some(number) => Some(format!("must be {}", outside(number, "minimum", "maximum")?)),
        },
    }
}

/// The parameter that an unknown argument was probably meant to be.
fn near_miss<'a>(properties: &'a Value, name: &str) -> Option<&'a str> {
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let given = (name.len() <= 64).then(|| plain(name))?;
    let mut known = properties.as_object()?.keys().map(String::as_str);
    known.find(|known| strsim::osa_distance(&plain(known), &given) <= 1)
}
