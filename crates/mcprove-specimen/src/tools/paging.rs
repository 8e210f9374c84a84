//! The cursor paging that the listing tools share.

use serde_json::{Value, json};

use super::failure::Failure;
use crate::rpc;

const DEFAULT_LIMIT: usize = 20;

/// An integer argument, which JSON may write as `2.0`.
pub(super) fn count(arguments: &Value, name: &str) -> Option<usize> {
    arguments[name].as_f64().map(|number| (number as usize).max(1))
}

pub(super) fn limit(arguments: &Value, name: &str) -> usize {
    count(arguments, name).unwrap_or(DEFAULT_LIMIT)
}

/// One page of `entries`, whose numbers must rise. A cursor holds the last number shown, so it
/// survives deletions.
pub(super) fn page<T>(
    key: &str,
    arguments: &Value,
    entries: impl Iterator<Item = (usize, T)>,
    show: impl Fn(T) -> Value,
) -> Result<Value, Failure> {
    let after = match arguments["cursor"].as_str() {
        None => 0,
        Some(cursor) => {
            cursor.strip_prefix("after-").and_then(|n| n.parse().ok()).ok_or_else(|| {
                let error =
                    format!("The cursor {} was not issued by this tool.", rpc::quoted(cursor));
                Failure::new("unknown_cursor", error, "Omit 'cursor' to start from the first page.")
            })?
        }
    };
    let mut rest = entries.skip_while(|(number, _)| *number <= after);
    let (mut shown, mut last) = (Vec::new(), after);
    for (number, entry) in rest.by_ref().take(limit(arguments, "limit")) {
        shown.push(show(entry));
        last = number;
    }
    let mut page = json!({key: shown});
    if rest.next().is_some() {
        page["next_cursor"] = format!("after-{last}").into();
    } else if shown.is_empty() {
        page["message"] = format!("No {key} matched. Try a broader request.").into();
    }
    Ok(page)
}
