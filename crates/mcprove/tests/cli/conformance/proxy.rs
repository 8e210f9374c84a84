//! A loopback proxy that makes the specimen break HTTP in ways that it has no switch for.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

/// Gives the answer to a call, or `None` to let it through, as it now is, to the specimen.
pub(super) type Meddler = fn(&mut Call) -> Option<Answer>;

pub(super) struct Call {
    specimen: String,
    pub verb: String,
    path: String,
    headers: Vec<(String, String)>,
    pub message: Value,
    body: Vec<u8>,
    /// Goes before the body of an answer that is let through.
    pub preface: &'static str,
}

pub(super) struct Answer {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// Serves until the tests end, and returns the URL that stands for `url`.
pub(super) fn start(url: &str, meddler: Meddler) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let specimen = url.split('/').nth(2).unwrap().to_owned();
    let own = url.replace(&specimen, &listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let specimen = specimen.clone();
            std::thread::spawn(move || serve(client, specimen, meddler));
        }
    });
    own
}

/// The words of the first line, and the headers without those about the connection.
fn read_head(reader: &mut impl BufRead) -> (Vec<String>, Vec<(String, String)>) {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let words = lines.next().unwrap_or_default().split(' ').map(String::from).collect();
    let headers = lines
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into())));
    (words, headers.filter(|(name, _)| name != "connection").collect())
}

fn write_head(stream: &mut TcpStream, first: &str, headers: &[(String, String)]) -> io::Result<()> {
    let kept = headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("content-length"));
    let lines: String = kept.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.set_nodelay(true)?;
    stream.write_all(format!("{first}\r\n{lines}connection: close\r\n\r\n").as_bytes())
}

fn serve(mut client: TcpStream, specimen: String, meddler: Meddler) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let (words, headers) = read_head(&mut reader);
    let [verb, path, _] = &words[..] else { return Ok(()) };
    let length = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    let mut body = vec![0; length.map_or(0, |(_, length)| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let message = serde_json::from_slice(&body).unwrap_or_default();
    let (verb, path) = (verb.clone(), path.clone());
    let mut call = Call { specimen, verb, path, headers, message, body, preface: "" };
    let (answer, rest) = match meddler(&mut call) {
        Some(answer) => (answer, None),
        None => call.open().map(|(head, rest)| (head.body(call.preface), Some(rest)))?,
    };
    write_head(&mut client, &format!("HTTP/1.1 {} Said", answer.status), &answer.headers)?;
    client.write_all(&answer.body)?;
    rest.map_or(Ok(()), |mut rest| io::copy(&mut rest, &mut client).map(drop))
}

impl Call {
    /// Finds the name only as it is spelt, which mcprove mostly does in lower case.
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn set_header(&mut self, name: &str, value: &str) {
        self.headers.retain(|(given, _)| given != name);
        self.headers.push((name.into(), value.into()));
    }

    pub(super) fn is(&self, method: &str) -> bool {
        self.message["method"] == method
    }

    /// HTTP/1.0, so that the body comes without chunks.
    fn open(&self) -> io::Result<(Answer, BufReader<TcpStream>)> {
        let mut stream = TcpStream::connect(&self.specimen)?;
        let changed = self.message.is_object().then(|| self.message.to_string().into_bytes());
        let body = changed.as_ref().unwrap_or(&self.body);
        let first =
            format!("{} {} HTTP/1.0\r\ncontent-length: {}", self.verb, self.path, body.len());
        write_head(&mut stream, &first, &self.headers)?;
        stream.write_all(body)?;
        let mut reader = BufReader::new(stream);
        let (words, headers) = read_head(&mut reader);
        let status = words.get(1).and_then(|status| status.parse().ok()).unwrap_or(502);
        Ok((Answer { headers, ..Answer::status(status) }, reader))
    }

    /// The specimen's whole answer. Not for a stream that stays open.
    pub(super) fn forward(&self) -> Answer {
        let (mut answer, mut rest) = self.open().unwrap();
        rest.read_to_end(&mut answer.body).unwrap();
        answer
    }

    /// A JSON-RPC error under the call's id.
    pub(super) fn refuse(&self, status: u16, code: i64) -> Answer {
        let error = serde_json::json!({"code": code, "message": "Refused."});
        let message =
            serde_json::json!({"jsonrpc": "2.0", "id": self.message["id"], "error": error});
        Answer::status(status).header("content-type", "application/json").body(message.to_string())
    }
}

impl Answer {
    pub(super) fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new() }
    }

    pub(super) fn events(text: impl Into<Vec<u8>>) -> Self {
        Self::status(200).header("content-type", "text/event-stream").body(text)
    }

    pub(super) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(given, _)| given != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(super) fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}
