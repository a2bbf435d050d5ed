//! Evaluating a method within a run: its model steps, and its calls of whatever tools the run has.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use opkit_hns::{Environment, Failure, FailureClass, Inference, Method};
use opkit_sdk_schema::{EventKind, limits, words};
use serde_json::{Map, Value, json};

use crate::conversation::shortened;
use crate::db::blocking;
use crate::model::{self, Message, Tool};
use crate::runs::RunContext;
use crate::{Error, Result, json};

/// The tools of one run. Each call checks anew that it is allowed.
pub(crate) trait Toolbox: Sync {
    /// A refusal has the code `not-allowed`, `not-granted` or `not-declared`.
    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Result<Value>>;
}

/// One evaluation of a method.
pub(crate) struct Performance<'a> {
    pub run: &'a RunContext,
    pub toolbox: &'a dyn Toolbox,
    /// Those that the model may be offered, under the method's names for them.
    pub tools: &'a [Tool],
    pub prompt: Option<&'a str>,
    pub model: Option<&'a str>,
}

impl Performance<'_> {
    pub async fn perform(
        &self,
        method: &Arc<Method>,
        function: Option<&str>,
        input: &Value,
    ) -> Result<Value> {
        let method = self.checked_against_tools(method.clone()).await?;
        let invocation = method.invocation(function, input)?;
        let result =
            method.run(invocation, self, self.run.host.methods.budgets).await.map_err(|failure| {
                let error = Error::new("method-failed", failure.to_string());
                match failure.budget {
                    Some(budget) => error.hint(format!("Raise `{budget}` under `[methods]` in config.toml.")),
                    None => error,
                }
            })?;
        json::admit_value(&result, "the method's result", limits::MESSAGE_BYTES)?;
        Ok(result)
    }

    /// The schemas of apps' and servers' tools are known only now. A call that misuses one stops the
    /// run before it has had any effect.
    async fn checked_against_tools(&self, method: Arc<Method>) -> Result<Arc<Method>> {
        if self.tools.iter().all(|tool| super::is_project_tool(&tool.name)) {
            return Ok(method);
        }
        let schemas = self.tools.iter().map(|tool| (tool.name.clone(), tool.input.clone())).collect();
        blocking(move || super::check(method.package.clone(), schemas).map(Arc::new).map_err(Error::from))
            .await
    }

    async fn progress(&self, value: Value) -> Result<(), Failure> {
        let reported = self.run.report(vec![EventKind::Progress { value }]).await;
        reported.map_err(|error| FailureClass::Integrity.because(error.sentence()))
    }

    async fn use_tool(&self, name: &str, arguments: Value) -> Result<Value, Failure> {
        self.progress(json!({"step": "call", "tool": name})).await?;
        self.toolbox.call(name, arguments).await.map_err(|error| {
            let class = match error.code.as_str() {
                "not-allowed" | "not-granted" | "not-declared" => FailureClass::Authority,
                "stopping" => FailureClass::Cancelled,
                _ => FailureClass::Tool,
            };
            class.because(error.sentence())
        })
    }

    /// Each round spends a tool call, so the budget ends a model that never stops asking.
    async fn converse(&self, inference: Inference<'_>) -> Result<String, Failure> {
        let task = self.prompt.map(|prompt| format!("\n\nThe task at hand:\n{prompt}")).unwrap_or_default();
        let mut request = model::Request {
            model: self.model.map(Into::into),
            system: Some(format!("{}{task}", inference.context)),
            tools: self
                .tools
                .iter()
                .filter(|tool| inference.tools.contains(&tool.name.as_str()))
                .cloned()
                .collect(),
            response_format: inference.schema.clone(),
            ..model::Request::prompt(&inference.prompt)
        };
        loop {
            self.progress(json!({"step": "infer"})).await?;
            let reply = self.run.call_model(request.clone()).await;
            let reply = reply.map_err(|error| FailureClass::Inference.because(error.message))?;
            if reply.tool_calls.is_empty() {
                return Ok(reply.verbatim.unwrap_or(reply.text));
            }
            request.messages.push(reply.to_message());
            for call in reply.tool_calls {
                inference.spend_tool_call()?;
                let outcome = match request.tools.iter().any(|tool| tool.name == call.name) {
                    true => self.use_tool(&call.name, call.arguments).await,
                    false => Err(FailureClass::Tool
                        .because(format!("there is no tool `{}`", words::shorten(&call.name, 100)))),
                };
                let content = match outcome.map(shortened) {
                    Ok(Value::String(text)) if !text.is_empty() => text,
                    Ok(result) => result.to_string(),
                    Err(failure) if failure.class.is_catchable() => format!("Error: {}", failure.message),
                    Err(failure) => return Err(failure),
                };
                request.messages.push(Message::Tool { call_id: call.id, content });
            }
        }
    }
}

impl Environment for Performance<'_> {
    fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: Map<String, Value>,
    ) -> BoxFuture<'a, Result<Value, Failure>> {
        self.use_tool(tool, arguments.into()).boxed()
    }

    fn infer<'a>(&'a self, inference: Inference<'a>) -> BoxFuture<'a, Result<String, Failure>> {
        self.converse(inference).boxed()
    }

    fn store_program<'a>(&'a self, hash: &'a str, source: &'a str) -> BoxFuture<'a, Result<(), Failure>> {
        self.progress(json!({"step": "program", "hash": hash, "source": source})).boxed()
    }
}
