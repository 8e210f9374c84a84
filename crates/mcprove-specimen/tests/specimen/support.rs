use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub(crate) fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcprove-specimen"));
    command.args(args).env_remove("SPECIMEN_UPSTREAM_URL").env_remove("SPECIMEN_API_KEY");
    command
}

/// A running specimen, killed when dropped.
pub(crate) struct Specimen {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Specimen {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, output }
    }

    pub(crate) fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    pub(crate) fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Sends a message and reads the next one.
    pub(crate) fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        serde_json::from_str(&self.line()).unwrap()
    }
}

impl Drop for Specimen {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub(crate) fn initialize(revision: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    let capabilities = json!({"roots": {}});
    request(
        "initialize",
        json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client}),
    )
}

pub(crate) fn modern(method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
    });
    request(method, params)
}

pub(crate) fn call(tool: &str, arguments: Value) -> Value {
    modern("tools/call", json!({"name": tool, "arguments": arguments}))
}

/// The JSON in the text of a tool's response.
pub(crate) fn payload(response: &Value) -> Value {
    serde_json::from_str(response["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

/// Every tool, with the number of pages that they came on.
pub(crate) fn tools(specimen: &mut Specimen) -> (Vec<Value>, usize) {
    let (mut tools, mut params) = (Vec::new(), json!({}));
    for pages in 1..100 {
        let page = &specimen.ask(&modern("tools/list", params))["result"];
        tools.extend(page["tools"].as_array().unwrap().iter().cloned());
        match page.get("nextCursor") {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return (tools, pages),
        }
    }
    panic!("the list of tools does not end");
}
