//! Repeats the calls that reach the upstream, while the stand-in fails in each way.

use std::time::Duration;

use futures_util::future::join_all;
use mcprove_wire::Variant;
use mcprove_wire::upstream::Mode;

use super::Bench;
use super::caller::{Caller, Plan};
use crate::behaviour::{Call, Purpose};
use crate::catalog::Effect;
use crate::probes::opening::{self, Refusal};
use crate::rule::{Need, Unobserved};

/// A server that retries with pauses takes this long, and does so for every tool.
pub(super) const SLOW: Duration = Duration::from_secs(2);

pub(super) async fn fail_upstream(bench: &mut Bench<'_>) {
    let lab = bench.caller.lab;
    let mut reaching = bench.best_where(Call::reached_upstream);
    reaching.sort_by_key(|call| call.exchange.elapsed > SLOW);
    if reaching.is_empty() {
        let reason = match (lab.connector.is_sandboxed(), lab.launch()) {
            (true, _) => "no tool call reached an upstream",
            (false, Some(_)) => "needs --sandbox",
            (false, None) => "needs the server's stdio command, with --sandbox",
        };
        return lab.leave_gap(Need::Upstream, Unobserved::skipped(reason));
    }
    if !lab.needs(Need::Upstream) {
        return;
    }
    // Those that may make a server back off for a while come last.
    for (mode, most) in [
        (Mode::Status(401), usize::MAX),
        (Mode::Status(500), usize::MAX),
        (Mode::Refuse, usize::MAX),
        (Mode::Garbage, bench.allowance(3)),
        (Mode::Status(429), bench.allowance(1)),
    ] {
        bench.caller.set_upstream(mode);
        let mut slow = 0;
        for base in reaching.iter().take(most) {
            if slow < bench.allowance(1)
                && !(base.exchange.elapsed > SLOW && most < usize::MAX)
                && bench.caller.can_call(&base.tool)
            {
                let call = bench.caller.call(Plan::again(base, Purpose::Outage)).await;
                slow += usize::from(call.is_none_or(|call| call.exchange.elapsed > SLOW));
            }
        }
    }
}

/// Calls to make while the upstream says nothing. Each has its own process, since one may hold up another.
pub(super) struct Silence<'l> {
    calls: Vec<(Caller<'l>, Plan)>,
    start: Option<Caller<'l>>,
}

impl<'l> Silence<'l> {
    pub(super) fn plan(bench: &Bench<'l>, calls_home_at_start: bool) -> Self {
        if !bench.is_thorough() || !bench.caller.lab.needs(Need::Upstream) {
            return Self { calls: Vec::new(), start: None };
        }
        let reaching = bench.best_where(Call::reached_upstream);
        let one = |reads: bool| {
            reaching.iter().find(|call| (call.tool.effect() == Effect::Reads) == reads)
        };
        let sibling = || bench.caller.sibling(Variant::default(), None);
        let calls = [one(true), one(false)]
            .into_iter()
            .flatten()
            .map(|call| (sibling(), Plan::again(call, Purpose::Outage)))
            .collect();
        Self { calls, start: calls_home_at_start.then(sibling) }
    }

    pub(super) async fn run(self) {
        let calls = self.calls.into_iter().map(async |(mut caller, plan)| {
            caller.set_upstream(Mode::Silent);
            caller.call(plan).await;
            caller.finish().await;
        });
        let start = async {
            let caller = self.start?;
            let variant = Variant { upstream: Some(Mode::Silent), ..Variant::default() };
            if let Err(Refusal::Exchange(exchange, _)) =
                opening::open(caller.lab, caller.revision(), &variant).await
            {
                caller.lab.record(|seen| {
                    seen.behaviour.stalled_start = exchange.timed_out().then_some(*exchange)
                });
            }
            Some(())
        };
        tokio::join!(join_all(calls), start);
    }
}
