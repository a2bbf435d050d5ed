//! Types, and which fits where.

mod declarations;
mod schema;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

pub(crate) use self::declarations::Declarations;
use crate::effects::Effects;

const DESCRIBED_BYTES: usize = 4096;
/// A name counts as one more part of its type for each so many bytes.
const NAME_BYTES: usize = 64;

pub(crate) type Fields = IndexMap<Arc<str>, Type>;

/// Cheap to clone.
#[derive(Debug, Clone)]
pub(crate) enum Type {
    Nil,
    Bool,
    Int,
    Float,
    String,
    Bytes,
    Json,
    List(Arc<Type>),
    Map(Arc<Type>),
    Option(Arc<Type>),
    Result(Arc<Type>, Arc<Type>),
    Program(Arc<Type>, Effects),
    /// A `Ref` or a sealed type, as it is written. Only Morphz makes their values.
    Sealed(Arc<str>),
    Named(Arc<Declared>),
    /// What `par` gives.
    Structural(Arc<Fields>),
}

#[derive(Debug)]
pub(crate) struct Declared {
    pub name: Arc<str>,
    pub shape: Shape,
    /// The declaration, printed canonically.
    pub source: String,
    extent: Extent,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Record(Fields),
    Union(IndexMap<Arc<str>, Fields>),
}

/// What a type adds up to once the declared types in it are written out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extent {
    pub depth: usize,
    pub parts: usize,
    /// The same, with each declared type as one part.
    pub written_parts: usize,
    pub has_program: bool,
    pub has_sealed: bool,
}

impl Extent {
    fn around<'t>(inner: impl IntoIterator<Item = &'t Type>) -> Self {
        let leaf = Self { depth: 1, parts: 1, written_parts: 1, has_program: false, has_sealed: false };
        inner.into_iter().map(Type::extent).fold(leaf, |whole, part| Self {
            depth: whole.depth.max(part.depth + 1),
            parts: whole.parts.saturating_add(part.parts),
            written_parts: whole.written_parts + part.written_parts,
            has_program: whole.has_program || part.has_program,
            has_sealed: whole.has_sealed || part.has_sealed,
        })
    }

    fn with_names<'n>(self, names: impl Iterator<Item = &'n Arc<str>>) -> Self {
        Self { parts: self.parts.saturating_add(names.map(|name| name.len() / NAME_BYTES).sum()), ..self }
    }

    /// Whether JSON can stand for the type's values.
    pub fn is_data(self) -> bool {
        !self.has_program && !self.has_sealed
    }
}

impl Type {
    pub fn extent(&self) -> Extent {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Option(inner) => Extent::around([&**inner]),
            Self::Result(ok, error) => Extent::around([&**ok, &**error]),
            Self::Program(output, _) => Extent { has_program: true, ..Extent::around([&**output]) },
            Self::Sealed(_) => Extent { has_sealed: true, ..Extent::around([]) },
            Self::Named(declared) => Extent { written_parts: 1, ..declared.extent },
            Self::Structural(fields) => Extent::around(fields.values()).with_names(fields.keys()),
            _ => Extent::around([]),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float)
    }

    /// Whether a value of this type may be used as one of `wanted`.
    pub fn fits(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (_, Self::Json)
            | (Self::Nil, Self::Nil)
            | (Self::Bool, Self::Bool)
            | (Self::Int, Self::Int | Self::Float)
            | (Self::Float, Self::Float)
            | (Self::String, Self::String)
            | (Self::Bytes, Self::Bytes) => true,
            (Self::List(inner), Self::List(wanted))
            | (Self::Map(inner), Self::Map(wanted))
            | (Self::Option(inner), Self::Option(wanted)) => inner.fits(wanted),
            (Self::Result(ok, error), Self::Result(wanted_ok, wanted_error)) => {
                ok.fits(wanted_ok) && error.fits(wanted_error)
            }
            (Self::Program(output, effects), Self::Program(wanted, bound)) => {
                output.fits(wanted) && effects.fit(bound)
            }
            (Self::Sealed(name), Self::Sealed(wanted)) => name == wanted,
            (Self::Named(declared), Self::Named(wanted)) => declared.name == wanted.name,
            (Self::Structural(fields), Self::Structural(wanted)) => {
                wanted.iter().all(|(name, wanted)| fields.get(name).is_some_and(|field| field.fits(wanted)))
            }
            _ => false,
        }
    }

    /// Whichever of the two the other fits.
    pub fn common(&self, other: &Self) -> Option<Self> {
        if other.fits(self) { Some(self.clone()) } else { self.fits(other).then(|| other.clone()) }
    }
}

impl Type {
    fn describe(&self, text: &mut String) {
        // Shared parts can make a type far longer than its source.
        if text.len() > DESCRIBED_BYTES {
            return text.push('…');
        }
        let mut list = |head: &str, parts: &[&Self], tail: &str| {
            text.extend(["(", head]);
            for part in parts {
                text.push(' ');
                part.describe(text);
            }
            text.extend([tail, ")"]);
        };
        match self {
            Self::List(inner) => list("List", &[inner], ""),
            Self::Map(inner) => list("Map", &[inner], ""),
            Self::Option(inner) => list("Option", &[inner], ""),
            Self::Result(ok, error) => list("Result", &[ok, error], ""),
            Self::Program(output, effects) => list("Program", &[output], &format!(" (effects{effects})")),
            Self::Sealed(name) => text.push_str(name),
            Self::Named(declared) => text.push_str(&declared.name),
            Self::Structural(fields) => {
                text.push_str("(Record");
                for (name, field) in fields.iter() {
                    text.extend([" (", name, " "]);
                    field.describe(text);
                    text.push(')');
                }
                text.push(')');
            }
            atom => text.push_str(&format!("{atom:?}")),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.describe(&mut text);
        f.write_str(&text)
    }
}
