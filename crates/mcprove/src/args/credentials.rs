//! Rewrites arguments so that a report can repeat them: each credential becomes a `${NAME}`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::variables::{COMMAND_PREFIX, literal_part};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) token | secret | passw | passphrase | credential | cookie | authorization | bearer | keys?$
        | (^|[-_.]) (key|pat|pwd|pass|auth|dsn|jwt|sig|signature|session) ([-_.]|$)",
    )
});
/// Such a name is about a credential without holding one: `TOKEN_FILE`, `--max-tokens`.
static HARMLESS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)[-_.](file|path|dir|url|mode|type|method|enabled|limit|tokens)$|^-*(no|disable|enable|use)[-_]",
    )
});
static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(://[^/@:]*:)([^/]+)@"));
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([?&;])([A-Za-z0-9_.-]+)=([^&;#]+)"));

/// `NAME=value`
pub(super) fn hide_in_setting(setting: &str) -> String {
    match setting.split_once('=') {
        Some((name, value)) if is_secret(name, value) || holds_secret(value) => {
            format!("{name}={}", reference("", name))
        }
        _ => setting.to_owned(),
    }
}

/// `Name: value`
pub(super) fn hide_in_header(header: &str) -> String {
    let Some((name, value)) = header.split_once(':') else { return header.to_owned() };
    let (name, value) = (name.trim(), value.trim());
    let (scheme, secret) = match value.split_once(' ') {
        Some((scheme, secret))
            if ["bearer", "basic", "token"].contains(&&*scheme.to_lowercase()) =>
        {
            (format!("{scheme} "), secret)
        }
        _ => (String::new(), value),
    };
    let named = if scheme.is_empty() { name } else { "token" };
    if is_secret(named, secret) || holds_secret(secret) {
        format!("{name}: {scheme}{}", reference("", name))
    } else {
        header.to_owned()
    }
}

pub(super) fn hide_in_url(url: &str) -> String {
    let url = hide_parts("", url);
    // Hosted servers often put the key in the path.
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let segments = path.split('/').enumerate().map(|(index, segment)| {
        if index > 2 && looks_random(segment) {
            format!("${{URL_SECRET_{}}}", index - 2)
        } else {
            segment.into()
        }
    });
    segments.collect::<Vec<_>>().join("/") + query
}

pub(super) fn hide_in_command(words: &[String]) -> Vec<String> {
    let hide = |(index, word): (usize, &String)| {
        let flag = index
            .checked_sub(1)
            .map(|previous| words[previous].as_str())
            .filter(|flag| flag.starts_with('-') && !flag.contains('=') && !word.starts_with('-'));
        let is_name = |name: &str| !name.contains(|c: char| c.is_whitespace() || "/?:".contains(c));
        match (flag, word.split_once('=')) {
            (Some(flag), _) if is_secret(flag, word) => reference(COMMAND_PREFIX, flag),
            (_, Some((name, value))) if is_name(name) && is_secret(name, value) => {
                format!("{name}={}", reference(COMMAND_PREFIX, name))
            }
            _ if looks_random(word) || holds_header(word) => {
                reference(COMMAND_PREFIX, &format!("argument_{index}"))
            }
            _ => hide_parts(COMMAND_PREFIX, word),
        }
    };
    words.iter().enumerate().map(hide).collect()
}

/// The password and the secret parameters of a URL or a connection string.
fn hide_parts(prefix: &str, text: &str) -> String {
    let text =
        URL_PASSWORD.replace_all(text, |found: &Captures| match is_secret("password", &found[2]) {
            true => format!("{}{}@", &found[1], reference(prefix, "password")),
            false => found[0].to_owned(),
        });
    let text =
        PARAMETER.replace_all(&text, |found: &Captures| match is_secret(&found[2], &found[3]) {
            true => format!("{}{}={}", &found[1], &found[2], reference(prefix, &found[2])),
            false => found[0].to_owned(),
        });
    text.into_owned()
}

fn is_secret(name: &str, value: &str) -> bool {
    let literal = literal_part(value);
    let named = SECRET_NAME.is_match(name) && !HARMLESS_NAME.is_match(name);
    let plain = ["", "true", "false", "0", "1", "none"].contains(&&*literal.trim().to_lowercase());
    named && !plain || looks_random(&literal)
}

fn holds_secret(value: &str) -> bool {
    hide_in_url(value) != value && value.contains("://")
        || hide_parts("", value) != value
        || holds_header(value)
}

/// `Authorization: Bearer …`, alone or inside JSON, as proxies take it.
fn holds_header(text: &str) -> bool {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i)(authorization|api[-_]?key|token|secret|password)"?: *"?(bearer +)?([^ "]+)"#,
        )
    });
    HEADER.captures_iter(text).any(|found| !literal_part(&found[3]).is_empty())
}

/// Whether the text is one long run of letters and digits that no one would have typed.
fn looks_random(text: &str) -> bool {
    let token = |c: char| c.is_ascii_alphanumeric() || "-_.+=".contains(c);
    let mixed = |part: &str| {
        part.len() >= 12
            && part.contains(|c: char| c.is_ascii_digit())
            && part.contains(char::is_alphabetic)
    };
    text.len() >= 24 && text.chars().all(token) && text.split(['-', '_', '.']).any(mixed)
}

fn reference(prefix: &str, name: &str) -> String {
    let name = name.trim_start_matches('-').replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("${{{prefix}{lead}{}}}", name.to_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_hidden_by_name_or_by_value() {
        for name in ["API_KEY", "BOT_TOKEN", "DB_PASS", "OPENKEY"] {
            assert_eq!(hide_in_setting(&format!("{name}=abc")), format!("{name}=${{{name}}}"));
        }
        for value in
            ["pg://me:pw@db/x", "xk-0a1b2c3d4e5f6a7b8c9d0e1f", r#"{"Authorization": "Bearer abc"}"#]
        {
            assert_eq!(hide_in_setting(&format!("X={value}")), "X=${X}");
        }
        for kept in [
            "API_KEY=${MINE}",
            "TOKEN_FILE=/a/b",
            "AUTH=false",
            "MAX_TOKENS=50",
            "URL=http://h:1/a",
            "AUTHOR=me",
        ] {
            assert_eq!(hide_in_setting(kept), kept);
        }
    }

    #[test]
    fn headers_keep_their_scheme() {
        assert_eq!(
            hide_in_header("Authorization: Bearer abc"),
            "Authorization: Bearer ${AUTHORIZATION}"
        );
        assert_eq!(hide_in_header("X-Api-Key:abc"), "X-Api-Key: ${X_API_KEY}");
        for kept in ["Authorization: Bearer ${T}", "X-Tenant: blue"] {
            assert_eq!(hide_in_header(kept), kept);
        }
    }

    #[test]
    fn urls_lose_passwords_keys_and_secret_segments() {
        assert_eq!(
            hide_in_url("https://me:pw@h.invalid/s/0a1b2c3d4e5f6a7b8c9d0e1f/mcp?x=1&apiKey=abc"),
            "https://me:${PASSWORD}@h.invalid/s/${URL_SECRET_2}/mcp?x=1&apiKey=${APIKEY}"
        );
    }

    #[test]
    fn commands_lose_only_their_credentials() {
        let hidden = |line: &str| {
            hide_in_command(&line.split(' ').map(Into::into).collect::<Vec<_>>()).join(" ")
        };
        assert_eq!(
            hidden("srv --token abc --api-key=abc pg://me:pw@db/x"),
            "srv --token ${MCPROVE_TOKEN} --api-key=${MCPROVE_API_KEY} pg://me:${MCPROVE_PASSWORD}@db/x"
        );
        let kept = "npx -y some-long-server-name@2026.1.14 --no-auth /tmp/0a1b2c3d4e5f6a7b8c9d0e1f --token ${MCPROVE_T}";
        assert_eq!(hidden(kept), kept);
    }
}
