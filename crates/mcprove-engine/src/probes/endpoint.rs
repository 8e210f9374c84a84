//! What lies beneath HTTP: the process that serves the URL, its socket and its TLS.

use std::net::IpAddr;

use mcprove_wire::tls::{self, Handshake};
use mcprove_wire::{StartError, listening_addresses};
use url::Url;

use super::lab::{Lab, usage_error};
use super::opening::Failure;
use crate::rule::Need;
use crate::symptoms::last_lines;
use crate::{Error, Note};

pub(crate) struct Listener {
    pub url: Url,
    /// `None` without TLS.
    pub handshake: Option<Handshake>,
    /// Those with the URL's port, if the server is local and the socket table could be read.
    pub addresses: Option<Vec<IpAddr>>,
}

/// Runs the endpoint's `start` command, if it has one, until the URL answers.
pub(super) async fn start(lab: &Lab<'_>) -> Result<(), Failure> {
    let unreachable = |message: String, help: &str, output: String| {
        Failure::Unreachable(Note::new(message, help).with_output(&last_lines(&output, 15)))
    };
    let patience = lab.options.startup_timeout;
    lab.connector.start_service(patience).await.map_err(|error| match error {
        StartError::Spawn(error) => Failure::Usage(usage_error(error)),
        StartError::PortTaken => Failure::Usage(
            Error::new("something listens at the URL already, so the server was not started")
                .with_help("stop it, choose another port, or leave out --start to test what is there"),
        ),
        StartError::Exited { exit, output } => unreachable(
            format!("the start command {exit} before the URL answered"),
            "run the command by hand to see why",
            output,
        ),
        StartError::Timeout { output } => unreachable(
            format!("the URL did not answer within {patience:?} of the start command"),
            "check that the server listens on the URL's port; if it is only slow, raise --startup-timeout",
            output,
        ),
    })
}

pub(super) async fn inspect(lab: &Lab<'_>) {
    let Some(endpoint) = lab.http().filter(|_| lab.needs(Need::Listener)) else { return };
    let url = endpoint.url.clone();
    let handshake = match url.scheme() {
        "https" => Some(tls::inspect(endpoint, lab.brief()).await),
        _ => None,
    };
    let port = url.port_or_known_default().filter(|_| endpoint.is_loopback());
    let addresses = port.and_then(listening_addresses);
    lab.record(|seen| seen.listener = Some(Listener { url, handshake, addresses }));
    lab.finished(&[Need::Listener]);
}
