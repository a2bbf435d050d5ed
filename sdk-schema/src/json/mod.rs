//! JSON values: comparing them, and reading the files that people write.

mod file;
mod shape;

pub(crate) use file::{JsonFile, strict};
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

/// The one text of a value, for comparing and hashing: keys sorted, and `1.0`, `1` and `1e0` alike.
pub fn canonical(value: &Value) -> String {
    normalized(value).to_string()
}

/// Equality that ignores the order of keys and how numbers are spelled.
pub fn same(left: &Value, right: &Value) -> bool {
    normalized(left) == normalized(right)
}

fn normalized(value: &Value) -> Value {
    match value {
        Value::Number(number) => Value::Number(normalized_number(number)),
        Value::Array(items) => items.iter().map(normalized).collect(),
        Value::Object(members) => {
            let mut members: serde_json::Map<_, _> =
                members.iter().map(|(key, value)| (key.clone(), normalized(value))).collect();
            members.sort_keys();
            Value::Object(members)
        }
        other => other.clone(),
    }
}

fn normalized_number(number: &Number) -> Number {
    let spelled_as_float = number.to_string().contains(['.', 'e', 'E']);
    match number.as_f64() {
        Some(0.0) => 0.into(),
        // `Display` for a float never uses an exponent, and drops a fraction of zero.
        Some(float) if spelled_as_float => float.to_string().parse().unwrap_or_else(|_| number.clone()),
        _ => number.clone(),
    }
}

/// How deeply arrays and objects nest; 0 for any other value.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The JSON Pointer of the member `key` under `parent`.
pub fn pointer(parent: &str, key: impl ToString) -> String {
    format!("{parent}/{}", key.to_string().replace('~', "~0").replace('/', "~1"))
}

/// The keys that a JSON Pointer passes through.
pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// A value, short enough to quote in a message.
pub fn excerpt(value: &Value) -> String {
    crate::words::shorten(&value.to_string(), 80)
}

/// `value` as a `T`, whatever numbers it holds.
///
/// Inside a tagged, untagged or flattened type, a float parses only from a `Value`, and a whole
/// number past 64 bits only from text.
pub fn typed<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    T::deserialize(value).or_else(|error| serde_json::from_str(&value.to_string()).map_err(|_| error))
}
