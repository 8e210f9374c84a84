//! Finds a repeated key in `inputRequests`, which parsing into a map would hide.

use std::collections::HashSet;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
struct Response {
    result: InputRequired,
}

#[derive(Deserialize)]
struct InputRequired {
    #[serde(rename = "inputRequests", deserialize_with = "any_repeated")]
    repeats: bool,
}

struct Keys;

impl<'de> Visitor<'de> for Keys {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<bool, A::Error> {
        let (mut keys, mut repeats) = (HashSet::new(), false);
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            repeats |= !keys.insert(key);
        }
        Ok(repeats)
    }
}

fn any_repeated<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    deserializer.deserialize_map(Keys)
}

pub(crate) fn repeat(bytes: &[u8]) -> bool {
    serde_json::from_slice::<Response>(bytes).is_ok_and(|response| response.result.repeats)
}
