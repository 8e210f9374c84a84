//! Event streams: what goes on which, how they end, and how they are resumed.

use std::collections::HashMap;

use mcprove_wire::{Channel, Delivery, Revision, Transcript, Transport};
use serde_json::Value;

use super::responses::EVENT_STREAM;
use crate::finding::Findings;
use crate::message::traffic::{Received, Relation, is_protocol_message};
use crate::observations::Observations;
use crate::prose::excerpt;
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

/// A stream that is still open after so many later responses is not just slow to close.
const LATER_RESPONSES: usize = 10;

/// An event stream, in a revision that was settled.
#[derive(Clone, Copy)]
struct Stream<'a> {
    delivery: &'a Delivery,
    revision: Revision,
    /// How many HTTP responses came after it.
    later: usize,
}

impl<'a> Stream<'a> {
    fn all(transcript: &'a Transcript) -> Vec<Self> {
        let count = transcript.deliveries.len();
        let stream = |(index, delivery): (usize, &'a Delivery)| {
            let is_stream = delivery.status == 200 && delivery.media_type == EVENT_STREAM;
            Some(Self {
                delivery,
                revision: delivery.revision.filter(|_| is_stream)?,
                later: count - index - 1,
            })
        };
        transcript.deliveries.iter().enumerate().filter_map(stream).collect()
    }

    fn messages(self) -> impl Iterator<Item = &'a Value> {
        let named = self.delivery.events.iter().filter(|event| event.name == "message");
        named.filter_map(|event| event.json.as_deref()).filter(|json| is_protocol_message(json))
    }

    fn response(self) -> Option<&'a Value> {
        self.messages().find(|message| message.get("method").is_none())
    }

    /// The request that the stream was opened for.
    fn request(self) -> Option<&'a Value> {
        self.delivery
            .request
            .as_deref()
            .filter(|sent| sent.get("method").and(sent.get("id")).is_some())
    }

    fn is_standalone(self) -> bool {
        self.delivery.method == "GET" && self.delivery.last_event_id.is_none()
    }

    /// Records that the stream put `row` to the test, and reports a fault with the message that shows it.
    fn judge(
        self,
        findings: &mut Findings,
        row: &'static str,
        fault: Option<Option<&Value>>,
        (severity, message, fix): Verdict,
    ) {
        findings.checked(&[row], self.revision);
        if let Some(shown) = fault {
            let finding = findings.report(message, message);
            finding.severity(severity).breaks(row, self.revision).fix(fix);
            finding.evidence_once(|| Evidence::delivery(self.delivery, shown, ""));
        }
    }
}

/// A severity, a message and a fix.
type Verdict = (Severity, &'static str, &'static str);

pub(super) static EVENT_STREAM_MISUSED: Rule = Rule {
    id: "transport/event-stream",
    severity: Severity::Error,
    summary: "A message goes on the wrong event stream or on two, or a stream is not ended or opened as it should be",
    why: "Clients route by stream. A response on the GET stream or under another event name is lost or taken twice, and streams that never end use up connections.",
    fix: "Send a request's progress and response on the stream of its own POST, as `message` events, and then end that stream.",
    requirements: &[
        "http-get-no-responses",
        "http-no-broadcast",
        "http-get-messages-unrelated",
        "http-sse-messages-related-legacy",
        "http-sse-notifications-related",
        "http-sse-ends-after-response",
        "http-sse-no-buffering-header",
        "sse-two-endpoints",
        "sse-endpoint-event",
        "sse-message-events",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Calls], event_stream),
};

fn event_stream(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
    for transcript in &seen.transcripts {
        if seen.transport == Transport::Sse {
            legacy_stream(seen, transcript, findings);
            continue;
        }
        let streams = Stream::all(transcript);
        let ends_any =
            streams.iter().any(|stream| stream.request().is_some() && stream.delivery.ended);
        for &stream in streams.iter().filter(|stream| stream.revision >= Revision::V2025_03_26) {
            match stream.request() {
                Some(request) => post_stream(stream, request, ends_any, findings),
                None if stream.is_standalone() && !stream.revision.is_modern() => {
                    get_stream(seen, transcript, stream, findings)
                }
                None => {}
            }
        }
        copies(&streams, findings);
    }
    findings.or_skipped("the server opened no event stream")
}

fn is_progress(message: &Value) -> bool {
    // A task's progress outlives its request, and may go anywhere.
    message["method"] == "notifications/progress"
        && message["params"]["_meta"].get("io.modelcontextprotocol/related-task").is_none()
}

fn post_stream(stream: Stream, request: &Value, ends_any: bool, findings: &mut Findings) {
    let is_modern = stream.revision.is_modern();
    if request["method"] != "subscriptions/listen"
        && stream.messages().any(|message| message.get("method").is_some())
    {
        // A token that no request had, and a change event that nobody asked for, have rules of their own.
        let token = &request["params"]["_meta"]["progressToken"];
        let foreign = stream.messages().find(|message| {
            is_progress(message)
                && message["params"]["progressToken"] != *token
                && message["params"]["progressToken"].is_u64()
        });
        let (row, severity) = match is_modern {
            true => ("http-sse-notifications-related", Severity::Error),
            false => ("http-sse-messages-related-legacy", Severity::Warning),
        };
        let verdict = (
            severity,
            "a request's stream carries another request's progress",
            EVENT_STREAM_MISUSED.fix,
        );
        stream.judge(findings, row, foreign.map(Some), verdict);
    }
    if stream.response().is_some() && (stream.delivery.ended || stream.later >= LATER_RESPONSES) {
        let verdict = (
            Severity::Warning,
            "a request's stream stays open after its response",
            "End the stream once the response is sent.",
        );
        stream.judge(
            findings,
            "http-sse-ends-after-response",
            (!ends_any).then(|| stream.response()),
            verdict,
        );
    }
    if is_modern {
        let verdict = (
            Severity::Info,
            "an event stream lacks `X-Accel-Buffering: no`",
            "Set the header, so that nginx does not hold events back. A proxy may have removed it.",
        );
        stream.judge(
            findings,
            "http-sse-no-buffering-header",
            (!stream.delivery.unbuffered).then_some(None),
            verdict,
        );
    }
}

fn get_stream(
    seen: &Observations,
    transcript: &Transcript,
    stream: Stream,
    findings: &mut Findings,
) {
    let verdict = (Severity::Error, "a response comes on the GET stream", EVENT_STREAM_MISUSED.fix);
    stream.judge(findings, "http-get-no-responses", stream.response().map(Some), verdict);
    let is_posted_too = |response: &&Value| {
        seen.traffic.iter().any(|received| {
            received.connection == transcript.connection
                && received.channel != Channel::Stream
                && received.relation != Relation::Own
                && received.message["id"] == response["id"]
        })
    };
    stream.judge(
        findings,
        "http-no-broadcast",
        stream.response().filter(is_posted_too).map(Some),
        verdict,
    );
    let verdict = (
        Severity::Warning,
        "a request's progress comes on the GET stream",
        "Send it on the request's own stream: name the request, as with `relatedRequestId` in the TypeScript SDK and `related_request_id` in Python's.",
    );
    stream.judge(
        findings,
        "http-get-messages-unrelated",
        stream.messages().find(|message| is_progress(message)).map(Some),
        verdict,
    );
}

/// The server's own requests that went on two streams.
fn copies(streams: &[Stream], findings: &mut Findings) {
    let mut first_on = HashMap::new();
    for (index, stream) in streams.iter().enumerate().filter(|(_, stream)| {
        stream.delivery.last_event_id.is_none() && !stream.revision.is_modern()
    }) {
        for request in stream
            .messages()
            .filter(|message| message.get("method").and(message.get("id")).is_some())
        {
            let is_copy = *first_on.entry(request.to_string()).or_insert(index) != index;
            let verdict = (
                Severity::Error,
                "a request of the server's goes on two streams",
                "Send each message on one stream only.",
            );
            stream.judge(findings, "http-no-broadcast", is_copy.then_some(Some(request)), verdict);
        }
    }
}

/// The one stream of HTTP+SSE, which opens before any revision is settled.
fn legacy_stream(
    seen: &Observations,
    transcript: &Transcript,
    findings: &mut Findings,
) -> Option<()> {
    let revision = transcript.entries.iter().find_map(|entry| entry.revision)?;
    let stream = Stream { delivery: transcript.deliveries.first()?, revision, later: 0 };
    let events = &stream.delivery.events;
    let late = events.first().filter(|first| first.name != "endpoint");
    let verdict = (
        Severity::Warning,
        "the stream does not begin with the `endpoint` event",
        "Send `endpoint` first, since clients know the transport by it.",
    );
    stream.judge(findings, "sse-endpoint-event", late.map(|event| event.json.as_deref()), verdict);
    let misnamed = events
        .iter()
        .filter(|event| event.name != "message")
        .find_map(|event| event.json.as_deref().filter(|json| json.get("jsonrpc").is_some()));
    let verdict = (
        Severity::Error,
        "a message comes in an event that is not named `message`",
        "Name the event `message`; clients ignore any other.",
    );
    stream.judge(findings, "sse-message-events", misnamed.map(Some), verdict);
    let in_body = seen.traffic.iter().find(|received| {
        received.connection == transcript.connection
            && received.relation == Relation::Answers
            && matches!(received.channel, Channel::Post { status: ..300, .. })
    });
    let is_only_there = |received: &&Received| {
        stream.messages().all(|message| message["id"] != received.message["id"])
    };
    let verdict = (
        Severity::Error,
        "a response comes in the body of the POST, where clients of HTTP+SSE do not look",
        "Send every response on the event stream.",
    );
    stream.judge(
        findings,
        "sse-two-endpoints",
        in_body.filter(is_only_there).map(|received| Some(&*received.message)),
        verdict,
    );
    Some(())
}

pub(super) static RESUMPTION: Rule = Rule {
    id: "transport/resumption",
    severity: Severity::Error,
    summary: "Event ids repeat, resuming a stream replays another's messages, or a stream cannot be resumed as 2025-11-25 asks",
    why: "A client that reconnects then gets responses twice, or not the one that it waits for. A server that gives its events no ids offers no resumption, which is legal.",
    fix: "Give each event an id that is unique in the session and names its stream, and replay only that stream's later events.",
    requirements: &[
        "resume-event-id-unique",
        "resume-no-cross-stream-replay",
        "resume-priming-event",
        "resume-retry-before-close",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Calls], resumption),
};

fn resumption(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    for transcript in &seen.transcripts {
        let mut owners = HashMap::new();
        let is_resumable = |stream: &Stream| {
            (Revision::V2025_03_26..=Revision::LAST_HANDSHAKE).contains(&stream.revision)
        };
        for stream in Stream::all(transcript).into_iter().filter(is_resumable) {
            let Delivery { events, last_event_id, ended, retry, .. } = stream.delivery;
            if let Some(resumed) = last_event_id {
                let Some(own) =
                    owners.get(resumed.as_str()).and_then(|owner: &Stream| owner.request())
                else {
                    continue;
                };
                let foreign = stream
                    .messages()
                    .find(|message| message.get("method").is_none() && message["id"] != own["id"]);
                let verdict = (
                    Severity::Error,
                    "resuming one stream replays the responses of others",
                    "Store each event with its stream, and replay only those of the stream that `Last-Event-ID` belongs to.",
                );
                stream.judge(findings, "resume-no-cross-stream-replay", foreign.map(Some), verdict);
                continue;
            }
            let ids = || {
                events.iter().filter_map(|event| event.id.as_deref()).filter(|id| !id.is_empty())
            };
            for id in ids() {
                findings.checked(&["resume-event-id-unique"], stream.revision);
                if owners.insert(id, stream).is_some() {
                    findings
                        .report("repeated", "two events of one session have the same id")
                        .severity(Severity::Error)
                        .breaks("resume-event-id-unique", stream.revision)
                        .evidence_once(|| {
                            Evidence::delivery(
                                stream.delivery,
                                None,
                                format!("the second with `id: {}`", excerpt(id)),
                            )
                        });
                }
            }
            if stream.revision != Revision::V2025_11_25
                || stream.delivery.altered
                || stream.request().is_none()
                || ids().next().is_none()
            {
                continue;
            }
            let is_primed =
                events.first().is_some_and(|first| first.id.is_some() && first.json.is_none());
            let verdict = (
                Severity::Info,
                "a resumable stream does not begin with a priming event",
                "Begin with an event that has an id and empty data, so that a client can resume before the first message.",
            );
            stream.judge(findings, "resume-priming-event", (!is_primed).then_some(None), verdict);
            if *ended && stream.response().is_none() {
                let verdict = (
                    Severity::Warning,
                    "a stream closes before its response without a `retry` field",
                    "Send `retry` first, so that clients know when to come back.",
                );
                stream.judge(
                    findings,
                    "resume-retry-before-close",
                    (!retry).then_some(None),
                    verdict,
                );
            }
        }
    }
    findings.or_skipped("the server gives its events no ids")
}
