//! Cuts a failing sequence down to the fewest steps and smallest arguments that still give the finding.

use std::time::{Duration, Instant};

use super::Step;
use super::trial::Rig;
use crate::schema::Validator;
use crate::{Finding, find_rule, values};

const MAX_TRIALS: usize = 200;
const MAX_TIME: Duration = Duration::from_secs(30);

struct Shrinker<'r, 'l> {
    rig: &'r mut Rig<'l>,
    finding: Finding,
    steps: Vec<Step>,
    trials: usize,
    began: Instant,
}

/// Returns the finding as the shortest sequence shows it.
pub(super) async fn shrink(
    rig: &mut Rig<'_>,
    finding: Finding,
    steps: Vec<Step>,
) -> (Finding, Vec<Step>) {
    let mut shrinker = Shrinker { rig, finding, steps, trials: 0, began: Instant::now() };
    shrinker.drop_steps().await;
    for index in (0..shrinker.steps.len()).rev() {
        shrinker.simplify(index).await;
    }
    (shrinker.finding, shrinker.steps)
}

impl Shrinker<'_, '_> {
    fn is_spent(&self) -> bool {
        self.trials >= MAX_TRIALS || self.began.elapsed() > MAX_TIME || self.rig.lab().is_lost()
    }

    /// Adopts the candidate if it gives the same finding.
    async fn still_fails(&mut self, mut candidate: Vec<Step>) -> bool {
        let Some(rule) = find_rule(&self.finding.rule).filter(|_| !self.is_spent()) else {
            return false;
        };
        self.trials += 1;
        self.rig.lab().announce("shrinking", rule.id);
        let (judgement, _) = self.rig.run(&mut candidate, &[rule]).await;
        let Some(finding) =
            judgement.findings.into_iter().find(|finding| finding.id == self.finding.id)
        else {
            return false;
        };
        (self.finding, self.steps) = (finding, candidate);
        true
    }

    async fn drop_steps(&mut self) {
        // Most faults need only the call that shows them.
        let shown = self.finding.evidence.iter().find_map(|evidence| match evidence {
            crate::Evidence::Exchange { request, .. } => Some(&request["params"]),
            _ => None,
        });
        let is_culprit = |step: &&Step| {
            shown.is_some_and(|shown| {
                shown["name"] == step.tool
                    && shown["arguments"].as_object() == Some(&step.arguments)
            })
        };
        if let Some(culprit) = self.steps.iter().find(is_culprit).cloned()
            && self.still_fails(vec![culprit]).await
        {
            return;
        }
        let mut size = self.steps.len();
        while size > 1 {
            size = size.div_ceil(2);
            let mut end = self.steps.len();
            while end > 0 && !self.is_spent() {
                let start = end.saturating_sub(size);
                let candidate = [&self.steps[..start], &self.steps[end..]].concat();
                if !candidate.is_empty() {
                    self.still_fails(candidate).await;
                }
                end = start;
            }
        }
    }

    async fn simplify(&mut self, index: usize) {
        if self.steps[index].upstream.is_some() {
            let mut candidate = self.steps.clone();
            candidate[index].upstream = None;
            self.still_fails(candidate).await;
        }
        let tool = self.rig.bench.tools.iter().find(|tool| tool.name() == self.steps[index].tool);
        let Some(schema) = tool.and_then(|tool| Validator::new(tool.input_schema()).ok()) else {
            return;
        };
        'smaller: while !self.is_spent() {
            let step = self.steps[index].clone();
            let was_valid = schema.is_valid(&step.arguments.clone().into());
            for arguments in values::smaller(&step.arguments) {
                // The step must stay the kind of call that the rule takes it for: invalid in one place, or not at all.
                let only_drops_options = || {
                    let is_kept = |name: &String| {
                        step.parameter.as_ref() == Some(name) || self.is_required(&step, name)
                    };
                    arguments.iter().all(|(name, value)| step.arguments.get(name) == Some(value))
                        && step
                            .arguments
                            .keys()
                            .all(|name| arguments.contains_key(name) || !is_kept(name))
                };
                let keeps_meaning =
                    !matches!(step.edge.as_deref(), Some("gibberish" | "enum_value" | "misspelt"))
                        || step
                            .parameter
                            .iter()
                            .all(|name| arguments.get(name) == step.arguments.get(name));
                let is_same_kind = if was_valid {
                    keeps_meaning && schema.is_valid(&arguments.clone().into())
                } else {
                    only_drops_options()
                };
                let mut candidate = self.steps.clone();
                candidate[index].arguments = arguments;
                if is_same_kind && self.still_fails(candidate).await {
                    continue 'smaller;
                }
            }
            return;
        }
    }

    fn is_required(&self, step: &Step, parameter: &str) -> bool {
        self.rig
            .bench
            .tools
            .iter()
            .any(|tool| tool.name() == step.tool && tool.required().any(|name| name == parameter))
    }
}
