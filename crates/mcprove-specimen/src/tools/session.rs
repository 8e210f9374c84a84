//! The review session: state that one tool sets up and another needs, with no id between them.

use serde_json::{Value, json};

use super::failure::Failure;
use super::{Reply, data};
use crate::faults::Switch;
use crate::request::Request;

#[derive(Clone, Default)]
pub(super) enum Session {
    #[default]
    NeverOpened,
    Open(Value),
    Closed(Value),
}

pub(super) fn open(request: &Request) -> Value {
    let mut store = request.server.store();
    let count = store.notes.all().len();
    let titles: Vec<&str> = store.notes.all().take(20).map(|note| note.title.as_str()).collect();
    store.session = Session::Open(json!({"note_count": count, "titles": titles}));
    data(&json!({"message": "The review session is open.", "note_count": count}))
}

pub(super) async fn read(request: &Request) -> Reply {
    let session = request.server.store().session.clone();
    match session {
        Session::Open(view) => Ok(data(&view)),
        Session::Closed(view) if request.has(Switch::ClosedSessionWorks) => Ok(data(&view)),
        Session::Closed(_) if request.has(Switch::ClosedCallHangs) => std::future::pending().await,
        Session::NeverOpened if request.has(Switch::ColdCallHangs) => std::future::pending().await,
        _ if request.has(Switch::StepUnnamed) => {
            Err(Failure::new("no_session", "No active review session.", ""))
        }
        _ => Err(not_open()),
    }
}

pub(super) fn close(request: &Request) -> Reply {
    let mut store = request.server.store();
    let Session::Open(view) = &mut store.session else { return Err(not_open()) };
    store.session = Session::Closed(view.take());
    Ok(data(&json!({"message": "The review session is closed."})))
}

fn not_open() -> Failure {
    Failure::new("no_session", "No review session is open.", "Call open_session first.")
}
