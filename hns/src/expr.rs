//! Checked expressions, as the evaluator takes them.
//!
//! A scope is a stack of values, and a name has become its place in that stack.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::syntax::Span;
use crate::types::Type;
use crate::value::{Tag, Value};

pub(crate) type Named = Vec<(Arc<str>, Expr)>;

#[derive(Debug)]
pub(crate) struct Expr {
    pub span: Span,
    pub op: Op,
}

#[derive(Debug)]
pub(crate) enum Op {
    Constant(Value),
    Local(usize),
    /// A value that follows from those of the operands alone.
    Apply(Operator, Vec<Expr>),
    /// `and` and `or`: the first operand that gives `decisive` ends it.
    ShortCircuit {
        decisive: bool,
        operands: Vec<Expr>,
    },
    Seq(Vec<Expr>),
    Bind(Box<Expr>),
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<Arm>),
    Fallback(Box<[Expr; 2]>),
    Map(Box<[Expr; 2]>),
    Par(Named),
    Tool(Arc<str>, Named),
    Infer(Box<Infer>),
    Run(Box<Expr>),
    /// The arguments as written, each with its place among the parameters.
    Function(Arc<str>, Vec<(usize, Expr)>),
}

#[derive(Debug)]
pub(crate) enum Operator {
    List,
    /// Gives each operand the name in its place.
    Object(Tag, Vec<Arc<str>>),
    Get(Vec<Arc<str>>),
    Decode(Type),
    Is(Type),
    FromJson(Type),
    ToJson,
    Equal(bool),
    /// True if the operands compare in one of these ways.
    Compare(&'static [std::cmp::Ordering]),
    Not,
    Arithmetic(Arithmetic),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Debug)]
pub(crate) struct Arm {
    pub variant: Arc<str>,
    /// In the order in which they are bound.
    pub fields: Vec<Arc<str>>,
    pub body: Expr,
}

#[derive(Debug)]
pub(crate) struct Infer {
    /// Printed canonically.
    pub form: String,
    pub captures: Vec<(Arc<str>, usize)>,
    pub returns: Type,
    pub tools: BTreeSet<Arc<str>>,
    /// Those that its body calls, directly or not.
    pub functions: BTreeSet<Arc<str>>,
}

impl Expr {
    /// Its value, if that is written out in the source.
    pub fn constant(&self) -> Option<serde_json::Value> {
        match &self.op {
            Op::Constant(value) => Some(value.to_json()),
            Op::Apply(Operator::List, elements) => elements.iter().map(Self::constant).collect(),
            Op::Apply(Operator::ToJson, operands) => operands[0].constant(),
            Op::Apply(Operator::Object(Tag::Map, keys), values) => {
                keys.iter().zip(values).map(|(key, value)| Some((&**key, value.constant()?))).collect()
            }
            _ => None,
        }
    }
}
