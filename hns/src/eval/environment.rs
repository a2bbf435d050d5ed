//! What a run needs from its host, and how it can fail.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::syntax::Span;

/// Dropping a run's future cancels it, and drops the futures that these gave.
pub trait Environment: Sync {
    /// The host checks its own authority here, at every call.
    fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: Map<String, Value>,
    ) -> BoxFuture<'a, Result<Value, Failure>>;

    /// Gives the text of the model's last reply.
    fn infer<'a>(&'a self, inference: Inference<'a>) -> BoxFuture<'a, Result<String, Failure>>;

    /// Stores a program that the model wrote. It has been checked, and has not run yet.
    fn store_program<'a>(&'a self, hash: &'a str, source: &'a str) -> BoxFuture<'a, Result<(), Failure>>;
}

/// One step for the model.
pub struct Inference<'a> {
    /// The contract and the mind. The same for every step of a method.
    pub context: &'a str,
    /// The step, its captures and what to reply with.
    pub prompt: String,
    /// What the reply must satisfy, if it is to be JSON.
    pub schema: Option<Value>,
    /// The tools that the package lets the model use. The host offers those that it allows.
    pub tools: Vec<&'a str>,
    pub(super) tool_calls: &'a Budget,
}

impl Inference<'_> {
    /// The model's tool calls draw on the run's budget too.
    pub fn spend_tool_call(&self) -> Result<(), Failure> {
        self.tool_calls.spend(1)
    }
}

/// What one run may spend, its branches and child programs included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// In one `map`.
    pub map_elements: usize,
    pub tool_calls: usize,
    pub infers: usize,
    pub program_nesting: usize,
    /// Expressions evaluated, and parts of values visited. `map`s within `map`s multiply.
    pub steps: usize,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { map_elements: 64, tool_calls: 128, infers: 8, program_nesting: 4, steps: 20_000_000 }
    }
}

pub(super) struct Budget {
    name: &'static str,
    limit: usize,
    spent: AtomicUsize,
}

impl Budget {
    pub fn new(name: &'static str, limit: usize) -> Self {
        Self { name, limit, spent: AtomicUsize::new(0) }
    }

    pub fn spend(&self, amount: usize) -> Result<(), Failure> {
        let spent = self.spent.fetch_add(amount, Ordering::Relaxed) + amount;
        if spent > self.limit { Err(Failure::over_budget(self.name, self.limit)) } else { Ok(()) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureClass {
    Value,
    Inference,
    Tool,
    Parallel,
    Resource,
    Cancelled,
    Authority,
    /// Something that the checks rule out has happened.
    Integrity,
}

impl FailureClass {
    /// Whether `fallback` catches it.
    pub fn is_catchable(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Authority | Self::Integrity)
    }

    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { class: self, message: message.into(), place: None, budget: None, span: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub class: FailureClass,
    pub message: String,
    /// `file:line:column`, once the failure has ended the run.
    pub place: Option<Box<str>>,
    /// The field of [`Budgets`] that ran out.
    pub budget: Option<&'static str>,
    pub(crate) span: Option<Span>,
}

impl Failure {
    pub(super) fn over_budget(name: &'static str, limit: usize) -> Self {
        let message = format!("the run is past its budget of {limit} for `{name}`");
        Self { budget: Some(name), ..FailureClass::Resource.because(message) }
    }
}

/// `tool failure at review.hns:7:5: message`.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
        write!(f, "{} failure{place}: {}", format!("{:?}", self.class).to_lowercase(), self.message)
    }
}

impl std::error::Error for Failure {}
