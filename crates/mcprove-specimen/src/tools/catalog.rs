//! The tools on offer.
//!
//! The schemas keep to keywords that every major client takes. That rules out
//! `additionalProperties` and `examples`, so examples are in the prose.

use serde_json::{Value, json};

use super::definition::Effect::{Adds, Destroys, Reads};
use super::definition::{Tool, choice, integer, string};
use crate::faults::Switch;
use crate::options::Options;
use crate::rpc;

pub(crate) fn catalog(options: &Options, has_upstream: bool) -> Vec<Tool> {
    let mut tools = note_tools(options);
    tools.extend(tag_tools(options));
    tools.extend(stepwise_tools(options));
    tools.extend(utility_tools());
    tools.extend(super::unsafe_reads::tool(options));
    if has_upstream {
        tools.extend(upstream_tools());
    }
    for tool in tools.iter_mut().filter(|tool| tool.effect != Reads) {
        let edits_notebook = tool.handler.ends_with("_note") || tool.handler.ends_with("_tag");
        if options.has(Switch::MismarkedWriter) && edits_notebook {
            tool.listed["annotations"]["readOnlyHint"] = true.into();
            tool.listed["annotations"]["destructiveHint"] = false.into();
        } else if options.has(Switch::UnmarkedWriter) {
            rpc::remove(&mut tool.listed, "annotations");
        }
    }
    super::flawed::apply(options, &mut tools);
    tools
}

fn note_id() -> Value {
    string(1, 40, "The id of a note, as returned by list_notes, for example \"note-1\".")
}

fn body() -> Value {
    string(0, 2000, "The text of the note, for example \"Buy seeds before March\".")
}

fn note_tools(options: &Options) -> Vec<Tool> {
    let category = |purpose: &str| {
        let source = "One of the names from list_categories, for example \"work\".";
        string(1, 40, &format!("{purpose} {source}"))
    };
    let create = Tool::new(
        "create_note",
        Adds,
        "Creates a note in the notebook. Use it only for a new note: a title that is already \
         taken is refused, and update_note changes an existing one. Example: {\"title\": \
         \"Garden plan\", \"body\": \"Buy seeds\", \"category\": \"ideas\"}. Returns the stored \
         note with its note_id.",
    )
    .required("title", string(1, 120, "A title no other note has, for example \"Garden plan\"."))
    .optional("category", category("Where to file the note; the first category if omitted."));
    let create = if options.has(Switch::OptionalFieldDemanded) {
        create.required("body", body())
    } else {
        create.optional("body", body())
    };
    let previews = !options.has(Switch::NoPreview);
    let delete = Tool::new(
        "delete_note",
        Destroys,
        &format!(
            "Deletes one note for good. Use it only when the user wants the note gone{}. \
             Example: {{\"note_id\": \"note-3\"}}. Returns the id and title of the deleted note.",
            if previews { "; set dry_run to preview the deletion first" } else { "" },
        ),
    )
    .required("note_id", note_id());
    vec![
        Tool::new(
            "list_categories",
            Reads,
            "Lists the categories under which a note can be filed. Use it before create_note \
             when you are unsure which category is valid. Returns the category names, and which \
             fields of a new note are optional.",
        ),
        create,
        Tool::new(
            "get_note",
            Reads,
            "Gets one note in full. Use it when you know the id; to find an id, use search_notes \
             instead. Example: {\"note_id\": \"note-1\"}. Returns the note's title, category and \
             body.",
        )
        .required("note_id", note_id()),
        Tool::new(
            "list_notes",
            Reads,
            "Lists notes a page at a time, oldest first and without their bodies. Use it to \
             browse the notebook or one category. Example: {\"category\": \"work\", \"limit\": \
             10}. Returns ids and titles for get_note, and a next_cursor while more remain.",
        )
        .optional("category", category("Show only notes filed here."))
        .paged(),
        Tool::new(
            "search_notes",
            Reads,
            "Searches titles and bodies for a piece of text, ignoring case. Use it when you \
             remember some wording; to browse everything, use list_notes instead. Example: \
             {\"query\": \"agenda\"}. Returns the matching notes' ids and titles, or says that \
             nothing matched.",
        )
        .required("query", string(1, 200, "The text to look for, for example \"agenda\"."))
        .paged(),
        Tool::new(
            "update_note",
            Destroys,
            "Replaces the body of an existing note, keeping its title and category. Use it to \
             correct or extend a note; the old text is lost, so set dry_run to preview the \
             change. Example: {\"note_id\": \"note-2\", \"body\": \"Oats and tea\"}. Returns the \
             note as it is after the change.",
        )
        .required("note_id", note_id())
        .required("body", body())
        .with_dry_run(),
        if previews { delete.with_dry_run() } else { delete },
    ]
}

fn tag_tools(options: &Options) -> [Tool; 2] {
    let numbered = options.has(Switch::MixedPagination);
    let list = Tool::new(
        "list_tags",
        Reads,
        &format!(
            "Lists the notebook's vocabulary of tags. Use it before create_tag to see whether a \
             label is already defined. Example: {{\"{}\": 10}}. Returns tag ids and names, and a \
             {} while more remain.",
            if numbered { "per_page" } else { "limit" },
            if numbered { "next_page" } else { "next_cursor" },
        ),
    );
    [
        Tool::new(
            "create_tag",
            Adds,
            "Creates a tag, a short label in the notebook's vocabulary. Use it only for a label \
             that list_tags does not show yet. Example: {\"name\": \"seasonal\"}. Returns the \
             tag with its id.",
        )
        .required("name", string(1, 60, "A label no other tag has, for example \"seasonal\".")),
        if numbered {
            list.optional("page", integer(1, 10_000, 1, "The number of the page, counted from 1."))
                .optional("per_page", integer(1, 50, 20, "The most tags to return on one page."))
        } else {
            list.paged()
        },
    ]
}

fn stepwise_tools(options: &Options) -> [Tool; 5] {
    let read = if options.has(Switch::UndocumentedPrerequisite) {
        "Reads the titles that the notebook holds. Use it when you want an overview in one call. \
         Returns the number of notes and the first 20 titles."
    } else {
        "Reads the titles frozen in the current review session. Requires an open session: call \
         open_session first. Use it when you need a view that later edits do not change. Returns \
         the number of notes and the first 20 titles."
    };
    let export = if options.has(Switch::UndocumentedAsync) {
        "Exports the notebook's titles as one document. Use it when the user wants a copy to \
         keep. Example: {\"format\": \"markdown\"}. Returns the export."
    } else {
        "Starts a background job that exports the notebook's titles. Use it when the user wants \
         a copy to keep. Example: {\"format\": \"markdown\"}. Returns a job_id at once, not the \
         document: poll get_export_status with it every 10 ms until the status is \"completed\"."
    };
    [
        Tool::new(
            "open_session",
            Adds,
            "Opens a review session, which freezes a view of the notebook. Use it when you begin \
             a review; there is only one session, so opening again renews the view. Returns how \
             many notes the view holds. Call close_session when done.",
        ),
        Tool::new("read_session", Reads, read),
        Tool::new(
            "close_session",
            Adds,
            "Closes the review session; no note is affected. Use it when a review is over. \
             Requires an earlier call to open_session. Returns a confirmation.",
        ),
        Tool::new("start_export", Adds, export)
            .required("format", choice(&["markdown", "text"], "How to lay the document out.")),
        Tool::new(
            "get_export_status",
            Reads,
            "Gets the state of an export job. Use it only after start_export, and call it again \
             while the status is \"running\". Example: {\"job_id\": \"job-1\"}. Returns the \
             status, with the document as its result once that is \"completed\".",
        )
        .required("job_id", string(1, 40, "The id from start_export, for example \"job-1\".")),
    ]
}

fn utility_tools() -> [Tool; 5] {
    let mut region = choice(&["europe", "americas", "asia"], "The storage region to ask about.");
    region["x-mcp-header"] = "Region".into();
    [
        Tool::new(
            "get_stats",
            Reads,
            "Gets the size of the notebook. Use it when you need only totals and none of the \
             contents. Returns how many notes and how many tags there are.",
        )
        .with_output(json!({
            "type": "object",
            "properties": {
                "notes": {"type": "integer", "description": "How many notes there are."},
                "tags": {"type": "integer", "description": "How many tags there are."},
            },
            "required": ["notes", "tags"],
        })),
        Tool::new(
            "count_words",
            Reads,
            "Counts the words in the bodies of all notes, reporting progress as it goes. Use it \
             when the user asks how much has been written. Returns the word count of each \
             category.",
        ),
        Tool::new(
            "get_client_context",
            Reads,
            "Asks the connected client for its roots, a line from its model and a preferred \
             tone. Use it when you want to learn which of these the client supports. Returns \
             each answer, or says that the client does not offer it.",
        ),
        Tool::new(
            "get_quota",
            Reads,
            "Gets the storage allowance in one region. Use it before a large import to see \
             whether there is room. Example: {\"region\": \"europe\"}. Returns the region and \
             its allowance in megabytes.",
        )
        .required("region", region),
        Tool::new(
            "echo",
            Reads,
            "Repeats a piece of text. Use it only to check that the connection works or to time \
             a round trip. Example: {\"text\": \"hello\"}. Returns the same text after the \
             prefix \"Echo: \".",
        )
        .required("text", string(0, 4000, "What to repeat, for example \"hello\".")),
    ]
}

fn upstream_tools() -> [Tool; 2] {
    [
        Tool::new(
            "search_remote_items",
            Reads,
            "Searches the remote inventory service by keyword. Use it only for stock kept in that \
             service, not for anything in the notebook. Example: {\"query\": \"lamp\"}. Returns \
             the service's answer, or says that nothing matched.",
        )
        .required("query", string(1, 200, "The keyword to look for, for example \"lamp\"."))
        .optional("limit", integer(1, 50, 20, "The most items to return."))
        .open_world(),
        Tool::new(
            "delete_remote_item",
            Destroys,
            "Deletes stock from the remote inventory service. Use it only with an id from \
             search_remote_items, and set dry_run to preview the request. Example: {\"item_id\": \
             \"item-7\"}. Returns a confirmation once the service has agreed.",
        )
        .required("item_id", string(1, 80, "The item's id in the service, for example \"item-7\"."))
        .with_dry_run()
        .open_world(),
    ]
}
