//! Whole programs: a package's entry, and those that the model writes.

use std::sync::Arc;

use super::body::{Body, Callees};
use super::{Module, Names, Use};
use crate::effects::Effects;
use crate::expr::{Expr, Op};
use crate::problem::{Code, Result};
use crate::syntax::{Form, Span, named, read_one};
use crate::types::{Declarations, Type};

const CLAUSES: [&str; 4] = ["requires", "types", "captures", "returns"];

#[derive(Debug)]
pub(crate) struct Program {
    /// Printed canonically.
    pub source: String,
    pub body: Expr,
    pub output: Type,
    pub uses: Vec<Use>,
    pub types: Declarations,
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

/// An `eval` or `infer` form, taken apart.
pub(super) struct Header<'f> {
    pub form: &'f Form,
    pub is_infer: bool,
    pub has_requires: bool,
    pub tools: Option<Vec<(Arc<str>, Span)>>,
    pub effects: Option<Effects>,
    pub types: &'f [Form],
    pub captures: &'f [Form],
    pub returns: Option<&'f Form>,
    pub body: &'f Form,
}

impl<'f> Header<'f> {
    pub fn read(form: &'f Form) -> Result<Self> {
        match form.head() {
            Some("eval") => Self::with_clauses(form, &CLAUSES[..2]),
            Some("infer") => Self::with_clauses(form, &CLAUSES),
            _ => Err(form.misshapen("(eval …)` or `(infer …)")),
        }
    }

    pub fn read_nested(form: &'f Form) -> Result<Self> {
        Self::with_clauses(form, &CLAUSES[2..])
    }

    fn with_clauses(form: &'f Form, order: &[&str]) -> Result<Self> {
        let head = form.head().unwrap_or_default();
        let usage = || {
            format!("({head} {}BODY)", order.iter().map(|name| format!("[({name} …)] ")).collect::<String>())
        };
        let clauses = form.rest().split_last().map_or(&[][..], |(_, clauses)| clauses);
        if let Some(version) = clauses.iter().find(|item| item.head() == Some("version")) {
            return Err(Code::InvalidForm.at(version.span, "a version belongs in the manifest alone"));
        }
        let mut items = form.rest().iter().peekable();
        let [requires, types, captures, returns] =
            CLAUSES.map(|name| items.next_if(|item| order.contains(&name) && item.head() == Some(name)));
        let body = match (items.next(), items.next()) {
            (Some(body), None) => body,
            (None, _) => return Err(form.misshapen(&usage())),
            (Some(first), Some(second)) => {
                let is_clause = |item: &&Form| item.head().is_some_and(|name| CLAUSES.contains(&name));
                return Err(match [first, second].into_iter().find(is_clause) {
                    Some(clause) => Code::InvalidForm
                        .at(clause.span, "this clause is out of place")
                        .hint(format!("The form is `{}`.", usage())),
                    None => Code::InvalidForm
                        .at(second.span, format!("`{head}` has exactly one body"))
                        .hint("Put several steps in a `(seq …)`."),
                });
            }
        };
        let mut header = Self {
            form,
            is_infer: head == "infer",
            has_requires: requires.is_some(),
            tools: None,
            effects: None,
            types: types.map_or(&[], Form::rest),
            captures: captures.map_or(&[], Form::rest),
            returns: returns
                .map(|clause| clause.operands("(returns TYPE)").map(|[written]| written))
                .transpose()?,
            body,
        };
        header.read_requirements(requires.map_or(&[], Form::rest))?;
        Ok(header)
    }

    fn read_requirements(&mut self, clauses: &[Form]) -> Result<()> {
        const USAGE: &str = "(tools NAME…)`, `(effects EFFECT…)` or `(objects KIND…)";
        for (name, clause) in named(clauses, USAGE, Form::key)? {
            match name {
                "tools" => self.tools = Some(distinct_names(clause.rest())?),
                "effects" => self.effects = Some(Effects::read_distinct(clause.rest())?),
                "objects" => drop(distinct_names(clause.rest())?),
                _ => return Err(clause.misshapen(USAGE)),
            }
        }
        Ok(())
    }

    /// `None` leaves the matter to the host.
    pub fn required_tools(&self) -> Option<Names> {
        Some(self.tools.as_ref()?.iter().map(|(name, _)| name.clone()).collect())
    }
}

fn distinct_names(forms: &[Form]) -> Result<Vec<(Arc<str>, Span)>> {
    let mut seen = std::collections::HashSet::new();
    let name = |form| match Form::key(form)? {
        name if seen.insert(name) => Ok((name.into(), form.span)),
        name => Err(form.repeated(name)),
    };
    forms.iter().map(name).collect()
}

/// `whose` names the bound.
pub(super) fn check_bound(uses: &[Use], bound: &Effects, whose: &str) -> Result<()> {
    match uses.iter().find(|(effect, _)| !bound.permits(effect)) {
        Some((effect, span)) => Err(Code::EffectEscape
            .at(*span, format!("this has the effect `{effect}`, which is not among {whose}"))),
        None => Ok(()),
    }
}

impl Module {
    pub(super) fn check_entry(&self, header: &Header, tools: Option<&Names>) -> Result<Program> {
        self.check_program(header, Body::new(self, &self.types, tools, Callees::All))
    }

    /// Checks a program that the model wrote, given the types that it was shown.
    pub fn admit(
        &self,
        source: &str,
        types: &Declarations,
        output: &Type,
        bound: &Effects,
    ) -> Result<Program> {
        let form = read_one(0, source)?;
        let header = Header::read(&form)?;
        let mut types = types.clone();
        types.declare(header.types)?;
        let mut tools: Names = bound.tools().cloned().collect();
        for limit in [header.required_tools().as_ref(), self.gate.as_ref()].into_iter().flatten() {
            tools.retain(|name| limit.contains(name));
        }
        let program =
            self.check_program(&header, Body::new(self, &types, Some(&tools), Callees::Exported))?;
        check_bound(&program.uses, bound, "those that the program may have")?;
        if let Some((effect, span)) = program
            .uses
            .iter()
            .find(|(effect, _)| matches!(effect, crate::effects::Effect::Tool(name) if !tools.contains(name)))
        {
            return Err(Code::EffectEscape.at(*span, format!("the program does not require `{effect}`")));
        }
        if !program.output.fits(output) {
            let message = format!("expected {output}, but the program gives {}", program.output);
            return Err(Code::TypeMismatch.at(header.body.span, message));
        }
        Ok(program)
    }

    fn check_program(&self, header: &Header, mut body: Body) -> Result<Program> {
        let (expr, output) = if header.is_infer {
            let (mut infer, output) = body.model_step(header)?;
            // Published packages declare tools for a body of prose alone, and expect to be offered them.
            let required = header.required_tools().unwrap_or_default();
            infer.tools.extend(
                required.into_iter().filter(|name| body.tools.is_none_or(|tools| tools.contains(name))),
            );
            (Expr { span: header.form.span, op: Op::Infer(infer) }, output)
        } else {
            body.expression(header.body)?
        };
        if let Some(bound) = &header.effects {
            check_bound(&body.uses, bound, "the `effects` of `requires`")?;
        }
        Ok(Program {
            source: header.form.to_string(),
            body: expr,
            output,
            types: body.types.clone(),
            uses: body.uses,
        })
    }
}
