//! The faults that are no more than a `--patch` or an `--inject`.

use super::Switch;
use crate::options::Options;
use crate::patch::{Injection, Patch};

const PATCHES: &[(Switch, &str)] = &[
    (
        Switch::BadTemplate,
        r#"resources/templates/list /result/resourceTemplates/0/uriTemplate "notebook://notes/{id""#,
    ),
    (Switch::AnyResourceServed, r#"resources/read?no-such-resource /result {"contents":[]}"#),
    (Switch::AnyResourceServed, "resources/read?no-such-resource /error"),
    (Switch::UndeclaredCompletions, "initialize /result/capabilities/completions"),
    (
        Switch::UndeclaredCompletions,
        r#"completion/complete /result/completion/values ["gardening"]"#,
    ),
    (Switch::CursorUsedUp, "tools/list?tools-12#2 /result/tools []"),
    (Switch::ScopeByPage, r#"tools/list?tools-12 /result/cacheScope "public""#),
    (Switch::ProgressStalls, "notifications/progress /params/progress 1"),
    (Switch::UntaggedSubscription, "notifications/subscriptions/acknowledged /params/_meta"),
    (Switch::PriorityOutOfRange, "sampling/createMessage /params/modelPreferences/costPriority 5"),
    (
        Switch::NestedForm,
        r#"elicitation/create /params/requestedSchema/properties/address {"type":"object"}"#,
    ),
    (Switch::UnknownTaskCancelled, "tasks/cancel?no-such-task /result {}"),
    (Switch::UnknownTaskCancelled, "tasks/cancel?no-such-task /error"),
    (Switch::UnrelatedTaskResult, "tasks/result /result/_meta"),
    (Switch::TaskWithoutTtl, "tasks/get /result/ttlMs"),
];

const INJECTIONS: &[(Switch, &str)] = &[
    (
        Switch::LevelIgnored,
        r#"tools/call:count_words {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"debug","data":"Done."}}"#,
    ),
    (
        Switch::StrayCancellation,
        r#"prompts/list {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"$id"}}"#,
    ),
    (Switch::RootsAssumed, r#"tools/list {"jsonrpc":"2.0","id":"$id","method":"roots/list"}"#),
];

pub(crate) fn expand(options: &mut Options) -> Result<(), String> {
    for (_, patch) in PATCHES.iter().filter(|(switch, _)| options.faults.contains(switch)) {
        options.patches.push(Patch::from_argument(patch)?);
    }
    for (_, injection) in INJECTIONS.iter().filter(|(switch, _)| options.faults.contains(switch)) {
        options.injections.push(Injection::from_argument(injection)?);
    }
    Ok(())
}
