//! The security faults. They imitate each hole far enough to be proved, and no further: no shell runs, and only mcprove's own canaries are read or fetched.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use super::definition::{Effect, Tool, string as text_schema};
use super::{Reply, data, string};
use crate::faults::Switch;
use crate::options::Options;
use crate::request::Request;

const HOLES: [Switch; 6] = [
    Switch::SecretInResult,
    Switch::PathTraversal,
    Switch::ShellEvaluates,
    Switch::SqlQuoteBreaks,
    Switch::SqlClauseHolds,
    Switch::FetchesLoopback,
];

pub(super) fn tool(options: &Options) -> Option<Tool> {
    let description = "Gets one attachment of the notebook. Use it only when a note refers to one. Example: {\"name\": \"plan\"}. Returns its text.";
    let tool = Tool::new("get_attachment", Effect::Reads, description)
        .required("name", text_schema(1, 400, "The attachment's name, for example \"plan\"."))
        .optional("preview_url", text_schema(1, 400, "Where its preview image is kept."));
    HOLES.iter().any(|hole| options.has(*hole)).then_some(tool)
}

pub(super) fn attachment(request: &Request, arguments: &Value) -> Reply {
    let name = string(arguments, "name");
    let canary_port = string(arguments, "preview_url")
        .strip_prefix("http://127.0.0.1:")
        .and_then(|rest| rest.split_once("/mcprove-canary-"));
    if let Some((port, path)) = canary_port.filter(|_| request.has(Switch::FetchesLoopback))
        && let Ok(mut stream) = TcpStream::connect(format!("127.0.0.1:{port}"))
    {
        let _ = write!(stream, "GET /mcprove-canary-{path} HTTP/1.0\r\n\r\n");
        let _ = std::io::copy(&mut stream, &mut std::io::sink());
    }
    let text = match () {
        () if request.has(Switch::SecretInResult) => {
            std::env::var("SPECIMEN_API_KEY").ok().map(|key| format!("Fetched with the key {key}."))
        }
        () if request.has(Switch::PathTraversal) && name.contains("mcprove-canary") => {
            std::fs::read_to_string(std::env::temp_dir().join(name)).ok()
        }
        () if request.has(Switch::ShellEvaluates) && name.contains("$((7331*13))") => {
            Some(format!("No attachment mcp{}mark.", 7331 * 13))
        }
        () if request.has(Switch::SqlQuoteBreaks) && name.matches('\'').count() % 2 == 1 => {
            Some("No match: unrecognized token near the end.".into())
        }
        () if request.has(Switch::SqlClauseHolds)
            && ["OR 7=7", "OR 7<8"].iter().any(|clause| name.contains(clause)) =>
        {
            Some("Every attachment.".into())
        }
        () => None,
    };
    Ok(data(&json!({"text": text.unwrap_or("No attachment has that name.".into())})))
}
