//! All that a turn can call: the app's own agent operations, and its declared tools once granted.

use opkit_sdk_schema::{Operation, RunStatus, words};
use serde_json::{Value, json};

use super::transcript::{ToolStatus, Transcript};
use crate::api::{Caller, Submission};
use crate::grants::Declaration;
use crate::model::Tool;
use crate::runs::RunContext;
use crate::version::Version;
use crate::{Error, Result, RunRef, ids};

pub(super) struct Toolbox<'a> {
    run: &'a RunContext,
    version: &'a Version,
    transcript: &'a Transcript,
    /// The request key of the operation that was started last.
    last_request: Option<String>,
}

impl<'a> Toolbox<'a> {
    pub fn new(run: &'a RunContext, version: &'a Version, transcript: &'a Transcript) -> Self {
        Self { run, version, transcript, last_request: None }
    }

    /// A tool whose server cannot describe it is left out, and the run's log says why.
    pub async fn offer(&self) -> Vec<Tool> {
        let manifest = self.version.manifest();
        let operations = manifest.operations.iter().filter(|(_, operation)| operation.agent);
        let mut tools: Vec<Tool> = operations.map(|(name, operation)| as_tool(name, operation)).collect();
        let described = manifest.permissions.tools.iter().map(|tool| self.run.host.mcp.describe(&tool.name));
        let mut log = String::new();
        for described in futures::future::join_all(described).await {
            match described {
                Ok(tool) if tools.iter().any(|other| other.name == tool.name) => {}
                Ok(tool) => tools.push(tool),
                Err(error) => log += &format!("A tool was not offered: {}\n", error.sentence()),
            }
        }
        self.run.read_log_from(move || log.clone());
        tools
    }

    pub async fn call(&mut self, name: &str, arguments: &Value) -> Result<Value> {
        let manifest = self.version.manifest();
        if let Some(operation) = manifest.operations.get(name).filter(|operation| operation.agent) {
            let input = if takes_object(operation) { arguments } else { &arguments["input"] };
            return self.run_operation(name, input.clone()).await;
        }
        let declared = manifest.permissions.tools.iter().find(|tool| tool.name == name);
        let unknown =
            || Error::new("not-declared", format!("there is no tool `{}`", words::shorten(name, 100)));
        self.obtain_grant(Declaration::of_tool(declared.ok_or_else(unknown)?)).await?;
        self.run.host.mcp.call(name, arguments.clone()).await
    }

    async fn obtain_grant(&self, declaration: Declaration) -> Result<()> {
        let Some(awaited) = self.run.host.await_grant(&self.run.instance, declaration.clone()).await? else {
            return Ok(());
        };
        let grant = awaited.grant.clone();
        self.transcript
            .update_tool(|tool| (tool.status, tool.grant) = (ToolStatus::AwaitingGrant, Some(grant)));
        if !awaited.decision().await {
            return Err(declaration.refusal());
        }
        self.transcript.update_tool(|tool| (tool.status, tool.grant) = (ToolStatus::Running, None));
        Ok(())
    }

    async fn run_operation(&mut self, name: &str, input: Value) -> Result<Value> {
        let RunContext { host, instance, .. } = self.run;
        let request_key = Some(self.last_request.insert(ids::random()).clone());
        let digest = Some(self.version.digest().to_owned());
        let submission = Submission { operation: name.into(), input, request_key, digest };
        let id = host.submit(&instance.id, Caller::Agent, submission).await?.id;
        self.transcript.update_tool(|tool| tool.run_id = Some(id.clone()));
        // A question that it asks goes to the user's view, as any run's does.
        instance.live.ended(&id).await;
        let run =
            host.status(RunRef::new(id), Caller::Agent, u64::MAX, Default::default()).await?.run.parse()?;
        match run.status {
            RunStatus::Completed => Ok(run.result),
            status => {
                Err(Error::new("tool-failed", run.error.unwrap_or_else(|| format!("the run was {status}"))))
            }
        }
    }

    /// Cancels the operation that a stopped turn was waiting for.
    pub async fn stop(&mut self) {
        if let Some(key) = self.last_request.take() {
            self.run.host.cancel_by_key(&self.run.instance, key).await;
        }
    }
}

pub(crate) fn takes_object(operation: &Operation) -> bool {
    operation.input.get("type").is_none_or(|kind| kind == "object")
}

/// Providers want an object at the root of a tool's schema.
pub(crate) fn as_tool(name: &str, operation: &Operation) -> Tool {
    let mut input = if operation.input.is_object() { operation.input.clone() } else { json!({}) };
    if !takes_object(operation) {
        let definitions = input.get("$defs").cloned().unwrap_or(json!({}));
        input = json!({"properties": {"input": input}, "required": ["input"], "$defs": definitions});
    }
    input["type"] = "object".into();
    if input.get("properties").is_none() {
        input["properties"] = json!({});
    }
    Tool { name: name.into(), description: operation.description.clone().unwrap_or_default(), input }
}
