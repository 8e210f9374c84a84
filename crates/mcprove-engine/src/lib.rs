//! The probes and rules of mcprove.
//!
//! Probes talk to a server and judge nothing; rules read what was recorded and do no I/O.

mod access;
mod behaviour;
mod catalog;
mod check;
mod client;
mod conformance;
mod error;
mod finding;
mod fuzz;
mod judging;
mod message;
mod observations;
mod options;
mod policy;
mod probes;
mod prose;
mod redact;
mod replay;
mod report;
mod rule;
mod rules;
mod schema;
mod scores;
mod secrets;
mod selection;
mod shell;
mod symptoms;
mod text_file;
mod values;

pub use access::{Access, Identity, Rights};
pub use catalog::{Catalog, Package, Tool, estimate_tokens};
pub use check::check;
pub use client::{Client, ConnectFailure};
pub use conformance::{AreaConformance, Conformance, Level, Requirement, requirements};
pub use error::Error;
pub use finding::{Confidence, Evidence, Finding, HttpEvidence, Severity};
pub use fuzz::{FuzzCase, FuzzLimits, FuzzSummary, Step, fuzz};
pub use options::{
    CallMode, CallPolicy, ContractSettings, Options, Progress, Revisions, Sandboxing, Settings,
    Target,
};
pub use replay::{Replayed, replay};
pub use report::{
    CallSummary, CatalogSummary, Check, Fraction, Link, LinkKind, Note, REPORT_FORMAT, Report,
    ServerSummary, Status, Uncalled, Verdict,
};
pub use rule::Rule;
pub use rules::portability::client_names;
pub use rules::{find_rule, rules};
pub use scores::{CategoryScore, Gain, Scores};
#[doc(hidden)]
pub use secrets::{Credential, credentials_in, named_arguments};
pub use text_file::read_text_file;
