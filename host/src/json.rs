//! JSON within the contract's limits.
//!
//! A [`Value`] can take a hundred times the room of its text, so what an app supplies stays text
//! wherever nothing needs to look inside it.

use indexmap::IndexMap;
use opkit_sdk_schema::json::typed;
use opkit_sdk_schema::limits::{JSON_DEPTH, MESSAGE_BYTES};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, Result};

/// serde_json reads an object whose first key starts so as a number or as raw text.
const RESERVED_KEY: &str = "$serde_json::private::";

/// Checks `raw` against the limits in one pass, without building a tree, and gives its compact text.
///
/// Half a surrogate pair, which a page gets by cutting an emoji, becomes U+FFFD: it has no UTF-8.
pub fn admit(raw: &RawValue, what: &str, limit: usize) -> Result<Box<RawValue>> {
    admit_nested(raw, what, limit, JSON_DEPTH)
}

/// The same with another limit on nesting.
pub fn admit_nested(raw: &RawValue, what: &str, limit: usize, deepest: usize) -> Result<Box<RawValue>> {
    let text = raw.get();
    let mut compact = String::new();
    let (mut at, mut copied, mut depth, mut in_string) = (0, 0, 0, false);
    while let Some(&byte) = text.as_bytes().get(at) {
        let mut width = 1;
        let mut replacement = None;
        match (in_string, byte) {
            (false, b'"')
                if text[at + 1..].starts_with(RESERVED_KEY) && text[..at].trim_end().ends_with('{') =>
            {
                return Err(Error::new(
                    "invalid-json",
                    format!("{what} has a key that starts `{RESERVED_KEY}`, which is reserved"),
                ));
            }
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => match code_unit(text, at) {
                Some(0xD800..0xDC00) if matches!(code_unit(text, at + 6), Some(0xDC00..0xE000)) => width = 12,
                Some(0xD800..0xE000) => (width, replacement) = (6, Some("\u{FFFD}")),
                _ => width = 2,
            },
            (true, _) => width = memchr::memchr2(b'"', b'\\', &text.as_bytes()[at..]).unwrap_or(1),
            (false, b'[' | b'{') if depth == deepest => {
                return Err(Error::new(
                    "too-deep",
                    format!("{what} nests deeper than the limit of {deepest}"),
                ));
            }
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth -= 1,
            (false, b' ' | b'\t' | b'\n' | b'\r') => replacement = Some(""),
            _ => {}
        }
        if let Some(replacement) = replacement {
            compact.extend([&text[copied..at], replacement]);
            copied = at + width;
        }
        at += width;
    }
    if compact.len() + text.len() - copied > limit {
        return Err(Error::too_large(what, limit));
    }
    if copied == 0 {
        return Ok(raw.to_owned());
    }
    RawValue::from_string(compact + &text[copied..]).map_err(invalid)
}

/// The code unit of a `\uXXXX` escape that starts at `at`.
fn code_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

/// Reads an operation's input or an answer, within the limits.
pub fn parse_message(text: &str, what: &str) -> Result<Value> {
    parse(admit(serde_json::from_str(text).map_err(invalid)?, what, MESSAGE_BYTES)?.get())
}

pub(crate) fn admit_value(value: &Value, what: &str, limit: usize) -> Result<Box<RawValue>> {
    admit(&raw(value), what, limit)
}

/// The text of one of our own types, all of which have string keys.
pub fn raw(value: &impl serde::Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("the host's types serialise")
}

pub(crate) fn empty_object() -> Box<RawValue> {
    raw(&serde_json::Map::new())
}

/// Reads a value that may nest up to the limit, inside a few levels of envelope.
pub fn parse(text: &str) -> Result<Value> {
    parse_with_spare_levels(text, 8).map_err(invalid)
}

/// serde_json stops one level short of the contract's limit, so the outermost levels are split off.
fn parse_with_spare_levels(text: &str, spare: u8) -> serde_json::Result<Value> {
    let member = |raw: &RawValue| parse_with_spare_levels(raw.get(), spare - 1);
    serde_json::from_str(text).or_else(|error| match text.trim_start().as_bytes().first() {
        Some(b'[') if spare > 0 => {
            serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(member).collect()
        }
        Some(b'{') if spare > 0 => serde_json::from_str::<IndexMap<String, &RawValue>>(text)?
            .into_iter()
            .map(|(key, raw)| Ok((key, member(raw)?)))
            .collect(),
        _ => Err(error),
    })
}

/// For a type that holds an app's JSON as text.
pub fn to_value(value: &impl serde::Serialize) -> Result<Value> {
    parse(raw(value).get())
}

/// Goes through a [`Value`], since tagged and flattened types cannot read floats from text.
pub fn read<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    typed(&parse(text)?).map_err(invalid)
}

pub(crate) fn invalid(error: serde_json::Error) -> Error {
    Error::new("invalid-json", format!("cannot read the JSON: {error}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn admitted(text: &str) -> Result<String> {
        admit(serde_json::from_str(text).unwrap(), "the value", 1 << 20).map(|raw| raw.get().to_owned())
    }

    #[test]
    fn nesting_is_accepted_up_to_the_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let deepest = admitted(&nested(JSON_DEPTH)).unwrap();
        assert_eq!(opkit_sdk_schema::json::depth(&parse(&deepest).unwrap()), JSON_DEPTH);
        assert_eq!(admitted(&nested(JSON_DEPTH + 1)).unwrap_err().code, "too-deep");
        assert_eq!(admitted(&nested(1_000_000)).unwrap_err().code, "too-deep");
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let text = r#"["\ud83d\ude00", "a\ud83d", "\ude00\ud83d\ud83d\ude00", "\\ud83d"]"#;
        let value = parse(&admitted(text).unwrap()).unwrap();
        assert_eq!(value, serde_json::json!(["😀", "a\u{FFFD}", "\u{FFFD}\u{FFFD}😀", "\\ud83d"]));
    }

    #[test]
    fn an_object_that_would_be_misread_is_refused() {
        assert_eq!(
            admitted(r#"[{ "$serde_json::private::Number": "1" }]"#).unwrap_err().code,
            "invalid-json"
        );
        assert!(admitted(r#"{"text": "$serde_json::private::Number"}"#).is_ok());
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = || r#"[ \[\]{}"\\u0-9dé😀\n]{0,12}"#;
        prop_oneof![any::<i64>().prop_map(Value::from), text().prop_map(Value::from)].prop_recursive(
            5,
            40,
            4,
            move |inner| {
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                    prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
                ]
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn admitting_compacts_and_changes_nothing_else(value in values()) {
            prop_assert_eq!(admitted(&format!("{value:#}")).unwrap(), value.to_string());
        }
    }
}
