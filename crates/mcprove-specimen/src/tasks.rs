//! Tasks, in the design of 2025-11-25 and as the extension of 2026-07-28.
//!
//! A task moves on when it is polled, not with time, so that every run sees the same states.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::options::Transport;
use crate::request::Request;
use crate::revision::Revision;
use crate::rpc::{self, Outcome, RpcError};
use crate::server::{Server, lock};

/// The one tool that can run as a task.
pub(crate) const TOOL: &str = "count_words";
const EXTENSION: &str = "io.modelcontextprotocol/tasks";

const TASKS_KEPT: usize = 256;
const QUESTION: &str = "roots-1";
const EPOCH: &str = "2026-01-01T00:00:00Z";

pub(crate) type Tasks = VecDeque<Task>;

pub(crate) struct Task {
    id: String,
    status: &'static str,
    polls: usize,
    /// Whether it is yet to ask for the client's roots.
    asks: bool,
    result: Value,
}

pub(crate) fn declare(server: &Server, revision: Revision, capabilities: &mut Value) {
    if revision.is_modern() {
        capabilities["extensions"] = json!({EXTENSION: {}});
    } else if revision == Revision::Nov2025 {
        capabilities["tasks"] = json!({"cancel": {}, "requests": {"tools": {"call": {}}}});
        // Over HTTP one caller cannot be told from another.
        if server.options.transport == Transport::Stdio {
            capabilities["tasks"]["list"] = json!({});
        }
    }
}

pub(crate) fn listed(request: &Request, tool: &Value) -> Value {
    let mut tool = tool.clone();
    if request.revision == Revision::Nov2025 && tool["name"] == TOOL {
        tool["execution"] = json!({"taskSupport": "optional"});
    }
    tool
}

pub(crate) fn require_extension(request: &Request) -> Result<(), RpcError> {
    if request.client_capability("extensions")[EXTENSION].is_object() {
        return Ok(());
    }
    let error = RpcError::new(rpc::MISSING_CAPABILITY, "This needs the tasks extension.");
    Err(error.with_data(json!({"requiredCapabilities": {"extensions": {EXTENSION: {}}}})))
}

/// Runs `call`, and wraps its result in a task if the request is to get one.
pub(crate) async fn wrap(request: &Request, call: impl Future<Output = Outcome>) -> Outcome {
    let (modern, is_capable) = (request.revision.is_modern(), request.params["name"] == TOOL);
    let wanted = request.revision == Revision::Nov2025 && request.params.get("task").is_some();
    if wanted && !is_capable {
        return Err(RpcError::new(rpc::METHOD_NOT_FOUND, "This tool cannot run as a task."));
    }
    let result = call.await?;
    if !(wanted || modern && is_capable && require_extension(request).is_ok()) {
        return Ok(result);
    }
    let mut random = [0; 16];
    getrandom::fill(&mut random)
        .map_err(|_| RpcError::new(rpc::INTERNAL_ERROR, "The system gave no random bytes."))?;
    let id = format!("{:032x}", u128::from_ne_bytes(random));
    let asks = request.client_capability("roots").is_object();
    let task = Task { id, status: "working", polls: 0, asks, result };
    let mut shown = task.show(modern);
    let mut tasks = lock(&request.server.tasks);
    tasks.truncate(TASKS_KEPT);
    tasks.push_front(task);
    if !modern {
        return Ok(json!({"task": shown}));
    }
    shown["resultType"] = "task".into();
    Ok(shown)
}

impl Task {
    fn show(&self, modern: bool) -> Value {
        let mut task = json!({"taskId": self.id, "status": self.status, "createdAt": EPOCH, "lastUpdatedAt": EPOCH});
        task[if modern { "ttlMs" } else { "ttl" }] = Value::Null;
        task[if modern { "pollIntervalMs" } else { "pollInterval" }] = 1.into();
        match self.status {
            "input_required" => task["inputRequests"] = json!({QUESTION: {"method": "roots/list"}}),
            "completed" if modern => task["result"] = self.result.clone(),
            _ => {}
        }
        task
    }

    fn has_ended(&self) -> bool {
        matches!(self.status, "completed" | "cancelled")
    }
}

pub(crate) fn answer(request: &Request) -> Outcome {
    let (method, modern) = (request.method.as_str(), request.revision.is_modern());
    let mut tasks = lock(&request.server.tasks);
    match method {
        "tasks/get" | "tasks/cancel" | "tasks/update" if modern => require_extension(request)?,
        "tasks/get" | "tasks/cancel" | "tasks/result" if !modern => {}
        "tasks/list" if !modern && request.server.options.transport == Transport::Stdio => {
            if request.params.get("cursor").is_some() {
                return Err(RpcError::params("Invalid cursor; the list has one page."));
            }
            return Ok(
                json!({"tasks": Value::from_iter(tasks.iter().map(|task| task.show(false)))}),
            );
        }
        _ => return Err(RpcError::no_method(method)),
    }
    let id = rpc::required_str(&request.params, "taskId")?;
    let task = tasks.iter_mut().find(|task| task.id == id);
    let task = task.ok_or_else(|| RpcError::params(format!("No task {}.", rpc::quoted(id))))?;
    if modern { Ok(in_extension(request, task)) } else { in_core(method, task) }
}

fn in_core(method: &str, task: &mut Task) -> Outcome {
    match method {
        "tasks/cancel" if task.has_ended() => return Err(RpcError::params("The task has ended.")),
        "tasks/cancel" => task.status = "cancelled",
        "tasks/result" if task.status == "cancelled" => {
            return Err(RpcError::params("The task was cancelled."));
        }
        "tasks/result" => {
            task.status = "completed";
            let mut result = task.result.clone();
            result["_meta"] = json!({"io.modelcontextprotocol/related-task": {"taskId": task.id}});
            return Ok(result);
        }
        _ => {}
    }
    Ok(task.show(false))
}

fn in_extension(request: &Request, task: &mut Task) -> Value {
    match request.method.as_str() {
        "tasks/get" => {
            task.polls += 1;
            if task.status == "working" && task.polls > 2 {
                task.status =
                    if std::mem::take(&mut task.asks) { "input_required" } else { "completed" };
            }
            return task.show(true);
        }
        "tasks/cancel" if !task.has_ended() => task.status = "cancelled",
        "tasks/update"
            if task.status == "input_required"
                && request.params["inputResponses"].get(QUESTION).is_some() =>
        {
            task.status = "working";
        }
        _ => {}
    }
    json!({})
}

/// Asks a legacy client for a task where it can host one, and follows it to its result.
pub(crate) async fn ask(request: &Request, mut question: Value) -> Option<Value> {
    let hosted = format!("/requests/{}", question["method"].as_str()?);
    if request.client_capability("tasks").pointer(&hosted).is_none() {
        return request.ask(question).await;
    }
    question["params"]["task"] = json!({});
    let created = request.ask(question).await?;
    let named = json!({"taskId": created["task"]["taskId"].as_str()?});
    request.ask(json!({"method": "tasks/get", "params": named})).await?;
    request.ask(json!({"method": "tasks/result", "params": named})).await
}
