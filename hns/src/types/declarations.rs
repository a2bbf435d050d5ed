//! Types as they are written: `(types …)`, and the names and forms that stand for a type.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use opkit_sdk_schema::words;

use super::{Declared, Extent, Fields, Shape, Type};
use crate::effects::Effects;
use crate::limits;
use crate::problem::{Code, Problem, Result, over_limit};
use crate::syntax::{Form, named};

const ATOMS: [(&str, Type); 7] = [
    ("Nil", Type::Nil),
    ("Bool", Type::Bool),
    ("Int", Type::Int),
    ("Float", Type::Float),
    ("String", Type::String),
    ("Bytes", Type::Bytes),
    ("Json", Type::Json),
];
const COMPOUNDS: [&str; 6] = ["List", "Map", "Option", "Result", "Ref", "Program"];
const SEALED: [&str; 3] = ["EvidenceCandidate", "OutcomeCandidate", "ContextTransaction"];

#[derive(Debug, Clone, Default)]
pub(crate) struct Declarations(IndexMap<Arc<str>, Arc<Declared>>);

impl Declarations {
    /// Adds the items of a `(types …)`. One that is here already may be repeated word for word, as in
    /// a program that the model writes.
    pub fn declare(&mut self, forms: &[Form]) -> Result<()> {
        let mut written = IndexMap::new();
        for form in forms {
            let (Some("record" | "union"), [name_form, ..]) = (form.head(), form.rest()) else {
                return Err(
                    form.misshapen("(record NAME (FIELD TYPE)…)` or `(union NAME (VARIANT (FIELD TYPE)…)…)")
                );
            };
            let name = name_form.identifier()?;
            if ATOMS.iter().any(|(atom, _)| *atom == name)
                || COMPOUNDS.contains(&name)
                || SEALED.contains(&name)
            {
                return Err(Code::DuplicateName.at(name_form.span, format!("`{name}` is a built-in type")));
            }
            let differs = self.0.get(name).is_some_and(|known| known.source != form.to_string());
            if written.insert(name, form).is_some() || differs {
                return Err(name_form.repeated(name));
            }
        }
        written.keys().try_for_each(|name| self.define_after_its_parts(name, &written))
    }

    /// Keeps a stack of its own, since a chain of declarations can be thousands long.
    fn define_after_its_parts<'f>(
        &mut self,
        name: &'f str,
        written: &IndexMap<&str, &'f Form>,
    ) -> Result<()> {
        let mut waiting = vec![(name, mentions(written[name]))];
        let mut unfinished = HashSet::from([name]);
        while let Some((name, parts)) = waiting.last_mut() {
            let Some((part, form)) = parts.pop() else {
                if !self.0.contains_key(*name) {
                    let declared = self.define(name, written[*name])?;
                    self.0.insert(declared.name.clone(), declared.into());
                }
                waiting.pop();
                continue;
            };
            let Some(declaration) = written.get(part).filter(|_| !self.0.contains_key(part)) else {
                continue;
            };
            if !unfinished.insert(part) {
                return Err(Code::RecursiveType.at(form.span, format!("the type `{part}` contains itself")));
            }
            waiting.push((part, mentions(declaration)));
        }
        Ok(())
    }

    fn define(&self, name: &str, form: &Form) -> Result<Declared> {
        let members = &form.rest()[1..];
        let (shape, extent) = if form.head() == Some("record") {
            let fields = self.fields(members)?;
            let extent = Extent::around(fields.values()).with_names(fields.keys());
            (Shape::Record(fields), extent)
        } else if members.is_empty() {
            return Err(Code::InvalidType.at(form.span, "a union needs a variant"));
        } else {
            let variants = named(members, "(VARIANT (FIELD TYPE)…)", Form::identifier)?.into_iter();
            let variants = variants.map(|(name, variant)| Ok((name.into(), self.fields(variant.rest())?)));
            let variants: IndexMap<Arc<str>, Fields> = variants.collect::<Result<_>>()?;
            let extent = Extent::around(variants.values().flat_map(Fields::values))
                .with_names(variants.keys().chain(variants.values().flat_map(Fields::keys)));
            let parts = extent.parts.saturating_add(variants.len());
            (Shape::Union(variants), Extent { parts, ..extent })
        };
        if extent.depth > limits::TYPE_DEPTH {
            return Err(over_limit(form.span, limits::TYPE_DEPTH, "levels in a type"));
        }
        Ok(Declared { name: name.into(), shape, source: form.to_string(), extent })
    }

    /// `(NAME TYPE)…`
    pub fn fields(&self, forms: &[Form]) -> Result<Fields> {
        const USAGE: &str = "(NAME TYPE)";
        let field =
            |(name, form): (&str, &Form)| Ok((name.into(), self.resolve(&form.operands::<1>(USAGE)?[0])?));
        named(forms, USAGE, Form::identifier)?.into_iter().map(field).collect()
    }

    pub fn resolve(&self, form: &Form) -> Result<Type> {
        if let Some(name) = form.symbol() {
            return self.by_name(name).ok_or_else(|| self.unknown(form, name));
        }
        let inner = |form| self.resolve(form).map(Arc::new);
        Ok(match (form.head(), form.rest()) {
            (Some("List"), [element]) => Type::List(inner(element)?),
            (Some("Map"), [element]) => Type::Map(inner(element)?),
            (Some("Option"), [element]) => Type::Option(inner(element)?),
            (Some("Result"), [ok, error]) => Type::Result(inner(ok)?, inner(error)?),
            (Some("Ref"), [kind]) if kind.symbol().is_some() => Type::Sealed(form.to_string().into()),
            (Some("Program"), [output, effects]) if effects.head() == Some("effects") => {
                Type::Program(inner(output)?, Effects::read(effects.rest())?)
            }
            _ => return Err(not_a_type(form)),
        })
    }

    pub fn by_name(&self, name: &str) -> Option<Type> {
        let atom = ATOMS.into_iter().find_map(|(atom, atom_type)| (atom == name).then_some(atom_type));
        atom.or_else(|| SEALED.contains(&name).then(|| Type::Sealed(name.into())))
            .or_else(|| self.0.get(name).cloned().map(Type::Named))
    }

    pub fn unknown(&self, form: &Form, name: &str) -> Box<Problem> {
        if COMPOUNDS.contains(&name) {
            return not_a_type(form);
        }
        let known = self.0.keys().map(|name| &**name).chain(ATOMS.map(|(atom, _)| atom));
        Code::InvalidType
            .at(form.span, format!("there is no type `{name}`"))
            .hint(words::suggest(name, known))
    }

    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(|declared| declared.source.as_str())
    }
}

fn not_a_type(form: &Form) -> Box<Problem> {
    Code::InvalidType.at(form.span, format!("`{form}` is not a type")).hint(
        "A type is a name, `(List T)`, `(Map T)`, `(Option T)`, `(Result T E)` or `(Program T (effects …))`.",
    )
}

/// The names of the types that a declaration's fields use.
fn mentions(declaration: &Form) -> Vec<(&str, &Form)> {
    let mut fields: Vec<&Form> = declaration.rest()[1..].iter().collect();
    if declaration.head() == Some("union") {
        fields = fields.into_iter().flat_map(Form::rest).collect();
    }
    let mut pending: Vec<&Form> = fields.into_iter().flat_map(Form::rest).collect();
    let mut names = Vec::new();
    while let Some(form) = pending.pop() {
        match (form.symbol(), form.head()) {
            (Some(name), _) => names.push((name, form)),
            (_, Some("Ref" | "effects")) => {}
            _ => pending.extend(form.rest()),
        }
    }
    names
}
