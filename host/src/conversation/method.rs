//! A turn that works by a method. The method reaches the session's own tools, and nothing more.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use opkit_hns::Method;
use opkit_sdk_schema::Manifest;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::toolbox::Toolbox;
use crate::Result;
use crate::methods::{self, Performance, operation_tool_name};
use crate::model::{Tool, ToolCall};
use crate::runs::RunContext;

/// No operation's name has a capital, and a server's tool has a dot in its name.
const ENTRY: &str = "Method";
const FUNCTION_PREFIX: &str = "Method_";

/// What the model is told before the conversation.
pub(super) fn briefing(method: &Method) -> String {
    let tools = format!(
        "The tool `{ENTRY}` carries out the method's own steps, and `{FUNCTION_PREFIX}NAME` its function NAME."
    );
    let signatures = method.exports().into_iter().map(|export| export.signature);
    [method.context().into(), tools]
        .into_iter()
        .chain(method.types())
        .chain(signatures)
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub(super) struct TurnMethod<'a> {
    method: &'a Arc<Method>,
    manifest: &'a Manifest,
    prompt: String,
    /// The session's tools, under the names that the method declares.
    reachable: Vec<Tool>,
}

/// A method names the app's own operation as it would outside a session, or by its bare name.
fn session_name<'n>(manifest: &'n Manifest, declared: &'n str) -> &'n str {
    let is_meant = |operation: &&String| operation_tool_name(&manifest.id, operation) == declared;
    manifest.operations.keys().find(is_meant).map_or(declared, String::as_str)
}

impl<'a> TurnMethod<'a> {
    pub fn new(
        method: &'a Arc<Method>,
        manifest: &'a Manifest,
        prompt: &str,
        session_tools: &[Tool],
    ) -> Self {
        let reachable = method.tools().into_iter().filter_map(|name| {
            let tool = session_tools.iter().find(|tool| tool.name == session_name(manifest, &name))?;
            Some(Tool { name, ..tool.clone() })
        });
        Self { method, manifest, prompt: prompt.into(), reachable: reachable.collect() }
    }

    /// Its entry and its exported functions.
    pub fn tools(&self) -> Vec<Tool> {
        let description = format!(
            "Carries out the method {:?} for the user's request.",
            self.method.package.manifest.title
        );
        let entry =
            Tool { name: ENTRY.into(), description, input: json!({"type": "object", "properties": {}}) };
        let functions = self.method.exports().into_iter().map(|export| Tool {
            name: format!("{FUNCTION_PREFIX}{}", export.name),
            description: export.description,
            input: export.input,
        });
        [entry].into_iter().chain(functions).collect()
    }

    pub fn has_tool(&self, name: &str) -> bool {
        name == ENTRY || (name.starts_with(FUNCTION_PREFIX) && !name.contains('.'))
    }

    pub async fn call(&self, run: &RunContext, call: &ToolCall, toolbox: &mut Toolbox<'_>) -> Result<Value> {
        let performance = Performance {
            run,
            toolbox: &OneAtATime { manifest: self.manifest, toolbox: Mutex::new(toolbox) },
            tools: &self.reachable,
            prompt: Some(&self.prompt),
            model: self.manifest.model.as_deref(),
        };
        performance.perform(self.method, call.name.strip_prefix(FUNCTION_PREFIX), &call.arguments).await
    }
}

/// The transcript shows one call, and one request for a grant, at a time.
struct OneAtATime<'a, 't> {
    manifest: &'a Manifest,
    toolbox: Mutex<&'a mut Toolbox<'t>>,
}

impl methods::Toolbox for OneAtATime<'_, '_> {
    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Result<Value>> {
        async move { self.toolbox.lock().await.call(session_name(self.manifest, name), &arguments).await }
            .boxed()
    }
}
