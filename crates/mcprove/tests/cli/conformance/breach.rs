use mcprove_specimen::Transport;
use mcprove_wire::Revision;

use super::proxy::{self, Meddler};
use crate::support::{Guarded, IDENTITIES, Specimen, Workspace, mcprove};

/// A specimen that breaks one requirement, and the rule that must say so.
#[derive(Debug)]
pub(super) struct Breach {
    pub rule: &'static str,
    pub row: &'static str,
    transport: Transport,
    /// The one revision that the specimen speaks and mcprove asks for.
    revision: Option<Revision>,
    specimen: Vec<(&'static str, String)>,
    options: Vec<&'static str>,
    guarded: bool,
    meddler: Option<Meddler>,
}

impl Breach {
    /// Over stdio, in the last revision with a handshake.
    pub(super) fn new(rule: &'static str, row: &'static str) -> Self {
        let (transport, revision) = (Transport::Stdio, Some(Revision::LAST_HANDSHAKE));
        Self {
            rule,
            row,
            transport,
            revision,
            specimen: Vec::new(),
            options: Vec::new(),
            guarded: false,
            meddler: None,
        }
    }

    pub(super) fn on(self, transport: Transport) -> Self {
        Self { transport, ..self }
    }

    /// Over HTTP behind OAuth, with a config that has credentials, bad tokens and an identity.
    pub(super) fn guarded(self) -> Self {
        Self { guarded: true, ..self.on(Transport::Http) }
    }

    pub(super) fn revision(self, revision: Revision) -> Self {
        Self { revision: Some(revision), ..self }
    }

    pub(super) fn modern(self) -> Self {
        self.revision(Revision::CURRENT)
    }

    /// Leaves the revisions to the specimen's and mcprove's own defaults.
    pub(super) fn every_revision(self) -> Self {
        Self { revision: None, ..self }
    }

    /// Adds an option of the specimen's.
    pub(super) fn with(mut self, flag: &'static str, value: impl ToString) -> Self {
        self.specimen.push((flag, value.to_string()));
        self
    }

    pub(super) fn fault(self, name: &str) -> Self {
        self.with("--fault", name)
    }

    /// `METHOD POINTER [JSON]`
    pub(super) fn patch(self, patch: impl ToString) -> Self {
        self.with("--patch", patch)
    }

    /// `METHOD JSON`
    pub(super) fn inject(self, injection: impl ToString) -> Self {
        self.with("--inject", injection)
    }

    /// Puts a proxy before the specimen, which is on Streamable HTTP unless `on` has said HTTP+SSE.
    pub(super) fn proxy(self, meddler: Meddler) -> Self {
        let transport =
            if self.transport == Transport::Sse { Transport::Sse } else { Transport::Http };
        Self { meddler: Some(meddler), transport, ..self }
    }

    /// Adds options of `check`.
    pub(super) fn options(mut self, options: &[&'static str]) -> Self {
        self.options.extend(options);
        self
    }

    pub(super) fn is_found(&self) {
        let mut specimen = Specimen::on(self.transport);
        let mut words = vec!["check", "--format", "json", "--only", self.rule];
        if let Some(revision) = self.revision {
            specimen = specimen.with("--revisions", revision);
            words.extend(["--revision", revision.as_str()]);
        }
        for (flag, value) in &self.specimen {
            specimen = specimen.with(flag, value);
        }
        words.extend(&self.options);
        if self.guarded {
            specimen = specimen.switch("--oauth");
        }
        let mut running = specimen.start();
        if let Some(meddler) = self.meddler {
            running.target[0] = proxy::start(&running.target[0], meddler);
        }
        let run = if self.guarded {
            Guarded::adopt(Workspace::new(), running, IDENTITIES).run(&words)
        } else {
            mcprove(running.after(&words))
        };
        let findings = run.findings();
        let mut named = findings.iter().flat_map(|found| found["requirements"].as_array().unwrap());
        let report = run.json();
        let said: Vec<_> = findings
            .iter()
            .map(|found| format!("{} {}", found["message"], found["requirements"]))
            .collect();
        assert!(
            named.any(|row| row == self.row),
            "{self:?} is missed: {said:#?}\n{} {}",
            report["checks"],
            report["notes"]
        );
    }
}
