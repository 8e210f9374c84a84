//! Which requirements of the base protocol a message puts to the test, and which a defect breaks.

use serde_json::Value;

use super::shape::Defect;
use super::traffic::{Received, Relation};

pub(crate) fn checked(received: &Received) -> Vec<&'static str> {
    let (message, result) = (&*received.message, &received.message["result"]);
    let opens = |method: &str| received.method() == method && result.is_object();
    let is_own = received.relation == Relation::Own;
    let is_notification = received.method().starts_with("notifications/");
    let identity =
        result.get("serverInfo").or(result["_meta"].get("io.modelcontextprotocol/serverInfo"));
    let entries = result.as_object().into_iter().flat_map(|members| members.values());
    let mut holders = entries.filter_map(Value::as_array).flatten().chain(identity);
    let mut rows = vec![
        "rpc-version-field",
        "rpc-utf8",
        "rpc-message-matches-schema",
        "rpc-no-batch-sent",
        "rpc-no-server-requests",
    ];
    for (applies, more) in [
        (!is_own, &["rpc-result-xor-error"][..]),
        (message.get("result").is_some(), &["rpc-result-is-object", "rpc-result-type-present"]),
        (message.get("error").is_some(), &["rpc-error-shape", "rpc-error-code-integer"]),
        (is_own, &["rpc-params-is-object"]),
        (is_own && is_notification, &["rpc-notification-no-id"]),
        (is_own && !is_notification, &["rpc-server-request-id-type"]),
        (opens("initialize"), &["init-result-shape", "caps-shape"]),
        (opens("server/discover"), &["discover-result-shape", "caps-shape"]),
        (opens("tools/call") || opens("prompts/get"), &["version-respected-early"]),
        (identity.is_some(), &["server-info-shape"]),
        (result.get("_meta").is_some(), &["meta-is-object"]),
        (holders.any(|holder| holder.get("icons").is_some()), &["icons-shape"]),
    ] {
        rows.extend(more.iter().filter(|_| applies));
    }
    rows
}

pub(crate) fn broken(received: &Received, defect: &Defect) -> Vec<&'static str> {
    let (path, method) = (defect.path.as_str(), received.method());
    let precise: &[&str] = match path {
        "jsonrpc" => &["rpc-version-field"],
        _ if defect.problem.contains("beside") => &["rpc-result-xor-error"],
        "result" if received.message.get("result").is_none() => &["rpc-result-xor-error"],
        "result" => &["rpc-result-is-object"],
        "error.code" if received.message["error"].get("code").is_some() => {
            &["rpc-error-code-integer"]
        }
        "error" | "error.code" | "error.message" => &["rpc-error-shape"],
        "id" if method.starts_with("notifications/") => &["rpc-notification-no-id"],
        "id" => &["rpc-server-request-id-type"],
        "method" | "params" => &["rpc-params-is-object"],
        "result.resultType" => &["rpc-result-type-present"],
        _ if defect.problem.contains("know only from") => &["version-respected-early"],
        _ if path.ends_with("._meta") => &["meta-is-object"],
        _ if path.contains(".icons") => &["icons-shape"],
        _ if path.contains("serverInfo.") || path.ends_with("/serverInfo") => {
            &["server-info-shape"]
        }
        _ if path.starts_with("result.capabilities.") => &["caps-shape"],
        "result.ttlMs" | "result.cacheScope" => &[],
        _ if method == "initialize" => &["init-result-shape"],
        _ if method == "server/discover" => &["discover-result-shape"],
        _ => &[],
    };
    [precise, &["rpc-message-matches-schema"]].concat()
}
