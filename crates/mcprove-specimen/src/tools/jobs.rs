//! Export jobs. A job finishes on its second poll, so that runs do not depend on timing.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::failure::Failure;
use super::{Reply, data, string};
use crate::faults::Switch;
use crate::request::Request;
use crate::rpc::quoted;

const JOBS_KEPT: usize = 1000;
const TITLES_EXPORTED: usize = 50;

#[derive(Default)]
pub(super) struct Jobs {
    recent: VecDeque<Job>,
    started: u64,
}

struct Job {
    id: String,
    document: String,
    polled: bool,
}

pub(super) fn start(request: &Request, arguments: &Value) -> Value {
    let mut store = request.server.store();
    let bullet = if arguments["format"] == "markdown" { "- " } else { "" };
    let notes = store.notes.all();
    let (total, shown) = (notes.len(), notes.len().min(TITLES_EXPORTED));
    let lines: String = notes.take(shown).map(|note| format!("{bullet}{}\n", note.title)).collect();
    let document = format!("The first {shown} of {total} notes\n\n{lines}");
    let jobs = &mut store.jobs;
    jobs.started += 1;
    let id = format!("job-{}", jobs.started);
    let mut ticket = json!({"job_id": id, "status": "pending"});
    if !request.has(Switch::UndocumentedAsync) {
        ticket["next"] = "Call get_export_status with this job_id.".into();
    }
    if jobs.recent.len() == JOBS_KEPT {
        jobs.recent.pop_front();
    }
    if !request.has(Switch::TicketUnknown) {
        jobs.recent.push_back(Job { id, document, polled: false });
    }
    data(&ticket)
}

pub(super) fn status(request: &Request, arguments: &Value) -> Reply {
    let id = string(arguments, "job_id");
    let jobs = &mut request.server.store().jobs;
    let job = jobs.recent.iter_mut().find(|job| job.id == id).ok_or_else(|| {
        let error = format!("No export has the job_id {}.", quoted(id));
        Failure::new("not_found", error, "Call start_export first and use the job_id it returns.")
    })?;
    let done = std::mem::replace(&mut job.polled, true);
    Ok(data(&if done {
        json!({"job_id": id, "status": "completed", "result": job.document})
    } else {
        json!({"job_id": id, "status": "running", "retry_after_ms": 10})
    }))
}
