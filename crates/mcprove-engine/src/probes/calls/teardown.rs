//! Closes and deletes, and then uses what is gone.

use std::rc::Rc;

use super::Bench;
use super::caller::Plan;
use super::facts;
use super::first::{try_hard, wipes};
use super::writes::aimed_at;
use crate::Tool;
use crate::behaviour::{Call, Purpose};
use crate::catalog::Action;

pub(super) async fn use_after(bench: &mut Bench<'_>) {
    for tool in bench.tools.clone() {
        match tool.action() {
            Action::Close => close(bench, &tool).await,
            Action::Delete if !wipes(&tool) => delete(bench, &tool).await,
            _ => None,
        };
    }
    for tool in bench.tools.clone().iter().filter(|tool| wipes(tool)) {
        try_hard(bench, tool, bench.inputs.choose(tool), Purpose::Plain).await;
    }
}

async fn close(bench: &mut Bench<'_>, closer: &Rc<Tool>) -> Option<()> {
    let undoes = |opener: &&Rc<Call>| {
        opener.tool.subject() == closer.subject()
            || opener.tool.subject().iter().any(|word| closer.subject().contains(word))
    };
    let only = || bench.caller.openers.first().filter(|_| bench.caller.openers.len() == 1);
    let opener = bench.caller.openers.iter().find(undoes).or_else(only)?.clone();
    let dependents: Vec<String> = bench.caller.lab.record(|seen| {
        let confirmed = seen.behaviour.prerequisites().into_iter().filter(|found| {
            found.opener.name() == opener.name() && found.warm.is_some_and(Call::worked)
        });
        confirmed.map(|found| found.cold.name().to_owned()).collect()
    });
    // Opening twice may make two, so one is closed for each time that the opener has worked.
    let opened: Vec<Rc<Call>> = bench.caller.lab.record(|seen| {
        seen.behaviour
            .calls
            .iter()
            .filter(|call| call.name() == opener.name() && call.worked())
            .cloned()
            .collect()
    });
    let mut teardown = None;
    for open in opened.iter().rev().take(20) {
        teardown = bench
            .call(closer, aimed_at(bench, closer, open), Purpose::Plain)
            .await
            .filter(|call| call.worked())
            .or(teardown);
    }
    let teardown = teardown?;
    bench.consider(&teardown);
    for dependent in bench
        .best_where(|call| dependents.iter().any(|name| name == call.name()))
        .into_iter()
        .take(bench.allowance(3))
    {
        bench
            .caller
            .call(Plan::again(
                &dependent,
                Purpose::AfterTeardown { maker: opener.name().into(), teardown: teardown.clone() },
            ))
            .await;
    }
    bench.caller.call(Plan::again(&opener, Purpose::Plain)).await.map(drop)
}

async fn delete(bench: &mut Bench<'_>, deleter: &Rc<Tool>) -> Option<()> {
    let subject = deleter.subject();
    let creator = bench
        .best_where(|call| {
            call.worked() && call.tool.action() == Action::Create && call.tool.subject() == subject
        })
        .first()?
        .tool
        .clone();
    let created = bench
        .call(&creator, bench.inputs.choose(&creator), Purpose::Write)
        .await
        .filter(|call| call.worked())?;
    let handles: Vec<_> = facts::learn(&created)
        .into_iter()
        .filter(|fact| fact.is_ours)
        .map(|fact| bare(&fact.value))
        .collect();
    let names_it = |chosen: &super::Chosen| {
        chosen
            .arguments
            .value
            .values()
            .any(|value| handles.iter().any(|handle| bare(value) == *handle))
    };
    let chosen = Some(aimed_at(bench, deleter, &created)).filter(names_it)?;
    let teardown =
        bench.call(deleter, chosen, Purpose::Write).await.filter(|call| call.worked())?;
    bench.best.insert(deleter.name().into(), teardown.clone());
    let users = bench.best_where(|call| {
        call.worked()
            && matches!(call.tool.action(), Action::Get | Action::Update)
            && call.tool.subject() == subject
    });
    for user in users.iter().map(|call| &call.tool).take(bench.allowance(2)) {
        if let Some(chosen) = Some(aimed_at(bench, user, &created)).filter(names_it) {
            bench
                .call(
                    user,
                    chosen,
                    Purpose::AfterTeardown {
                        maker: creator.name().into(),
                        teardown: teardown.clone(),
                    },
                )
                .await;
        }
    }
    bench
        .caller
        .call(Plan::again(&teardown, Purpose::Repeat { first: teardown.clone() }))
        .await
        .map(drop)
}

/// An id without the quotes or list around it, since one tool's 7 is another's ["7"].
pub(super) fn bare(id: &serde_json::Value) -> String {
    id.to_string().trim_matches(['[', ']', '"']).to_owned()
}
