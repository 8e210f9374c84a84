//! Authorization over HTTP.

mod boundary;
mod challenge;
mod issuer;
mod metadata;
mod status;
mod tokens;

use mcprove_wire::oauth::{Challenge, Discovery, Fetched};
use mcprove_wire::{Exchange, Revision, Transport};
use serde_json::Value;

use crate::conformance::holds_in;
use crate::finding::{Draft, Findings};
use crate::observations::Observations;
use crate::probes::auth::Gate;
use crate::rule::Unobserved;
use crate::{Evidence, Rule};

pub(crate) const RULES: &[&Rule] = &[
    &challenge::NO_CHALLENGE,
    &metadata::BAD_METADATA,
    &tokens::TOKEN_ACCEPTED,
    &tokens::TOKEN_IN_QUERY,
    &boundary::BOUNDARY,
    &status::WRONG_STATUS,
    &challenge::SCOPE_CHALLENGE,
    &issuer::NO_REGISTRATION,
    &issuer::NO_ISS,
];

fn gate(seen: &Observations) -> Result<&Gate, Unobserved> {
    seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
    seen.gate.as_ref().ok_or_else(|| Unobserved::inconclusive("the server did not open"))
}

/// A server that turned a request away for want of a token.
struct Guarded<'a> {
    gate: &'a Gate,
    /// The first such request.
    refusal: &'a Exchange,
    challenge: Option<Challenge>,
    discovery: &'a Discovery,
    /// Those that the server spoke, oldest first. If it let no one in, those that it was asked in.
    revisions: Vec<Revision>,
}

impl<'a> Guarded<'a> {
    fn of(seen: &'a Observations) -> Result<Self, Unobserved> {
        let gate = gate(seen)?;
        let (Some((_, refusal)), Some(discovery)) = (gate.refusals.first(), &gate.discovery) else {
            let unanswered = gate.knocks.iter().all(|knock| !knock.served);
            return Err(match gate.knocks.first().filter(|_| unanswered) {
                Some(knock) => {
                    Unobserved::inconclusive(format!("the probe got {}", knock.exchange.summary()))
                }
                None => Unobserved::skipped("the server asked for no credentials"),
            });
        };
        let mut revisions: Vec<Revision> =
            seen.openings.iter().map(|(revision, _)| *revision).collect();
        // With credentials, a revision is probed only once it has opened.
        if revisions.is_empty() || gate.has_credentials {
            revisions.extend(gate.refusals.iter().map(|(revision, _)| *revision));
        }
        revisions.sort();
        revisions.dedup();
        let challenge = refusal.http.as_ref().and_then(Challenge::bearer);
        Ok(Self { gate, refusal, challenge, discovery, revisions })
    }

    /// As `of`, for the rules that do not apply to an API key.
    fn by_oauth(seen: &'a Observations) -> Result<Self, Unobserved> {
        let guarded = Self::of(seen)?;
        if guarded.uses_oauth() { Ok(guarded) } else { Err(guarded.no_metadata()) }
    }

    fn no_metadata(&self) -> Unobserved {
        let issuers = self.discovery.issuers.iter().map(|issuer| &issuer.metadata);
        match [&self.discovery.resource].into_iter().chain(issuers).find_map(|it| it.obstacle()) {
            Some(fetched) => blocked(fetched),
            None => Unobserved::skipped("the server publishes no OAuth metadata"),
        }
    }

    fn uses_oauth(&self) -> bool {
        self.discovery.named.is_some()
            || self.discovery.resource.document.is_some()
            || self.issuers().next().is_some()
    }

    /// The metadata of each authorization server, with the answer that held it.
    fn issuers(&self) -> impl Iterator<Item = (&'a Value, &'a Fetched)> {
        self.discovery.issuers.iter().filter_map(|issuer| issuer.metadata.found())
    }

    fn newest(&self) -> Revision {
        self.revisions.last().copied().unwrap_or(Revision::CURRENT)
    }

    /// Whether a revision that the server speaks has the requirement.
    fn owes(&self, row: &str) -> bool {
        self.revisions.iter().any(|revision| holds_in(row, *revision))
    }

    fn checked(&self, findings: &mut Findings, rows: &[&'static str]) {
        self.revisions.iter().for_each(|revision| findings.checked(rows, *revision));
    }

    /// A finding that breaks `row` in every revision that has it. The row is its cause too.
    fn report<'f>(
        &self,
        findings: &'f mut Findings,
        row: &'static str,
        message: impl Into<String>,
    ) -> &'f mut Draft {
        self.breaks(findings.report(row, message), row)
    }

    fn breaks<'f>(&self, draft: &'f mut Draft, row: &'static str) -> &'f mut Draft {
        self.revisions.iter().fold(draft, |draft, revision| draft.breaks(row, *revision))
    }
}

fn blocked(fetched: &Fetched) -> Unobserved {
    Unobserved::inconclusive(format!("{} could not be read: {}", fetched.url, fetched.summary()))
}

/// A refusal, with its challenge.
fn challenged(exchange: &Exchange) -> Evidence {
    let header = exchange.http.as_ref().and_then(|http| http.header("www-authenticate"));
    Evidence::exchange(exchange, format!("WWW-Authenticate: {}", header.unwrap_or("(none)")))
}

fn fetch(fetched: &Fetched) -> Evidence {
    Evidence::output("http", format!("{}: {}", fetched.url, fetched.summary()), "")
}

/// One member of a metadata document.
fn member(fetched: &Fetched, document: &Value, name: &str) -> Evidence {
    let shown =
        document.get(name).map_or(format!("no `{name}`"), |value| format!("\"{name}\": {value}"));
    Evidence::output("http", format!("{}\n{shown}", fetched.url), "")
}

fn lists(document: &Value, name: &str, value: &str) -> bool {
    document[name].as_array().is_some_and(|items| items.iter().any(|item| item == value))
}
