//! Values that are written the same way in a flag and in `mcprove.toml`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use mcprove_engine::{CallMode, Revisions, Severity};
use mcprove_wire::Transport;
use serde::Deserialize;

const MAX_SPAN: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A length of time, such as `500ms` or `2m`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Span(pub(crate) Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text) {
            Ok(span) if span.is_zero() => Err("a duration must be more than zero".into()),
            Ok(span) if span > MAX_SPAN => Err("a duration must be at most a year".into()),
            Ok(span) => Ok(Self(span)),
            Err(_) => Err(format!(
                "`{text}` is not a duration; write a number and a unit, as in \"30s\" or \"500ms\""
            )),
        }
    }
}

impl TryFrom<toml::Value> for Span {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        value.as_str().map_or(value.to_string(), Into::into).parse()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

#[derive(Clone, Copy, Debug, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FailOn {
    Error,
    Warning,
    Info,
    Never,
}

impl FailOn {
    pub(crate) fn severity(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Info => Some(Severity::Info),
            Self::Never => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Calls {
    None,
    ReadOnly,
    All,
}

impl Calls {
    pub(crate) fn mode(self) -> CallMode {
        match self {
            Self::None => CallMode::None,
            Self::ReadOnly => CallMode::ReadOnly,
            Self::All => CallMode::All,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum TransportName {
    Stdio,
    Http,
    Sse,
}

impl TransportName {
    pub(crate) fn transport(self) -> Transport {
        match self {
            Self::Stdio => Transport::Stdio,
            Self::Http => Transport::Http,
            Self::Sse => Transport::Sse,
        }
    }
}

pub(crate) fn revisions(text: &str) -> Result<Revisions, String> {
    match text {
        "all" => Ok(Revisions::All),
        _ => text.parse().map(Revisions::Only).map_err(|error| format!("{error}, or `all`")),
    }
}

/// The value as it is typed.
pub(crate) fn spelling(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
