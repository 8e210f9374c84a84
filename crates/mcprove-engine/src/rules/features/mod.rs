//! The features above the base protocol, each followed through the transcripts. These rules are in the `protocol` family.

mod audit;
mod cancellation;
mod completion;
mod content;
mod elicitation;
mod input;
mod listing;
mod logging;
mod progress;
mod refusals;
mod sampling;
mod subscriptions;
mod tasks;

use crate::Rule;

pub(crate) const RULES: &[&Rule] = &[
    &content::CONTENT,
    &refusals::BAD_REQUEST,
    &completion::COMPLETION,
    &listing::LISTING,
    &listing::CACHING,
    &logging::LOGGING,
    &progress::PROGRESS,
    &cancellation::CANCELLATION,
    &subscriptions::SUBSCRIPTION,
    &input::INPUT_REQUIRED,
    &input::ROOTS,
    &sampling::SAMPLING,
    &elicitation::ELICITATION,
    &tasks::support::TASK_SUPPORT,
    &tasks::lifecycle::TASK_LIFECYCLE,
    &tasks::extension::TASK_EXTENSION,
];
