//! Checks and runs a method, for the targets that make one.

use futures::future::{BoxFuture, FutureExt, ready};
use opkit_hns::{Budgets, Environment, Failure, FailureClass, Inference, Method, Package, ToolSchemas};
use serde_json::{Map, Value, json};

/// Its tools give their arguments back, and its model always has the same to say.
struct Echo<'r>(&'r str);

impl Environment for Echo<'_> {
    fn call<'a>(
        &'a self,
        _: &'a str,
        arguments: Map<String, Value>,
    ) -> BoxFuture<'a, Result<Value, Failure>> {
        ready(Ok(arguments.into())).boxed()
    }

    fn infer<'a>(&'a self, _: Inference<'a>) -> BoxFuture<'a, Result<String, Failure>> {
        ready(Ok(self.0.to_owned())).boxed()
    }

    fn store_program<'a>(&'a self, _: &'a str, _: &'a str) -> BoxFuture<'a, Result<(), Failure>> {
        ready(Ok(())).boxed()
    }
}

/// A mistake has a place; what passes the check never meets a value of the wrong type, and runs the same twice.
pub fn check_and_run(package: Package, reply: &str) {
    let method = match Method::check(package, ToolSchemas::new()) {
        Ok(method) => method,
        Err(mistake) => return assert!(mistake.line.is_some(), "{mistake}"),
    };
    method.exports();
    let run = || {
        let entry = method.invocation(None, &json!({})).unwrap();
        let budgets = Budgets { steps: 20_000, ..Budgets::default() };
        futures::executor::block_on(method.run(entry, &Echo(reply), budgets))
    };
    let outcome = run();
    assert!(!outcome.as_ref().is_err_and(|failure| failure.class == FailureClass::Integrity), "{outcome:?}");
    assert_eq!(outcome, run());
}
