//! Reads `requirements.tsv`.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use mcprove_wire::{Revision, Transport};

/// One duty that the specification puts on a server.
#[derive(Debug)]
#[non_exhaustive]
pub struct Requirement {
    pub id: &'static str,
    pub area: &'static str,
    pub level: Level,
    pub revisions: RangeInclusive<Revision>,
    /// `None` for every transport.
    pub transport: Option<Transport>,
    /// Whether a client can see it kept or broken.
    pub observable: bool,
    /// Why no rule checks it, although it is observable.
    pub gap: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Must,
    Should,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
        }
    }
}

impl Requirement {
    /// Only 2024-11-05 defines HTTP+SSE, but later revisions are negotiated over it too.
    pub(super) fn holds_in(&self, revision: Revision) -> bool {
        self.revisions.contains(&revision) || self.transport == Some(Transport::Sse)
    }

    fn parse(line: &'static str) -> Option<Self> {
        let cells: [&str; 8] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [id, area, level, since, until, transport, observable, gap] = cells;
        let transports = [Transport::Stdio, Transport::Http, Transport::Sse];
        Some(Self {
            id,
            area,
            level: [Level::Must, Level::Should]
                .into_iter()
                .find(|known| known.as_str() == level)?,
            revisions: since.parse().ok()?..=until.parse().ok()?,
            transport: transports.into_iter().find(|known| known.as_str() == transport),
            observable: observable == "yes",
            gap: Some(gap).filter(|gap| *gap != "-"),
        })
    }
}

/// Every requirement, grouped by area.
pub fn requirements() -> &'static [Requirement] {
    static TABLE: LazyLock<Vec<Requirement>> = LazyLock::new(|| {
        let lines = include_str!("requirements.tsv").lines().skip(1);
        lines.map(|line| Requirement::parse(line).expect(line)).collect()
    });
    &TABLE
}

pub(crate) fn holds_in(id: &str, revision: Revision) -> bool {
    static BY_ID: LazyLock<HashMap<&str, &Requirement>> =
        LazyLock::new(|| requirements().iter().map(|row| (row.id, row)).collect());
    BY_ID.get(id).is_some_and(|row| row.holds_in(revision))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_lists_only_requirements_that_exist_and_are_not_excused() {
        for rule in crate::rules() {
            for id in rule.requirements {
                let row = requirements().iter().find(|row| row.id == *id);
                assert!(row.is_some_and(|row| row.gap.is_none()), "{} lists {id}", rule.id);
            }
        }
    }
}
