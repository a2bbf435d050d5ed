//! Registered apps' agent operations, as the tools of a method.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use opkit_sdk_schema::{Operation, RunStatus, Scope};
use parking_lot::Mutex;
use serde_json::Value;

use crate::api::{Caller, Submission};
use crate::conversation::{as_tool, takes_object};
use crate::instance::Instance;
use crate::model::Tool;
use crate::runs::RunContext;
use crate::{Error, Host, Result, RunRef, ids};

/// `ID__OPERATION`, with `_` for each dot.
pub(crate) fn operation_tool_name(app_id: &str, operation: &str) -> String {
    format!("{app_id}__{operation}").replace('.', "_")
}

pub(super) struct AppOperation {
    app_id: String,
    name: String,
    operation: Operation,
    pub scope: Scope,
}

impl AppOperation {
    pub fn as_tool(&self, name: &str) -> Tool {
        as_tool(name, &self.operation)
    }
}

impl Host {
    pub(super) async fn find_operation(&self, tool: &str) -> Result<Option<AppOperation>> {
        let mut found = Vec::new();
        for app in self.catalog.call(|catalog| catalog.apps()).await? {
            if app.check_usable().is_err() || !tool.starts_with(&operation_tool_name(&app.id, "")) {
                continue;
            }
            for (name, operation) in &self.version(&app.version.digest).await?.manifest().operations {
                if operation.agent && operation_tool_name(&app.id, name) == tool {
                    let (app_id, name, operation) = (app.id.clone(), name.clone(), operation.clone());
                    found.push(AppOperation { app_id, name, operation, scope: app.version.scope });
                }
            }
        }
        if let [one, other, ..] = &found[..] {
            let message = format!(
                "`{tool}` could be `{}` of `{}` or `{}` of `{}`",
                one.name, one.app_id, other.name, other.app_id
            );
            return Err(Error::new("tool-unavailable", message).hint("Disable or rename one of them."));
        }
        Ok(found.pop())
    }
}

/// The operations that one run has started. Each is an ordinary run of its app.
pub(super) struct ChildRuns<'a> {
    parent: &'a RunContext,
    /// By request key, since the parent may be stopped before it learns a child's id.
    started: Mutex<Vec<(Arc<Instance>, String)>>,
}

impl<'a> ChildRuns<'a> {
    pub fn new(parent: &'a RunContext) -> Self {
        Self { parent, started: Mutex::default() }
    }

    /// What the operation asks, the parent asks too.
    pub async fn run(
        &self,
        target: &AppOperation,
        project: Option<&Path>,
        mut input: Value,
    ) -> Result<Value> {
        let host = &self.parent.host;
        let instance = host.instance(&host.open_instance(&target.app_id, project).await?.instance_id).await?;
        if !takes_object(&target.operation) {
            input = input["input"].take();
        }
        let key = ids::random();
        self.started.lock().push((instance.clone(), key.clone()));
        let submission =
            Submission { operation: target.name.clone(), input, request_key: Some(key), digest: None };
        let child = RunRef::new(host.submit(&instance.id, Caller::Agent, submission).await?.id);
        loop {
            let run = host
                .status(child.clone(), Caller::Agent, u64::MAX, Duration::from_secs(3600))
                .await?
                .run
                .parse()?;
            match (run.status, run.question) {
                (RunStatus::Completed, _) => return Ok(run.result),
                (status, _) if status.is_final() => {
                    let reason = run.error.unwrap_or_else(|| format!("its run was {status}"));
                    return Err(Error::new("tool-failed", format!("`{}` failed: {reason}", target.name)));
                }
                (_, Some(asked)) => {
                    let answer = tokio::select! {
                        answer = self.parent.ask(asked.question, asked.schema) => Some(answer?),
                        () = instance.live.ended(&child.id) => None,
                    };
                    match answer {
                        // It fails only if the app's own page has answered meanwhile.
                        Some(answer) => {
                            drop(host.answer(child.clone(), Caller::Agent, asked.request_id, answer).await)
                        }
                        None => self.parent.withdraw_question().await?,
                    }
                }
                _ => {}
            }
        }
    }

    pub async fn cancel(&self) {
        let started = std::mem::take(&mut *self.started.lock());
        for (instance, key) in started {
            self.parent.host.cancel_by_key(&instance, key).await;
        }
    }
}
