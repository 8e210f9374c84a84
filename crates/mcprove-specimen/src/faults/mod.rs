//! The fault switches and what each needs in order to show.

pub(crate) mod spelt_out;
mod table;

use std::fmt::Write;

pub(crate) use table::Switch;

use crate::options::Transport;
use crate::revision::Era;

/// One way in which the specimen can be told to misbehave.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The value for `--fault`: a rule id with an optional `:variant`, or a `startup:` or
    /// `policy:` name.
    pub name: &'static str,
    /// What the server then does, in one line.
    pub summary: &'static str,
    /// The transports on which it can be switched on.
    pub transports: &'static [Transport],
    /// The eras in which a client can see it.
    pub eras: &'static [Era],
    /// Whether it shows only under `--sandbox`: it needs calls to writing tools, or a stand-in
    /// for the upstream.
    pub sandbox: bool,
    /// Whether it needs `SPECIMEN_UPSTREAM_URL` and `SPECIMEN_API_KEY`.
    pub upstream: bool,
}

impl Fault {
    /// The rule that the fault trips; `None` for the `startup:` and `policy:` switches.
    pub fn rule(&self) -> Option<&'static str> {
        self.name.split(':').next().filter(|id| id.contains('/'))
    }
}

/// Every fault, grouped by rule family.
pub fn faults() -> &'static [Fault] {
    table::FAULTS
}

impl Switch {
    pub(crate) fn fault(self) -> &'static Fault {
        &table::FAULTS[self as usize]
    }

    pub(crate) fn from_argument(name: &str) -> Result<Self, String> {
        let all = || table::SWITCHES.iter().copied();
        all().find(|switch| switch.fault().name == name).ok_or_else(|| {
            let nearest = all()
                .map(|switch| switch.fault().name)
                .min_by_key(|known| strsim::levenshtein(known, name))
                .unwrap_or_default();
            format!("no such fault; the nearest is `{nearest}`, and --list-faults lists them all")
        })
    }
}

/// The text of `--list-faults`.
pub(crate) fn listing() -> String {
    let width = faults().iter().map(|fault| fault.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for fault in faults() {
        let mut needs = Vec::new();
        if fault.transports.len() < 3 {
            needs.push(transport_names(fault));
        }
        match fault.eras {
            [Era::Legacy] => needs.push("legacy era".into()),
            [Era::Modern] => needs.push("2026-07-28".into()),
            _ => {}
        }
        needs.extend(fault.sandbox.then(|| "--sandbox".into()));
        needs.extend(fault.upstream.then(|| "an upstream".into()));
        let needs =
            if needs.is_empty() { String::new() } else { format!(" [{}]", needs.join(", ")) };
        let _ = writeln!(text, "{:width$}  {}{needs}", fault.name, fault.summary);
    }
    text
}

pub(crate) fn transport_names(fault: &Fault) -> String {
    fault.transports.iter().map(Transport::to_string).collect::<Vec<_>>().join(" or ")
}
