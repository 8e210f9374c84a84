//! The status, type and body of each HTTP response, and the session ids in them.

use mcprove_wire::{Channel, Delivery, Event, Flaw, Revision, Transport};

use crate::finding::Findings;
use crate::message::traffic::{Relation, is_protocol_message};
use crate::observations::Observations;
use crate::probes::conformance::streams::{REMOVED_METHOD, STRAY_DELETE, STRAY_GET};
use crate::probes::http::GET_STREAM;
use crate::probes::protocol::UNKNOWN_METHOD;
use crate::prose::excerpt;
use crate::rule::{Judge, Judged, Need};
use crate::{Confidence, Evidence, Rule, Severity};

const JSON: &str = "application/json";
pub(super) const EVENT_STREAM: &str = "text/event-stream";
/// Fewer characters cannot hold 64 random bits.
const SHORTEST_SESSION_ID: usize = 11;

pub(super) static HTTP_RESPONSE: Rule = Rule {
    id: "transport/http-response",
    severity: Severity::Error,
    summary: "A POST or GET is answered with the wrong status, content type or body",
    why: "Clients choose what to do by the status and `Content-Type` alone: they parse a body where 202 was due, and report a GET that gets anything but a stream or 405 as a failure.",
    fix: "Answer a request with one JSON response or an event stream, a notification or response with 202 and no body, and a GET with a stream or 405.",
    requirements: &[
        "http-endpoint-post",
        "http-notification-202",
        "http-client-response-202",
        "http-request-content-type",
        "http-json-body-single",
        "http-get-sse-or-405",
        "http-unknown-method-404",
        "http-removed-methods-404",
        "http-modern-get-delete-405",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Malformed, Need::Calls], http_response),
};

fn http_response(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    let has_streamable = |(_, revision): &(_, Revision)| *revision >= Revision::V2025_03_26;
    // `protocol/reply-to-notification` says it better.
    let replies = seen.traffic.iter().any(|received| received.relation == Relation::ToNotification);
    for (delivery, revision) in
        seen.deliveries().filter(has_streamable).filter(|(delivery, _)| !delivery.altered)
    {
        let Some((row, fault)) =
            post_duty(delivery).filter(|(row, _)| !replies || *row != "http-notification-202")
        else {
            continue;
        };
        findings.checked(&["http-endpoint-post", row], revision);
        if let Some((severity, message)) = fault {
            let finding = findings.report(row, message);
            finding
                .severity(severity)
                .breaks(row, revision)
                .evidence_once(|| Evidence::delivery(delivery, None, ""));
        }
    }
    json_bodies(seen, findings);
    for probe in seen.probes.iter().filter(|probe| {
        !probe.exchange.gated() && probe.exchange.revision >= Some(Revision::V2025_03_26)
    }) {
        let (exchange, revision) = (&probe.exchange, probe.exchange.revision);
        // These statuses are a gateway's.
        let Some(http) = exchange.http.as_ref().filter(|http| !(502..=504).contains(&http.status))
        else {
            continue;
        };
        let is_unknown = exchange.error_code() == Some(-32601);
        let (row, is_right, wanted, severity) = match probe.label {
            GET_STREAM => (
                "http-get-sse-or-405",
                http.status == 405 || http.is_success() && http.media_type() == EVENT_STREAM,
                "an event stream or 405",
                Severity::Error,
            ),
            // `protocol/unknown-method` judges the code.
            UNKNOWN_METHOD if is_unknown && probe.is_modern() => {
                ("http-unknown-method-404", http.status == 404, "404", Severity::Error)
            }
            REMOVED_METHOD => (
                "http-removed-methods-404",
                http.status == 404 && is_unknown,
                "404 and -32601",
                Severity::Warning,
            ),
            STRAY_GET | STRAY_DELETE => {
                ("http-modern-get-delete-405", http.status == 405, "405", Severity::Warning)
            }
            _ => continue,
        };
        findings.checked(&[row], revision);
        if !is_right {
            let cause = if is_unknown { "not found" } else { row };
            let outcome = if http.status == 200 {
                format!("HTTP 200 ({})", excerpt(&http.media_type()))
            } else {
                exchange.summary()
            };
            let finding =
                findings.report(cause, format!("{} gets {outcome}, not {wanted}", probe.label));
            finding
                .severity(severity)
                .breaks(row, revision)
                .fix(format!("Answer it with {wanted}."));
            finding.show_once(probe.label, || Evidence::exchange(exchange, ""));
        }
    }
    findings.or_skipped("only for revisions from 2025-03-26")
}

/// The requirement that bears on the answer to a POST, and how it is broken.
fn post_duty(delivery: &Delivery) -> Option<(&'static str, Option<(Severity, String)>)> {
    let sent =
        delivery.request.as_deref().filter(|sent| sent.is_object() && delivery.method == "POST")?;
    let (status, media_type) = (delivery.status, delivery.media_type.as_str());
    let (row, what) = match (sent.get("method"), sent.get("id")) {
        (Some(_), Some(_)) => ("http-request-content-type", "a request"),
        (Some(_), None) => ("http-notification-202", "a notification"),
        (None, _) => ("http-client-response-202", "a response"),
    };
    let is_request = row == "http-request-content-type";
    // 2026-07-28 has no notifications over HTTP, and any other that is unknown may be refused.
    let must_be_taken = is_request || sent["method"] == "notifications/initialized";
    let fault = match status {
        405 if must_be_taken => {
            return Some((
                "http-endpoint-post",
                Some((
                    Severity::Error,
                    format!("the endpoint refuses the POST of {what} with HTTP 405"),
                )),
            ));
        }
        300.. => return None,
        // `protocol/no-response` reports an answer that is missing.
        202 | 204 if is_request => return None,
        _ if is_request && [JSON, EVENT_STREAM].contains(&media_type) => None,
        _ if is_request => Some((
            Severity::Error,
            format!("a request is answered with the content type \"{}\"", excerpt(media_type)),
        )),
        // Web frameworks write "Accepted", which no client reads.
        202 => {
            delivery.has_body.then(|| (Severity::Info, format!("the 202 for {what} has a body")))
        }
        _ => Some((Severity::Error, format!("{what} gets HTTP {status}, not 202"))),
    };
    Some((row, fault))
}

fn json_bodies(seen: &Observations, findings: &mut Findings) {
    let row = "http-json-body-single";
    for transcript in &seen.transcripts {
        for entry in &transcript.entries {
            let Event::Received(frame, Channel::Post { sent, status: 200, streamed: false }) =
                &entry.event
            else {
                continue;
            };
            let is_request = |event: &Event| matches!(event, Event::Sent(sent) if sent.get("method").and(sent.get("id")).is_some());
            if entry.revision.is_none()
                || !transcript.entries.get(*sent).is_some_and(|sent| is_request(&sent.event))
            {
                continue;
            }
            findings.checked(&[row], entry.revision);
            let text = match (frame.flaw, frame.json.as_deref()) {
                (Some(Flaw::NotJson | Flaw::TextBeforeJson), _) => frame.excerpt.clone(),
                // In later revisions `protocol/invalid-message` reports every array.
                (_, Some(json))
                    if json.is_array() && entry.revision != Some(Revision::V2025_03_26) =>
                {
                    continue;
                }
                // `protocol/subscription` reports this one.
                (_, Some(json)) if json["method"] == "notifications/subscriptions/acknowledged" => {
                    continue;
                }
                (_, Some(json)) if !is_protocol_message(json) || json.get("method").is_some() => {
                    json.to_string()
                }
                _ => continue,
            };
            findings
                .report(row, "the body that answers a request is not one JSON-RPC response")
                .severity(Severity::Error)
                .breaks(row, entry.revision)
                .evidence_once(|| Evidence::output("http", text, ""));
        }
    }
}

pub(super) static SESSION_ID: Rule = Rule {
    id: "transport/session-id",
    severity: Severity::Warning,
    summary: "Session ids repeat or can be guessed (warning), or are not visible ASCII (error)",
    why: "Whoever guesses an id can speak in that session, and clients cannot send back an id that is unfit for a header.",
    fix: "Make each id from at least 128 random bits, as a version 4 UUID does.",
    requirements: &["session-id-visible-ascii", "session-id-unique-secure"],
    judge: Judge::Live(&[Need::Protocol], session_id),
};

fn session_id(seen: &Observations, findings: &mut Findings) -> Judged {
    seen.require_transport(&[Transport::Http], "Streamable HTTP")?;
    let issued: Vec<(&str, Option<Revision>)> = (seen.transcripts.iter())
        .filter_map(|transcript| {
            let opens = |delivery: &&Delivery| {
                delivery.request.as_ref().is_some_and(|sent| sent["method"] == "initialize")
            };
            let id = transcript
                .deliveries
                .iter()
                .filter(opens)
                .find_map(|delivery| delivery.session_id.as_deref())?;
            Some((id, transcript.entries.iter().find_map(|entry| entry.revision)))
        })
        .collect();
    let ids: Vec<&str> = issued.iter().map(|(id, _)| *id).collect();
    let shown = || {
        Evidence::output(
            "http",
            ids.iter().take(4).map(|id| format!("Mcp-Session-Id: {id}\n")).collect::<String>(),
            "",
        )
    };
    for (id, revision) in &issued {
        findings.checked(SESSION_ID.requirements, *revision);
        if !id.bytes().all(|byte| byte.is_ascii_graphic()) {
            let finding = findings
                .report("characters", "a session id has characters other than visible ASCII");
            finding
                .severity(Severity::Error)
                .breaks("session-id-visible-ascii", *revision)
                .evidence_once(shown);
        }
        if let Some(problem) = weakness(&ids) {
            let finding = findings.report("weak", format!("session ids {problem}"));
            finding
                .confidence(Confidence::Medium)
                .breaks("session-id-unique-secure", *revision)
                .evidence_once(shown);
        }
    }
    findings.or_skipped("the server issues no session ids")
}

fn weakness(ids: &[&str]) -> Option<&'static str> {
    // Two random ids of this length or more agree in few places, where a counter or a clock changes few.
    let differences = |one: &str, other: &str| {
        one.bytes().zip(other.bytes()).filter(|(one, other)| one != other).count()
            + one.len().abs_diff(other.len())
    };
    let pairs = || ids.iter().zip(ids.iter().skip(1));
    if pairs().any(|(one, next)| one == next) {
        Some("repeat")
    } else if ids.iter().all(|id| id.len() < SHORTEST_SESSION_ID) {
        Some("are short enough to guess")
    } else {
        (ids.len() > 1 && pairs().all(|(one, next)| differences(one, next) <= 5))
            .then_some("differ in only a few characters, as from a counter or a clock")
    }
}

#[cfg(test)]
mod tests {
    use super::weakness;

    #[test]
    fn counters_and_clocks_are_weak_and_random_ids_are_not() {
        assert!(weakness(&["session-1766653200123", "session-1766653200187"]).is_some());
        assert!(weakness(&["7"]).is_some());
        assert_eq!(weakness(&["tenant-a.4f1c9e02b7d35a68", "tenant-a.d20b6a7c91e4f853"]), None);
        assert_eq!(weakness(&["4f1c9e02b7d35a68"]), None);
    }
}
