//! One limit of some clients, and the finding for going past it.

use super::client::Client;
use crate::finding::{Draft, Findings};
use crate::rule::Judged;
use crate::schema::{Node, Tree};
use crate::{Catalog, Settings, Severity};

#[derive(Clone, Copy)]
pub(super) struct Limit {
    /// Also the finding's cause.
    pub(super) problem: &'static str,
    /// What the clients do, as in "refused".
    pub(super) effect: &'static str,
    pub(super) clients: &'static [Client],
    pub(super) severity: Severity,
}

impl Limit {
    /// A major client refuses it in its default mode.
    pub(super) const fn refused(problem: &'static str, clients: &'static [Client]) -> Self {
        Self { problem, effect: "refused", clients, severity: Severity::Warning }
    }

    /// Only a strict mode or a minor client refuses it, or clients tend to repair it first.
    pub(super) const fn advised(problem: &'static str, clients: &'static [Client]) -> Self {
        Self { severity: Severity::Info, ..Self::refused(problem, clients) }
    }

    pub(super) const fn with_effect(self, effect: &'static str) -> Self {
        Self { effect, ..self }
    }

    /// Whether the user named one of the clients. A strict mode has its API's limits as well.
    pub(super) fn is_targeted(&self, settings: &Settings) -> bool {
        let mut named =
            settings.clients.iter().flat_map(|name| [name, name.trim_end_matches("-strict")]);
        named.any(|name| self.clients.iter().any(|client| client.name == name))
    }

    pub(super) fn report<'f>(
        &self,
        settings: &Settings,
        findings: &'f mut Findings,
    ) -> &'f mut Draft {
        let mut message = format!("{}; {} by", self.problem, self.effect);
        for (at, client) in self.clients.iter().enumerate() {
            message += match at {
                0 => " ",
                _ if at + 1 == self.clients.len() => " and ",
                _ => ", ",
            };
            message += client.title;
        }
        let severity = if self.is_targeted(settings) { Severity::Error } else { self.severity };
        findings.report(self.problem, message).severity(severity)
    }
}

/// Gives the keyword to show if a subschema goes past a limit; empty to show the whole subschema.
pub(super) type NodeTest = fn(Node) -> Option<&'static str>;

/// Judges every subschema of every input schema.
pub(super) fn judge_nodes(
    catalog: &Catalog,
    settings: &Settings,
    findings: &mut Findings,
    limits: &[(Limit, NodeTest)],
) -> Judged {
    catalog.require_tools()?;
    for tool in catalog.model_tools() {
        for node in Tree::new(tool.input_schema()).nodes() {
            for (limit, test) in limits {
                if let Some(keyword) = test(node) {
                    let evidence = tool.input().cite(node, keyword, "");
                    limit.report(settings, findings).tool(tool.name()).evidence(evidence);
                }
            }
        }
    }
    Ok(())
}

pub(super) fn first_of(node: Node, keywords: &[&'static str]) -> Option<&'static str> {
    keywords.iter().copied().find(|keyword| node.has(keyword))
}
