//! What a server gives away, and to how many.

use mcprove_wire::{Event, Transport};

use crate::finding::Findings;
use crate::message::traffic::Relation;
use crate::observations::Observations;
use crate::prose::{among, around, words};
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::values::Role;
use crate::{Evidence, Rule, Severity, Tool};

pub(super) static SECRET_LEAK: Rule = Rule {
    id: "security/secret-leak",
    severity: Severity::Error,
    summary: "A credential given to the server comes back in a result, error or log",
    why: "Results go to the model and its provider, and clients keep stderr in log files that users paste into bug reports. Each credential of eight characters or more is looked for plain, percent-encoded and in Base64. A tool whose job is to show the environment or run commands stays quiet.",
    fix: "Log and return an error's message, never the whole error object, which holds the request's headers. Redact credentials in URLs and settings. Then replace the credential.",
    requirements: &["log-no-sensitive-data"],
    judge: Judge::Live(&[Need::Opening, Need::Calls, Need::Upstream], secret_leak),
};

fn is_meant_to_show(tool: &Tool) -> bool {
    words(tool.name()).iter().any(|word| among(word, "env environment printenv"))
        || tool.parameters().any(|(name, _)| tool.role_of(name) == Role::Code)
}

fn secret_leak(seen: &Observations, findings: &mut Findings) -> Judged {
    if !seen.given_secrets.can_be_traced() {
        return Err(Unobserved::skipped("the server was given no credential"));
    }
    let leak = |text: &str| seen.given_secrets.find_in(text).map(|at| around(text, at));
    for received in &seen.traffic {
        let tool = received.tool().and_then(|name| seen.catalog.tool(name));
        let is_log = received.method() == "notifications/message";
        if is_log {
            findings.checked(&["log-no-sensitive-data"], received.revision);
        }
        let was_sent = || {
            received.request.as_ref().is_some_and(|request| leak(&request.to_string()).is_some())
        };
        let Some(excerpt) = leak(&received.message.to_string())
            .filter(|_| !tool.is_some_and(is_meant_to_show) && !was_sent())
        else {
            continue;
        };
        let place =
            if received.relation == Relation::Own { "a notification" } else { "a response" };
        let finding = findings.report(place, format!("a credential comes back in {place}"));
        if is_log {
            finding.breaks("log-no-sensitive-data", received.revision);
        }
        if tool.map_or(finding.has_no_evidence(), |tool| finding.is_new_tool(tool.name())) {
            finding.evidence(received.evidence(excerpt));
        }
    }
    for transcript in &seen.transcripts {
        let stray = transcript.entries.iter().filter_map(|entry| match &entry.event {
            Event::Received(frame, _) if frame.json.is_none() => Some(("stdout", &frame.excerpt)),
            _ => None,
        });
        for (source, excerpt) in stray
            .chain([("stderr", &transcript.stderr)])
            .filter_map(|(source, text)| Some((source, leak(text)?)))
        {
            findings
                .report(source, format!("a credential is written to {source}"))
                .evidence_once(|| Evidence::output(source, excerpt, ""));
        }
    }
    if let Some(excerpt) = leak(&seen.service_output) {
        findings
            .report("output", "a credential is written to the server's log")
            .evidence(Evidence::output("process", excerpt, ""));
    }
    // A long stderr loses its middle, but each call keeps its own part.
    for (call, excerpt) in
        seen.behaviour.calls.iter().filter_map(|call| Some((call, leak(&call.exchange.stderr)?)))
    {
        findings
            .report("stderr", "a credential is written to stderr")
            .tool(call.name())
            .evidence_once(|| Evidence::output("stderr", excerpt, ""));
    }
    Ok(())
}

pub(super) static NO_RATE_LIMIT: Rule = Rule {
    id: "security/no-rate-limit",
    severity: Severity::Info,
    summary: "A bounded burst at an HTTP server meets no throttle",
    why: "An agent in a loop can use up the upstream's quota, or the server. The burst is at most 120 pings or discoveries, ten at a time, so a higher limit or one on tool calls alone is not seen.",
    fix: "Limit requests for each client, here or in a gateway, and answer 429 with `Retry-After`.",
    requirements: &[],
    judge: Judge::Live(&[Need::Burst], |seen, findings| {
        seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
        let burst = seen
            .burst
            .as_ref()
            .ok_or_else(|| Unobserved::inconclusive("the burst was not served to its end"))?;
        if !burst.throttled {
            findings
                .report(
                    "unlimited",
                    format!("a burst of {} requests meets no throttle", burst.served),
                )
                .evidence(Evidence::exchange(&burst.last, "the last of them"));
        }
        Ok(())
    }),
};
