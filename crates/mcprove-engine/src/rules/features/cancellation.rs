//! Cancellation, in both directions. `protocol/crash` has the server that one brings down.

use mcprove_wire::Transport;

use super::audit::{Audit, Witness, duties};
use crate::message::dialogue::{Dialogue, Round, SUBSCRIPTION_ID, Turn};
use crate::rule::{Judge, Need};
use crate::{Rule, Severity};

duties! { ROWS:

    SILENCE ["cancel-no-further-messages"] Warning "Stop the work when its request is cancelled, and send nothing more for it.";
    OWN_REQUESTS ["cancel-own-requests-only"] Error "Cancel only a request that the server itself sent, by that request's id. To end a client's request, answer it with an error.";
    LISTEN_ONLY ["cancel-server-listen-only"] Error "Send `notifications/cancelled` only to end a subscription. To end another request, answer it with an error.";
}

pub(super) static CANCELLATION: Rule = Rule {
    id: "protocol/cancellation",
    severity: Severity::Error,
    summary: "The server cancels a request that is not its to cancel, or goes on with one that was cancelled",
    why: "The client may abandon the wrong request, or gets messages that it can no longer place. A message counts as late only once a request sent after the cancellation has been answered.",
    fix: "Cancel only the server's own requests, and fall silent on a cancelled one.",
    requirements: ROWS,
    judge: Judge::Live(&[Need::Protocol, Need::Features, Need::Calls], |seen, findings| {
        Audit::each(seen, findings, "no running request was cancelled", judge)
    }),
};

fn judge(audit: &mut Audit, dialogue: &Dialogue) {
    for turn in dialogue.heard("notifications/cancelled") {
        let id = &turn.params()["requestId"];
        let mut earlier = dialogue.said.iter().take_while(|request| request.index < turn.index);
        let is_own = !id.is_null() && earlier.any(|request| request.message["id"] == *id);
        audit.check(OWN_REQUESTS, turn, is_own, "the server cancels a request that it never sent");
        let mut listens =
            dialogue.rounds.iter().filter(|round| round.method() == "subscriptions/listen");
        let is_listen = listens.any(|round| round.id() == id);
        audit.check(
            LISTEN_ONLY,
            turn,
            is_listen,
            "the server cancels something that is no subscription",
        );
    }
    for told in dialogue.told.iter().filter(|turn| turn.method() == "notifications/cancelled") {
        let mut rounds = dialogue.rounds.iter();
        let cancelled = rounds.find(|round| *round.id() == told.params()["requestId"]);
        if let Some(round) = cancelled.filter(|round| round.was_pending_at(told)) {
            aftermath(audit, dialogue, round, told);
        }
    }
}

fn aftermath(audit: &mut Audit, dialogue: &Dialogue, round: &Round, cancellation: &Turn) {
    let later = dialogue.rounds.iter().filter(|later| later.request.index > cancellation.index);
    let Some(known_by) = later.filter_map(|later| later.reply).map(|reply| reply.index).min()
    else {
        return;
    };
    // An error says that the cancellation was honoured, and a closing result may end a subscription.
    let finished = round.result().is_some() && round.method() != "subscriptions/listen";
    let response = round.reply.filter(|reply| finished && reply.index > known_by);

    if dialogue.transport != Transport::Stdio {
        return;
    }
    let token = round.request.meta("progressToken");
    let notification = dialogue.said.iter().find(|turn| {
        let is_progress = !token.is_null() && turn.params()["progressToken"] == *token;
        turn.index > known_by && (is_progress || turn.meta(SUBSCRIPTION_ID) == round.id())
    });
    let late = notification.copied().or(response);
    let witness = Witness::during(round, late.as_ref().unwrap_or(cancellation));
    let breach = "the server goes on sending messages for a request that was cancelled";
    audit.check(SILENCE.unsure(), witness, late.is_none(), breach);
}
