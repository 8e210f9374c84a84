//! What a request gets that names a tool or prompt which does not exist.

use crate::finding::Findings;
use crate::observations::{Observations, Probe};
use crate::probes::calls::features::{PROMPT_WITHOUT_ARGUMENT, UNKNOWN_RESOURCE};
use crate::probes::protocol::{UNKNOWN_PROMPT, UNKNOWN_TOOL};
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::symptoms::is_environmental;
use crate::{Evidence, Rule, Severity};

/// The calls to an unknown tool whose answer was about the tool's name.
pub(super) fn unknown_tool_calls(seen: &Observations) -> Result<Vec<&Probe>, Unobserved> {
    if !seen.lost && !seen.probes.iter().any(|probe| probe.label == UNKNOWN_TOOL) {
        return Err(Unobserved::skipped("the server has no tool that may be called"));
    }
    let mut probes = seen.probed(&[UNKNOWN_TOOL])?;
    let failed_for_another_reason = |probe: &Probe| {
        let refusal = probe
            .exchange
            .reply()
            .filter(|reply| reply["result"]["isError"] == true || reply.get("error").is_some());
        refusal
            .map(|reply| reply.to_string())
            .is_some_and(|text| is_environmental(&text) && !text.contains("no_such_tool"))
    };
    probes.retain(|probe| probe.exchange.reply().is_some() && !failed_for_another_reason(probe));
    if probes.is_empty() {
        Err(Unobserved::inconclusive("the call to an unknown tool failed for another reason"))
    } else {
        Ok(probes)
    }
}

pub(super) static UNKNOWN_TOOL_ACCEPTED: Rule = Rule {
    id: "errors/unknown-tool-accepted",
    severity: Severity::Error,
    summary: "A call to a tool that does not exist succeeds",
    why: "Models misremember names. A success, even one whose text is an error, tells the client that the work was done.",
    fix: "Answer an unknown tool name with JSON-RPC error -32602. Check that a catch-all handler does not turn that error into a result.",
    requirements: &["tools-unknown-is-protocol-error"],
    judge: Judge::Live(&[Need::Protocol], |seen, findings| {
        for probe in unknown_tool_calls(seen)? {
            findings.checked(&["tools-unknown-is-protocol-error"], probe.exchange.revision);
            if probe.exchange.result().is_some_and(|result| result["isError"] != true) {
                findings
                    .report("accepted", "a call to a tool that does not exist succeeds")
                    .breaks("tools-unknown-is-protocol-error", probe.exchange.revision)
                    .evidence_once(|| Evidence::exchange(&probe.exchange, "`isError` is not true"));
            }
        }
        Ok(())
    }),
};

pub(super) static WRONG_CODE: Rule = Rule {
    id: "errors/wrong-code",
    severity: Severity::Info,
    summary: "A refusal has an unfitting code, such as -32603 or 0 for an unknown tool or prompt",
    why: "-32603 says that the server broke, so a client may retry or alert where it should correct the request.",
    fix: "Refuse an unknown name or a missing prompt argument with -32602. In an SDK, throw its protocol error type rather than a plain exception.",
    requirements: &[
        "tools-unknown-is-protocol-error",
        "prompts-unknown-name",
        "prompts-missing-argument",
        "resources-not-found-legacy-code",
        "resources-not-found-code",
        "error-retired-codes",
    ],
    judge: Judge::Live(&[Need::Protocol, Need::Calls], wrong_code),
};

fn wrong_code(seen: &Observations, findings: &mut Findings) -> Judged {
    for probe in
        seen.probed(&[UNKNOWN_TOOL, UNKNOWN_PROMPT, PROMPT_WITHOUT_ARGUMENT, UNKNOWN_RESOURCE])?
    {
        let Some(error) = probe.exchange.error().filter(|error| !is_environmental(error.message))
        else {
            continue;
        };
        let has_no_prompts = probe.label == UNKNOWN_PROMPT
            && error.code == Some(-32601)
            && seen.catalog.prompts.is_empty();
        let is_legacy_not_found =
            probe.label == UNKNOWN_RESOURCE && error.code == Some(-32002) && !probe.is_modern();
        let row = match probe.label {
            UNKNOWN_TOOL => "tools-unknown-is-protocol-error",
            UNKNOWN_PROMPT => "prompts-unknown-name",
            PROMPT_WITHOUT_ARGUMENT => "prompts-missing-argument",
            _ if probe.is_modern() => "resources-not-found-code",
            _ => "resources-not-found-legacy-code",
        };
        findings.checked(&[row], probe.exchange.revision);
        if error.code != Some(-32602) && !has_no_prompts && !is_legacy_not_found {
            let message = format!("{} gets {}, not -32602", probe.label, probe.exchange.summary());
            let finding = findings.report(probe.label, message);
            finding
                .breaks(row, probe.exchange.revision)
                .evidence_once(|| Evidence::exchange(&probe.exchange, ""));
            if error.code == Some(-32002) {
                finding.breaks("error-retired-codes", probe.exchange.revision);
            }
        }
    }
    Ok(())
}
