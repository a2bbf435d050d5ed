//! Running an operation, and `status`, `answer` and `cancel`. The structured result of each is the Run.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use opkit_host::api::Submission;
use opkit_sdk_schema::{Diagnostic, Run, RunStatus, json as values};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::open_instance;
use crate::mcp::tool::{Call, Reply, patience};

/// How long each request to the host waits, and so how fresh progress is.
const POLL: Duration = Duration::from_millis(500);
const MOST_LOG_BYTES: usize = 1500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Operate {
    #[serde(default = "empty_input")]
    input: Value,
    /// Any text of your own. Repeating a call with the same key gives the first run instead of a second.
    request_key: Option<String>,
    /// The absolute path of the project's folder.
    project: Option<PathBuf>,
    /// Seconds to wait for the run to end or ask. 45 by default and at most.
    wait_s: Option<u32>,
}

fn empty_input() -> Value {
    json!({})
}

pub async fn operate(
    call: Call,
    id: String,
    operation: String,
    arguments: Operate,
) -> Result<Reply, Diagnostic> {
    let Operate { input, request_key, project, wait_s } = arguments;
    let instance = open_instance(&call.server, &id, project).await?.instance_id;
    let submission = Submission { operation, input, request_key, digest: None };
    let run = call.server.agent().await?.submit(&instance, submission, POLL.min(patience(wait_s))).await?;
    follow(&call, run, wait_s).await
}

/// Waits for a run to end or ask a question, and gives it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    /// The run's id.
    run: String,
    /// Seconds to wait. 45 by default and at most.
    wait_s: Option<u32>,
}

pub async fn status(call: Call, Status { run, wait_s }: Status) -> Result<Reply, Diagnostic> {
    let run = call.server.agent().await?.run(&run, Duration::ZERO).await?;
    follow(&call, run, wait_s).await
}

/// Answers the question that a run is waiting on, then waits for it to end or ask again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The run's id.
    run: String,
    /// The question's `request_id`.
    request_id: String,
    /// Any JSON that fits the question's `schema`, if it has one.
    answer: Value,
    /// Seconds to wait. 45 by default and at most.
    wait_s: Option<u32>,
}

pub async fn answer(
    call: Call,
    Answer { run, request_id, answer, wait_s }: Answer,
) -> Result<Reply, Diagnostic> {
    let run = call.server.agent().await?.answer(&run, &request_id, answer).await?;
    follow(&call, run, wait_s).await
}

/// Stops a run and everything that it started.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    /// The run's id.
    run: String,
}

pub async fn cancel(call: Call, Cancel { run }: Cancel) -> Result<Reply, Diagnostic> {
    Ok(Reply::json(json!(call.server.agent().await?.cancel(&run).await?)))
}

/// Giving up on the call does not stop the run.
pub async fn follow(call: &Call, mut run: Run, wait_s: Option<u32>) -> Result<Reply, Diagnostic> {
    let (client, deadline) = (call.server.agent().await?, Instant::now() + patience(wait_s));
    while !run.status.is_final() && run.question.is_none() && !call.server.input_ended.is_cancelled() {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
        call.progress.send_replace(if run.progress.is_null() {
            "running".into()
        } else {
            values::excerpt(&run.progress)
        });
        run = client.run(&run.id, POLL.min(left)).await?;
    }
    let advice = match run.status {
        RunStatus::Completed => String::new(),
        _ if run.question.is_some() => {
            "The run waits for an answer: ask the user if need be, then call `answer`.".into()
        }
        RunStatus::Running | RunStatus::Cancelling => "The run goes on. Call `status` to wait for it.".into(),
        RunStatus::Cancelled => "The run was cancelled.".into(),
        RunStatus::Interrupted => {
            "The host stopped during the run. Look at `state`, then call again with a new key.".into()
        }
        RunStatus::Failed => {
            let log = client.run_log(&run.id).await?.log;
            log[log.ceil_char_boundary(log.len().saturating_sub(MOST_LOG_BYTES))..].to_owned()
        }
    };
    // The caller knows its input, and a long one would crowd out the result.
    let told = Reply::json(
        json!({ "id": run.id, "status": run.status, "error": run.error, "question": run.question, "progress": run.progress, "result": run.result }),
    );
    let is_error = run.status.is_final() && run.status != RunStatus::Completed;
    Ok(Reply { is_error, ..Reply::new(format!("{}\n{advice}", told.text).trim_end(), json!(run)) })
}
