//! Probes of the HTTP transports.

use std::pin::pin;
use std::time::Duration;

use mcprove_wire::{Connection, OpenError, Outgoing, Revision, Transport, Variant};
use serde_json::Value;

use super::lab::Lab;
use super::line::{Line, is_unreachable};
use super::opening::{self, Refusal, Session};
use crate::observations::{Label, Probe};
use crate::rule::Need;

pub(crate) const FOREIGN_ORIGIN: Label = "a request with a foreign `Origin`";
pub(crate) const GET_STREAM: Label = "a GET on the endpoint";
pub(crate) const BESIDE_STREAM: Label = "a request while a GET stream is open";
pub(crate) const SECOND_CLIENT: Label = "a second client";
pub(crate) const BESIDE_CLIENT: Label = "a request while a second client is connected";
pub(crate) const UNKNOWN_SESSION: Label = "a session id that was never issued";
pub(crate) const END_SESSION: Label = "ending a session with DELETE";
pub(crate) const BRIEF_SESSION: Label = "a session that is ended right after it opens";
pub(crate) const ENDED_SESSION: Label = "the id of an ended session";
/// The probes whose failure is the transport rules' to judge.
pub(crate) const TRANSPORT_PROBES: &[Label] = &[
    FOREIGN_ORIGIN,
    GET_STREAM,
    BESIDE_STREAM,
    SECOND_CLIENT,
    BESIDE_CLIENT,
    UNKNOWN_SESSION,
    END_SESSION,
    ENDED_SESSION,
];

const ORIGIN: &str = "http://mcprove.invalid";
/// Some servers send a stream's headers only with its first event.
pub(super) const STREAM_HEAD_WAIT: Duration = Duration::from_millis(500);
const TIMER_WAIT: Duration = Duration::from_millis(600);

pub(super) async fn well_formed(line: &mut Line<'_>) {
    if !line.lab.needs(Need::Protocol) {
        return;
    }
    line.lab.announce("probing the transport", line.revision.as_str());
    // Each probe repeats a request that has worked, so that only its own change can explain a failure.
    let Some(method) = working_method(line) else { return };
    let plain =
        |connection: &Connection| Outgoing::message(connection.compose(method, Value::Null));
    if line.lab.transport() == Transport::Sse {
        foreign_stream(line).await;
    } else {
        line.send(FOREIGN_ORIGIN, |connection| plain(connection).header("Origin", ORIGIN)).await;
    }
    if !line.revision.is_modern() && line.lab.transport() == Transport::Http {
        if let Some(session) = line.connection().await.and_then(Connection::session_id) {
            line.send(UNKNOWN_SESSION, |connection| {
                plain(connection).header("Mcp-Session-Id", &never_issued(&session))
            })
            .await;
        }
        beside_stream(line, method).await;
    }
    second_client(line, method).await;
}

pub(super) fn working_method(line: &Line<'_>) -> Option<&'static str> {
    line.lab.record(|seen| {
        let worked = |probe: &Probe| {
            probe.exchange.revision == Some(line.revision) && probe.exchange.result().is_some()
        };
        let listing =
            seen.listings.iter().find(|listing| listing.pages.first().is_some_and(worked));
        let fence_works = || {
            seen.probes.iter().any(|probe| worked(probe) && probe.exchange.method() == line.fence())
        };
        listing.map(|listing| listing.kind.method).or_else(|| fence_works().then(|| line.fence()))
    })
}

/// An id in the server's own form, so that it is refused as unknown rather than as ill-formed.
fn never_issued(session: &str) -> String {
    let tail = session.char_indices().rev().nth(7).map_or(0, |(at, _)| at);
    let changed = session[tail..].chars().map(|c| {
        if c == '0' {
            '1'
        } else if c.is_ascii_alphanumeric() {
            '0'
        } else {
            c
        }
    });
    session[..tail].chars().chain(changed).collect()
}

async fn foreign_stream(line: &Line<'_>) {
    let variant =
        Variant { stream_headers: vec![("Origin".into(), ORIGIN.into())], ..Variant::default() };
    let exchange = match line.lab.connect(&variant).await {
        Ok(connection) => {
            let request = Outgoing::message(connection.compose_initialize(line.revision.as_str()));
            connection.send(request.header("Origin", ORIGIN).timeout(line.lab.brief())).await
        }
        Err(OpenError::NoStream(exchange)) => *exchange,
        Err(_) => return,
    };
    line.lab.keep(Probe::new(FOREIGN_ORIGIN, exchange));
}

async fn beside_stream(line: &mut Line<'_>, method: &str) {
    let lab = line.lab;
    let mut stream = None;
    let act = async |connection: &Connection| {
        let mut get = pin!(connection.send(Outgoing::get()));
        stream = tokio::time::timeout(STREAM_HEAD_WAIT, &mut get).await.ok();
        connection.request_within(method, Value::Null, lab.brief() * 2).await
    };
    let Some(probe) = line.attempt(BESIDE_STREAM, act).await else { return };
    if probe.exchange.result().is_none() {
        line.discard();
    }
    lab.record(|seen| seen.probes.extend(stream.map(|get| Probe::new(GET_STREAM, get))));
    lab.keep(probe);
}

async fn second_client(line: &mut Line<'_>, method: &str) {
    let (lab, patience) = (line.lab, line.lab.brief() * 2);
    if line.connection().await.is_none() {
        return;
    }
    let (exchange, second) = match opening::open(lab, line.revision, &Variant::default()).await {
        Ok(second) => {
            (second.connection.request_within(method, Value::Null, patience).await, Some(second))
        }
        Err(Refusal::Exchange(exchange, _)) => (*exchange, None),
        Err(_) => return,
    };
    let beside = line
        .attempt(BESIDE_CLIENT, async |first| {
            first.request_within(method, Value::Null, patience).await
        })
        .await;
    // A session that the second has displaced would fail every later probe too.
    if beside
        .as_ref()
        .is_some_and(|beside| beside.exchange.status() >= Some(400) && !beside.exchange.gated())
    {
        line.discard();
    }
    lab.keep(Probe::new(SECOND_CLIENT, exchange));
    lab.record(|seen| seen.probes.extend(beside));
    lab.park(second);
}

/// Ends the session, uses its id again, and sees whether the next client is still served.
pub(super) async fn end_session(mut line: Line<'_>) {
    let (lab, fence) = (line.lab, line.fence());
    let Some(connection) =
        line.take().filter(|connection| connection.session_id().is_some() && !lab.is_lost())
    else {
        return;
    };
    let mut ending =
        Probe::new(END_SESSION, connection.send(Outgoing::delete().timeout(lab.brief())).await);
    if ending.exchange.http.as_ref().is_some_and(|http| http.is_success()) {
        let reuse = connection
            .send(Outgoing::message(connection.compose(fence, Value::Null)).timeout(lab.brief()))
            .await;
        if !reuse.closed() {
            lab.keep(Probe::new(ENDED_SESSION, reuse));
        }
    }
    // A dying process may still accept a connection and then drop it.
    for _ in 0..3 {
        match opening::open(lab, line.revision, &Variant::default()).await {
            Ok(session) => {
                ending.follow_up = None;
                lab.park(Some(session));
            }
            Err(refusal) => ending.follow_up = refusal.exchange().cloned(),
        }
        if ending.follow_up.as_ref().is_none_or(|next| !next.closed() || is_unreachable(next)) {
            break;
        }
    }
    ending.follow_up.as_ref().inspect(|next| line.react(next));
    lab.keep(ending);
}

/// Opens a session and ends it at once, as a health check does. Work that the opening set off then finds it gone.
pub(super) async fn brief_session(lab: &Lab<'_>, revision: Revision) {
    let ends_sessions =
        lab.record(|seen| seen.probes.iter().any(|probe| probe.label == ENDED_SESSION));
    if !ends_sessions || lab.is_lost() {
        return;
    }
    let Ok(Session { connection, .. }) = opening::open(lab, revision, &Variant::default()).await
    else {
        return;
    };
    let mut probe =
        Probe::new(BRIEF_SESSION, connection.send(Outgoing::delete().timeout(lab.brief())).await);
    lab.close_parked().await;
    // No request can show a timer that has yet to fire.
    tokio::time::sleep(TIMER_WAIT).await;
    let next = connection.request_within("ping", Value::Null, lab.brief()).await;
    if is_unreachable(&next) {
        lab.lose("the endpoint went down during the run");
        probe.follow_up = Some(next);
    }
    lab.keep(probe);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_made_up_session_id_keeps_the_form() {
        assert_eq!(super::never_issued("a1b2c3d4-e5f6-09ab"), "a1b2c3d4-e000-1000");
        assert_eq!(super::never_issued("7"), "0");
    }
}
