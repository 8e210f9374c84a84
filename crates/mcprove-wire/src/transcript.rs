//! The record of one connection.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::{Delivery, Frame, Revision, Transport};

/// Everything that crossed one connection: one process, or one HTTP session.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub connection: usize,
    pub transport: Transport,
    pub entries: Vec<Entry>,
    /// Every HTTP response, in the order of their heads.
    pub deliveries: Vec<Delivery>,
    /// Whether later entries were dropped because the transcript reached its size limit.
    pub truncated: bool,
    /// The server's stderr; the middle is left out when it is very long.
    pub stderr: String,
    /// How the process ended, unless mcprove killed it.
    pub exit: Option<Exit>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Time since the connection opened.
    pub at: Duration,
    /// The revision in force; `None` until the opening has settled one.
    pub revision: Option<Revision>,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    Sent(Arc<Value>),
    /// Text that was malformed on purpose.
    SentMalformed(Arc<str>),
    Received(Frame, Channel),
}

/// The way by which a frame arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Stdout,
    /// The answer to the POST that is recorded at `Transcript::entries[sent]`.
    Post {
        sent: usize,
        status: u16,
        streamed: bool,
    },
    /// A standalone GET stream, or the one stream of HTTP+SSE.
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
        }
    }
}
