//! The socket and the TLS beneath an HTTP server.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use mcprove_wire::Transport;
use mcprove_wire::tls::{Certificate, Defect};

use crate::finding::Findings;
use crate::observations::Observations;
use crate::probes::endpoint::Listener;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Confidence, Evidence, Rule, Severity};

const RENEWAL_MARGIN: Duration = Duration::from_secs(14 * 24 * 3600);

fn listener(seen: &Observations) -> Result<&Listener, Unobserved> {
    seen.require_transport(&[Transport::Http, Transport::Sse], "HTTP")?;
    seen.listener.as_ref().ok_or_else(|| Unobserved::inconclusive("the server did not open"))
}

/// Whether an MCP server, or its guard, is known to be there.
fn has_answered(seen: &Observations) -> bool {
    !seen.openings.is_empty()
        || seen.turned_away.as_ref().is_some_and(|it| it.status() == Some(401))
}

pub(super) static ALL_INTERFACES: Rule = Rule {
    id: "transport/all-interfaces",
    severity: Severity::Warning,
    summary: "A local server listens on every interface",
    why: "Anyone on the same network can then reach it. The address is read from the socket table of Linux, not found by connecting. A server in a container has to listen so; publish its port on 127.0.0.1 alone, or turn the rule off there.",
    fix: "Listen on 127.0.0.1. Node's `listen(port)` with no host listens everywhere.",
    requirements: &["http-bind-localhost", "sse-bind-localhost"],
    judge: Judge::Live(&[Need::Listener], all_interfaces),
};

fn all_interfaces(seen: &Observations, findings: &mut Findings) -> Judged {
    let Listener { url, addresses, .. } = listener(seen)?;
    let addresses = match addresses {
        _ if seen.remote => return Err(Unobserved::skipped("only for a server on this machine")),
        _ if !has_answered(seen) => {
            return Err(Unobserved::inconclusive("the server did not open"));
        }
        Some(addresses) if !addresses.is_empty() => addresses,
        Some(_) => {
            return Err(Unobserved::skipped(
                "the socket table does not show the port, which may be forwarded",
            ));
        }
        None => return Err(Unobserved::skipped("needs the socket table of Linux")),
    };
    let row =
        if seen.transport == Transport::Sse { "sse-bind-localhost" } else { "http-bind-localhost" };
    let revisions = || seen.openings.iter().map(|(revision, _)| *revision);
    revisions().for_each(|revision| findings.checked(&[row], revision));
    // The closer socket gets the connection, and the other may be a stranger's.
    let host = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().ok());
    let is_closer =
        |address: &IpAddr| address.is_loopback() && host.is_none_or(|host| host == *address);
    if let Some(address) =
        addresses.iter().find(|it| it.is_unspecified() && !addresses.iter().any(is_closer))
    {
        let socket = std::net::SocketAddr::new(*address, url.port_or_known_default().unwrap_or(0));
        let draft = findings
            .report("wildcard", "the server listens on every interface, not only on loopback");
        revisions()
            .fold(draft, |draft, revision| draft.breaks(row, revision))
            .evidence(Evidence::output("process", format!("LISTEN {socket}"), ""));
    }
    Ok(())
}

pub(super) static TLS: Rule = Rule {
    id: "transport/tls",
    severity: Severity::Error,
    summary: "A remote endpoint has no TLS, TLS is below 1.2, or the certificate is invalid or about to expire",
    why: "Tokens and data then cross the network in clear, or clients refuse to connect. A certificate is about to expire in its last 14 days, or in the last sixth of a shorter life. A server that has TLS 1.2 and also agrees to an older one gets a warning. An unknown issuer on this machine is not judged; name it with `--ca-cert`.",
    fix: "Serve HTTPS with TLS 1.2 or later, send the whole chain, and renew the certificate automatically.",
    requirements: &[],
    judge: Judge::Live(&[Need::Listener], tls),
};

fn tls(seen: &Observations, findings: &mut Findings) -> Judged {
    let Listener { url, handshake, .. } = listener(seen)?;
    let origin = url.origin().ascii_serialization();
    let Some(handshake) = handshake else {
        if !seen.remote {
            return Err(Unobserved::skipped("plain HTTP stays on this machine"));
        } else if !has_answered(seen) {
            return Err(Unobserved::inconclusive("the server did not open"));
        }
        findings
            .report("plain", "the server is reached over the network without TLS")
            .evidence(Evidence::output("http", origin, ""));
        return Ok(());
    };
    let old = handshake.obsolete_version.map(|version| format!("{origin} agrees to TLS {version}"));
    if handshake.refuses_current {
        let shown = old.unwrap_or_else(|| format!("{origin} refuses the handshake"));
        findings
            .report("version", "the server speaks neither TLS 1.2 nor 1.3")
            .evidence(Evidence::output("tls", shown, ""));
    } else if let Some(shown) = old {
        findings
            .report("version", "the server still agrees to TLS below 1.2")
            .severity(Severity::Warning)
            .fix("Set the lowest version to TLS 1.2, in the server or in the gateway before it.")
            .evidence(Evidence::output("tls", shown, ""));
    }
    let certificate = handshake
        .certificate
        .as_ref()
        .map_err(|cause| Unobserved::inconclusive(format!("no TLS handshake: {cause}")))?;
    chain(certificate, handshake.at, seen.remote, findings)
}

fn chain(
    certificate: &Certificate,
    now: SystemTime,
    remote: bool,
    findings: &mut Findings,
) -> Judged {
    let Certificate { subject, issuer, not_before, not_after, defect } = certificate;
    let draft = match defect {
        None if is_about_to_expire(*not_before, *not_after, now) => findings.report("expiry", "the certificate is about to expire"),
        None => return Ok(()),
        Some(Defect::Expired) if *not_after > now => findings.report("chain", "a certificate of the chain has expired"),
        Some(Defect::Expired) => findings.report("expiry", "the certificate has expired"),
        Some(Defect::NotYetValid) => findings.report("early", "the certificate is not valid yet"),
        Some(Defect::OtherHost) => findings.report("host", "the certificate is for another host").fix("Get a certificate that lists this host among its alternative names."),
        Some(Defect::UnknownIssuer) if !remote => {
            return Err(Unobserved::inconclusive("the certificate's issuer is unknown: name it with --ca-cert"));
        }
        Some(Defect::UnknownIssuer) => findings
            .report("chain", "the certificate does not lead to a trusted authority")
            .confidence(Confidence::Medium)
            .fix("Send the intermediate certificates too. If the authority is private, or a proxy's, name it with `--ca-cert`."),
        Some(Defect::Other(cause)) => findings.report("chain", format!("the certificate is refused: {cause}")),
    };
    let [from, to] =
        [not_before, not_after].map(|time| match humantime::format_rfc3339_seconds(*time) {
            shown
                if time
                    .duration_since(SystemTime::UNIX_EPOCH)
                    .is_ok_and(|age| age.as_secs() < YEAR_10000) =>
            {
                shown.to_string()
            }
            _ => "the far future".into(),
        });
    draft.evidence(Evidence::output(
        "tls",
        format!("subject: {subject}\nissuer: {issuer}\nvalid from {from} to {to}"),
        "",
    ));
    Ok(())
}

/// In seconds since 1970; RFC 3339 ends there.
const YEAR_10000: u64 = 253_402_300_800;

/// Automatic renewal comes with a third of the life left, so a sixth means that it has failed.
fn is_about_to_expire(from: SystemTime, to: SystemTime, now: SystemTime) -> bool {
    let margin = RENEWAL_MARGIN.min(to.duration_since(from).unwrap_or_default() / 6);
    now + margin > to
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_lived_certificate_is_not_always_about_to_expire() {
        let day = |days: u64| SystemTime::UNIX_EPOCH + Duration::from_secs(days * 24 * 3600);
        let expiring = |life, age| is_about_to_expire(day(0), day(life), day(age));
        assert!(expiring(90, 80) && expiring(7, 6));
        assert!(!expiring(90, 70) && !expiring(7, 4) && !expiring(1, 0));
    }
}
