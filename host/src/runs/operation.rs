//! The runs of an app's declared operations, which Python carries out.

use std::sync::Arc;

use opkit_sdk_schema::{EventKind, limits};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::task::JoinSet;

use super::{Executor, RunContext};
use crate::api::{Caller, RawRun, Submission};
use crate::runner::{Folders, Message, Refusal, RunSpec, Worker};
use crate::store::{Ending, NewRun};
use crate::version::{Side, Version};
use crate::{Error, Host, Result, ids, json, project};

pub const KIND: &str = "operation";

/// How much progress may share one commit.
const PROGRESS_BATCH_BYTES: usize = 16 << 10;

impl Host {
    /// The one way to an operation, for a button, the command line and an agent alike.
    pub async fn submit(&self, instance_id: &str, caller: Caller, submission: Submission) -> Result<RawRun> {
        let Submission { operation: name, input, request_key, digest } = submission;
        let text = json::admit_value(&input, "the input", limits::MESSAGE_BYTES)?;
        let (binding, _guard) = self.bind_to_write(instance_id).await?;
        let version = binding.version.clone();
        let for_agents = version.operation(&name).is_ok_and(|operation| operation.agent);
        if caller == Caller::Agent && !for_agents {
            version.operation(&name)?;
            return Err(Error::new(
                "forbidden",
                format!("`{name}` is not offered to agents or the command line"),
            )
            .hint("Give the operation `\"agent\": true` in application.json."));
        }
        let admission = binding
            .check_digest(digest.as_deref())
            .and_then(|()| version.validate(&name, Side::Input, &input))
            .and_then(|()| binding.project.iter().try_for_each(|path| project::check_exists(path)));
        drop(input);
        let folders = Folders { project: binding.project.clone(), files: binding.instance.files_dir() };
        let request_key = request_key.unwrap_or_else(ids::random);
        let new = NewRun { kind: KIND, operation: name.clone(), request_key, input: text, for_agents };
        self.start_run(&binding, new, admission, OperationRun { version, name, folders }).await
    }
}

struct OperationRun {
    /// The version that it started on, whatever is registered meanwhile.
    version: Arc<Version>,
    name: String,
    folders: Folders,
}

impl Executor for OperationRun {
    async fn execute(self, run: &Arc<RunContext>) -> Ending {
        let mut worker = match self.start(run).await {
            Ok(worker) => worker,
            Err(error) => return Ending::Failed(error.sentence()),
        };
        let log = worker.log();
        run.read_log_from(move || log.text());
        let mut calls = JoinSet::new();
        let ending = tokio::select! {
            biased;
            () = run.stopped() => Ending::Interrupted,
            outcome = serve_worker(&mut worker, run, &mut calls) => match outcome {
                Ok(result) => match self.version.validate(&self.name, Side::Output, &result) {
                    Ok(()) => Ending::Completed(result),
                    Err(error) => Ending::Failed(error.message),
                },
                Err(message) => Ending::Failed(message),
            },
        };
        worker.kill().await;
        calls.shutdown().await;
        ending
    }
}

impl OperationRun {
    async fn start(&self, run: &RunContext) -> Result<Worker> {
        let spec = RunSpec {
            backend: self.version.backend().await?,
            folders: self.folders.clone(),
            instance_id: run.instance.id.clone(),
            run_id: run.id().into(),
            operation: self.name.clone(),
            input: run.input().await?,
        };
        Ok(run.host.runners.start(spec))
    }
}

/// Answers the worker until it finishes. Calls that may take long go on in `calls`.
async fn serve_worker(
    worker: &mut Worker,
    run: &Arc<RunContext>,
    calls: &mut JoinSet<()>,
) -> Result<Value, String> {
    let mut held = None;
    loop {
        while calls.try_join_next().is_some() {}
        let message = match held.take() {
            Some(message) => message,
            None => worker.next().await,
        };
        let run = run.clone();
        match message {
            Message::Progress(value) => {
                held = record_progress(worker, &run, value).await.map_err(|error| error.sentence())?
            }
            Message::Load { reply } => reply.send(run.load().await.map_err(refusal)),
            Message::Save { value, expected_version, reply } => {
                reply.send(run.save(value, expected_version).await.map_err(refusal));
            }
            Message::Ask { question, schema, reply } => {
                calls.spawn(async move { reply.send(run.ask(question, schema).await.map_err(refusal)) });
            }
            Message::Llm { request, reply } => {
                calls.spawn(async move { reply.send(run.call_model(request).await.map_err(Into::into)) });
            }
            Message::Finished(outcome) => return outcome,
        }
    }
}

/// Progress that arrives during one commit shares the next, so that a chatty run does not wait for the
/// disk at each step. Gives the first other message that arrived meanwhile.
async fn record_progress(
    worker: &mut Worker,
    run: &RunContext,
    value: Box<RawValue>,
) -> Result<Option<Message>> {
    let event = |value: Box<RawValue>| json::parse(value.get()).map(|value| EventKind::Progress { value });
    let (mut batch, mut other) = (vec![value], None);
    while !batch.is_empty() {
        let mut commit = std::pin::pin!(run.report(batch.drain(..).map(event).collect::<Result<_>>()?));
        let mut bytes = 0;
        loop {
            tokio::select! {
                biased;
                committed = &mut commit => break committed?,
                message = worker.next(), if other.is_none() && bytes < PROGRESS_BATCH_BYTES => match message {
                    Message::Progress(value) => {
                        bytes += value.get().len();
                        batch.push(value);
                    }
                    message => other = Some(message),
                },
            }
        }
    }
    Ok(other)
}

fn refusal(error: Error) -> Refusal {
    match error.code.as_str() {
        "conflict" => Refusal::Conflict,
        "invalid-schema" => Refusal::Invalid(error.message),
        _ => Refusal::Failed(error.sentence()),
    }
}
