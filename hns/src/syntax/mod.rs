//! The text of a package as trees of symbols, strings and lists.

mod print;
mod read;

use std::collections::HashSet;
use std::ops::Range;

use opkit_sdk_schema::Diagnostic;

pub(crate) use self::print::loose_atom;
pub(crate) use self::read::{read_all, read_one};
use crate::limits;
use crate::problem::{Code, Problem, Result, over_limit};

/// Reads every form of `text`, the contents of `file`.
pub fn read(file: &str, text: &str) -> Result<Vec<Form>, Diagnostic> {
    read_all(0, text).map_err(|problem| problem.diagnostic(file, text))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    /// Counts the package's files.
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Prints canonically: on one line, without comments. Forms are equal wherever they were read from.
#[derive(Debug, Clone)]
pub struct Form {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Symbol(String),
    String(String),
    List(Vec<Form>),
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Eq for Form {}

/// `text` as a string literal.
pub fn quoted(text: &str) -> String {
    Form { kind: Kind::String(text.into()), span: Span::default() }.to_string()
}

impl Form {
    pub(crate) fn symbol(&self) -> Option<&str> {
        if let Kind::Symbol(symbol) = &self.kind { Some(symbol) } else { None }
    }

    /// The text of a symbol or string.
    pub(crate) fn atom(&self) -> Option<&str> {
        if let Kind::Symbol(text) | Kind::String(text) = &self.kind { Some(text) } else { None }
    }

    /// None for an atom.
    pub(crate) fn items(&self) -> &[Form] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    /// The symbol that a list starts with.
    pub(crate) fn head(&self) -> Option<&str> {
        self.items().first()?.symbol()
    }

    /// What follows the head.
    pub(crate) fn rest(&self) -> &[Form] {
        self.items().get(1..).unwrap_or_default()
    }

    /// Exactly `N` items after the head, in a form that is written like `usage`.
    pub(crate) fn operands<const N: usize>(&self, usage: &str) -> Result<&[Form; N]> {
        self.rest().try_into().map_err(|_| self.misshapen(usage))
    }

    pub(crate) fn misshapen(&self, usage: &str) -> Box<Problem> {
        Code::InvalidForm.at(self.span, format!("expected `{usage}`"))
    }

    pub(crate) fn identifier(&self) -> Result<&str> {
        self.symbol().filter(|symbol| is_identifier(symbol)).ok_or_else(|| {
            Code::InvalidForm
                .at(self.span, format!("`{self}` cannot be a name"))
                .hint("A name starts with a letter or `_`, and goes on with letters, digits, `_` and `-`.")
        })
    }

    /// A tool's or an argument's name, or a key: any atom will do.
    pub(crate) fn key(&self) -> Result<&str> {
        self.atom().ok_or_else(|| Code::InvalidForm.at(self.span, "expected a name, not a list"))
    }

    pub(crate) fn repeated(&self, name: &str) -> Box<Problem> {
        Code::DuplicateName.at(self.span, format!("`{name}` is given twice"))
    }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
}

/// Lists that each start with a name of their own, such as fields, arguments or clauses.
pub(crate) fn named<'f>(
    forms: &'f [Form],
    usage: &str,
    name_of: fn(&Form) -> Result<&str>,
) -> Result<Vec<(&'f str, &'f Form)>> {
    if let Some(excess) = forms.get(limits::FIELDS) {
        return Err(over_limit(excess.span, limits::FIELDS, "fields"));
    }
    let mut seen = HashSet::new();
    let name = |form: &'f Form| {
        let first = form.items().first().ok_or_else(|| form.misshapen(usage))?;
        let name = name_of(first)?;
        if seen.insert(name) { Ok((name, form)) } else { Err(first.repeated(name)) }
    };
    forms.iter().map(name).collect()
}
