//! Two fixed resources, and a template for notes.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::faults::Switch;
use crate::request::Request;
use crate::rpc::{self, Outcome, RpcError};
use crate::server::Server;

pub(crate) const NOTE_PREFIX: &str = "notebook://notes/";
pub(crate) const NOTE_TEMPLATE: &str = "notebook://notes/{note_id}";
const GUIDE: &str = "notebook://guide";
const SAMPLE: &str = "notebook://sample.bin";

pub(crate) fn list(server: &Server) -> Vec<Value> {
    if server.has(Switch::EmptyCatalog) {
        return Vec::new();
    }
    vec![
        json!({
            "uri": GUIDE,
            "name": "guide",
            "title": "Notebook guide",
            "description": "How notes are titled and filed. Read it before adding a first note.",
            "mimeType": "text/markdown",
        }),
        json!({
            "uri": SAMPLE,
            "name": "sample",
            "title": "Binary sample",
            "description": "Four fixed bytes, for checking that a client decodes binary contents.",
            "mimeType": "application/octet-stream",
        }),
    ]
}

pub(crate) fn templates(server: &Server) -> Vec<Value> {
    if server.has(Switch::EmptyCatalog) {
        return Vec::new();
    }
    vec![json!({
        "uriTemplate": NOTE_TEMPLATE,
        "name": "note",
        "title": "One note",
        "description": "The body of one note as plain text, for example notebook://notes/note-1.",
        "mimeType": "text/plain",
    })]
}

pub(crate) fn read(request: &Request) -> Outcome {
    let uri = rpc::required_str(&request.params, "uri")?;
    Ok(json!({"contents": [contents(request, uri)?]}))
}

pub(crate) fn contents(request: &Request, uri: &str) -> Outcome {
    let note = || request.server.store().notes.body(uri.strip_prefix(NOTE_PREFIX)?);
    let (mime_type, key, content) = match uri {
        GUIDE => {
            let text = "# Notebook\n\nGive each note a title of its own and one category.\n";
            ("text/markdown", "text", text.into())
        }
        SAMPLE => ("application/octet-stream", "blob", BASE64_STANDARD.encode([0, 1, 254, 255])),
        _ => ("text/plain", "text", note().ok_or_else(|| not_found(request, uri))?),
    };
    Ok(json!({"uri": uri, "mimeType": mime_type, key: content}))
}

fn not_found(request: &Request, uri: &str) -> RpcError {
    let modern = request.revision.is_modern();
    let code = if modern { rpc::INVALID_PARAMS } else { rpc::RESOURCE_NOT_FOUND };
    RpcError::new(code, format!("Resource not found: {}; see resources/list.", rpc::quoted(uri)))
}
