//! Which tool must come before which.

use std::rc::Rc;

use super::wording::{lacks_state, mentions};
use super::{Behaviour, Call, Purpose};
use crate::Tool;
use crate::catalog::{Action, Effect};
use crate::prose::{among, singular, stem, words};
use crate::symptoms::is_missing_dependency;

/// A tool that failed or hung before `opener` was called.
pub(crate) struct Prerequisite<'a> {
    pub cold: &'a Call,
    pub opener: &'a Call,
    /// The same call once `opener` had worked. Without it, the link rests on the error's words.
    pub warm: Option<&'a Call>,
}

impl Tool {
    /// Whether its name says that it sets up state for other tools.
    pub(crate) fn opens(&self) -> bool {
        self.action() == Action::Open && self.effect() != Effect::Reads
    }
}

/// The tool that the failure or the description of `tool` most likely waits for.
pub(crate) fn likely_opener<'t>(
    tools: &'t [Rc<Tool>],
    tool: &Tool,
    error: &str,
) -> Option<&'t Rc<Tool>> {
    let said: Vec<String> =
        words(&error[..error.floor_char_boundary(500)]).iter().map(|word| singular(word)).collect();
    let likelihood = |other: &Tool| {
        let sets_up = other.opens()
            || words(other.name())
                .iter()
                .any(|word| among(word, "select use set load new create switch attach"));
        let is_said = other.subject().iter().any(|word| said.contains(word))
            || words(other.name())
                .iter()
                .any(|word| said.iter().any(|said| stem(said) == stem(word)) && other.opens());
        let shares_subject = other.subject().iter().any(|word| tool.subject().contains(word));
        match () {
            () if mentions(error, other.name())
                && other.action() != Action::Close
                && (sets_up || words(other.name()).len() > 1) =>
            {
                5
            }
            () if other.opens() && mentions(tool.description(), other.name()) => 4,
            () if other.opens() && is_said => 3,
            () if sets_up && is_said => 2,
            () => u8::from(other.opens() && (shares_subject || !error.is_empty())),
        }
    };
    let rated = tools
        .iter()
        .filter(|other| other.name() != tool.name())
        .map(|other| (likelihood(other), other));
    rated
        .filter(|(likelihood, _)| *likelihood > 0)
        .min_by_key(|(likelihood, _)| std::cmp::Reverse(*likelihood))
        .map(|(_, other)| other)
}

impl Behaviour {
    pub(crate) fn prerequisites(&self) -> Vec<Prerequisite<'_>> {
        let mut found = Vec::new();
        for warm in &self.calls {
            let Purpose::Warm { cold, opener } = &warm.purpose else { continue };
            // A call that hung was still pending when the warm one was made.
            let hung = || {
                self.calls.iter().find(|call| {
                    matches!(call.purpose, Purpose::Cold)
                        && call.name() == warm.name()
                        && call.hung()
                })
            };
            let Some(cold) = cold.as_ref().or_else(hung) else { continue };
            let got_further = warm.succeeded()
                || warm.reached_upstream()
                || warm.failed() && !lacks_state(warm.text());
            if opener.succeeded() && (warm.succeeded() || got_further && lacks_state(cold.text())) {
                found.push(Prerequisite { cold, opener, warm: Some(warm) });
            } else if !opener.succeeded()
                && lacks_state(cold.text())
                && !is_missing_dependency(cold.text())
                && is_about(cold.text(), &opener.tool)
            {
                found.push(Prerequisite { cold, opener, warm: None });
            }
        }
        found
    }
}

fn is_about(error: &str, opener: &Tool) -> bool {
    let said: Vec<String> = words(error).iter().map(|word| stem(word)).collect();
    opener.opens() && words(opener.name()).iter().any(|word| said.contains(&stem(word)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_opener_is_the_one_that_the_error_speaks_of() {
        let tools = ["start_timer", "open_workbook", "select_sheet", "read_cell"]
            .map(|name| Rc::new(Tool(json!({"name": name}))));
        let opener = |error| likely_opener(&tools, &tools[3], error).map(|tool| tool.name());
        assert_eq!(opener("No workbook is loaded"), Some("open_workbook"));
        assert_eq!(opener("No active sheet"), Some("select_sheet"));
        assert_eq!(opener(""), None);
    }
}
