//! The one shape of a tool error, `{error, code, hint}`, and the faults that spoil it.

use serde_json::json;

use super::text;
use crate::faults::Switch;
use crate::request::Request;
use crate::rpc::{self, Outcome, RpcError};

const INVALID_ARGUMENT: &str = "invalid_argument";

pub(super) struct Failure {
    pub code: &'static str,
    /// What was wrong.
    pub error: String,
    /// What to do next.
    pub hint: String,
}

impl Failure {
    pub(super) fn new(
        code: &'static str,
        error: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self { code, error: error.into(), hint: hint.into() }
    }

    pub(super) fn argument(name: &str, problem: &str) -> Self {
        let hint = format!("Correct '{name}' and call the tool again.");
        Self::new(INVALID_ARGUMENT, format!("The argument '{name}' {problem}."), hint)
    }

    /// An error that says neither what was wrong nor what to do.
    pub(super) fn vague() -> Self {
        Self::new("error", "Request failed", "")
    }

    pub(super) fn report(mut self, request: &Request, tool: &str) -> Outcome {
        let about_arguments = self.code == INVALID_ARGUMENT;
        if about_arguments && request.has(Switch::UnactionableArguments) {
            self = Self::vague();
        }
        let prose = || format!("{} {}", self.error, self.hint);
        if about_arguments && request.has(Switch::ArgumentsAsRpcError) {
            return Err(RpcError::params(prose()));
        }
        if !about_arguments && request.has(Switch::FailureAsRpcError) {
            return Err(RpcError::new(rpc::INTERNAL_ERROR, prose()));
        }
        let in_prose = request.has(Switch::ErrorTextAsSuccess)
            || (request.has(Switch::MixedEnvelopes) && !tool.contains("note"));
        let mut result = text(if in_prose {
            format!("Error: {}", prose())
        } else {
            json!({"error": self.error, "code": self.code, "hint": self.hint}).to_string()
        });
        let unflagged =
            request.has(Switch::ErrorAsSuccess) || request.has(Switch::ErrorTextAsSuccess);
        if !(unflagged && tool == "get_note" && !about_arguments) {
            result["isError"] = true.into();
        }
        Ok(result)
    }
}
