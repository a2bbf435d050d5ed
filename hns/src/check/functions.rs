//! `(fn …)`: declarations, and checking each body after those that it calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::body::{Body, Callees, is_operator};
use super::program::check_bound;
use super::{Module, Names, Use};
use crate::effects::Effects;
use crate::expr::Expr;
use crate::problem::{Code, Result};
use crate::syntax::{Form, Kind, named};
use crate::types::{Declarations, Fields, Type};

const CLAUSES: [&str; 6] = ["visibility", "description", "params", "returns", "effects", "body"];

#[derive(Debug)]
pub(crate) struct Function {
    pub signature: Signature,
    pub body: Expr,
    /// The whole declaration, printed canonically.
    pub source: String,
    /// Each effect once, those of its callees included.
    pub uses: Vec<Use>,
    /// Those that it calls, directly or not.
    pub callees: Names,
    pub inlined_nodes: usize,
    /// 1 if it calls no other.
    pub call_depth: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Signature {
    pub is_exported: bool,
    pub description: String,
    pub params: Fields,
    pub returns: Type,
    pub effects: Option<Effects>,
    /// The declaration without its body.
    pub form: Form,
}

struct Declaration<'f> {
    form: &'f Form,
    signature: Signature,
    body: &'f Form,
}

impl<'f> Declaration<'f> {
    fn read(name: &str, form: &'f Form, types: &Declarations) -> Result<Self> {
        if is_operator(name) || ["eval", "fn", "requires", "types"].contains(&name) {
            return Err(
                Code::DuplicateName.at(form.rest()[0].span, format!("`{name}` is a word of the language"))
            );
        }
        let clauses: IndexMap<_, _> =
            named(&form.rest()[1..], "(CLAUSE …)", Form::key)?.into_iter().collect();
        if let Some((unknown, clause)) = clauses.iter().find(|(name, _)| !CLAUSES.contains(name)) {
            return Err(Code::InvalidForm
                .at(clause.span, format!("a function has no clause `{unknown}`"))
                .hint(opkit_sdk_schema::words::suggest(unknown, CLAUSES)));
        }
        let missing =
            |what: &str| Code::InvalidForm.at(form.span, format!("the function `{name}` needs {what}"));
        let required =
            |clause: &str| clauses.get(clause).copied().ok_or_else(|| missing(&format!("`({clause} …)`")));
        let is_exported = match clauses.get("visibility").map(|clause| (clause, clause.rest())) {
            None => false,
            Some((_, [word])) if matches!(word.symbol(), Some("internal" | "exported")) => {
                word.symbol() == Some("exported")
            }
            Some((clause, _)) => {
                return Err(clause.misshapen("(visibility internal)` or `(visibility exported)"));
            }
        };
        let description = match clauses.get("description") {
            Some(clause) => clause.operands::<1>("(description \"TEXT\")")?[0].key()?,
            None => "",
        };
        let effects = clauses.get("effects").map(|clause| Effects::read(clause.rest())).transpose()?;
        if is_exported && description.trim().is_empty() {
            return Err(missing("a description, since it is exported"));
        }
        if is_exported && effects.is_none() {
            return Err(missing("`(effects …)`, since it is exported"));
        }
        let params = types.fields(required("params")?.rest())?;
        if let Some(index) = params.get_index_of("runtime") {
            return Err(Code::DuplicateName
                .at(clauses["params"].rest()[index].span, "the name `runtime` is reserved"));
        }
        let returns = types.resolve(&required("returns")?.operands::<1>("(returns TYPE)")?[0])?;
        let [body] = required("body")?.operands("(body EXPRESSION)")?;
        let shown = form.items().iter().filter(|item| item.head() != Some("body")).cloned().collect();
        let shown = Form { kind: Kind::List(shown), span: form.span };
        let signature =
            Signature { is_exported, description: description.into(), params, returns, effects, form: shown };
        Ok(Self { form, signature, body })
    }

    fn check(&self, body: &mut Body) -> Result<Function> {
        let Signature { params, returns, effects, .. } = &self.signature;
        body.scope.extend(params.clone());
        let (expr, found) = body.expression(self.body)?;
        super::body::expect(self.body, &found, returns)?;
        if let Some(bound) = effects {
            check_bound(&body.uses, bound, "the function's `effects`")?;
        }
        let mut uses = std::mem::take(&mut body.uses);
        uses.sort_by(|(left, _), (right, _)| left.cmp(right));
        uses.dedup_by(|(left, _), (right, _)| left == right);
        Ok(Function {
            signature: self.signature.clone(),
            body: expr,
            source: self.form.to_string(),
            uses,
            callees: body.called.drain(..).collect(),
            inlined_nodes: body.nodes,
            call_depth: body.call_depth + 1,
        })
    }
}

impl Module {
    /// A body that calls an unchecked function is set aside until that one is done, so the checker's
    /// own stack never holds more than one body.
    pub(super) fn add_functions(
        &mut self,
        forms: &BTreeMap<String, Form>,
        tools: Option<&Names>,
    ) -> Result<()> {
        let declarations =
            forms.iter().map(|(name, form)| Ok((name.as_str(), Declaration::read(name, form, &self.types)?)));
        let declarations: BTreeMap<_, _> = declarations.collect::<Result<_>>()?;
        let names: Names = forms.keys().map(|name| name.as_str().into()).collect();
        for first in &names {
            let mut waiting: Vec<Arc<str>> = vec![first.clone()];
            while let Some(name) = waiting.last().filter(|name| !self.functions.contains_key(*name)).cloned()
            {
                let mut body = Body::new(self, &self.types, tools, Callees::Declared(&names));
                match (declarations[&*name].check(&mut body), body.awaited) {
                    (Ok(function), _) => {
                        self.functions.insert(name, function);
                        waiting.pop();
                    }
                    (Err(_), Some(callee)) if !waiting.contains(&callee) => waiting.push(callee),
                    (Err(problem), _) => return Err(problem),
                }
            }
        }
        Ok(())
    }
}
