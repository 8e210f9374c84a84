//! Tokens that a server must not take.

use mcprove_wire::Revision;

use super::Guarded;
use crate::finding::Findings;
use crate::observations::Observations;
use crate::probes::auth::{Gate, Knock, Pass};
use crate::prose::list;
use crate::rule::{Judge, Judged, Need, Unobserved};
use crate::{Evidence, Rule, Severity};

const NEEDS_WORD: &str = "bad tokens go beyond this machine only with --authorized";
const NEEDS_CREDENTIALS: &str =
    "needs credentials that work: run `mcprove login`, or pass --header";

pub(super) static TOKEN_ACCEPTED: Rule = Rule {
    id: "auth/token-accepted",
    severity: Severity::Error,
    summary: "A protected server accepts a made-up, expired or wrong-audience token, or none on some method",
    why: "Anyone can then use the server. Expiry and audience take real tokens, given under `bad_tokens` in the config. A server that opens to anyone and guards only some operations is within its rights; an anonymous identity says which those must be.",
    fix: "Verify the token's signature, issuer, expiry and audience on every request, whatever its method or session.",
    requirements: &[
        "auth-missing-token-401",
        "auth-invalid-token-401",
        "auth-every-request-checked",
        "auth-audience-validated",
    ],
    judge: Judge::Live(&[Need::Authorization], token_accepted),
};

fn row(knock: &Knock) -> Option<&'static str> {
    match knock.pass {
        Pass::None if knock.in_session => Some("auth-every-request-checked"),
        Pass::None => Some("auth-missing-token-401"),
        Pass::WrongAudience => Some("auth-audience-validated"),
        Pass::InQuery => None,
        _ => Some("auth-invalid-token-401"),
    }
}

/// Whether the server said yes or no.
pub(super) fn is_answered(knock: &Knock) -> bool {
    !knock.exchange.timed_out()
        && knock.exchange.status().is_some_and(|status| status != 429 && status < 502)
}

/// The JSON-RPC method, or else that of HTTP.
fn method(knock: &Knock) -> &str {
    match (knock.exchange.method(), &knock.exchange.http) {
        ("", Some(http)) => &http.method,
        (method, _) => method,
    }
}

fn token_accepted(seen: &Observations, findings: &mut Findings) -> Judged {
    let gate = Guarded::of(seen)?.gate;
    for knock in gate.knocks.iter().filter(|knock| is_answered(knock)) {
        findings.checked(row(knock).as_slice(), knock.revision);
    }
    let taken: Vec<&Knock> =
        gate.knocks.iter().filter(|knock| knock.served && knock.pass != Pass::None).collect();
    let takes = |pass: Pass| taken.iter().any(|knock| knock.pass == pass);
    for (knock, row) in taken.iter().filter_map(|knock| Some((knock, row(knock)?))) {
        // A server that verifies nothing takes the subtler forgeries too, for the same cause.
        let cause = match knock.pass {
            _ if takes(Pass::MadeUp) => Pass::MadeUp,
            Pass::Unsigned if takes(Pass::BadSignature) => Pass::BadSignature,
            pass => pass,
        };
        let draft =
            findings.report(cause.describe(), format!("the server accepts {}", cause.describe()));
        draft.breaks(row, knock.revision);
        if knock.pass == cause {
            draft.evidence_once(|| {
                Evidence::exchange(&knock.exchange, format!("sent with {}", cause.describe()))
            });
        }
    }
    let open: Vec<&Knock> = gate
        .knocks
        .iter()
        .filter(|knock| knock.served && knock.pass == Pass::None && should_be_guarded(gate, knock))
        .collect();
    let mut methods: Vec<String> =
        open.iter().map(|knock| format!("`{}`", method(knock))).collect();
    methods.sort();
    methods.dedup();
    let sessions_are_guarded =
        gate.knocks.iter().any(|knock| knock.in_session && knock.exchange.status() == Some(401));
    let message = if sessions_are_guarded || open.iter().any(|knock| !knock.in_session) {
        format!("the server asks for a token, but serves {} without one", list(methods))
    } else {
        format!("a session id stands in for the token on {}", list(methods))
    };
    for knock in open {
        let draft =
            findings.report("no token", &message).breaks("auth-missing-token-401", knock.revision);
        draft.evidence(Evidence::exchange(&knock.exchange, "sent with no token"));
        if knock.in_session {
            draft.breaks("auth-every-request-checked", knock.revision);
        }
    }
    if !gate.rough {
        Err(Unobserved::skipped(NEEDS_WORD))
    } else if let Some(lost) =
        gate.knocks.iter().find(|knock| knock.pass == Pass::MadeUp && !is_answered(knock))
    {
        Err(Unobserved::inconclusive(format!("the probe got {}", lost.exchange.summary())))
    } else if !gate.has_credentials || seen.openings.is_empty() {
        Err(Unobserved::inconclusive(format!(
            "made-up tokens are refused, and the rest {NEEDS_CREDENTIALS}"
        )))
    } else {
        Ok(())
    }
}

/// Whether the server's own refusals show that it did not mean to serve this to anyone.
fn should_be_guarded(gate: &Gate, knock: &Knock) -> bool {
    let anonymous =
        || gate.knocks.iter().filter(|other| other.pass == Pass::None && !other.in_session);
    let is_refused = |name: &str, revision: Option<Revision>| {
        let mut same = anonymous().filter(|other| {
            method(other) == name && revision.is_none_or(|only| only == other.revision)
        });
        same.any(|other| matches!(other.exchange.status(), Some(401 | 403)))
    };
    let front_is_shut = gate.refusals.iter().any(|(_, refusal)| match refusal.method() {
        // A list of public methods may simply be older than this one.
        "server/discover" => {
            !anonymous().any(|other| other.served && method(other) == "initialize")
        }
        method => matches!(method, "initialize" | ""),
    });
    match method(knock) {
        "initialize" | "server/discover" => false,
        "tools/call" if is_refused("tools/list", Some(knock.revision)) => true,
        "resources/read" if is_refused("resources/list", Some(knock.revision)) => true,
        name => front_is_shut || is_refused(name, None),
    }
}

pub(super) static TOKEN_IN_QUERY: Rule = Rule {
    id: "auth/token-in-query",
    severity: Severity::Error,
    summary: "A token in the query string is accepted",
    why: "URLs end up in logs, histories and `Referer` headers, and a server that takes a token there invites clients to put it there.",
    fix: "Read the token from the `Authorization` header alone.",
    requirements: &["auth-no-query-token"],
    judge: Judge::Live(&[Need::Authorization], token_in_query),
};

fn token_in_query(seen: &Observations, findings: &mut Findings) -> Judged {
    let gate = Guarded::of(seen)?.gate;
    if !gate.has_credentials || seen.openings.is_empty() {
        return Err(Unobserved::inconclusive(NEEDS_CREDENTIALS));
    }
    let knocks: Vec<&Knock> =
        gate.knocks.iter().filter(|knock| knock.pass == Pass::InQuery).collect();
    for knock in knocks.iter().filter(|knock| is_answered(knock)) {
        findings.checked(&["auth-no-query-token"], knock.revision);
        if knock.served {
            findings
                .report("query", "the server accepts the token as `access_token` in the query")
                .breaks("auth-no-query-token", knock.revision)
                .evidence_once(|| {
                    Evidence::exchange(&knock.exchange, "the URL had the token, and no header did")
                });
        }
    }
    match knocks.first() {
        None if !gate.rough => {
            Err(Unobserved::skipped("a token goes in a remote URL only with --authorized"))
        }
        None => Err(Unobserved::skipped("the credentials are no bearer token")),
        Some(knock) if !is_answered(knock) => {
            Err(Unobserved::inconclusive(format!("the probe got {}", knock.exchange.summary())))
        }
        Some(_) => Ok(()),
    }
}
