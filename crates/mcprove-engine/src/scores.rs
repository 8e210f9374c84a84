//! The share of the rules that a server passed, weighted by severity.

use crate::{Check, Finding, Rule, Scores, Severity, Status};

fn is_security(rule: &Rule) -> bool {
    ["security", "auth"].contains(&rule.family())
        || ["transport/origin-accepted", "transport/all-interfaces", "transport/tls"]
            .contains(&rule.id)
}

fn weight(severity: Severity) -> f64 {
    match severity {
        Severity::Error => 10.0,
        Severity::Warning => 3.0,
        Severity::Info => 1.0,
    }
}

/// A skipped rule does not count. An inconclusive one counts as not passed, so that hiding a fault gains nothing.
pub(crate) fn scores(rules: &[&Rule], checks: &[Check], findings: &[Finding]) -> Scores {
    let score = |security: bool| {
        let (mut earned, mut possible, mut observed) = (0.0, 0.0, false);
        for (rule, check) in
            rules.iter().zip(checks).filter(|(rule, _)| is_security(rule) == security)
        {
            let worst = findings
                .iter()
                .filter(|finding| finding.rule == rule.id)
                .map(|finding| finding.severity)
                .max();
            let stake = weight(rule.severity.max(worst.unwrap_or(Severity::Info)));
            if matches!(check.status, Status::Pass | Status::Fail) {
                earned += stake - worst.map_or(0.0, weight);
                observed = true;
            }
            possible += if check.status == Status::Skipped { 0.0 } else { stake };
        }
        observed.then(|| (earned / possible * 100.0).floor() / 100.0)
    };
    Scores { quality: score(false), security: score(true) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_observed_earns_nothing() {
        let rules =
            ["protocol/crash", "protocol/no-response"].map(|id| crate::find_rule(id).unwrap());
        let quality = |statuses: [Status; 2]| {
            scores(
                &rules,
                &statuses.map(|status| Check {
                    rule: String::new(),
                    status,
                    reason: String::new(),
                }),
                &[],
            )
            .quality
        };
        assert_eq!(quality([Status::Pass, Status::Skipped]), Some(1.0));
        assert_eq!(quality([Status::Pass, Status::Inconclusive]), Some(0.5));
        assert_eq!(quality([Status::Skipped, Status::Inconclusive]), None);
    }
}
