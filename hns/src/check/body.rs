//! Checking one body: its scope, its limits, and which rule each form goes to.

use std::sync::Arc;

use opkit_sdk_schema::words;

use super::{Module, Names, Use};
use crate::expr::{Expr, Op, Operator};
use crate::limits;
use crate::problem::{Code, Problem, Result, needs_morphz, over_limit};
use crate::syntax::{Form, Kind, is_identifier};
use crate::types::{Declarations, Fields, Shape, Type};
use crate::value::Value;

/// What a rule gives for its form.
pub(super) type Typed = Result<(Op, Type)>;
type Rule = fn(&mut Body, &Form) -> Typed;

const RULES: &[(&[&str], Rule)] = &[
    (&["list"], |body, form| body.list(form)),
    (&["dict", "json-object"], |body, form| body.dict(form)),
    (&["record"], |body, form| body.record(form)),
    (&["variant"], |body, form| body.variant(form)),
    (&["some", "none", "ok", "err"], |body, form| body.case(form)),
    (&["get"], |body, form| body.get(form)),
    (&["decode", "is", "from-json"], |body, form| body.cast(form)),
    (&["to-json"], |body, form| body.plain_json(form)),
    (&["eq", "ne"], |body, form| body.equality(form)),
    (&["lt", "le", "gt", "ge"], |body, form| body.comparison(form)),
    (&["and", "or"], |body, form| body.short_circuit(form)),
    (&["not"], |body, form| body.negation(form)),
    (&["add", "sub", "mul", "div"], |body, form| body.arithmetic(form)),
    (&["seq"], |body, form| body.seq(form)),
    (&["bind"], |body, form| body.bind(form)),
    (&["if"], |body, form| body.conditional(form)),
    (&["match"], |body, form| body.matching(form)),
    (&["fallback"], |body, form| body.fallback(form)),
    (&["map"], |body, form| body.map(form)),
    (&["par"], |body, form| body.par(form)),
    (&["call"], |body, form| body.tool_call(form)),
    (&["infer"], |body, form| body.infer(form)),
    (&["run"], |body, form| body.run(form)),
    (&["evidence", "outcome", "context-transaction"], |_, form| Err(only_in_morphz(form))),
];

fn rule_for(operator: &str) -> Option<Rule> {
    RULES.iter().find_map(|(names, rule)| names.contains(&operator).then_some(*rule))
}

pub(super) fn is_operator(name: &str) -> bool {
    rule_for(name).is_some()
}

fn only_in_morphz(form: &Form) -> Box<Problem> {
    needs_morphz(form.span, format_args!("`{}`", form.head().unwrap_or_default()))
}

/// Which functions a body may call.
#[derive(Clone, Copy)]
pub(super) enum Callees<'m> {
    All,
    Exported,
    /// These, of which some are not checked yet.
    Declared(&'m Names),
}

pub(super) struct Body<'m> {
    pub module: &'m Module,
    pub types: &'m Declarations,
    /// Those that a `call` may name, if they are limited.
    pub tools: Option<&'m Names>,
    pub callees: Callees<'m>,
    pub scope: Fields,
    /// Only ever added to, so what an expression added is its own.
    pub uses: Vec<Use>,
    /// Likewise.
    pub called: Vec<Arc<str>>,
    pub nodes: usize,
    pub call_depth: usize,
    /// The unchecked function at whose call the check stopped.
    pub awaited: Option<Arc<str>>,
    /// The names around the `infer` that is being checked.
    pub uncaptured: Fields,
    depth: usize,
}

impl<'m> Body<'m> {
    pub fn new(
        module: &'m Module,
        types: &'m Declarations,
        tools: Option<&'m Names>,
        callees: Callees<'m>,
    ) -> Self {
        Self {
            module,
            types,
            tools,
            callees,
            scope: Fields::new(),
            uses: Vec::new(),
            called: Vec::new(),
            nodes: 0,
            call_depth: 0,
            awaited: None,
            uncaptured: Fields::new(),
            depth: 0,
        }
    }

    pub fn expression(&mut self, form: &Form) -> Result<(Expr, Type)> {
        self.count_nodes(form, 1)?;
        let (op, found) = match &form.kind {
            Kind::String(text) => (Op::Constant(Value::String(text.as_str().into())), Type::String),
            Kind::Symbol(symbol) => self.symbol(form, symbol)?,
            Kind::List(_) => self.operation(form)?,
        };
        let extent = found.extent();
        if extent.depth > limits::TYPE_DEPTH {
            return Err(over_limit(form.span, limits::TYPE_DEPTH, "levels in a type"));
        }
        if extent.written_parts > limits::TYPE_PARTS {
            return Err(over_limit(form.span, limits::TYPE_PARTS, "parts in a type"));
        }
        Ok((Expr { span: form.span, op }, found))
    }

    pub fn count_nodes(&mut self, form: &Form, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > limits::NODES {
            return Err(over_limit(form.span, limits::NODES, "expressions, counting functions at each call"));
        }
        Ok(())
    }

    /// In a position that must be free of effects.
    pub fn pure(&mut self, form: &Form) -> Result<(Expr, Type)> {
        let before = self.uses.len();
        let checked = self.expression(form)?;
        match self.uses.get(before) {
            Some((effect, span)) => Err(Code::EffectEscape
                .at(*span, format!("this has the effect `{effect}`, where only a plain value may stand"))
                .hint("Give its result a name first, with `(bind NAME …)`.")),
            None => Ok(checked),
        }
    }

    pub fn pure_of(&mut self, form: &Form, wanted: &Type) -> Result<Expr> {
        let (expr, found) = self.pure(form)?;
        expect(form, &found, wanted).map(|()| expr)
    }

    /// What `check` binds does not leak.
    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.scope.len();
        let checked = check(self);
        self.scope.truncate(before);
        checked
    }

    pub fn declare(&mut self, form: &Form, bound: Type) -> Result<()> {
        let name = form.identifier()?;
        if name == "runtime" || self.scope.contains_key(name) {
            return Err(Code::DuplicateName
                .at(form.span, format!("the name `{name}` is taken"))
                .hint("A name cannot be bound again or shadowed. Choose another."));
        }
        self.scope.insert(name.into(), bound);
        Ok(())
    }

    /// A name's place in the scope, and its type.
    pub fn lookup(&self, form: &Form, name: &str) -> Result<(usize, Type)> {
        if let Some((place, _, bound)) = self.scope.get_full(name) {
            return Ok((place, bound.clone()));
        }
        if name == "runtime" {
            return Err(needs_morphz(form.span, "the `runtime` record"));
        }
        let hint = match words::nearest(name, self.scope.keys().map(|name| &**name)) {
            _ if self.uncaptured.contains_key(name) => {
                format!("An `infer` sees only its `(captures {name})`.")
            }
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None => "Bind it first, or put it in quotes if it is text.".into(),
        };
        Err(Code::UnknownName.at(form.span, format!("nothing here is named `{name}`")).hint(hint))
    }

    fn operation(&mut self, form: &Form) -> Typed {
        if self.depth == limits::EXPRESSION_DEPTH {
            return Err(over_limit(form.span, limits::EXPRESSION_DEPTH, "expressions within one another"));
        }
        let operator = form.head().ok_or_else(|| {
            Code::UnknownOperator
                .at(form.span, "an expression starts with the name of an operator or a function")
        })?;
        self.depth += 1;
        let typed = match rule_for(operator) {
            Some(rule) => rule(self, form),
            None if operator.contains('.') => Err(only_in_morphz(form)),
            None => self.function_call(form, operator),
        };
        self.depth -= 1;
        typed
    }

    pub fn unknown_operator(&self, form: &Form, name: &str) -> Box<Problem> {
        let operators = RULES.iter().flat_map(|(names, _)| names.iter().copied());
        let problem = Code::UnknownOperator
            .at(form.items()[0].span, format!("there is no operator or function `{name}`"));
        match words::nearest(name, operators.chain(self.module.functions.keys().map(|name| &**name))) {
            Some(nearest) => problem.hint(format!("Did you mean `{nearest}`?")),
            None => problem,
        }
    }

    fn symbol(&mut self, form: &Form, symbol: &str) -> Typed {
        if let Some(name) = symbol.strip_prefix('$') {
            return Err(Code::UnknownName
                .at(form.span, "`$` is the old way to refer to a name")
                .hint(format!("Write `{name}`.")));
        }
        if let Some((value, literal_type)) = literal(form, symbol)? {
            return Ok((Op::Constant(value), literal_type));
        }
        let (name, fields) =
            symbol.split_once('.').map_or((symbol, None), |(name, fields)| (name, Some(fields)));
        if !is_identifier(name) || symbol.split('.').any(str::is_empty) {
            return Err(Code::UnknownName.at(form.span, format!("`{symbol}` is no name, Int or Float")));
        }
        let (place, mut found) = self.lookup(form, name)?;
        let Some(fields) = fields else { return Ok((Op::Local(place), found)) };
        for field in fields.split('.') {
            found = field_type(form, &found, field)?;
        }
        let (get, local) = (Operator::Get(fields.split('.').map(Into::into).collect()), Op::Local(place));
        Ok((Op::Apply(get, vec![Expr { span: form.span, op: local }]), found))
    }
}

fn literal(form: &Form, symbol: &str) -> Result<Option<(Value, Type)>> {
    let unsigned = symbol.strip_prefix(['+', '-']).unwrap_or(symbol);
    let is_float = unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && symbol.contains(['.', 'e', 'E']);
    Ok(Some(match (symbol, symbol.parse()) {
        ("nil", _) => (Value::Nil, Type::Nil),
        ("true" | "false", _) => (Value::Bool(symbol == "true"), Type::Bool),
        (_, Ok(number)) => (Value::Int(number), Type::Int),
        _ if is_float => match symbol.parse::<f64>() {
            Ok(number) if number.is_finite() => (Value::Float(number), Type::Float),
            _ => return Err(Code::InvalidType.at(form.span, format!("`{symbol}` is not a finite number"))),
        },
        _ => return Ok(None),
    }))
}

pub(super) fn field_type(form: &Form, whole: &Type, field: &str) -> Result<Type> {
    let no_fields =
        |hint: &str| Code::TypeMismatch.at(form.span, format!("{whole} has no fields to get")).hint(hint);
    let fields = match whole {
        Type::Map(member) => return Ok((**member).clone()),
        Type::Structural(fields) => &**fields,
        Type::Named(declared) => match &declared.shape {
            Shape::Record(fields) => fields,
            Shape::Union(_) => return Err(no_fields("Open a union with `match`.")),
        },
        Type::Json => {
            return Err(no_fields(
                "Give it a type first, with `(from-json TYPE …)` or `(decode (Map Json) …)`.",
            ));
        }
        _ => return Err(no_fields("Records and Maps have fields.")),
    };
    fields.get(field).cloned().ok_or_else(|| no_such_field(form, whole, field, fields))
}

pub(super) fn no_such_field(
    form: &Form,
    whole: impl std::fmt::Display,
    field: &str,
    fields: &Fields,
) -> Box<Problem> {
    Code::UnknownName
        .at(form.span, format!("{whole} has no `{field}`"))
        .hint(words::suggest(field, fields.keys().map(|name| &**name)))
}

pub(super) fn expect(form: &Form, found: &Type, wanted: &Type) -> Result<()> {
    if found.fits(wanted) { Ok(()) } else { Err(mismatch(form, found, wanted)) }
}

pub(super) fn mismatch(form: &Form, found: &Type, wanted: impl std::fmt::Display) -> Box<Problem> {
    let problem = Code::TypeMismatch.at(form.span, format!("expected {wanted}, found {found}"));
    match found {
        Type::Json => problem.hint("Give it a type first, with `(decode TYPE …)` or `(from-json TYPE …)`."),
        _ => problem,
    }
}

/// The type of `earlier` and of `form`, which is of the type `found`.
pub(super) fn common(earlier: Option<Type>, form: &Form, found: Type) -> Result<Type> {
    let Some(earlier) = earlier else { return Ok(found) };
    earlier
        .common(&found)
        .ok_or_else(|| Code::TypeMismatch.at(form.span, format!("{earlier} and {found} have no common type")))
}
