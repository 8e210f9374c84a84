//! The specification's requirements, and how a server stands with them.

mod standing;
mod table;

use std::collections::HashSet;

use mcprove_wire::Revision;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use table::holds_in;
pub use table::{Level, Requirement, requirements};

use crate::observations::Observations;

/// How the server stands with the observable requirements of one revision, on this run's transport.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Conformance {
    pub revision: String,
    /// Without the areas that require nothing here.
    pub areas: Vec<AreaConformance>,
}

/// The ids of one area's requirements.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AreaConformance {
    pub area: String,
    pub passed: Vec<String>,
    /// Broken by a finding of any severity.
    pub failed: Vec<String>,
    /// Nothing in this run put them to the test.
    pub unobserved: Vec<String>,
}

/// What rules have said about requirements, each in a revision.
#[derive(Clone, Default)]
pub(crate) struct Marks {
    pub checked: HashSet<(&'static str, Revision)>,
    pub broken: HashSet<(&'static str, Revision)>,
}

impl Marks {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.checked.extend(&other.checked);
        self.broken.extend(&other.broken);
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static str> {
        self.checked.iter().chain(&self.broken).map(|(row, _)| *row)
    }
}

pub(crate) fn matrix(seen: &Observations, marks: &Marks) -> Vec<Conformance> {
    let spoken = |revision: &Revision| seen.openings.iter().any(|(opened, _)| opened == revision);
    let column = |revision: Revision| {
        let applying: Vec<&Requirement> = requirements()
            .iter()
            .filter(|row| row.observable && row.holds_in(revision))
            .filter(|row| row.transport.is_none_or(|transport| transport == seen.transport))
            .collect();
        let areas = applying.chunk_by(|one, next| one.area == next.area);
        Conformance {
            revision: revision.to_string(),
            areas: areas.map(|rows| cell(rows, revision, marks)).collect(),
        }
    };
    Revision::ALL.into_iter().filter(spoken).map(column).collect()
}

fn cell(rows: &[&Requirement], revision: Revision, marks: &Marks) -> AreaConformance {
    let mut cell = AreaConformance { area: rows[0].area.into(), ..AreaConformance::default() };
    for row in rows {
        let list = match (row.id, revision) {
            mark if marks.broken.contains(&mark) => &mut cell.failed,
            mark if marks.checked.contains(&mark) => &mut cell.passed,
            _ => &mut cell.unobserved,
        };
        list.push(row.id.into());
    }
    cell
}
