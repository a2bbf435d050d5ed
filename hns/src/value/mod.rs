//! Values at run time.

mod cast;
mod strict;

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value as Json;

pub(crate) use self::strict::parse_strictly;
use crate::check::Program;

/// What a value weighs apart from its text and members.
const PART_BYTES: usize = 16;
const STEPS_TO_COPY_A_PART: usize = 16;

pub(crate) type Members = IndexMap<Arc<str>, Value>;

/// Cheap to clone. An `Int` stays one where a `Float` is wanted, and the two are never equal.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    /// A whole number from JSON that is past an `Int`. As a `Float` it would lose digits.
    Wide(u64),
    Float(f64),
    String(Arc<str>),
    List(Arc<[Value]>, Bulk),
    Object(Tag, Arc<Members>, Bulk),
    Program(Arc<Program>),
}

/// What kind of object a value is. No JSON can pass for any but a `Map`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Tag {
    Map,
    Record(Arc<str>),
    /// The union's name and the variant's.
    Variant(Arc<str>, Arc<str>),
    /// `none`, or `some`, `ok` or `err` with the member `value`.
    Case(&'static str),
}

/// A value's size if nothing in it were shared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bulk {
    pub bytes: usize,
    pub parts: usize,
    pub depth: usize,
}

impl Bulk {
    fn around<'v>(parts: impl Iterator<Item = (&'v str, &'v Value)>) -> Self {
        parts.fold(Self { bytes: PART_BYTES, parts: 1, depth: 1 }, |whole, (key, part)| Self {
            bytes: whole.bytes.saturating_add(key.len() + part.bulk().bytes),
            parts: whole.parts.saturating_add(part.bulk().parts),
            depth: whole.depth.max(part.bulk().depth + 1),
        })
    }

    /// What visiting the whole value costs.
    pub fn steps(self) -> usize {
        self.bytes / PART_BYTES
    }

    /// A copy shares nothing, so this is what bounds a run's memory.
    pub fn steps_to_copy(self) -> usize {
        self.steps() + self.parts * STEPS_TO_COPY_A_PART
    }
}

impl Value {
    pub fn list(elements: Vec<Self>) -> Self {
        let bulk = Bulk::around(elements.iter().map(|element| ("", element)));
        Self::List(elements.into(), bulk)
    }

    pub fn object(tag: Tag, members: Members) -> Self {
        let bulk = Bulk::around(members.iter().map(|(key, member)| (&**key, member)));
        Self::Object(tag, members.into(), bulk)
    }

    pub fn bulk(&self) -> Bulk {
        let text = match self {
            Self::List(_, bulk) | Self::Object(_, _, bulk) => return *bulk,
            Self::String(text) => text.len(),
            Self::Program(program) => program.source.len(),
            _ => 0,
        };
        Bulk { bytes: PART_BYTES + text, parts: 1, depth: 0 }
    }

    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Wide(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// `None` if it nests past `levels`, or holds a number that no float can.
    pub fn from_json(json: &Json, levels: usize) -> Option<Self> {
        let inner = |json| Self::from_json(json, levels.checked_sub(1)?);
        Some(match json {
            Json::Null => Self::Nil,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => (number.as_i64().map(Self::Int))
                .or_else(|| number.as_u64().map(Self::Wide))
                .or_else(|| number.as_f64().map(Self::Float))?,
            Json::String(text) => Self::String(text.as_str().into()),
            Json::Array(elements) => Self::list(elements.iter().map(inner).collect::<Option<_>>()?),
            Json::Object(members) => {
                let members = members.iter().map(|(key, member)| Some((key.as_str().into(), inner(member)?)));
                Self::object(Tag::Map, members.collect::<Option<_>>()?)
            }
        })
    }

    /// Plain JSON, in which a program is its source.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Nil => Json::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Wide(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::String(text) => (**text).into(),
            Self::Program(program) => program.source.as_str().into(),
            Self::List(elements, _) => elements.iter().map(Self::to_json).collect(),
            Self::Object(tag, members, _) => {
                let members = members.iter().map(|(key, member)| (&**key, member.to_json()));
                match tag {
                    Tag::Map | Tag::Record(_) => members.collect(),
                    Tag::Variant(_, variant) => {
                        Json::from_iter([("case", Json::from(&**variant)), ("fields", members.collect())])
                    }
                    Tag::Case(case) => [("case", Json::from(*case))].into_iter().chain(members).collect(),
                }
            }
        }
    }

    pub fn holds_program(&self) -> bool {
        match self {
            Self::List(elements, _) => elements.iter().any(Self::holds_program),
            Self::Object(_, members, _) => members.values().any(Self::holds_program),
            other => matches!(other, Self::Program(_)),
        }
    }
}
