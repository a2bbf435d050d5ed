//! A method's run, from its request to its end.

use std::path::PathBuf;
use std::sync::Arc;

use opkit_hns::Method;
use opkit_sdk_schema::{Run, limits};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::tools::AllowedTools;
use super::{MethodRun, Performance};
use crate::api::Caller;
use crate::runs::{Executor, RunContext};
use crate::store::{Ending, Generation, NewRun};
use crate::{Error, Host, Result, ids, json, project};

const KIND: &str = "method";
/// A method's instance holds runs, and no state.
const NO_STATE: Generation = Generation { number: 0, data_schema: 1 };

/// The run's `input`.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub id: String,
    pub version: String,
    pub hash: String,
    pub function: Option<String>,
    pub input: Value,
    pub prompt: Option<String>,
    pub project: Option<PathBuf>,
    pub allow_tools: Vec<String>,
}

/// Stands where an app's id would. No app's has a colon.
fn owner(reference: &str) -> String {
    format!("method:{reference}")
}

impl Host {
    /// Gives only the run's id: a repeated key may stand for a run that this caller may not see.
    pub async fn run_method(&self, reference: &str, caller: Caller, request: MethodRun) -> Result<String> {
        let MethodRun { function, input, prompt, project, allow_tools, request_key } = request;
        if caller == Caller::Agent && !allow_tools.is_empty() {
            return Err(Error::new("forbidden", "only a person can allow a tool")
                .hint("They do so with `opkit method allow ID@VERSION TOOL`."));
        }
        let (summary, method) = self.methods.find(reference).await?;
        let reference = summary.reference();
        let order = Order {
            id: summary.id,
            version: summary.version,
            hash: summary.hash,
            function,
            input: input.unwrap_or_else(|| Map::new().into()),
            prompt,
            project: project.map(|path| project::resolve(&path, &self.home)).transpose()?.map(Into::into),
            allow_tools,
        };
        let input = json::admit(&json::raw(&order), "the input", limits::MESSAGE_BYTES)?;
        method.invocation(order.function.as_deref(), &order.input)?;

        let owner = owner(&reference);
        let row = self.catalog.call(move |catalog| catalog.open_instance(&owner, "")).await?;
        // A person's run may have read what no agent is allowed to.
        let for_agents = caller == Caller::Agent;
        let request_key = request_key.unwrap_or_else(ids::random);
        let new = NewRun { kind: KIND, operation: reference, request_key, input, for_agents };
        Ok(self.start_run_in(&self.instance_of(&row), NO_STATE, new, Ok(()), Pinned(method)).await?.id)
    }

    pub(super) async fn method_runs(&self, reference: &str, caller: Caller, limit: u32) -> Result<Vec<Run>> {
        if limit == 0 {
            return Ok(Vec::new());
        }
        let owner = owner(reference);
        let Some(row) = self.catalog.call(move |catalog| catalog.instances(&owner)).await?.pop() else {
            return Ok(Vec::new());
        };
        let instance = self.instance_of(&row);
        let records =
            instance.with_store(move |_, store| store.runs(KIND, caller == Caller::Agent, None, limit));
        records.await?.into_iter().map(|record| record.run.parse()).collect()
    }
}

struct Pinned(Arc<Method>);

impl Executor for Pinned {
    async fn execute(self, run: &Arc<RunContext>) -> Ending {
        let order: Order = match run.input().await.and_then(|input| json::read(input.get())) {
            Ok(order) => order,
            Err(error) => return Ending::Failed(error.sentence()),
        };
        let toolbox = AllowedTools::new(run, &order);
        let perform = async {
            let tools = toolbox.describe(self.0.tools()).await;
            let performance = Performance {
                run,
                toolbox: &toolbox,
                tools: &tools,
                prompt: order.prompt.as_deref(),
                model: None,
            };
            performance.perform(&self.0, order.function.as_deref(), &order.input).await
        };
        let ending = tokio::select! {
            biased;
            () = run.stopped() => Ending::Interrupted,
            outcome = perform => outcome.map_or_else(|error| Ending::Failed(error.sentence()), Ending::Completed),
        };
        toolbox.stop().await;
        ending
    }
}
