//! The codes and texts of errors, whichever probe drew them.

use mcprove_wire::{Channel, Transport};
use serde_json::Value;

use crate::finding::Findings;
use crate::message::traffic::{Received, Relation};
use crate::observations::Observations;
use crate::probes::lists::TEMPLATES;
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

const MAX_MESSAGE_LINES: usize = 5;

pub(super) static ERROR_CODE: Rule = Rule {
    id: "protocol/error-code",
    severity: Severity::Error,
    summary: "An error misuses a code that the protocol reserves, or lacks the data or status that go with it",
    why: "In 2026-07-28 clients act on -32020, -32021 and -32022 by themselves: they list again, add a capability or change the revision. A code that is only discouraged, and a message of many lines, are info.",
    fix: "Use -32020, -32021 and -32022 only as the specification defines them, and give your own errors codes outside -32768 to -32000.",
    requirements: &[
        "error-reserved-range-undefined",
        "error-reserved-code-meaning",
        "error-retired-codes",
        "error-legacy-range-avoided",
        "error-custom-outside-reserved",
        "rpc-error-message-concise",
        "caps-missing-capability-data",
        "caps-missing-capability-http-400",
        "caps-undeclared-method-code",
        "header-version-unsupported-400",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Features, Need::Calls], error_code),
};

fn error_code(seen: &Observations, findings: &mut Findings) -> Judged {
    for received in seen.traffic.iter().filter(|received| received.relation == Relation::Answers) {
        let Some(code) = received.message["error"]["code"].as_i64() else { continue };
        for (row, fault) in duties(seen, received, code) {
            findings.checked(&[row], received.revision);
            if let Some((severity, message)) = fault {
                let finding = findings.report(row, message);
                finding
                    .severity(severity)
                    .breaks(row, received.revision)
                    .evidence_once(|| received.evidence(""));
                if row == "rpc-error-message-concise" {
                    finding.fix("Keep `message` to one sentence, and put the details in `data`. Version 1 of the TypeScript SDK writes its validator's whole output there.");
                }
            }
        }
    }
    undeclared(seen, findings);
    findings.or_skipped("the server sent no error")
}

type Duty = (&'static str, Option<(Severity, String)>);

/// The requirements that bear on one error, each with how it is broken.
fn duties(seen: &Observations, received: &Received, code: i64) -> Vec<Duty> {
    let error = &received.message["error"];
    let duty = |row, is_broken: bool, severity, problem: &str| {
        (row, is_broken.then(|| (severity, format!("error {code} {problem}"))))
    };
    let lines = error["message"].as_str().map_or(0, |message| message.lines().count());
    let mut duties = vec![duty(
        "rpc-error-message-concise",
        lines > MAX_MESSAGE_LINES,
        Severity::Info,
        "has a message of many lines",
    )];
    if !received.revision.is_modern() {
        return duties;
    }
    // The code of a missing resource has a rule of its own.
    let is_retired = code == -32042 || code == -32002 && received.method() != "resources/read";
    let is_undefined =
        (-32768..=-32100).contains(&code) && code != -32700 && !(-32603..=-32600).contains(&code);
    duties.extend([
        duty(
            "error-reserved-range-undefined",
            (-32099..=-32023).contains(&code) && code != -32042,
            Severity::Error,
            "is reserved for later revisions",
        ),
        duty("error-retired-codes", is_retired, Severity::Error, "is retired in 2026-07-28"),
        duty(
            "error-legacy-range-avoided",
            (-32019..=-32000).contains(&code) && code != -32002,
            Severity::Info,
            "is in the range that new code should avoid",
        ),
        duty(
            "error-custom-outside-reserved",
            is_undefined,
            Severity::Warning,
            "is in the range that JSON-RPC reserves",
        ),
    ]);
    if let Some(misuse) = misuse(seen, received, code) {
        duties.push(duty(
            "error-reserved-code-meaning",
            misuse.is_some(),
            Severity::Error,
            misuse.unwrap_or(""),
        ));
    }
    let needed = &error["data"]["requiredCapabilities"];
    if code == -32021 {
        let is_shaped =
            needed.as_object().is_some_and(|needed| needed.values().all(Value::is_object));
        duties.push(duty(
            "caps-missing-capability-data",
            !is_shaped,
            Severity::Error,
            "lacks `data.requiredCapabilities` in the form of client capabilities",
        ));
    }
    if let (Channel::Post { status, .. }, -32022 | -32021) = (received.channel, code) {
        let row = if code == -32021 {
            "caps-missing-capability-http-400"
        } else {
            "header-version-unsupported-400"
        };
        duties.push(duty(
            row,
            status != 400,
            Severity::Error,
            &format!("comes with HTTP {status}, not 400"),
        ));
    }
    duties
}

/// For one of MCP's own codes, why the request cannot have that fault, if it cannot.
fn misuse(seen: &Observations, received: &Received, code: i64) -> Option<Option<&'static str>> {
    let request = received.request.as_ref()?;
    let meta = &request["params"]["_meta"];
    let (is_misused, problem) = match code {
        -32020 => {
            let is_plain = |(delivery, _): (&mcprove_wire::Delivery, _)| {
                !delivery.altered
                    && delivery
                        .request
                        .as_ref()
                        .is_some_and(|sent| std::sync::Arc::ptr_eq(sent, request))
            };
            // A name or argument that cannot be mirrored is a fault of the headers too.
            let has_right_headers = received.method().ends_with("/list")
                && meta["io.modelcontextprotocol/protocolVersion"].is_string()
                && seen.deliveries().any(is_plain);
            (
                seen.transport == Transport::Stdio || has_right_headers,
                "answers a request with no fault in its headers",
            )
        }
        -32021 => {
            let needed = &received.message["error"]["data"]["requiredCapabilities"];
            (
                needed.is_object()
                    && covers(&meta["io.modelcontextprotocol/clientCapabilities"], needed),
                "asks only for capabilities that the request declares",
            )
        }
        -32022 => (
            seen.speaks_modern()
                && meta["io.modelcontextprotocol/protocolVersion"] == received.revision.as_str(),
            "refuses a revision that the server speaks",
        ),
        _ => return None,
    };
    Some(is_misused.then_some(problem))
}

fn covers(declared: &Value, needed: &Value) -> bool {
    needed.as_object().is_some_and(|needed| {
        needed
            .iter()
            .all(|(name, inner)| declared.get(name).is_some_and(|given| covers(given, inner)))
    })
}

/// A list that has entries is `protocol/capability-mismatch`.
fn undeclared(seen: &Observations, findings: &mut Findings) {
    for listing in seen
        .listings
        .iter()
        .filter(|listing| !listing.declared && listing.kind.method != TEMPLATES.method)
    {
        let Some(page) = listing.pages.first().filter(|page| page.is_modern()) else { continue };
        let (exchange, row) = (&page.exchange, "caps-undeclared-method-code");
        if exchange.reply().is_none()
            || exchange.gated()
            || !listing.kind.entries(exchange).is_empty()
            || !seen.capabilities(exchange.revision).is_object()
        {
            continue;
        }
        findings.checked(&[row], exchange.revision);
        if exchange.error_code() != Some(-32601) {
            findings
                .report(
                    row,
                    format!(
                        "`{}` is not declared, yet gets {} rather than -32601",
                        exchange.method(),
                        exchange.summary()
                    ),
                )
                .severity(Severity::Info)
                .breaks(row, exchange.revision)
                .fix("Answer the methods of a capability that you do not declare with -32601.")
                .evidence(Evidence::exchange(exchange, ""));
        }
    }
}
