//! Starts the server again with each credential missing, and then wrong.

use std::rc::Rc;

use mcprove_wire::Variant;
use mcprove_wire::upstream::Mode;
use serde_json::json;

use super::Bench;
use super::caller::{Caller, Plan};
use crate::CallMode;
use crate::behaviour::{Call, Purpose, Restart, Restarted};
use crate::catalog::Effect;
use crate::probes::opening::{self, Refusal};
use crate::rule::Need;
use crate::secrets::secrets_in;

const MAX_CREDENTIALS: usize = 4;
const WRONG: &str = "mcprove-wrong-credential";

pub(super) struct Restarts<'l> {
    template: Caller<'l>,
    /// The variable, whether it is left out, and the environment for that.
    trials: Vec<(String, bool, Variant)>,
    /// A call that is known to use the upstream, or at least to work.
    sample: Option<Rc<Call>>,
}

impl<'l> Restarts<'l> {
    pub(super) fn plan(bench: &Bench<'l>) -> Self {
        let lab = bench.caller.lab;
        let env = lab
            .launch()
            .filter(|_| lab.needs(Need::Credentials))
            .map_or(&[][..], |launch| &launch.env);
        // In the sandbox the stand-in's 401 does as well as a wrong value.
        let may_try_wrong = !lab.connector.is_sandboxed()
            && (lab.options.authorized || lab.options.call_mode() == CallMode::All);
        let mut trials = Vec::new();
        for (name, value) in env
            .iter()
            .filter(|(name, value)| !secrets_in(name, value).is_empty())
            .take(MAX_CREDENTIALS)
        {
            let others = env.iter().filter(|(other, _)| other != name).cloned();
            let variant = |env| Variant {
                env: Some(env),
                upstream: Some(Mode::Status(401)),
                ..Variant::default()
            };
            trials.push((name.clone(), true, variant(others.clone().collect())));
            let wrong = secrets_in(name, value)
                .iter()
                .fold(value.clone(), |value, secret| value.replace(secret, WRONG));
            trials.extend(may_try_wrong.then(|| {
                (name.clone(), false, variant(others.chain([(name.clone(), wrong)]).collect()))
            }));
        }
        let mut usable = bench.best_where(|call| {
            if lab.connector.is_sandboxed() { call.reached_upstream() } else { call.worked() }
        });
        usable.sort_by_key(|call| call.tool.effect() != Effect::Reads);
        Self {
            template: bench.caller.sibling(Variant::default(), None),
            trials,
            sample: usable.into_iter().next(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.trials.is_empty()
    }

    pub(super) async fn run(self) {
        for (variable, missing, variant) in &self.trials {
            self.template.lab.announce(
                if *missing { "starting without" } else { "starting with a wrong" },
                variable,
            );
            if let Some(outcome) = self.restart(variant).await {
                self.template.lab.record(|seen| {
                    seen.behaviour.restarts.push(Restart {
                        variable: variable.clone(),
                        missing: *missing,
                        outcome,
                    })
                });
            }
        }
    }

    async fn restart(&self, variant: &Variant) -> Option<Restarted> {
        let connection =
            match opening::open(self.template.lab, self.template.revision(), variant).await {
                Ok(session) => session.connection,
                Err(Refusal::Exchange(exchange, Some(connection))) if !exchange.timed_out() => {
                    let stdout = connection
                        .received_since(0)
                        .into_iter()
                        .map(|frame| frame.json.map_or(frame.excerpt, |json| json.to_string()));
                    return Some(Restarted::Refused(
                        stdout.chain([connection.stderr()]).collect::<Vec<_>>().join("\n"),
                    ));
                }
                Err(_) => return None,
            };
        let listed = connection.request("tools/list", json!({})).await;
        if listed.closed() {
            return Some(Restarted::Refused(connection.stderr()));
        }
        if listed.result().is_some_and(|result| {
            result["tools"] == json!([]) && result.get("nextCursor").is_none()
        }) {
            connection.close().await;
            return Some(Restarted::Emptied(listed));
        }
        // A server may offer fewer tools without a key, which is no failure.
        let is_offered = |call: &&Rc<Call>| {
            listed.result().is_some_and(|result| {
                result.get("nextCursor").is_some()
                    || result["tools"]
                        .as_array()
                        .is_some_and(|tools| tools.iter().any(|tool| tool["name"] == call.name()))
            })
        };
        let mut caller = self.template.sibling(variant.clone(), Some(connection));
        caller.set_upstream(Mode::Status(401));
        let call = match self.sample.as_ref().filter(is_offered) {
            Some(sample) => caller.call(Plan::again(sample, Purpose::Credential)).await,
            None => None,
        };
        if let Some(connection) = caller.finish().await {
            connection.close().await;
        }
        call.map(Restarted::Called)
    }
}
