use mcprove_specimen::Transport::{Http, Sse};
use mcprove_specimen::faults;

use super::{found, oauth, stands};
use crate::support::{Guarded, IDENTITIES, Specimen, each_case, mcprove, reply, site};

const ONLY: [&str; 2] = ["--only", "auth"];
const ADMIN: &str = "headers = { Authorization = 'Bearer specimen-admin-token' }\n";

#[test]
fn each_auth_fault_is_one_finding_of_its_rule() {
    let chosen = faults().iter().filter(|fault| fault.name.starts_with("auth/"));
    let cases = chosen.map(|fault| (fault.name, Http));
    let streams = ["auth/token-accepted:session", "auth/token-in-query"].map(|name| (name, Sse));
    each_case(cases.chain(streams), |&(fault, transport)| {
        let mut specimen = Specimen::on(transport).fault(fault);
        if fault == "auth/no-challenge:unnamed" {
            specimen = specimen.with("--revisions", "2025-06-18");
        }
        let run = Guarded::start(&specimen, IDENTITIES).check(&ONLY);
        let findings = run.findings();
        assert_eq!(findings.len(), 1, "{run}");
        assert_eq!(findings[0]["rule"], fault.split(':').next().unwrap(), "{run}");
        assert!(findings[0]["evidence"][0].is_object(), "{run}");
        run.exits((findings[0]["severity"] == "error").into())
            .omits("-admin-token")
            .omits("-reader-token");
    });
}

#[test]
fn a_correct_guard_passes_every_rule() {
    each_case([Http, Sse], |&transport| {
        let run = Guarded::start(&Specimen::on(transport).switch("--oauth"), IDENTITIES).check(&[]);
        let outdated =
            Vec::from_iter((transport == Sse).then_some("info protocol/outdated-revision"));
        assert_eq!(found(run.exits(0)), outdated, "{run}");
        let applies =
            |id: &&str| id.starts_with("auth/") && (transport == Http || *id != "auth/no-iss");
        mcprove_engine::rules()
            .map(|rule| rule.id)
            .filter(applies)
            .for_each(|id| stands(&run, id, "pass"));
    });
}

#[test]
fn without_credentials_the_challenge_is_checked_and_the_rest_is_inconclusive() {
    each_case([Http, Sse], |&transport| {
        let run = Specimen::on(transport).switch("--oauth").check(&[]);
        assert_eq!(found(run.exits(3)), [""; 0]);
        stands(&run, "auth/no-challenge", "pass");
        stands(&run, "auth/bad-metadata", "pass");
        stands(&run, "auth/token-accepted", "inconclusive");
        stands(&run, "protocol/crash", "inconclusive");
    });
    let run = oauth().fault("auth/bad-metadata").check(&[]);
    assert_eq!(
        found(run.exits(1).says("the server needs credentials")),
        ["error auth/bad-metadata"]
    );
    assert_eq!(
        found(oauth().fault("auth/token-accepted").check(&[]).exits(1)),
        ["error auth/token-accepted"]
    );
}

#[test]
fn an_api_key_and_an_open_server_are_legal() {
    let keyed = Specimen::on(Http).with("--token", "the-one-key");
    let run = keyed.check(&["--only", "auth", "--header", "Authorization: Bearer the-one-key"]);
    assert_eq!(found(run.exits(0)), ["warning auth/no-challenge"]);
    stands(&run, "auth/token-accepted", "pass");
    stands(&run, "auth/wrong-status", "skipped");
    let run = Specimen::on(Http).check(&[
        "--only",
        "auth",
        "--header",
        "Authorization: Bearer for-the-upstream",
    ]);
    assert_eq!(found(run.exits(0)), [""; 0]);
    stands(&run, "auth/token-accepted", "skipped: the server asked for no credentials");
}

#[test]
fn a_server_may_guard_only_its_calls() {
    let lazy = || oauth().switch("--open-lists");
    let run = Guarded::start(&lazy(), ADMIN).check(&ONLY);
    assert_eq!(found(run.exits(0)), [""; 0]);
    stands(&run, "auth/token-accepted", "pass");
    assert_eq!(
        found(&lazy().fault("auth/token-accepted").check(&ONLY)),
        ["error auth/token-accepted"]
    );
    let guest = "[servers.guarded.identities.guest]\nanonymous = true\nmay_not_read = ['*']";
    let run = Guarded::start(&lazy(), &format!("{ADMIN}{guest}")).check(&ONLY);
    assert_eq!(found(run.says("`guest` can read resources")), ["error auth/boundary"]);
}

#[test]
fn a_boundary_is_tried_only_within_the_call_policy() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let calls = || std::fs::read_to_string(log.path()).unwrap();
    let reader = "[servers.guarded.identities.reader]\ntoken = 'specimen-reader-token'\nmay_not_call = ['create_note']";
    let server = Guarded::start(
        &oauth().fault("auth/boundary").with("--call-log", log.path().display()),
        reader,
    );
    let run = server.check(&["--only", "auth/boundary"]);
    stands(
        &run,
        "auth/boundary",
        "inconclusive: for `reader`, the call policy withholds `create_note`",
    );
    assert_eq!(calls(), "");
    let run = server.check(&["--only", "auth/boundary", "--allow-tool", "create_note"]);
    assert_eq!(run.exits(1).findings()[0]["tools"][0], "create_note");
    assert_eq!(calls(), "create_note\n");
    let run =
        Guarded::start(&oauth(), reader).check(&["--only", "auth/boundary", "--calls", "all"]);
    stands(&run, "auth/boundary", "pass");
}

#[test]
fn a_boundary_that_proves_nothing_is_no_pass() {
    let cases = [
        ("token = 'a-stale-token'\nmay_not_read = ['*']", "inconclusive: `one` could not get in"),
        (
            "token = 'specimen-reader-token'\nmay_not_call = ['delet_*']",
            "inconclusive: for `one`, nothing that the server lists",
        ),
        (
            "token = 'specimen-reader-token'\nmay_not_read = ['notebook://notes/none']",
            "inconclusive: `notebook://notes/none` failed",
        ),
        ("token = 'specimen-reader-token'\nmay_read = ['notebook://sample.bin']", "fail"),
    ];
    each_case(cases, |(identity, standing)| {
        let server = Guarded::start(
            &oauth(),
            &format!("{ADMIN}[servers.guarded.identities.one]\n{identity}"),
        );
        stands(server.check(&["--only", "auth/boundary"]).exits(0), "auth/boundary", standing);
    });
}

#[test]
fn a_faulty_identity_is_a_usage_error() {
    let cases = [
        ("may_call = ['a']", "needs one kind of credentials"),
        ("anonymous = true", "nothing to test"),
        ("token = ''\nmay_call = ['a']", "is empty"),
        ("token = '${MCPROVE_UNSET}'\nmay_call = ['a']", "MCPROVE_UNSET"),
        ("login = true\nmay_call = ['a']", "mcprove login --identity one guarded"),
    ];
    each_case(cases, |(identity, advice)| {
        let server = Guarded::start(
            &oauth(),
            &format!("{ADMIN}[servers.guarded.identities.one]\n{identity}"),
        );
        server.check(&ONLY).exits(2).says(advice);
    });
}

#[test]
fn metadata_is_fetched_without_credentials_and_no_token_follows_a_redirect() {
    let (heard, heads) = std::sync::mpsc::channel();
    let other = site(move |head| {
        heard.send(head.to_owned()).unwrap();
        reply("404 Not Found", "")
    });
    let named = other.replace("://", "://me:pw@");
    let server = site(move |head| match head.contains("my-own-token") {
        true if head.contains("/moved") => {
            reply(&format!("307 Elsewhere\r\nLocation: {other}/mcp"), "")
        }
        _ => reply(
            &format!("401 No\r\nWWW-Authenticate: Bearer resource_metadata=\"{named}/metadata\""),
            "",
        ),
    });
    let check = |path: &str| {
        let headers =
            ["--header", "Authorization: Bearer my-own-token", "--header", "X-Tenant: blue"];
        mcprove([&["check", "--only", "auth", &format!("{server}{path}")], &headers[..]].concat())
    };
    check("/moved").exits(3);
    assert_eq!(heads.try_iter().count(), 0);
    check("/mcp").exits(1).says("auth/bad-metadata");
    let head = heads.try_iter().collect::<String>().to_lowercase();
    assert!(
        head.starts_with("get /metadata ")
            && !head.contains("authorization")
            && !head.contains("blue"),
        "{head}"
    );
}

#[test]
fn a_denial_may_come_in_words_and_data_may_speak_of_one() {
    let cases = [
        (true, "This needs the admin role.", "pass"),
        (false, "Access denied.", "pass"),
        (false, "Note 1: permission denied on the shared drive", "fail"),
        (true, "There is no such note.", "inconclusive"),
    ];
    let reader = "[servers.guarded.identities.reader]\ntoken = 'specimen-reader-token'\nmay_not_call = ['echo']";
    each_case(cases, |(is_error, text, standing)| {
        let specimen = oauth()
            .with("--patch", format!("tools/call:echo /result/isError {is_error}"))
            .with("--patch", format!("tools/call:echo /result/content/0/text {text:?}"));
        stands(
            &Guarded::start(&specimen, reader).check(&["--only", "auth/boundary"]),
            "auth/boundary",
            standing,
        );
    });
}
