//! Learns from two clean runs what may differ between equal states, and takes it out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use opkit_sdk_schema::json::{canonical, same};
use regex::Regex;
use serde_json::{Map, Value};

use super::World;
use super::times::{TIME, mask_times, without_times};

/// Beyond this many unmatched records, they are paired in order instead of by likeness.
const MOST_RECORDS_COMPARED: usize = 50;

/// Fields that number things rather than say anything: a second attempt may use other values.
static SERIAL_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(id|uuid|uid|seq|rev|revision|version)$|_id$|[a-z](Id|ID)$").expect("the pattern is valid")
});
/// Fields that say how long something took on this machine.
static TIMING_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i:elapsed|latency)|^(took|ms)$|_ms$|[a-z]Ms$").expect("the pattern is valid")
});
static SERIAL_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[a-z]*[_-]?[0-9]+$|^[0-9a-f]{8}-[0-9a-f-]{27}$").expect("the pattern is valid")
});
static TIME_OF_DAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]{1,2}:[0-9]{2}(.?[AP]M)?").expect("the pattern is valid"));

/// A state without its accidents: no ids, times, order or empty members.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shape {
    /// JSON text.
    Leaf(String),
    Record(BTreeMap<String, Shape>),
    /// Sorted.
    List(Vec<Shape>),
}

impl Shape {
    pub const EMPTY: Self = Self::List(Vec::new());

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Leaf(text) => text.parse().ok(),
            _ => None,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf(text) => f.write_str(text),
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|(key, field)| format!("{key}: {field}")).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// Paths are JSON Pointers with `*` for any record of a list.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Mask {
    volatile: BTreeSet<String>,
    /// Objects that are lists, with ids for keys.
    keyed: BTreeSet<String>,
}

impl Mask {
    /// Learns from pairs of states that mean the same.
    pub fn widened<'w>(mut self, pairs: impl Iterator<Item = (&'w World, &'w World)> + Clone) -> Self {
        // Twice, since a later pair may show that an object is a list, which changes the paths within it.
        for (first, second) in pairs.clone().chain(pairs) {
            self.compare(&without_times(&first.0), &without_times(&second.0), "");
        }
        self
    }

    pub fn merged(&self, other: &Self) -> Self {
        Self { volatile: &self.volatile | &other.volatile, keyed: &self.keyed | &other.keyed }
    }

    fn compare(&mut self, first: &Value, second: &Value, path: &str) {
        match (first, second) {
            _ if same(first, second) => {}
            (Value::Array(first), Value::Array(second)) => {
                self.compare_lists(first.iter().collect(), second.iter().collect(), path);
            }
            (Value::Object(first), Value::Object(second)) => {
                let has_own_key =
                    |one: &Map<_, _>, other: &Map<_, _>| one.keys().any(|key| !other.contains_key(key));
                if has_own_key(first, second) && has_own_key(second, first) {
                    self.keyed.insert(path.to_owned());
                }
                if self.is_list(first, path) || self.is_list(second, path) {
                    self.keyed.insert(path.to_owned());
                    return self.compare_lists(first.values().collect(), second.values().collect(), path);
                }
                for key in first.keys().chain(second.keys().filter(|key| !first.contains_key(*key))) {
                    let [first, second] = [first, second].map(|side| side.get(key).unwrap_or(&Value::Null));
                    self.compare(first, second, &format!("{path}/{key}"));
                }
            }
            _ => drop(self.volatile.insert(path.to_owned())),
        }
    }

    fn compare_lists(&mut self, mut first: Vec<&Value>, second: Vec<&Value>, path: &str) {
        if first.len() != second.len() {
            self.volatile.insert(path.to_owned());
            return;
        }
        let mut unpaired = BTreeMap::<_, Vec<usize>>::new();
        second
            .iter()
            .enumerate()
            .for_each(|(index, record)| unpaired.entry(canonical(record)).or_default().push(index));
        first.retain(|record| unpaired.get_mut(&canonical(record)).and_then(Vec::pop).is_none());
        let left: BTreeSet<_> = unpaired.into_values().flatten().collect();
        let mut second: Vec<_> = left.into_iter().map(|index| second[index]).collect();
        for record in first {
            let candidates = second.iter().take(MOST_RECORDS_COMPARED).enumerate().rev();
            if let Some((likest, _)) = candidates.max_by_key(|(_, other)| likeness(record, other)) {
                self.compare(record, second.remove(likest), &format!("{path}/*"));
            }
        }
    }

    fn is_list(&self, members: &Map<String, Value>, path: &str) -> bool {
        self.keyed.contains(path)
            || !members.is_empty() && members.keys().all(|key| SERIAL_KEY.is_match(key))
            || members.keys().any(|key| mask_times(key) != *key)
    }

    pub fn shape(&self, world: &World) -> Shape {
        self.shape_at(&world.0, "").unwrap_or(Shape::EMPTY)
    }

    /// `None` for what is empty or volatile.
    fn shape_at(&self, value: &Value, path: &str) -> Option<Shape> {
        let shape = match value {
            _ if self.volatile.contains(path) => return None,
            Value::Null => return None,
            Value::String(text) if text.trim().is_empty() => return None,
            Value::String(text) => {
                Shape::Leaf(canonical(&TIME_OF_DAY.replace_all(&mask_times(text), TIME).into()))
            }
            Value::Array(records) => self.list(records.iter(), path),
            Value::Object(members) if self.is_list(members, path) => self.list(members.values(), path),
            Value::Object(members) => {
                let told = members.iter().filter(|(key, member)| {
                    !(SERIAL_FIELD.is_match(key) || member.is_number() && TIMING_FIELD.is_match(key))
                });
                let field = |(key, member): (&String, _)| {
                    Some((key.clone(), self.shape_at(member, &format!("{path}/{key}"))?))
                };
                let fields: BTreeMap<_, _> = told.filter_map(field).collect();
                if fields.is_empty() { Shape::EMPTY } else { Shape::Record(fields) }
            }
            other => Shape::Leaf(canonical(&without_times(other))),
        };
        (shape != Shape::EMPTY).then_some(shape)
    }

    fn list<'v>(&self, records: impl Iterator<Item = &'v Value>, path: &str) -> Shape {
        let path = format!("{path}/*");
        // A record of which nothing can be compared still counts.
        let shape = |record| self.shape_at(record, &path).unwrap_or_else(|| Shape::Leaf("…".into()));
        let mut shapes: Vec<_> = records.map(shape).collect();
        shapes.sort();
        Shape::List(shapes)
    }
}

/// How many leaves two values share.
fn likeness(first: &Value, second: &Value) -> usize {
    match (first, second) {
        (Value::Object(first), Value::Object(second)) => {
            first.iter().filter_map(|(key, member)| Some(likeness(member, second.get(key)?))).sum()
        }
        _ => usize::from(same(first, second)),
    }
}
