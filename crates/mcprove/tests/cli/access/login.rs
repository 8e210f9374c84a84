use std::path::PathBuf;
use std::process::Command;

use mcprove_specimen::Transport::{Http, Sse};
use serde_json::Value;

use super::{found, oauth, stands};
use crate::support::browser::{sign_in, sign_in_with, visit};
use crate::support::{Guarded, MCPROVE, Run, Specimen, each_case, reply, site};

const PRESET: [&str; 4] =
    ["--client-id", "specimen-client", "--client-secret", "specimen-client-secret"];

/// No test touches the keyring of whoever runs it.
fn login(server: &Guarded, options: &[&str]) -> Command {
    let mut command = server.workspace.command(MCPROVE);
    command.args(["login", "guarded", "--no-keyring"]).args(options);
    command
}

fn as_client(server: &Guarded, options: &[&str]) -> Run {
    Run::of(login(server, &PRESET).arg("--client-credentials").args(options))
}

fn files(server: &Guarded) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(server.workspace.path("state/logins")).into_iter().flatten();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "json"))
        .collect()
}

fn stored(server: &Guarded) -> Value {
    serde_json::from_slice(&std::fs::read(&files(server)[0]).unwrap()).unwrap()
}

fn token(server: &Guarded) -> String {
    stored(server)["grant"]["access_token"].as_str().unwrap().to_owned()
}

#[test]
fn a_login_serves_later_commands_until_logout() {
    let documented = ["--client-id", "https://client.invalid/metadata.json"];
    each_case(
        [(Http, &[][..]), (Sse, &[]), (Http, &PRESET), (Http, &documented)],
        |&(transport, client)| {
            let server = Guarded::start(&Specimen::on(transport).switch("--oauth"), "");
            server.run(&["list"]).exits(3).says("mcprove login");
            let run = sign_in(&mut login(&server, client));
            let token = token(&server);
            run.exits(0).says("with the scope notes:read").omits(&token);
            assert_eq!(stored(&server)["format"], 1);
            #[cfg(unix)]
            assert_eq!(
                std::os::unix::fs::MetadataExt::mode(&files(&server)[0].metadata().unwrap())
                    & 0o777,
                0o600
            );
            server.run(&["list"]).exits(0);
            server.run(&["list", "--no-login"]).exits(3);
            server.run(&["logout"]).exits(0).says("revoked and removed");
            server.run(&["list", "--header", &format!("Authorization: Bearer {token}")]).exits(3);
            server.run(&["logout"]).exits(0).says("no such login");
        },
    );
}

#[test]
fn a_login_is_masked_and_stays_with_its_url() {
    let server = Guarded::start(&oauth().fault("auth/token-in-query"), "");
    as_client(&server, &[]).exits(0);
    let token = token(&server);
    let echo = serde_json::json!({"text": format!("{token} specimen-client-secret")}).to_string();
    server.run(&["call", "echo", "--args", &echo]).exits(0).says("[masked] [masked]");
    assert_eq!(
        found(server.check(&["--only", "auth"]).omits(&token)),
        ["error auth/token-in-query"]
    );
    let other = site(|head| {
        reply(if head.contains("authorization") { "418 Leaked" } else { "401 No" }, "")
    });
    server.workspace.run(["list", &format!("{other}/mcp")]).exits(3).says("HTTP 401");
}

#[test]
fn runs_that_find_the_token_expired_share_one_refresh() {
    each_case([false, true], |&is_client| {
        let server = Guarded::start(&oauth().with("--first-token-life", 0), "");
        if is_client { as_client(&server, &[]) } else { sign_in(&mut login(&server, &[])) }
            .exits(0);
        let first = token(&server);
        each_case(0..3, |_| {
            server.run(&["list"]).exits(0);
        });
        assert_ne!(token(&server), first);
    });
}

#[test]
fn a_token_that_ends_early_is_renewed_and_a_spent_login_says_so() {
    let server = Guarded::start(&oauth(), "");
    sign_in(&mut login(&server, &[])).exits(0);
    let mut record = stored(&server);
    record["grant"]["access_token"] = "withdrawn-token".into();
    let write = |record: &Value| std::fs::write(&files(&server)[0], record.to_string()).unwrap();
    write(&record);
    server.run(&["list"]).exits(0);
    // That used up the refresh token.
    write(&record);
    server.run(&["list"]).exits(3).says("could not be renewed").says("invalid_grant");
    record["format"] = 2.into();
    write(&record);
    server.run(&["list"]).exits(2).says("upgrade mcprove");
    write(&Value::Null);
    server.run(&["list"]).exits(2).says("it is damaged");
    server.run(&["logout"]).exits(0).says("did not revoke");
}

#[test]
fn an_identity_has_a_login_of_its_own() {
    let reader = "[servers.guarded.identities.reader]\nlogin = true\nmay_not_read = ['notebook://sample.bin']";
    let server = Guarded::start(&oauth(), reader);
    as_client(&server, &["--identity", "raeder"]).exits(2).says("no identity `raeder`");
    as_client(&server, &["--identity", "reader", "--scope", "notes:read"]).exits(0);
    server.run(&["list"]).exits(3);
    stands(&server.check(&["--only", "auth"]), "auth/boundary", "pass");
    as_client(&server, &["--identity", "reader", "--scope", "notes:read notes:write"]).exits(0);
    stands(&server.check(&["--only", "auth"]), "auth/boundary", "fail");
}

#[test]
fn a_server_that_cannot_be_trusted_gets_no_login() {
    let amended = |change: &str| oauth().with("--metadata", change);
    let cases: [(Specimen, &[&str], i32, &str); 9] = [
        (oauth().fault("auth/bad-metadata"), &[], 3, "about another resource"),
        (oauth().fault("auth/bad-metadata:issuer"), &[], 3, "claims to be that of"),
        (oauth().fault("auth/bad-metadata:pkce"), &[], 3, "does not offer PKCE"),
        (
            amended(r#"issuer token_endpoint "http://another.invalid/token""#),
            &[],
            3,
            "not at an HTTPS URL",
        ),
        (
            amended(r#"issuer authorization_endpoint "file:///page.html""#),
            &[],
            3,
            "not at an HTTPS URL",
        ),
        (oauth(), &["--issuer", "https://another.invalid"], 3, "not https://another.invalid"),
        (oauth(), &["--scope", "everything"], 3, "invalid_scope"),
        (oauth().fault("auth/no-registration"), &[], 2, "--client-id"),
        (Specimen::on(Http), &[], 3, "publishes no OAuth metadata"),
    ];
    each_case(cases, |(specimen, options, code, advice)| {
        let server = Guarded::start(specimen, "");
        sign_in(&mut login(&server, options)).exits(*code).says(advice);
        assert!(files(&server).is_empty());
    });
}

#[test]
fn only_the_awaited_answer_of_the_issuer_counts() {
    let server = Guarded::start(&oauth(), "");
    let changed =
        |url: &url::Url, old: &str, new: &str| url.as_str().replace(old, new).parse().unwrap();
    let run = sign_in_with(&mut login(&server, &[]), |callback| {
        assert!(visit(&changed(&callback, "state=", "state=x")).starts_with("HTTP/1.1 400"));
        visit(&callback);
    });
    run.exits(0);
    for replacement in ["iss=x", "other="] {
        let run = sign_in_with(&mut login(&server, &[]), |callback| {
            drop(visit(&changed(&callback, "iss=", replacement)))
        });
        run.exits(3).says("does not come from");
    }
}

#[test]
fn a_secret_follows_no_redirect_and_is_not_repeated() {
    let (heard, heads) = std::sync::mpsc::channel();
    let other = site(move |head| {
        heard.send(head.to_owned()).unwrap();
        reply("404 Not Found", "")
    });
    let refusal =
        r#"{"error": "invalid_client", "error_description": "not specimen-client-secret"}"#;
    let endpoint =
        site(move |_| reply(&format!("307 Elsewhere\r\nLocation: {other}/token"), refusal));
    let server = Guarded::start(
        &oauth().with("--metadata", format!(r#"issuer token_endpoint "{endpoint}/token""#)),
        "",
    );
    as_client(&server, &[]).exits(3).says("HTTP 307 (invalid_client: not [masked])");
    assert_eq!(heads.try_iter().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_keyring_holds_the_tokens_where_there_is_one() {
    let server = Guarded::start(&oauth(), "");
    let with_path = |args: &[&str]| {
        Run::of(
            server
                .workspace
                .command(MCPROVE)
                .env("PATH", server.workspace.path(""))
                .args(args)
                .arg("guarded"),
        )
    };
    let sign_in = [&["login", "--client-credentials"], &PRESET[..]].concat();
    with_path(&sign_in).exits(0).says("state/logins");
    // A shell writes it, since a file that this process has open for writing cannot be run.
    let script = "#!/bin/sh\nPATH=/usr/bin:/bin\ncase $1 in store) cat >vault;; lookup) cat vault;; clear) rm vault;; esac";
    let install = ["-c", r#"echo "$0" >secret-tool; chmod +x secret-tool"#, script];
    Run::of(server.workspace.command("sh").args(install)).exits(0);
    with_path(&sign_in).exits(0).says("in the keyring");
    assert_eq!(stored(&server)["grant"], Value::Null);
    with_path(&["list"]).exits(0);
    with_path(&["logout"]).exits(0).says("revoked");
    assert!(!server.workspace.path("vault").exists());
}
