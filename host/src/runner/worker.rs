//! A run as the host sees it: messages until it ends, and a way to kill it.

use std::sync::Arc;

use opkit_sdk_schema::limits;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calls::Calls;
use super::conversation::{Conversation, Outcome};
use super::parent::text;
use super::pool::Pool;
use super::{Backend, Folders, Log, Message, RunSpec, RunnerError, wire};

/// How far a run's messages may be ahead of the host.
const QUEUED_MESSAGES: usize = 16;

/// The first line of an operation's run.
#[derive(Serialize)]
#[serde(tag = "type", rename = "start")]
struct Start {
    instance_id: String,
    run_id: String,
    operation: String,
    project: String,
    files: String,
    input: Box<RawValue>,
}

/// One run. Dropping it kills the run's process tree.
pub struct Worker {
    messages: mpsc::Receiver<Message>,
    log: Log,
    stop: Option<DropGuard>,
    gone: CancellationToken,
}

impl Worker {
    pub(super) fn spawn(pool: Arc<Pool>, spec: RunSpec) -> Self {
        let (sender, messages) = mpsc::channel(QUEUED_MESSAGES);
        let (log, stop, gone) = (Log::default(), CancellationToken::new(), CancellationToken::new());
        let worker =
            Self { messages, log: log.clone(), stop: Some(stop.clone().drop_guard()), gone: gone.clone() };
        tokio::spawn(async move {
            let on_end = gone.drop_guard();
            let RunSpec { backend, folders, instance_id, run_id, operation, input } = spec;
            let (project, files) =
                (folders.project.as_deref().map(text).unwrap_or_default(), text(&folders.files));
            let start = wire::line(&Start { instance_id, run_id, operation, project, files, input });
            let conversation = Conversation {
                start,
                calls: Calls { manifest: backend.manifest.clone(), host: sender.clone() },
                result_bytes: limits::MESSAGE_BYTES,
                code: "backend/operation",
                limits: pool.config.limits,
                log,
            };
            let result = run(&pool, &backend, &folders, conversation, &stop).await;
            drop(on_end);
            if let Some(result) = result {
                let _ = sender.send(Message::Finished(result.map_err(|error| error.sentence()))).await;
            }
        });
        worker
    }

    /// The next message. Cancel-safe.
    pub async fn next(&mut self) -> Message {
        self.messages.recv().await.unwrap_or_else(|| Message::Finished(Err("the run was stopped".into())))
    }

    /// Kills the run, and returns once its whole process tree is gone.
    pub async fn kill(&mut self) {
        self.stop = None;
        self.gone.cancelled().await;
    }

    /// Complete once the run has finished or has been killed.
    pub fn log(&self) -> Log {
        self.log.clone()
    }
}

pub(super) async fn migrate(
    pool: &Arc<Pool>,
    backend: &Backend,
    start: Vec<u8>,
) -> Result<Value, RunnerError> {
    let log = Log::default();
    let conversation = Conversation {
        start,
        // A migration gets no `context`, so nobody listens for calls.
        calls: Calls { manifest: backend.manifest.clone(), host: mpsc::channel(1).0 },
        result_bytes: limits::STATE_BYTES,
        code: "backend/migration",
        limits: pool.config.limits,
        log: log.clone(),
    };
    let result = run(pool, backend, &Folders::default(), conversation, &CancellationToken::new()).await;
    let result = result.unwrap_or_else(|| Err(RunnerError::new("backend/migration", "it was stopped")));
    result.map_err(|error| error.log(log.text()))
}

/// Gives `None` when stopped. Either way, nothing that the run started is left.
async fn run(
    pool: &Arc<Pool>,
    backend: &Backend,
    folders: &Folders,
    conversation: Conversation,
    stop: &CancellationToken,
) -> Option<Result<Value, RunnerError>> {
    let (log, code) = (conversation.log.clone(), conversation.code);
    let taken = stop.run_until_cancelled(async {
        let family = pool.family(backend, folders)?;
        Ok::<_, RunnerError>((family.take().await?, family))
    });
    let (mut process, family) = match taken.await {
        Some(Ok(taken)) => taken,
        Some(Err(error)) => {
            log.append(error.log.as_bytes());
            return Some(Err(error));
        }
        None => {
            pool.supervisors.sweep().await;
            return None;
        }
    };
    family.keep_spare();
    log.append(process.parent.output.current().take().as_bytes());
    let recording = process.output.record(&log);

    let outcome = stop.run_until_cancelled(conversation.hold(&mut process, folders)).await;
    // A run that started nothing is about to exit by itself, so its result need not wait.
    let alone = matches!(outcome, Some(Outcome::Reported { children: false, .. }));
    let status = if alone { None } else { process.end().await };
    recording.current();
    family.touch();
    Some(match outcome? {
        Outcome::Reported { result, .. } => result,
        Outcome::Stopped(error) => Err(error),
        Outcome::Vanished => Err(RunnerError::new(
            code,
            format!("Python {} before it gave a result", RunnerError::ending(status)),
        )),
    })
}
