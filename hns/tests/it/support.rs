//! Source in; a result, a diagnostic or a failure out.

use std::collections::VecDeque;
use std::sync::Mutex;

use futures::FutureExt;
use futures::future::BoxFuture;
use opkit_hns::{Budgets, Environment, Failure, FailureClass, Inference, Method, Package, Sources};
use opkit_sdk_schema::Diagnostic;
use serde_json::{Map, Value, json};

pub const HEAD: &str = "(manifest (id t) (version 1) (title T) \
    (capabilities (tools echo fail denied stop wait typed context_tx)))\n(contract (rule \"Be brief.\"))\n";

pub const TYPES: &str = "(types (record Point (x Int) (y Float)) (record Other (x Int) (y Float)) \
    (union Shape (Dot) (Line (from Point) (length Int))) (union Coin (Heads) (Tails)))";

pub fn load(source: &str) -> Result<Package, Diagnostic> {
    Package::load(Sources::file("t.hns", source))
}

pub fn check_package(source: &str) -> Result<Method, Diagnostic> {
    let typed = json!({"type": "object", "required": ["text"], "properties": {
        "text": {"type": "string", "maxLength": 5}, "count": {"type": "integer"}, "ratio": {"type": "number"},
        "on": {"type": "boolean"}, "nothing": {"type": "null"}, "options": {"type": "object"},
        "tags": {"type": "array", "items": {"type": "string"}}, "any": {"type": ["string", "null"]},
    }});
    let schemas = [("typed".into(), typed), ("echo".into(), json!({"type": "object", "properties": {}}))];
    Method::check(load(source)?, schemas.into())
}

/// `program` is the entry and any functions.
pub fn check(program: &str) -> Result<Method, Diagnostic> {
    check_package(&format!("{HEAD}{program}"))
}

pub struct Asked {
    pub context: String,
    pub prompt: String,
    pub schema: Option<Value>,
    pub tools: Vec<String>,
}

/// Its tools give their arguments back, apart from those named for another outcome.
#[derive(Default)]
pub struct Script {
    pub budgets: Budgets,
    pub replies: Mutex<VecDeque<String>>,
    pub asked: Mutex<Vec<Asked>>,
    pub calls: Mutex<Vec<String>>,
    pub programs: Mutex<Vec<(String, String)>>,
}

impl Script {
    pub fn replying(replies: &[&str]) -> Self {
        Self { replies: Mutex::new(replies.iter().map(|reply| (*reply).into()).collect()), ..Self::default() }
    }

    /// The result as JSON, or the diagnostic or the failure as a line.
    pub fn outcome(&self, program: &str) -> String {
        match check(program) {
            Ok(method) => self.run(&method, None, json!({})),
            Err(diagnostic) => diagnostic.to_string(),
        }
    }

    pub fn run(&self, method: &Method, function: Option<&str>, arguments: Value) -> String {
        match method.invocation(function, &arguments) {
            Ok(invocation) => futures::executor::block_on(method.run(invocation, self, self.budgets))
                .map_or_else(|failure| failure.to_string(), |result| result.to_string()),
            Err(diagnostic) => diagnostic.to_string(),
        }
    }

    pub fn calls(&self) -> String {
        self.calls.lock().unwrap().join(" ")
    }
}

impl Environment for Script {
    fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: Map<String, Value>,
    ) -> BoxFuture<'a, Result<Value, Failure>> {
        let calls_so_far = {
            let mut calls = self.calls.lock().unwrap();
            calls.push(arguments.get("n").map_or_else(|| tool.into(), Value::to_string));
            calls.len()
        };
        let later_call = std::future::poll_fn(move |context| {
            context.waker().wake_by_ref();
            if self.calls.lock().unwrap().len() > calls_so_far { ().into() } else { std::task::Poll::Pending }
        });
        async move {
            match tool {
                "fail" => Err(FailureClass::Tool.because("it broke")),
                "denied" => Err(FailureClass::Authority.because("not allowed")),
                "stop" => Err(FailureClass::Cancelled.because("stopped")),
                "wait" => later_call.map(|()| Ok(json!("waited"))).await,
                _ => Ok(arguments.into()),
            }
        }
        .boxed()
    }

    fn infer<'a>(&'a self, inference: Inference<'a>) -> BoxFuture<'a, Result<String, Failure>> {
        let reply = self.replies.lock().unwrap().pop_front();
        let spent = inference.tools.iter().try_for_each(|_| inference.spend_tool_call());
        let Inference { context, prompt, schema, tools, .. } = inference;
        let tools = tools.into_iter().map(Into::into).collect();
        self.asked.lock().unwrap().push(Asked { context: context.into(), prompt, schema, tools });
        std::future::ready(spent.and(reply.ok_or_else(|| FailureClass::Inference.because("no reply"))))
            .boxed()
    }

    fn store_program<'a>(&'a self, hash: &'a str, source: &'a str) -> BoxFuture<'a, Result<(), Failure>> {
        self.programs.lock().unwrap().push((hash.into(), source.into()));
        std::future::ready(Ok(())).boxed()
    }
}

/// `expected` is a result as JSON, `hns/CODE` or `CLASS failure`; the last two may add `: WORDS`.
pub fn is_as_expected(outcome: &str, expected: &str) -> bool {
    let (kind, words) = expected.split_once(": ").unwrap_or((expected, ""));
    if kind.starts_with("hns/") {
        outcome.contains(&format!("error[{kind}]")) && outcome.contains(words)
    } else if kind.ends_with(" failure") {
        outcome.starts_with(kind) && outcome.contains(words)
    } else {
        outcome == expected
    }
}

/// Reports every row that comes out wrong.
#[track_caller]
pub fn table(rows: &[(&str, &str)], outcome_of: impl Fn(&str) -> String) {
    let wrong: Vec<_> = (rows.iter().map(|(source, expected)| (source, expected, outcome_of(source))))
        .filter(|(_, expected, outcome)| !is_as_expected(outcome, expected))
        .map(|(source, expected, outcome)| {
            format!("{source:.300}\n  expected {expected}\n  got      {outcome:.300}")
        })
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// Each row is the entry and any functions.
#[track_caller]
pub fn programs(rows: &[(&str, &str)]) {
    table(rows, |program| Script::default().outcome(program));
}

/// Each row is the body of an `eval` that declares [`TYPES`].
#[track_caller]
pub fn expressions(rows: &[(&str, &str)]) {
    table(rows, |body| Script::default().outcome(&format!("(eval {TYPES} {body})")));
}

#[track_caller]
pub fn types_of(rows: &[(&str, &str)]) {
    table(rows, |body| {
        check(&format!("(eval {TYPES} {body})"))
            .map_or_else(|error| error.to_string(), |method| method.output_type())
    });
}
