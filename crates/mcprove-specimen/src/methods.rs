//! Routes a request to its handler, and serves the handshake and the lists.

use std::future::pending;

use serde_json::{Value, json};

use crate::faults::Switch;
use crate::request::{self, Request};
use crate::revision::Revision;
use crate::rpc::{self, Outcome, RpcError};
use crate::server::crash;
use crate::{listen, prompts, resources, tasks, tools};

/// Methods that only one era has.
const ERA_METHODS: [&str; 7] = [
    "initialize",
    "ping",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
    "server/discover",
    "subscriptions/listen",
];

pub(crate) async fn answer(request: &Request) -> Outcome {
    let mut result = route(request).await?;
    if !request.revision.is_modern() {
        return Ok(result);
    }
    if result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
    }
    let is_list = request.method.ends_with("/list");
    let cacheable = is_list || matches!(&*request.method, "server/discover" | "resources/read");
    if cacheable && !(is_list && request.has(Switch::NoCacheHints)) {
        // Notes change; the catalog does not.
        result["ttlMs"] = if request.method == "resources/read" { 0 } else { 60_000 }.into();
        result["cacheScope"] = "private".into();
    }
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = request.server.info();
    Ok(result)
}

async fn route(request: &Request) -> Outcome {
    let Request { server, params, .. } = request;
    let method = request.method.as_str();
    let modern = request.revision.is_modern();
    match method {
        "initialize" if !modern => initialize(request),
        "initialize" => Err(RpcError::new(
            rpc::METHOD_NOT_FOUND,
            format!("2026-07-28 has no initialize; supported: {}.", server.dates().join(", ")),
        )),
        "ping" if !modern && !request.has(Switch::NoPing) => Ok(json!({})),
        "logging/setLevel" if !modern => {
            request.peer.state().log_level = request::log_level(&params["level"])?;
            Ok(json!({}))
        }
        "resources/subscribe" if !modern => listen::subscribe(request),
        "resources/unsubscribe" if !modern => listen::unsubscribe(request),
        "server/discover" if modern && !request.has(Switch::NoDiscover) => Ok(json!({
            "supportedVersions": server.dates(),
            "capabilities": server.capabilities(request.revision),
            "instructions": server.instructions(),
        })),
        "subscriptions/listen" if modern => listen::listen(request).await,
        "tools/list" => {
            page(request, "tools", &server.tools, |tool| tasks::listed(request, &tool.listed))
        }
        "tools/call" => tasks::wrap(request, tools::call(request)).await,
        _ if method.starts_with("tasks/") && request.revision >= Revision::Nov2025 => {
            tasks::answer(request)
        }
        "resources/list" if request.has(Switch::DeclaredButMissing) => {
            Err(RpcError::no_method(method))
        }
        "resources/list" if request.has(Switch::DeclaredButBroken) => {
            Err(RpcError::new(rpc::INTERNAL_ERROR, "The resource index is not loaded."))
        }
        "resources/list" => page(request, "resources", &resources::list(server), Value::clone),
        "resources/templates/list" => {
            page(request, "resourceTemplates", &resources::templates(server), Value::clone)
        }
        "resources/read" => resources::read(request),
        "prompts/list" if request.has(Switch::NoResponse) => pending().await,
        "prompts/list" => page(request, "prompts", &prompts::list(server), Value::clone),
        "prompts/get" => prompts::get(request),
        "completion/complete" => prompts::complete(request),
        _ if ERA_METHODS.contains(&method) => Err(RpcError::no_method(method)),
        _ if request.has(Switch::Crash) => crash(
            "TypeError: handler is not a function\n    at dispatch (/srv/notebook/rpc.js:88:12)",
        ),
        _ if request.has(Switch::NoResponseToUnknown) => pending().await,
        _ if request.has(Switch::UnknownMethodSucceeds) => Ok(json!({})),
        _ if request.has(Switch::UnknownMethodCode) => {
            Err(RpcError::params("Invalid request parameters."))
        }
        _ => Err(RpcError::no_method(method)),
    }
}

fn initialize(request: &Request) -> Outcome {
    let Request { server, params, .. } = request;
    if request.has(Switch::ListedVersionBroken) {
        return Err(RpcError::no_method("initialize"));
    }
    let requested = rpc::required_str(params, "protocolVersion")?;
    if let Some(key) = ["capabilities", "clientInfo"].iter().find(|key| !params[key].is_object()) {
        return Err(RpcError::params(format!("The parameter '{key}' must be an object.")));
    }
    let agreed = server.spoken(requested).filter(|revision| !revision.is_modern());
    if agreed.is_none() && request.has(Switch::CrashOnVersion) {
        crash("KeyError: no such protocol version");
    }
    if agreed.is_none() && request.has(Switch::HandshakeRefused) {
        return Err(RpcError::params("Unsupported protocol version."));
    }
    let revision = agreed.or(server.newest_legacy()).unwrap_or(request.revision);
    let mut state = request.peer.state();
    state.revision = Some(revision);
    state.capabilities = params["capabilities"].clone();
    Ok(json!({
        "protocolVersion": if request.has(Switch::VersionEchoed) { requested } else { revision.date() },
        "capabilities": server.capabilities(revision),
        "serverInfo": server.info(),
        "instructions": server.instructions(),
    }))
}

fn page<T>(request: &Request, key: &str, items: &[T], show: impl Fn(&T) -> Value) -> Outcome {
    let start = match &request.params["cursor"] {
        Value::Null => 0,
        cursor => cursor
            .as_str()
            .and_then(|cursor| cursor.strip_prefix(key)?.strip_prefix('-')?.parse().ok())
            .filter(|start| *start < items.len())
            .ok_or_else(|| RpcError::params("Invalid cursor; omit it to get the first page."))?,
    };
    let end = items.len().min(start.saturating_add(request.server.options.page_size.get()));
    let faulty = |switch| key == "tools" && request.has(switch);
    let first = if faulty(Switch::PagesOverlap) { start.saturating_sub(1) } else { start };
    let mut result = rpc::object([(key, items[first..end].iter().map(show).collect())]);
    if end < items.len() {
        result["nextCursor"] = format!("{key}-{end}").into();
    } else if faulty(Switch::CursorRepeats) {
        result["nextCursor"] = format!("{key}-{start}").into();
    }
    Ok(result)
}
