//! The `WWW-Authenticate` header.

use crate::HttpExchange;

/// The parameters of a `Bearer` challenge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Challenge(Vec<(String, String)>);

impl Challenge {
    /// The first `Bearer` challenge of a response, among any number of headers and schemes.
    pub fn bearer(response: &HttpExchange) -> Option<Self> {
        let headers = response.headers.iter().filter(|(name, _)| name == "www-authenticate");
        headers.into_iter().find_map(|(_, value)| Self::parse(value))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn parse(header: &str) -> Option<Self> {
        let is_separator = |c: char| c == ',' || c.is_whitespace();
        let (mut rest, mut found) = (header, None::<Self>);
        loop {
            rest = rest.trim_start_matches(is_separator);
            if rest.is_empty() {
                return found;
            }
            let (word, after) =
                rest.split_at(rest.find(|c| is_separator(c) || c == '=').unwrap_or(rest.len()));
            let Some(value) = after.trim_start().strip_prefix('=').map(str::trim_start) else {
                // A word with no value begins the next challenge.
                if found.is_some() {
                    return found;
                }
                (found, rest) = (word.eq_ignore_ascii_case("bearer").then(Self::default), after);
                continue;
            };
            let (value, after) = match value.strip_prefix('"') {
                Some(quoted) => unquote(quoted),
                None => {
                    let end = value.find(is_separator).unwrap_or(value.len());
                    (value[..end].to_owned(), &value[end..])
                }
            };
            if let Some(challenge) = &mut found {
                challenge.0.push((word.to_ascii_lowercase(), value));
            }
            rest = after;
        }
    }
}

/// The text up to the closing quote, and what follows that.
fn unquote(text: &str) -> (String, &str) {
    let (mut value, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            other => value.push(other),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bearer_challenge_is_read() {
        let header = r#"Basic realm="Bearer x=1", Negotiate abc==, bearer Scope = "a, \"b\"",
            resource_metadata=http://h.invalid/m?x=1, DPoP error="other""#;
        let challenge = Challenge::parse(header).unwrap();
        assert_eq!(challenge.get("scope"), Some(r#"a, "b""#));
        assert_eq!(challenge.get("resource_metadata"), Some("http://h.invalid/m?x=1"));
        assert_eq!((challenge.get("error"), challenge.get("realm")), (None, None));
        assert_eq!(Challenge::parse("Bearer"), Some(Challenge::default()));
        for header in ["", "=", r#"Basic realm="Bearer"#, "Bearerish a=b", "é=\"\\"] {
            assert_eq!(Challenge::parse(header), None, "{header}");
        }
    }
}
