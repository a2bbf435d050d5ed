//! Differences between shapes.

use std::collections::{BTreeMap, BTreeSet};

use opkit_sdk_schema::words::shorten;

use super::Shape;

fn line(sign: char, path: &str, shape: &Shape) -> String {
    format!("{sign} {path}: {}", shorten(&shape.to_string(), 160))
}

/// The records of the first sorted list that the second has no equal for.
fn unmatched<'s>(records: &'s [Shape], others: &[Shape]) -> Vec<&'s Shape> {
    let mut others = others.iter().peekable();
    let mut has_equal = |record| {
        while others.next_if(|other| *other < record).is_some() {}
        others.next_if_eq(&record).is_some()
    };
    records.iter().filter(|record| !has_equal(record)).collect()
}

static ABSENT: Shape = Shape::EMPTY;

impl Shape {
    /// Lines with `-` for what only this has, and `+` for what only the other has.
    pub fn diff(&self, other: &Self) -> Vec<String> {
        let mut lines = Vec::new();
        self.diff_at(other, "", &mut lines);
        lines
    }

    fn diff_at(&self, other: &Self, path: &str, lines: &mut Vec<String>) {
        match (self, other) {
            _ if self == other => {}
            (Self::List(ours), Self::List(theirs)) => {
                let path = format!("{path}/*");
                lines.extend(unmatched(ours, theirs).into_iter().map(|record| line('-', &path, record)));
                lines.extend(unmatched(theirs, ours).into_iter().map(|record| line('+', &path, record)));
            }
            _ if self.has_fields() && other.has_fields() => {
                for key in self.keys().chain(other.keys()).collect::<BTreeSet<_>>() {
                    self.field(key).diff_at(other.field(key), &format!("{path}/{key}"), lines);
                }
            }
            _ => {
                let sides = [('-', self), ('+', other)].into_iter().filter(|(_, side)| **side != ABSENT);
                lines.extend(sides.map(|(sign, side)| line(sign, path, side)));
            }
        }
    }

    fn has_fields(&self) -> bool {
        matches!(self, Self::Record(_)) || *self == ABSENT
    }

    fn keys(&self) -> impl Iterator<Item = &String> {
        let fields = if let Self::Record(fields) = self { Some(fields) } else { None };
        fields.into_iter().flat_map(BTreeMap::keys)
    }

    fn field(&self, key: &str) -> &Self {
        match self {
            Self::Record(fields) => fields.get(key).unwrap_or(&ABSENT),
            _ => &ABSENT,
        }
    }

    /// Calls `visit` with every part and its path.
    fn walk<'s>(&'s self, path: &str, visit: &mut impl FnMut(&str, &'s Self)) {
        visit(path, self);
        match self {
            Self::Leaf(_) => {}
            Self::Record(fields) => {
                fields.iter().for_each(|(key, field)| field.walk(&format!("{path}/{key}"), visit))
            }
            Self::List(records) => records.iter().for_each(|record| record.walk(&format!("{path}/*"), visit)),
        }
    }

    /// The records of lists, by path.
    fn records(&self) -> Vec<(String, &Self)> {
        let mut records = Vec::new();
        self.walk("", &mut |path, part| {
            records.extend(path.ends_with("/*").then(|| (path.to_owned(), part)))
        });
        records
    }

    pub fn facts(&self) -> Facts {
        let mut facts = BTreeMap::new();
        self.walk("", &mut |path, part| {
            if let Self::Leaf(value) = part {
                *facts.entry((path.to_owned(), value.clone())).or_default() += 1;
            }
        });
        Facts(facts)
    }

    /// Whether the other state has more records than this in some list.
    pub fn is_outgrown_by(&self, other: &Self) -> bool {
        let counts = |shape: &Self| {
            let mut counts = BTreeMap::<_, usize>::new();
            shape.records().into_iter().for_each(|(path, _)| *counts.entry(path).or_default() += 1);
            counts
        };
        let ours = counts(self);
        counts(other).iter().any(|(path, count)| ours.get(path).unwrap_or(&0) < count)
    }
}

/// How often each value stands at each path.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Facts(BTreeMap<(String, String), usize>);

impl Facts {
    fn combine(&self, other: &Self, counts: impl Fn(usize, usize) -> usize) -> Self {
        let count = |facts: &Self, fact| facts.0.get(fact).copied().unwrap_or_default();
        let all = self.0.keys().chain(other.0.keys());
        let combined = all.map(|fact| (fact.clone(), counts(count(self, fact), count(other, fact))));
        Self(combined.filter(|(_, count)| *count > 0).collect())
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        self.combine(other, usize::min)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, usize::saturating_sub)
    }

    /// Those of which the other has none at all, and which therefore tell a record from its neighbours.
    pub fn absent_from(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| if theirs == 0 { ours } else { 0 })
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.combine(other, usize::saturating_add)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each path with a value that stands there, as JSON text.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().map(|(path, value)| (path.as_str(), value.as_str()))
    }

    pub fn filter(mut self, keep: impl Fn(&str, &str) -> bool) -> Self {
        self.0.retain(|(path, value), _| keep(path, value));
        self
    }

    pub fn lines(&self, sign: char) -> Vec<String> {
        self.iter().map(|(path, value)| format!("{sign} {path}: {}", shorten(value, 160))).collect()
    }
}

/// How a state falls short of a step's clean outcome, once the step was tried more than once.
#[derive(Debug, Default)]
pub(crate) struct Shortfall {
    pub missing: Vec<String>,
    /// Extra records that equal a clean or mid-step one. Any other, such as a failure's, is innocent.
    pub duplicates: Vec<String>,
}

struct Leeway<'s> {
    /// The paths of numbers that the step raises by one.
    counters: BTreeSet<String>,
    known: Vec<(String, &'s Shape)>,
}

impl Shortfall {
    pub fn of(seen: &Shape, before: &Shape, midway: &[Shape], after: &Shape) -> Self {
        let (earlier, later) = (before.facts(), after.facts());
        let replaced = earlier.without(&later);
        let is_raised = |path: &str, value: &str| {
            let was = |number: f64| earlier.iter().any(|(p, v)| p == path && v.parse() == Ok(number));
            let is_new = || earlier.iter().all(|(p, _)| p != path);
            // Another record's number may be one lower by chance, while this one went down.
            let fell = |number: f64| {
                replaced.iter().any(|(p, v)| p == path && v.parse().is_ok_and(|v: f64| v > number))
            };
            value.parse::<f64>().is_ok_and(|n| was(n - 1.0) && !fell(n) || (n == 1.0 || n == 2.0) && is_new())
        };
        let raised = later.without(&earlier).filter(is_raised);
        let leeway = Leeway {
            counters: raised.iter().map(|(path, _)| path.to_owned()).collect(),
            known: midway.iter().chain([after]).flat_map(Shape::records).collect(),
        };
        let mut shortfall = Self::default();
        shortfall.compare(after, seen, "", &leeway);
        shortfall
    }

    pub fn is_none(&self) -> bool {
        self.missing.is_empty() && self.duplicates.is_empty()
    }

    fn between(wanted: &Shape, seen: &Shape, path: &str, leeway: &Leeway) -> Self {
        let mut shortfall = Self::default();
        shortfall.compare(wanted, seen, path, leeway);
        shortfall
    }

    fn compare(&mut self, wanted: &Shape, seen: &Shape, path: &str, leeway: &Leeway) {
        match (wanted, seen) {
            _ if wanted == seen => {}
            (Shape::List(wanted), Shape::List(seen)) => {
                self.compare_lists(wanted, seen, &format!("{path}/*"), leeway)
            }
            _ if wanted.has_fields() && seen.has_fields() => {
                for key in wanted.keys().chain(seen.keys()).collect::<BTreeSet<_>>() {
                    self.compare(wanted.field(key), seen.field(key), &format!("{path}/{key}"), leeway);
                }
            }
            _ if *wanted == ABSENT => {}
            _ if leeway.counters.contains(path)
                && wanted.number().is_some()
                && seen.number() > wanted.number() => {}
            _ => wanted.diff_at(seen, path, &mut self.missing),
        }
    }

    fn compare_lists(&mut self, wanted: &[Shape], seen: &[Shape], path: &str, leeway: &Leeway) {
        let mut extras = unmatched(seen, wanted);
        let mut unmet = Vec::new();
        for record in unmatched(wanted, seen) {
            let attempts = extras.iter().map(|extra| Self::between(record, extra, path, leeway)).enumerate();
            let best = attempts
                .filter(|(_, within)| within.missing.is_empty())
                .min_by_key(|(_, w)| w.duplicates.len());
            match best {
                Some((index, within)) => {
                    extras.remove(index);
                    self.duplicates.extend(within.duplicates);
                }
                None => unmet.push(line('-', path, record)),
            }
        }
        let is_known = |extra: &&Shape| {
            let equals = |known: &Shape| {
                known.keys().eq(extra.keys()) && Self::between(known, extra, path, leeway).missing.is_empty()
            };
            leeway.known.iter().any(|(at, known)| at == path && equals(known))
        };
        // A half-made record in place of one that is missing is that one, unfinished.
        let twins = extras.iter().copied().filter(is_known).skip(unmet.len());
        self.duplicates.extend(twins.map(|twin| line('+', path, twin)));
        // What stands in a record's place shows how the two differ.
        if let ([_], [instead]) = (&unmet[..], &extras[..]) {
            unmet.push(line('+', path, instead));
        }
        self.missing.append(&mut unmet);
    }
}

/// The changes that a failed step made at the paths where a clean one put the model's reply.
pub(crate) fn overwritten(
    seen: &Shape,
    before: &Shape,
    held: &Shape,
    after: &Shape,
    is_reply: impl Fn(&str) -> bool,
    is_data: impl Fn(&str) -> bool,
) -> Vec<String> {
    let landed = after.facts().without(&held.facts()).filter(|_, value| is_reply(value));
    let paths: BTreeSet<_> = landed.iter().map(|(path, _)| path).collect();
    let there = |shape: &Shape| shape.facts().filter(|path, _| paths.contains(path));
    let gone = there(before).without(&there(seen));
    // A record that says it is a failure's, by its other fields, is no answer.
    let clean_records = after.records();
    let is_marked = |path: &str, record: &Shape| {
        let marks = |shape: &Shape| {
            let is_mark = |key: &&String| !paths.iter().any(|p| p.starts_with(&format!("{path}/{key}")));
            let fields = shape.keys().filter(is_mark).map(|key| (key.clone(), shape.field(key).clone()));
            fields.collect::<Vec<_>>()
        };
        let ours = marks(record);
        let mut replies = clean_records
            .iter()
            .filter(|(at, clean)| at == path && clean.facts().iter().any(|(_, value)| is_reply(value)));
        !replies.any(|(_, clean)| ours.iter().all(|mark| marks(clean).contains(mark)))
    };
    let marked: Vec<_> =
        seen.records().into_iter().filter(|(path, record)| is_marked(path, record)).collect();
    let is_innocent = |path: &str, value: &str| {
        let is_field_of =
            |at: &str| path.strip_prefix(at).is_some_and(|rest| !rest.is_empty() && !rest.contains("/*/"));
        marked
            .iter()
            .any(|(at, record)| is_field_of(at) && record.facts().iter().any(|(_, held)| held == value))
    };
    // What was put there while waiting may stay if it is data, such as an earlier reply, but not a placeholder.
    let allowed = there(before)
        .plus(&there(held).filter(|_, value| is_data(value)))
        .plus(&there(after).without(&landed));
    let added = there(seen).without(&allowed).filter(|path, value| !is_innocent(path, value));
    [gone.lines('-'), added.lines('+')].concat()
}
