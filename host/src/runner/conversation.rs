//! The exchange with one run's process.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::Mutex;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};

use super::bounds::{Bounds, Excess, Tally};
use super::calls::{Calls, Incoming};
use super::error::Failure;
use super::process::Process;
use super::wire::Call;
use super::{Folders, Log, RunLimits, RunnerError};

/// Room for a prompt with images; every other message has a lower limit of its own.
const MAX_LINE_BYTES: usize = 64 << 20;
/// Further calls of a run's threads wait their turn.
const MAX_OPEN_CALLS: usize = 64;

pub(super) struct Conversation {
    /// The first line to the process.
    pub start: Vec<u8>,
    pub calls: Calls,
    pub result_bytes: usize,
    /// The code of the errors that it ends with.
    pub code: &'static str,
    pub limits: RunLimits,
    pub log: Log,
}

pub(super) enum Outcome {
    Reported {
        result: Result<Value, RunnerError>,
        children: bool,
    },
    /// It passed a bound or broke the protocol, and must be killed.
    Stopped(RunnerError),
    /// The process ended without a report.
    Vanished,
}

impl Conversation {
    pub async fn hold(self, process: &mut Process, folders: &Folders) -> Outcome {
        let writable = [process.tmp.path().into(), PathBuf::from("/dev/shm"), folders.files.clone()];
        let bounds = Bounds::new(self.limits, &self.log, writable.into_iter().chain(folders.project.clone()));
        let tally = Tally::default();
        tokio::select! {
            outcome = self.talk(&mut process.channel, &tally) => outcome,
            Excess { problem, hint } = bounds.watch(process.pid, &tally) => {
                Outcome::Stopped(self.error(&format!("the run was stopped: it {problem}")).hint(hint))
            }
        }
    }

    async fn talk(&self, channel: &mut UnixStream, tally: &Tally) -> Outcome {
        let (reader, mut writer) = channel.split();
        if writer.write_all(&self.start).await.is_err() {
            return Outcome::Vanished;
        }
        let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
        let writer = &Mutex::new(writer);
        // Python does not wait for a call without an id, so the next line must not overtake it.
        let is_passing_on = &AtomicBool::new(false);
        let mut open_calls = FuturesUnordered::new();
        loop {
            let may_read = open_calls.len() < MAX_OPEN_CALLS && !is_passing_on.load(Relaxed);
            let line = tokio::select! {
                line = lines.next(), if may_read => line,
                Some(()) = open_calls.next() => continue,
            };
            let line = match line {
                Some(Ok(line)) => line,
                Some(Err(LinesCodecError::MaxLineLengthExceeded)) => {
                    let problem =
                        "it sent over 64 MiB at once; a result or event may be 1 MiB, and state 4 MiB";
                    return Outcome::Stopped(self.error(problem).hint("Put large results in context.files."));
                }
                Some(Err(LinesCodecError::Io(_))) | None => return Outcome::Vanished,
            };
            let Ok(message) = serde_json::from_str::<Incoming>(&line) else {
                return Outcome::Stopped(
                    self.error("the run wrote something else than a call to the host's channel"),
                );
            };
            match message.kind {
                Call::Result | Call::Error => return self.reported(&message, &line),
                Call::Progress => _ = tally.event_bytes.fetch_add(line.len() as u64, Relaxed),
                _ => {}
            }
            is_passing_on.store(message.id.is_none(), Relaxed);
            open_calls.push(async move {
                let questions = usize::from(message.kind == Call::Ask);
                tally.open_questions.fetch_add(questions, Relaxed);
                let reply = self.calls.answer(message).await;
                tally.open_questions.fetch_sub(questions, Relaxed);
                match reply {
                    // A process that is gone shows as the end of its lines.
                    Some(reply) => _ = writer.lock().await.write_all(&reply).await,
                    None => is_passing_on.store(false, Relaxed),
                }
            });
        }
    }

    fn reported(&self, message: &Incoming, line: &str) -> Outcome {
        let result = match message.kind {
            Call::Result => {
                message.value("the result", self.result_bytes).map_err(|problem| self.error(&problem))
            }
            _ => Err(match serde_json::from_str::<Failure>(line) {
                Ok(failure) => failure.into_error(self.code),
                Err(_) => self.error("the run failed without saying why"),
            }),
        };
        Outcome::Reported { result, children: message.children }
    }

    fn error(&self, message: &str) -> RunnerError {
        RunnerError::new(self.code, message)
    }
}
