//! Everything that an app has stored, and what it means for two such states to agree.

mod compare;
mod mask;
#[cfg(test)]
mod tests;
mod times;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

pub(crate) use compare::{Facts, Shortfall, overwritten};
pub(crate) use mask::{Mask, Shape};
pub(crate) use times::without_times;

/// Larger files are compared by their hash alone.
const LARGEST_FILE_READ: usize = 256 * 1024;

/// The stored document, the project's files and the instance's own, as one JSON value.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct World(Value);

impl Default for World {
    fn default() -> Self {
        Self::of_state(json!({}))
    }
}

impl World {
    pub fn of_state(state: Value) -> Self {
        Self(json!({ "state": state }))
    }

    pub fn value(&self) -> &Value {
        &self.0
    }

    pub fn state(&self) -> &Value {
        &self.0["state"]
    }

    pub fn with_files(mut self, name: &str, folder: &Path) -> Self {
        let mut files = BTreeMap::new();
        read_files(folder, "", &mut files);
        self.0[name] = Map::from_iter(files).into();
        self
    }

    /// Whether some stored string, key or number contains the text.
    pub fn holds(&self, text: &str) -> bool {
        self.occurrences(text) > 0
    }

    pub fn has_gained(&self, text: &str, since: &Self) -> bool {
        self.holds(text) && !since.holds(text)
    }

    /// Whether the text is a stored value, or whole words of one. A key or a piece of an id is not.
    pub fn has_value(&self, text: &str) -> bool {
        fn has(value: &Value, wanted: &str) -> bool {
            match value {
                Value::String(stored) => words(stored).contains(wanted),
                Value::Number(number) => words(&number.to_string()) == wanted,
                Value::Array(items) => items.iter().any(|item| has(item, wanted)),
                Value::Object(members) => members.values().any(|member| has(member, wanted)),
                _ => false,
            }
        }
        fn words(text: &str) -> String {
            let words =
                text.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ';', ':', '!', '?']));
            format!(" {} ", words.collect::<Vec<_>>().join(" "))
        }
        has(self.state(), &words(text))
    }

    pub fn occurrences(&self, text: &str) -> usize {
        let wanted = plain(text);
        strings(&self.0).iter().filter(|stored| plain(stored).contains(&wanted)).count()
    }

    /// What this state has and `now` lacks: records, and any of `texts`. Whatever `spared` lacks too was
    /// meant to go.
    pub fn lost(&self, now: &Self, spared: &Self, texts: &[String]) -> Vec<String> {
        let gone = texts.iter().filter(|text| self.holds(text) && spared.holds(text) && !now.holds(text));
        let mut losses: Vec<_> = gone.map(|text| format!("- {}", crate::plot::quote(text))).collect();
        let [before, spared, now] = [self, spared, now].map(Self::record_counts);
        for (path, &count) in &before {
            let owed = count.min(spared.get(path).copied().unwrap_or_default());
            let left = now.get(path).copied().unwrap_or_default();
            if left < owed {
                losses.push(format!("- {path}: {left} left of {owed}"));
            }
        }
        losses
    }

    /// How many records the lists at each path hold.
    fn record_counts(&self) -> BTreeMap<String, usize> {
        fn count(value: &Value, path: &str, counts: &mut BTreeMap<String, usize>) {
            match value {
                Value::Array(records) => {
                    *counts.entry(path.to_owned()).or_default() += records.len();
                    records.iter().for_each(|record| count(record, &format!("{path}/*"), counts));
                }
                Value::Object(members) => {
                    members.iter().for_each(|(key, member)| count(member, &format!("{path}/{key}"), counts));
                }
                _ => {}
            }
        }
        let mut counts = BTreeMap::new();
        count(self.state(), "/state", &mut counts);
        counts
    }
}

/// Apps trim what people type, and some change its case.
fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Whether a line of a page contains the text, however either is spaced.
pub(crate) fn mentions(line: &str, text: &str) -> bool {
    plain(line).contains(&plain(text))
}

/// Every string, key and number within a value.
fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, member)| strings(member).into_iter().chain([key.clone()]))
            .collect(),
        _ => Vec::new(),
    }
}

/// The strings within a value, without its keys.
pub(crate) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

fn read_files(folder: &Path, prefix: &str, files: &mut BTreeMap<String, Value>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = format!("{prefix}{}", entry.file_name().display());
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => read_files(&entry.path(), &format!("{name}/"), files),
            Ok(kind) if kind.is_file() => {
                files.insert(name, contents(&std::fs::read(entry.path()).unwrap_or_default()));
            }
            _ => {}
        }
    }
}

/// A text file is the list of its lines, so that one appended twice shows as a duplicate record.
fn contents(bytes: &[u8]) -> Value {
    match str::from_utf8(bytes) {
        Ok(text) if bytes.len() <= LARGEST_FILE_READ => serde_json::from_str(text)
            .unwrap_or_else(|_| text.lines().filter(|line| !line.trim().is_empty()).collect()),
        _ => hex::encode(Sha256::digest(bytes)).into(),
    }
}
