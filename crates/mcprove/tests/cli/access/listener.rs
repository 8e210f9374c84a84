use mcprove_specimen::Transport::Http;

use super::proxy::Proxy;
use super::{found, oauth, stands};
use crate::support::{Guarded, IDENTITIES, Specimen, each_case};

const TLS: &str = "transport/tls";
const TRUSTED: &str = "ca_cert = 'ca.pem'\n";

#[test]
fn each_tls_fault_is_named() {
    let cases = [
        ("", "error", "has expired"),
        (":expiring", "error", "is about to expire"),
        (":host", "error", "is for another host"),
        (":old", "warning", "agrees to TLS 1.1"),
        (":only-old", "error", "speaks neither TLS 1.2 nor 1.3"),
    ];
    each_case(cases, |(variant, severity, message)| {
        let server =
            Guarded::with_tls(Specimen::on(Http).fault(&format!("{TLS}{variant}")), TRUSTED);
        assert_eq!(
            found(server.check(&["--only", TLS]).says(message)),
            [format!("{severity} {TLS}")]
        );
    });
}

#[test]
fn a_private_authority_is_trusted_once_it_is_named() {
    let server = Guarded::with_tls(oauth(), IDENTITIES);
    let run = server.check(&["--only", TLS]);
    stands(run.exits(3).says("pass --ca-cert FILE"), TLS, "inconclusive");
    let run = server.check(&["--only", "transport/tls,auth/bad-metadata", "--ca-cert", "ca.pem"]);
    stands(run.exits(0), TLS, "pass");
    stands(&run, "auth/bad-metadata", "pass");
    server.check(&["--ca-cert", "mcprove.toml"]).exits(2).says("holds no PEM certificate");
    server.check(&["--ca-cert", "none.pem"]).exits(2).says("none.pem");
}

#[test]
fn a_remote_server_is_reached_through_the_proxy_and_needs_a_trusted_chain() {
    let server = Guarded::with_tls(Specimen::on(Http), "");
    let (proxy, check) = (Proxy::to(&server), ["check", "--format", "json", "--only", TLS]);
    stands(
        proxy.run(&server, &[&check[..], &["--ca-cert", "ca.pem"]].concat()).exits(0),
        TLS,
        "pass",
    );
    assert!(proxy.take_log().starts_with("CONNECT specimen.invalid:"));
    proxy.run(&server, &check).exits(1).says("does not lead to a trusted authority");
}

#[test]
fn a_remote_server_gets_no_bad_token_without_the_users_word() {
    let server =
        Guarded::start(&oauth().fault("auth/token-accepted").fault("auth/token-in-query"), "");
    let proxy = Proxy::to(&server);
    let check = [
        "check",
        "--format",
        "json",
        "--only",
        "auth,transport/tls",
        "--header",
        "Authorization: Bearer specimen-admin-token",
    ];
    let run = proxy.run(&server, &check);
    assert_eq!(found(&run), ["error transport/tls"]);
    stands(&run, "auth/token-accepted", "skipped");
    stands(run.says("a remote server points to this machine"), "auth/bad-metadata", "inconclusive");
    let log = proxy.take_log();
    let mut sent = log.lines().filter(|line| line.starts_with("authorization:"));
    assert!(
        !log.contains("access_token") && sent.all(|line| line.ends_with("specimen-admin-token")),
        "{log}"
    );
    let run = proxy.run(&server, &[&check[..], &["--authorized"]].concat());
    assert_eq!(
        found(&run),
        ["error transport/tls", "error auth/token-accepted", "error auth/token-in-query"]
    );
    proxy.run(&server, &["login", "--no-keyring"]).exits(2).says("in clear");
}

#[cfg(target_os = "linux")]
#[test]
fn a_loopback_socket_passes_and_a_wildcard_does_not() {
    const RULE: &str = "transport/all-interfaces";
    stands(&Specimen::on(Http).check(&["--only", RULE]), RULE, "pass");
    assert_eq!(found(&oauth().fault(RULE).check(&["--only", RULE])), [format!("warning {RULE}")]);
}
