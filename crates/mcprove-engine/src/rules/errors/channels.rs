//! The way by which a failure comes: as a JSON-RPC error, with `isError`, in a success, or only in a log.

use mcprove_wire::Revision;
use serde_json::Value;

use super::NO_FAILURES;
use super::unknown_names::unknown_tool_calls;
use crate::behaviour::answer::Channel;
use crate::behaviour::wording::{admits_trouble, is_output_refusal, is_validator_report};
use crate::behaviour::{Call, Purpose};
use crate::finding::Findings;
use crate::observations::Observations;
use crate::prose::among;
use crate::rule::{Judge, Judged, Need};
use crate::{Evidence, Rule, Severity};

pub(super) static WRONG_CHANNEL: Rule = Rule {
    id: "errors/wrong-channel",
    severity: Severity::Warning,
    summary: "A tool's own failure comes as a JSON-RPC error (warning), or an unknown tool as `isError` (info)",
    why: "Many clients keep a JSON-RPC error from the model, which then cannot correct itself. Invalid arguments sent that way are info, and only from 2025-11-25, since earlier revisions asked for it.",
    fix: "Catch failures inside the tool and return them as a result with `isError: true`. Keep JSON-RPC errors for unknown tools and malformed requests.",
    requirements: &[
        "tools-execution-failure-is-error",
        "tools-invalid-arguments-is-error",
        "tools-unknown-is-protocol-error",
    ],
    judge: Judge::Live(&[Need::Calls, Need::Upstream, Need::Protocol], wrong_channel),
};

fn wrong_channel(seen: &Observations, findings: &mut Findings) -> Judged {
    for probe in unknown_tool_calls(seen).unwrap_or_default() {
        if probe.exchange.result().is_some_and(|result| result["isError"] == true) {
            findings
                .report("unknown-tool", "an unknown tool is refused with `isError` rather than a JSON-RPC error").breaks("tools-unknown-is-protocol-error", probe.exchange.revision).severity(Severity::Info)
                .fix("Answer an unknown tool name with JSON-RPC error -32602. The high-level server of some SDKs does not, and then only an upgrade helps.")
                .evidence_once(|| Evidence::exchange(&probe.exchange, ""));
        }
    }
    let failures = seen.calls(Call::failed, NO_FAILURES)?;
    for call in &failures {
        let row = if call.valid {
            "tools-execution-failure-is-error"
        } else {
            "tools-invalid-arguments-is-error"
        };
        findings.checked(&[row], call.exchange.revision);
    }
    for call in failures.into_iter().filter(|call| call.answer.channel == Channel::RpcError) {
        let code = call.exchange.error_code();
        // These ask the client for something, or tell it how the tool must be called.
        if matches!(code, Some(-32042 | -32021 | -32020 | -32601)) || is_output_refusal(call.text())
        {
            continue;
        }
        let is_about_arguments = !call.reached_upstream()
            && (!call.valid || code == Some(-32602) || is_validator_report(call.text()));
        if !is_about_arguments {
            findings
                .report(
                    "failure",
                    "a tool's own failure comes as a JSON-RPC error, which the model may never see",
                )
                .breaks("tools-execution-failure-is-error", call.exchange.revision)
                .show(call.name(), || call.evidence(""));
        } else if call.exchange.revision >= Some(Revision::V2025_11_25) {
            findings
                .report(
                    "arguments",
                    "invalid arguments are refused with a JSON-RPC error rather than `isError`",
                )
                .breaks("tools-invalid-arguments-is-error", call.exchange.revision)
                .severity(Severity::Info)
                .show(call.name(), || call.evidence(""));
        }
    }
    Ok(())
}

pub(super) static ERROR_AS_SUCCESS: Rule = Rule {
    id: "errors/error-as-success",
    severity: Severity::Warning,
    summary: "A result reports a failure in its text or data while `isError` is not true",
    why: "Clients, retries and monitoring go by the flag, so the failure counts as a success. Batch reports, logs and validators' verdicts are data about failures, and stay quiet.",
    fix: "Set `isError: true` on every result that reports a failure, or raise the error and let the SDK set it.",
    requirements: &["tools-execution-failure-is-error"],
    judge: Judge::Live(&[Need::Calls, Need::Upstream], |seen, findings| {
        let calls = seen
            .calls(|call| call.answer.channel != Channel::Nothing, "no tool call was answered")?;
        for call in calls.into_iter().filter(|call| call.answer.channel == Channel::Disguised) {
            findings
                .report("disguised", "a failure comes back as a success: `isError` is not set")
                .breaks("tools-execution-failure-is-error", call.exchange.revision)
                .show(call.name(), || call.evidence(""));
        }
        Ok(())
    }),
};

pub(super) static LOGGED_ONLY: Rule = Rule {
    id: "errors/logged-only",
    severity: Severity::Warning,
    summary: "The server logs an error during a call that it reports as a success",
    why: "Log messages do not reach the model, which takes the result as whole. The call is repeated, and must log an error both times.",
    fix: "Put the failure in the result: `isError` if the call failed, or a sentence on what is missing if it partly worked.",
    requirements: &[],
    judge: Judge::Live(&[Need::Calls], |seen, findings| {
        for call in seen.calls(Call::succeeded, "no tool call succeeded")? {
            let Purpose::Repeat { first } = &call.purpose else { continue };
            let is_about_logs = call.tool.subject().iter().any(|word| among(word, "log logging"));
            if let Some(log) = logged_error(call).filter(|_| {
                logged_error(first).is_some() && !is_about_logs && !admits_trouble(call.text())
            }) {
                let finding =
                    findings.report("logged", "a call succeeds while the server logs an error");
                if finding.is_new_tool(call.name()) {
                    finding.evidence(call.evidence(format!("logged meanwhile: {}", log["data"])));
                }
            }
        }
        Ok(())
    }),
};

fn logged_error(call: &Call) -> Option<&Value> {
    let logs = call
        .exchange
        .notifications
        .iter()
        .filter(|notification| notification["method"] == "notifications/message");
    logs.map(|log| &log["params"])
        .find(|log| among(log["level"].as_str().unwrap_or(""), "error critical alert emergency"))
}
