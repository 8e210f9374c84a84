//! A raw MCP client. It sends and records exactly what it is told to, and repairs nothing.

mod endpoint;
mod exchange;
mod frame;
mod launch;
mod revision;
pub mod sandbox;
mod transcript;
pub mod upstream;

pub use endpoint::{Endpoint, HttpEndpoint, Transport};
pub use exchange::{Exchange, HttpExchange, Outcome, RpcError};
pub use frame::{Flaw, Frame, MAX_MESSAGE_BYTES};
pub use launch::Launch;
pub use revision::Revision;
pub use transcript::{Channel, Entry, Event, Exit, Transcript};
