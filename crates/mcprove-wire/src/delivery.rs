//! How each HTTP response came, which the messages in it do not show.

use std::sync::Arc;

use serde_json::Value;

use crate::Revision;

/// One HTTP response.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    pub method: String,
    pub revision: Option<Revision>,
    /// The message that was posted, or whose stream this resumes; null if it was malformed.
    pub request: Option<Arc<Value>>,
    pub last_event_id: Option<String>,
    /// Whether headers were set or left out on purpose.
    pub altered: bool,
    pub status: u16,
    /// The `Content-Type` without its parameters, in lower case.
    pub media_type: String,
    pub session_id: Option<String>,
    /// Whether it has `X-Accel-Buffering: no`.
    pub unbuffered: bool,
    pub has_body: bool,
    pub events: Vec<StreamEvent>,
    /// Whether the stream had a `retry` field.
    pub retry: bool,
    /// Whether the server ended the stream in an orderly way.
    pub ended: bool,
}

#[derive(Clone, Debug)]
pub struct StreamEvent {
    pub name: String,
    /// Its own `id` field, not one that it inherits.
    pub id: Option<String>,
    /// `None` if its data is empty or not JSON.
    pub json: Option<Arc<Value>>,
}

/// Marks a response with its place in the transcript's deliveries.
#[derive(Clone, Copy)]
pub(crate) struct DeliveryIndex(pub usize);
