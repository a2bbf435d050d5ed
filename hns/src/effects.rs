//! What an expression may do besides giving a value.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::limits;
use crate::problem::{Result, over_limit};
use crate::syntax::Form;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    Infer,
    Tool(Arc<str>),
    Host(Arc<str>),
    Program(Effects),
}

/// Cheap to clone.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Effects(Arc<BTreeSet<Effect>>);

impl Effect {
    fn read(form: &Form) -> Result<Self> {
        match (form.head(), form.rest()) {
            _ if form.symbol() == Some("infer") => Ok(Self::Infer),
            (Some("tool"), [name]) => Ok(Self::Tool(name.key()?.into())),
            (Some("host"), [operation]) => Ok(Self::Host(operation.key()?.into())),
            (Some("program"), effects) => Effects::read(effects).map(Self::Program),
            _ => Err(form.misshapen("infer`, `(tool NAME)`, `(host OPERATION)` or `(program EFFECT…)")),
        }
    }
}

impl Effects {
    pub fn read(forms: &[Form]) -> Result<Self> {
        if let [first, ..] = forms
            && count(forms) > limits::FIELDS
        {
            return Err(over_limit(first.span, limits::FIELDS, "effects"));
        }
        forms.iter().map(Effect::read).collect()
    }

    /// The same where none may come twice.
    pub fn read_distinct(forms: &[Form]) -> Result<Self> {
        let effects = Self::read(forms)?;
        match forms.iter().enumerate().find(|(index, form)| forms[..*index].contains(form)) {
            Some((_, form)) => Err(form.repeated(&form.to_string())),
            None => Ok(effects),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Effect> {
        self.0.iter()
    }

    pub fn tools(&self) -> impl Iterator<Item = &Arc<str>> {
        self.iter().filter_map(|effect| if let Effect::Tool(name) = effect { Some(name) } else { None })
    }

    /// A program that may do less fits where one that may do more does.
    pub fn permits(&self, effect: &Effect) -> bool {
        match effect {
            Effect::Program(inner) => {
                self.iter().any(|bound| matches!(bound, Effect::Program(bound) if inner.fit(bound)))
            }
            _ => self.0.contains(effect),
        }
    }

    pub fn fit(&self, bound: &Self) -> bool {
        Arc::ptr_eq(&self.0, &bound.0) || self.iter().all(|effect| bound.permits(effect))
    }
}

/// Those of programs included.
fn count(forms: &[Form]) -> usize {
    forms.len()
        + forms
            .iter()
            .filter(|form| form.head() == Some("program"))
            .map(|form| count(form.rest()))
            .sum::<usize>()
}

impl FromIterator<Effect> for Effects {
    fn from_iter<I: IntoIterator<Item = Effect>>(effects: I) -> Self {
        Self(Arc::new(effects.into_iter().collect()))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Infer => f.write_str("infer"),
            Self::Tool(name) => write!(f, "(tool {name})"),
            Self::Host(operation) => write!(f, "(host {operation})"),
            Self::Program(effects) => write!(f, "(program{effects})"),
        }
    }
}

/// Each after a space.
impl fmt::Display for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|effect| write!(f, " {effect}"))
    }
}
