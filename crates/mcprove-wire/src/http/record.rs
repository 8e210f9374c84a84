//! Keeps the transcript's deliveries.

use reqwest::Response;

use super::sse::SseEvent;
use super::{Link, Post, SESSION_HEADER};
use crate::delivery::DeliveryIndex;
use crate::hub::is_response;
use crate::{Delivery, Frame, HttpExchange, StreamEvent};

/// What an event costs beyond its text, so that a flood of empty ones is bounded too.
const EVENT_OVERHEAD: usize = 128;

impl Link {
    pub(super) fn record_head(
        &self,
        response: &mut Response,
        http: &HttpExchange,
        post: Option<&Post>,
    ) {
        let resumes =
            |(name, _): &&(String, _)| post.is_none() && name.eq_ignore_ascii_case("last-event-id");
        let last_event_id = http.overrides.iter().find(resumes).and_then(|(_, id)| id.clone());
        let delivery = Delivery {
            method: http.method.clone(),
            revision: self.hub.revision(),
            request: post.map(|post| post.message.clone()),
            altered: http.overrides.len() > usize::from(last_event_id.is_some()),
            last_event_id,
            status: http.status,
            media_type: http.media_type(),
            session_id: http.header(SESSION_HEADER).map(str::to_owned),
            unbuffered: http
                .header("x-accel-buffering")
                .is_some_and(|value| value.eq_ignore_ascii_case("no")),
            has_body: response.content_length() > Some(0),
            ..Delivery::default()
        };
        if let Some(index) = self.hub.record_delivery(delivery) {
            response.extensions_mut().insert(DeliveryIndex(index));
        }
    }

    pub(super) fn amend(
        &self,
        response: &Response,
        bytes: usize,
        change: impl FnOnce(&mut Delivery),
    ) {
        if let Some(DeliveryIndex(index)) = response.extensions().get() {
            self.hub.amend_delivery(*index, bytes, change);
        }
    }

    /// Returns whether the event is a response that a probe asked to have replayed, and so no second answer.
    pub(super) fn record_event(
        &self,
        response: &Response,
        event: &SseEvent,
        frame: Option<&Frame>,
    ) -> bool {
        let json = frame.and_then(|frame| frame.json.clone());
        let mut is_replay = false;
        self.amend(response, 0, |delivery| {
            let is_probe = delivery.last_event_id.is_some() && delivery.request.is_none();
            is_replay = is_probe && json.as_deref().is_some_and(is_response);
        });
        // The data of any other message is counted with its entry.
        let data = if is_replay || event.name != "message" { event.data.len() } else { 0 };
        let bytes =
            EVENT_OVERHEAD + event.name.len() + event.id.as_ref().map_or(0, String::len) + data;
        self.amend(response, bytes, |delivery| {
            delivery.events.push(StreamEvent {
                name: event.name.clone(),
                id: event.id.clone(),
                json,
            });
        });
        is_replay
    }
}
