//! The stand-in for every host that a sandboxed server calls: it records each contact and answers as told.

#[cfg(target_os = "linux")]
pub(crate) mod serve;

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

/// Part of the message of every [`Mode::Status`] answer, to show whether a server passes the reason on.
pub const REASON_MARKER: &str = "ref-7c41e9";

/// How the stand-in treats the server.
#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    /// Resets each connection. It is accepted first, so that the attempt is on record.
    Refuse,
    /// This status, with a JSON error body whose message holds [`REASON_MARKER`].
    Status(u16),
    /// 200, with a body that is not JSON.
    Garbage,
    /// No answer until the mode changes.
    Silent,
    /// 200, with this body.
    Answer(serde_json::Value),
}

/// One attempt by the server to reach the outside.
#[derive(Clone, Debug, PartialEq)]
pub enum Contact {
    /// A DNS query for a name's IPv4 address.
    Lookup {
        host: String,
    },
    /// A connection that was refused or did not carry HTTP. `host` is the name that was looked up, else the address.
    Connection {
        host: Option<String>,
        port: u16,
    },
    Request(HttpRequest),
}

#[derive(Clone, Debug, PartialEq)]
pub struct HttpRequest {
    pub tls: bool,
    /// Without the port.
    pub host: String,
    pub port: u16,
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// The first 64 KiB.
    pub body: Vec<u8>,
}

/// The controls and the record of one cell's stand-in.
#[derive(Debug)]
pub struct Upstream {
    mode: watch::Sender<Mode>,
    log: Mutex<Log>,
}

/// The newest contacts. Marks stay valid when old ones are dropped to bound memory.
#[derive(Debug, Default)]
struct Log {
    kept: std::collections::VecDeque<Contact>,
    dropped: usize,
}

impl Upstream {
    /// Also applies to connections that are already open, and to requests that `Silent` is holding.
    pub fn set_mode(&self, mode: Mode) {
        self.mode.send_replace(mode);
    }

    /// How many contacts there have been: a mark for [`Self::contacts_since`].
    pub fn contacts(&self) -> usize {
        let log = self.log();
        log.dropped + log.kept.len()
    }

    /// The contacts after `mark`, oldest first. Only the newest 2,000 are kept.
    pub fn contacts_since(&self, mark: usize) -> Vec<Contact> {
        let log = self.log();
        log.kept.iter().skip(mark.saturating_sub(log.dropped)).cloned().collect()
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(target_os = "linux")]
impl Upstream {
    const MAX_CONTACTS: usize = 2000;

    pub(crate) fn new(mode: Mode) -> Self {
        Self { mode: watch::Sender::new(mode), log: Mutex::default() }
    }

    fn record(&self, contact: Contact) {
        let mut log = self.log();
        if log.kept.len() == Self::MAX_CONTACTS {
            log.kept.pop_front();
            log.dropped += 1;
        }
        log.kept.push_back(contact);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn marks_stay_valid_when_old_contacts_are_dropped() {
        let upstream = Upstream::new(Mode::Refuse);
        for _ in 0..Upstream::MAX_CONTACTS + 5 {
            upstream.record(Contact::Connection { host: None, port: 1 });
        }
        let mark = upstream.contacts();
        let last = Contact::Lookup { host: "last.invalid".into() };
        upstream.record(last.clone());
        assert_eq!(upstream.contacts_since(mark), [last]);
        assert_eq!(upstream.contacts_since(0).len(), Upstream::MAX_CONTACTS);
    }
}
