//! What the verbs in tool names mean.

use std::collections::HashMap;
use std::sync::LazyLock;

/// What a tool does, by the verb of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    List,
    Get,
    Search,
    Create,
    Update,
    Delete,
    Open,
    Close,
    Run,
    Other,
}

/// How much a word in a name says about side effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Force {
    /// Reads, and is hardly ever a noun: `get`.
    Getter,
    /// Reads, but may be the thing acted on: the `list` of `list_push`.
    Reader,
    /// Says neither: `convert`.
    Neutral,
    /// More often a thing than an order to change one: the `build` of `build_status`.
    NounFirst,
    /// Writes unless a reading verb makes it a noun: the `post` of `get_post`.
    VerbFirst,
    /// Writes or runs wherever it stands: `delete`.
    Writer,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Verb {
    pub(super) action: Action,
    pub(super) force: Force,
}

impl Verb {
    pub(super) fn reads(self) -> bool {
        matches!(self.force, Force::Getter | Force::Reader)
    }

    pub(super) fn writes(self) -> bool {
        matches!(self.force, Force::NounFirst | Force::VerbFirst | Force::Writer)
    }
}

const VERBS: &[(Force, Action, &str)] = &[
    (Force::Getter, Action::Get, "get retrieve describe read fetch show inspect"),
    (Force::Getter, Action::List, "enumerate"),
    (Force::Getter, Action::Search, "find"),
    (Force::Reader, Action::List, "list ls"),
    (Force::Reader, Action::Search, "search query lookup grep"),
    (Force::Reader, Action::Get, "view count peek whoami"),
    (Force::Neutral, Action::Get, "check download export preview browse"),
    (Force::Neutral, Action::Open, "open"),
    (
        Force::Neutral,
        Action::Other,
        "analyze analyse calculate compare compute convert echo explain extract generate navigate \
         parse render select summarize take translate validate verify wait",
    ),
    (
        Force::NounFirst,
        Action::Create,
        "book bookmark comment draft log order record release schedule store backup star follow like \
         vote tweet reserve",
    ),
    (Force::NounFirst, Action::Update, "flag index label link tag transition type change pin lock"),
    (Force::NounFirst, Action::Run, "build call charge trade transfer refund swap pull scale"),
    (
        Force::VerbFirst,
        Action::Create,
        "post commit import upload fork clone copy duplicate invite reply share new purchase mint place",
    ),
    (
        Force::VerbFirst,
        Action::Update,
        "update patch edit merge push set put move sync mark archive upgrade rollback checkout \
         switch grant fix stash rebase refresh increment decrement",
    ),
    (Force::VerbFirst, Action::Delete, "trash pop"),
    (Force::VerbFirst, Action::Open, "start launch login begin init"),
    (Force::VerbFirst, Action::Close, "stop close end pause complete finish"),
    (Force::VerbFirst, Action::Run, "run deploy trigger eval click press drag fill retry dispatch"),
    (
        Force::Writer,
        Action::Create,
        "create add insert make mkdir register append publish submit save provision allocate enqueue \
         ingest remember subscribe",
    ),
    (
        Force::Writer,
        Action::Update,
        "modify write overwrite upsert replace rename assign unassign attach detach enable disable \
         toggle approve reject accept decline configure alter manage mutate apply restore revert \
         resize activate deactivate unlock unarchive unpin unstar unfollow unpublish migrate rotate \
         reindex acknowledge ack dismiss promote ban kick mute reopen undo chmod chown regenerate",
    ),
    (
        Force::Writer,
        Action::Delete,
        "delete del remove rm rmdir drop destroy erase purge wipe truncate clear prune reset revoke \
         uninstall unlink unset unregister unsubscribe flush forget discard evict cleanup clean nuke \
         dequeue consume burn expire invalidate",
    ),
    (Force::Writer, Action::Open, "connect initialize spawn resume authenticate"),
    (Force::Writer, Action::Close, "disconnect logout quit kill terminate shutdown abort cancel"),
    (
        Force::Writer,
        Action::Run,
        "execute exec evaluate invoke send install restart reboot rerun redeploy pay buy sell \
         withdraw notify broadcast",
    ),
];

/// The meaning of a lower-case word in its base form.
pub(super) fn verb(word: &str) -> Option<Verb> {
    static INDEX: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
        VERBS
            .iter()
            .flat_map(|&(force, action, words)| {
                words.split(' ').map(move |word| (word, Verb { action, force }))
            })
            .collect()
    });
    INDEX.get(word).copied()
}

pub(crate) fn is_verb(word: &str) -> bool {
    verb(word).is_some_and(|verb| verb.force != Force::NounFirst)
}
