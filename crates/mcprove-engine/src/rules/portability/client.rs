//! The clients and model APIs whose limits are known.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Client {
    /// As `--client` takes it.
    pub(super) name: &'static str,
    pub(super) title: &'static str,
}

macro_rules! clients {
    ($($constant:ident $name:literal $title:literal,)*) => {
        $(pub(super) const $constant: Client = Client { name: $name, title: $title };)*
        const ALL: &[Client] = &[$($constant),*];
    };
}

clients! {
    AMAZON_Q "amazon-q" "Amazon Q CLI",
    AUGMENT "augment" "Augment",
    AZURE_OPENAI "azure-openai" "Azure OpenAI",
    BEDROCK "bedrock" "Bedrock Converse",
    BEDROCK_AGENTS "bedrock-agents" "Bedrock agents",
    CLAUDE "claude" "the Claude API",
    CLAUDE_CODE "claude-code" "Claude Code",
    CLAUDE_DESKTOP "claude-desktop" "Claude Desktop",
    CLAUDE_STRICT "claude-strict" "Claude's strict mode",
    CODEX "codex" "Codex CLI",
    CURSOR "cursor" "Cursor",
    GEMINI "gemini" "Gemini",
    OPENAI "openai" "OpenAI",
    OPENAI_APPS "openai-apps" "OpenAI's app review",
    OPENAI_STRICT "openai-strict" "OpenAI's strict mode",
    TYPESCRIPT_SDK "typescript-sdk" "clients built on the TypeScript SDK",
    VERTEX "vertex" "Vertex AI",
    VSCODE "vscode" "VS Code Copilot",
    WINDSURF "windsurf" "Windsurf",
}

/// The names that `Settings::clients` may hold.
pub fn client_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|client| client.name)
}
