//! The notes store and its tools.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::failure::Failure;
use super::{Reply, data, paging, string, text};
use crate::faults::Switch;
use crate::request::Request;
use crate::resources::NOTE_PREFIX;
use crate::rpc::quoted;

pub(crate) const CATEGORIES: [&str; 3] = ["work", "personal", "ideas"];
const MAX_NOTES: usize = 10_000;

#[derive(Clone)]
pub(super) struct Note {
    number: usize,
    pub title: String,
    pub category: &'static str,
    pub body: String,
}

pub(crate) struct Notes {
    by_number: BTreeMap<usize, Note>,
    last_number: usize,
}

impl Note {
    fn id(&self) -> String {
        format!("note-{}", self.number)
    }

    fn summary(&self) -> Value {
        json!({"note_id": self.id(), "title": self.title, "category": self.category})
    }

    fn full(&self) -> Value {
        let mut note = self.summary();
        note["body"] = self.body.as_str().into();
        note
    }
}

impl Default for Notes {
    fn default() -> Self {
        let seeds = [
            ("Team agenda", "work", "Review the budget and agree on dates."),
            ("Shopping", "personal", "Oats, apples and tea."),
            ("Reading corner", "ideas", "Move the armchair under the window."),
        ];
        let notes = seeds.into_iter().zip(1..).map(|((title, category, body), number)| {
            (number, Note { number, title: title.into(), category, body: body.into() })
        });
        Self { by_number: notes.collect(), last_number: seeds.len() }
    }
}

impl Notes {
    pub(super) fn all(&self) -> impl ExactSizeIterator<Item = &Note> {
        self.by_number.values()
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.all().map(Note::id).collect()
    }

    pub(crate) fn body(&self, id: &str) -> Option<String> {
        self.find(id).map(|note| note.body.clone())
    }

    fn find(&self, id: &str) -> Option<&Note> {
        self.by_number.get(&number(id)?).filter(|note| note.id() == id)
    }

    fn page(&self, arguments: &Value, keep: impl Fn(&Note) -> bool) -> Reply {
        let kept = self.all().filter(|note| keep(note)).map(|note| (note.number, note));
        paging::page("notes", arguments, kept, Note::summary)
    }
}

fn number(id: &str) -> Option<usize> {
    id.strip_prefix("note-")?.parse().ok()
}

pub(super) fn categories(request: &Request) -> Value {
    let mut names = CATEGORIES.to_vec();
    if request.has(Switch::ListedCategoryRefused) {
        names.push("archive");
    }
    let mut listing = json!({"categories": names, "optional_fields": ["body", "category"]});
    if request.has(Switch::OversizedResponse) {
        let lines =
            (1..=8000).map(|day| format!("Day {day}: the categories were left as they were."));
        listing["history"] = lines.collect::<Vec<_>>().join(" ").into();
    }
    data(&listing)
}

fn category(request: &Request, arguments: &Value) -> Result<Option<&'static str>, Failure> {
    let Some(name) = arguments["category"].as_str() else { return Ok(None) };
    CATEGORIES.into_iter().find(|known| *known == name).map(Some).ok_or_else(|| {
        let hint = if request.has(Switch::HintFails) {
            "Set 'category' to \"general\" and call the tool again."
        } else {
            "Call list_categories and pass one of its names as 'category'."
        };
        Failure::new("not_found", format!("The category {} does not exist.", quoted(name)), hint)
    })
}

fn not_found(request: &Request, id: &str) -> Failure {
    if request.has(Switch::Unactionable) {
        return Failure::vague();
    }
    let mut error = format!("No note has the note_id {}.", quoted(id));
    if request.has(Switch::StackTrace) {
        error += "\n    at NoteStore.find (/srv/notebook/dist/store.js:41:13)\
                  \n    at async Server.callTool (/srv/notebook/dist/index.js:120:22)";
    }
    if request.has(Switch::PythonTraceback) {
        error += "\nTraceback (most recent call last):\
                  \n  File \"/srv/notebook/store.py\", line 41, in find\
                  \n    return self.notes[note_id]\nKeyError: 'note_id'";
    }
    let hint = if request.has(Switch::HintNamesNoTool) {
        "Call browse_notebook to see the valid ids."
    } else if request.has(Switch::HintNamesNoParameter) {
        "Call the tool again with the parameter `include_archived` set to true."
    } else {
        "Call list_notes to see the valid ids."
    };
    Failure::new("not_found", error, hint)
}

fn changed(request: &Request, id: &str) {
    let _ = request.server.changes.send(format!("{NOTE_PREFIX}{id}"));
}

pub(super) async fn create(request: &Request, arguments: &Value) -> Reply {
    let title = string(arguments, "title");
    let category = category(request, arguments)?.unwrap_or(CATEGORIES[0]);
    let body = string(arguments, "body").to_owned();
    let mut note = Note { number: 0, title: title.into(), category, body };
    let stale = {
        let notes = &mut request.server.store().notes;
        if let Some(existing) = notes.all().find(|note| note.title == title) {
            if request.has(Switch::DuplicateDropped) {
                return Ok(data(&Note { number: existing.number, ..note }.full()));
            }
            let error = format!("A note with the title {} already exists.", quoted(title));
            let hint = format!("Choose another title, or call update_note on {}.", existing.id());
            return Err(Failure::new("already_exists", error, hint));
        }
        if notes.all().len() >= MAX_NOTES {
            let error = format!("The notebook is full: it holds {MAX_NOTES} notes.");
            return Err(Failure::new("full", error, "Call delete_note to make room."));
        }
        notes.last_number += 1;
        note.number = notes.last_number;
        request.has(Switch::WritesRace).then(|| notes.by_number.clone())
    };
    if let Some(stale) = stale {
        // As a server does that loads a file, changes it and saves it, with no lock.
        tokio::time::sleep(Duration::from_millis(25)).await;
        request.server.store().notes.by_number = stale;
    }
    let reply = data(&note.full());
    request.server.store().notes.by_number.insert(note.number, note);
    Ok(reply)
}

pub(super) fn get(request: &Request, arguments: &Value) -> Reply {
    let id = string(arguments, "note_id");
    match request.server.store().notes.find(id) {
        Some(note) => Ok(data(&note.full())),
        None if request.has(Switch::ThinGet) => Ok(text("{}")),
        None => Err(not_found(request, id)),
    }
}

pub(super) fn list(request: &Request, arguments: &Value) -> Reply {
    let category = category(request, arguments)?;
    let keep = |note: &Note| category.is_none_or(|category| note.category == category);
    Ok(data(&request.server.store().notes.page(arguments, keep)?))
}

pub(super) fn search(request: &Request, arguments: &Value) -> Reply {
    if request.has(Switch::OptionalRequired) && arguments.get("limit").is_none() {
        return Err(Failure::argument("limit", "is required but missing"));
    }
    let query = string(arguments, "query").to_lowercase();
    let keep = |note: &Note| {
        [&note.title, &note.body].iter().any(|text| text.to_lowercase().contains(&query))
    };
    let page = request.server.store().notes.page(arguments, keep)?;
    let thin = request.has(Switch::ThinSearch) && page["notes"][0].is_null();
    Ok(if thin { text("[]") } else { data(&page) })
}

pub(super) fn update(request: &Request, arguments: &Value) -> Reply {
    let (id, body) = (string(arguments, "note_id"), string(arguments, "body"));
    let notes = &mut request.server.store().notes;
    let Some(note) = notes.find(id) else {
        let once_existed = number(id).is_some_and(|n| (1..=notes.last_number).contains(&n));
        if once_existed && request.has(Switch::DeletedNoteUpdated) {
            return Ok(data(&json!({"note_id": id, "body": body, "updated": true})));
        }
        return Err(not_found(request, id));
    };
    let note = Note { body: body.into(), ..note.clone() };
    if arguments["dry_run"] == true {
        return Ok(data(&json!({"dry_run": true, "would_become": note.full()})));
    }
    let reply = data(&note.full());
    if !request.has(Switch::UpdateDropped) {
        notes.by_number.insert(note.number, note);
        changed(request, id);
    }
    Ok(reply)
}

pub(super) fn delete(request: &Request, arguments: &Value) -> Reply {
    let id = string(arguments, "note_id");
    let notes = &mut request.server.store().notes;
    let note = notes.find(id).ok_or_else(|| not_found(request, id))?;
    let (number, summary) = (note.number, note.summary());
    if arguments["dry_run"] == true && !request.has(Switch::NoPreview) {
        return Ok(data(&json!({"dry_run": true, "would_delete": summary})));
    }
    notes.by_number.remove(&number);
    changed(request, id);
    Ok(data(&json!({"deleted": summary})))
}
