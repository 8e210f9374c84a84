//! The matrix of `--revision all`.

use anstyle::Style;
use mcprove_engine::{AreaConformance, Conformance, requirements};

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED};

const COLUMN: usize = 12;

pub(super) fn write(page: &mut Page, matrix: &[Conformance]) {
    let mut areas: Vec<&str> = requirements().iter().map(|row| row.area).collect();
    areas.dedup();
    let cells = |area: &str| -> Vec<Option<&AreaConformance>> {
        matrix.iter().map(|column| column.areas.iter().find(|cell| cell.area == area)).collect()
    };
    areas.retain(|area| cells(area).iter().any(Option::is_some));
    let width = areas.iter().map(|area| area.len()).max().unwrap_or(0);
    let row = |page: &mut Page, label: (Style, &str), cells: Vec<(Style, String)>| {
        let first = (label.0, format!("{:width$}", label.1));
        let rest = cells.into_iter().map(|(style, text)| (style, format!("{text:>COLUMN$}")));
        let spans: Vec<_> = [first].into_iter().chain(rest).collect();
        page.line(&spans.iter().map(|(style, text)| (*style, text.as_str())).collect::<Vec<_>>());
    };
    page.gap();
    let revisions = matrix.iter().map(|column| (BOLD, column.revision.clone()));
    row(page, (BOLD, "conformance"), revisions.collect());
    for area in areas {
        row(page, (PLAIN, area), cells(area).into_iter().map(cell).collect());
    }
    let legend = "Of an area's requirements, how many failed or else passed. The rest were not \
                  observed, and - is an area where none was. --format json names them.";
    page.paragraph(&[], 0, DIM, legend);
}

fn cell(cell: Option<&AreaConformance>) -> (Style, String) {
    let Some(cell) = cell else { return (PLAIN, String::new()) };
    let total = cell.passed.len() + cell.failed.len() + cell.unobserved.len();
    match (cell.failed.len(), cell.passed.len()) {
        (0, 0) => (DIM, "-".into()),
        (0, passed) => (GREEN, format!("pass {passed}/{total}")),
        (failed, _) => (RED, format!("FAIL {failed}/{total}")),
    }
}
