//! The members that each message must or may have. Unknown members, and those of later revisions, are legal.

use mcprove_wire::Revision::{
    self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28,
};

#[derive(Debug)]
pub(super) enum Layout {
    Any,
    Text,
    Flag,
    Number,
    Integer,
    /// An integer from 0.
    Count,
    /// A number from 0 to 1.
    Share,
    /// A string or an integer.
    Id,
    Base64,
    OneOf(&'static [&'static str]),
    List(&'static Layout),
    Object(&'static [Member]),
    /// An object whose members are all objects.
    Settings,
    /// An object whose `type` picks one of `CONTENT_TYPES`.
    Content,
    /// An object with `text` or `blob`.
    ResourceContents,
}

#[derive(Debug)]
pub(super) struct Member {
    pub name: &'static str,
    pub layout: Layout,
    pub required: bool,
    pub since: Revision,
    pub until: Revision,
}

const fn may(name: &'static str, layout: Layout) -> Member {
    Member { name, layout, required: false, since: V2024_11_05, until: Revision::CURRENT }
}

const fn must(name: &'static str, layout: Layout) -> Member {
    Member { required: true, ..may(name, layout) }
}

impl Member {
    const fn since(self, since: Revision) -> Self {
        Self { since, ..self }
    }

    const fn until(self, until: Revision) -> Self {
        Self { until, ..self }
    }
}

use Layout::{
    Any, Base64, Content, Count, Flag, Id, Integer, List, Number, Object, OneOf, ResourceContents,
    Share, Text,
};

const OBJECT: Layout = Object(&[]);
const ROLE: Layout = OneOf(&["user", "assistant"]);
const META: Member = may("_meta", OBJECT).since(V2025_06_18);
const TITLE: Member = may("title", Text).since(V2025_06_18);
const DESCRIPTION: Member = may("description", Text);
const MIME_TYPE: Member = may("mimeType", Text);
const NEXT_CURSOR: Member = may("nextCursor", Text);
const TTL: Member = must("ttlMs", Count).since(V2026_07_28);
const CACHE_SCOPE: Member = must("cacheScope", OneOf(&["public", "private"])).since(V2026_07_28);
const ICON: Layout = Object(&[
    must("src", Text),
    MIME_TYPE,
    may("sizes", List(&Text)),
    may("theme", OneOf(&["light", "dark"])),
]);
const ICONS: Member = may("icons", List(&ICON)).since(V2025_11_25);
const AUDIENCE: Layout = Object(&[
    may("audience", List(&ROLE)),
    may("priority", Share),
    may("lastModified", Text).since(V2025_06_18),
]);
const ANNOTATIONS: Member = may("annotations", AUDIENCE);

const IDENTITY: Layout = Object(&[
    must("name", Text),
    must("version", Text),
    TITLE,
    DESCRIPTION.since(V2025_11_25),
    may("websiteUrl", Text).since(V2025_11_25),
    ICONS,
]);
const CHANGING: Layout = Object(&[may("listChanged", Flag)]);
const SUBSCRIBABLE: Layout = Object(&[may("listChanged", Flag), may("subscribe", Flag)]);
const CAPABILITIES: Layout = Object(&[
    may("tools", CHANGING),
    may("prompts", CHANGING),
    may("resources", SUBSCRIBABLE),
    may("logging", OBJECT),
    may("experimental", Layout::Settings),
    may("completions", OBJECT).since(V2025_03_26),
    may("extensions", Layout::Settings).since(V2026_07_28),
]);

const HINTS: Layout = Object(&[
    may("title", Text),
    may("readOnlyHint", Flag),
    may("destructiveHint", Flag),
    may("idempotentHint", Flag),
    may("openWorldHint", Flag),
]);
/// Without its schemas, which `contract/invalid-schema` judges.
const TOOL: Layout = Object(&[
    must("name", Text),
    DESCRIPTION,
    TITLE,
    may("annotations", HINTS).since(V2025_03_26),
    ICONS,
    META,
]);
const PROMPT_ARGUMENT: Layout =
    Object(&[must("name", Text), DESCRIPTION, TITLE, may("required", Flag)]);
const PROMPT: Layout = Object(&[
    must("name", Text),
    DESCRIPTION,
    TITLE,
    may("arguments", List(&PROMPT_ARGUMENT)),
    ICONS,
    META,
]);
const RESOURCE: &[Member] = &[
    must("uri", Text),
    must("name", Text),
    DESCRIPTION,
    TITLE,
    MIME_TYPE,
    may("size", Integer),
    ANNOTATIONS,
    ICONS,
    META,
];
const TEMPLATE: Layout = Object(&[
    must("uriTemplate", Text),
    must("name", Text),
    DESCRIPTION,
    TITLE,
    MIME_TYPE,
    ANNOTATIONS,
    ICONS,
    META,
]);
const MEDIA: &[Member] = &[must("data", Base64), must("mimeType", Text), ANNOTATIONS, META];
const PROMPT_MESSAGE: Layout = Object(&[must("role", ROLE), must("content", Content)]);
const COMPLETION: Layout =
    Object(&[must("values", List(&Text)), may("total", Integer), may("hasMore", Flag)]);

pub(super) const TEXT_CONTENTS: &[Member] =
    &[must("uri", Text), MIME_TYPE, must("text", Text), META];
pub(super) const BLOB_CONTENTS: &[Member] =
    &[must("uri", Text), MIME_TYPE, must("blob", Base64), META];
pub(super) const CONTENT_TYPES: &[(&str, Revision, &[Member])] = &[
    ("text", V2024_11_05, &[must("text", Text), ANNOTATIONS, META]),
    ("image", V2024_11_05, MEDIA),
    ("audio", V2025_03_26, MEDIA),
    ("resource", V2024_11_05, &[must("resource", ResourceContents), ANNOTATIONS, META]),
    ("resource_link", V2025_06_18, RESOURCE),
];

const ERROR: Layout = Object(&[must("code", Integer), must("message", Text)]);
const RESULT_META: Layout =
    Object(&[may("io.modelcontextprotocol/serverInfo", IDENTITY).since(V2026_07_28)]);
const RESULT: Layout =
    Object(&[must("resultType", Text).since(V2026_07_28), may("_meta", RESULT_META)]);
const VERSION: Member = must("jsonrpc", OneOf(&["2.0"]));
pub(super) const SUCCESS: &[Member] = &[VERSION, must("result", RESULT)];
pub(super) const FAILURE: &[Member] = &[VERSION, must("error", ERROR)];
pub(super) const CALL: &[Member] =
    &[VERSION, must("method", Text), may("id", Id), may("params", OBJECT)];

/// The members of a final result, by the method that it answers.
pub(super) const RESULTS: &[(&str, &[Member])] = &[
    (
        "initialize",
        &[
            must("protocolVersion", Text),
            must("capabilities", CAPABILITIES),
            must("serverInfo", IDENTITY),
            may("instructions", Text),
        ],
    ),
    (
        "server/discover",
        &[
            must("supportedVersions", List(&Text)),
            must("capabilities", CAPABILITIES),
            may("instructions", Text),
            TTL,
            CACHE_SCOPE,
        ],
    ),
    ("tools/list", &[must("tools", List(&TOOL)), NEXT_CURSOR, TTL, CACHE_SCOPE]),
    ("prompts/list", &[must("prompts", List(&PROMPT)), NEXT_CURSOR, TTL, CACHE_SCOPE]),
    (
        "resources/list",
        &[must("resources", List(&Object(RESOURCE))), NEXT_CURSOR, TTL, CACHE_SCOPE],
    ),
    (
        "resources/templates/list",
        &[must("resourceTemplates", List(&TEMPLATE)), NEXT_CURSOR, TTL, CACHE_SCOPE],
    ),
    ("resources/read", &[must("contents", List(&ResourceContents)), TTL, CACHE_SCOPE]),
    ("prompts/get", &[must("messages", List(&PROMPT_MESSAGE)), DESCRIPTION]),
    ("completion/complete", &[must("completion", COMPLETION)]),
    (
        "tools/call",
        &[
            must("content", List(&Content)),
            may("isError", Flag),
            may("structuredContent", OBJECT).since(V2025_06_18).until(V2025_11_25),
        ],
    ),
];

const LEVEL: Layout =
    OneOf(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);

/// The members of `params`, by the method of the server's own message.
pub(super) const PARAMS: &[(&str, &[Member])] = &[
    ("notifications/message", &[must("level", LEVEL), must("data", Any), may("logger", Text)]),
    (
        "notifications/progress",
        &[
            must("progressToken", Id),
            must("progress", Number),
            may("total", Number),
            may("message", Text).since(V2025_03_26),
        ],
    ),
    ("notifications/resources/updated", &[must("uri", Text)]),
    ("notifications/cancelled", &[may("requestId", Id), may("reason", Text)]),
    (
        "sampling/createMessage",
        &[
            must("messages", List(&Object(&[must("role", ROLE), must("content", Any)]))),
            must("maxTokens", Integer),
            may("systemPrompt", Text),
            may("temperature", Number),
            may("stopSequences", List(&Text)),
            may("includeContext", OneOf(&["none", "thisServer", "allServers"])),
        ],
    ),
    ("elicitation/create", &[must("message", Text)]),
];
