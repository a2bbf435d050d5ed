//! The exchange with one run's process, and the bounds on it.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::Mutex;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};

use super::calls::{Calls, Incoming, Kind};
use super::config::seconds;
use super::error::Failure;
use super::process::Process;
use super::{Log, RunLimits, RunnerError, tree, wire};

/// Room for a prompt with images; every other message has a lower limit of its own.
const MAX_LINE_BYTES: usize = 64 << 20;
/// Further calls of a run's threads wait their turn.
const MAX_OPEN_CALLS: usize = 64;
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Conversation {
    /// The first message to the process.
    pub start: Value,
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

#[derive(Default)]
struct Tally {
    open_questions: AtomicUsize,
    event_bytes: AtomicU64,
}

impl Conversation {
    pub async fn hold(self, process: &mut Process) -> Outcome {
        let tally = Tally::default();
        tokio::select! {
            outcome = self.talk(&mut process.channel, &tally) => outcome,
            error = self.watch(process.pid, &tally) => Outcome::Stopped(error),
        }
    }

    async fn talk(&self, channel: &mut UnixStream, tally: &Tally) -> Outcome {
        let (reader, mut writer) = channel.split();
        if writer.write_all(&wire::line(&self.start)).await.is_err() {
            return Outcome::Vanished;
        }
        let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
        let writer = &Mutex::new(writer);
        let mut open_calls = FuturesUnordered::new();
        loop {
            let line = tokio::select! {
                line = lines.next(), if open_calls.len() < MAX_OPEN_CALLS => line,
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
                Kind::Result | Kind::Error => return self.reported(&message, &line),
                Kind::Progress => _ = tally.event_bytes.fetch_add(line.len() as u64, Relaxed),
                _ => {}
            }
            open_calls.push(async move {
                let questions = usize::from(message.kind == Kind::Ask);
                tally.open_questions.fetch_add(questions, Relaxed);
                let reply = self.calls.answer(message).await;
                tally.open_questions.fetch_sub(questions, Relaxed);
                // A process that is gone shows as the end of its lines.
                let _ = writer.lock().await.write_all(&wire::line(&reply)).await;
            });
        }
    }

    fn reported(&self, message: &Incoming, line: &str) -> Outcome {
        let result = match message.kind {
            Kind::Result => {
                message.value("the result", self.result_bytes).map_err(|problem| self.error(&problem))
            }
            _ => Err(match serde_json::from_str::<Failure>(line) {
                Ok(failure) => failure.into_error(self.code),
                Err(_) => self.error("the run failed without saying why"),
            }),
        };
        Outcome::Reported { result, children: message.children }
    }

    /// Returns when the run passes a bound. Most runs end before the first look.
    async fn watch(&self, pid: u32, tally: &Tally) -> RunnerError {
        let RunLimits { memory_mb, processes, output_mb, time_s, .. } = self.limits;
        let mut looks = tokio::time::interval_at(Instant::now() + WATCH_INTERVAL, WATCH_INTERVAL);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut worked, mut last_look) = (Duration::ZERO, Instant::now());
        let (problem, setting) = loop {
            looks.tick().await;
            let passed = std::mem::replace(&mut last_look, Instant::now()).elapsed();
            if tally.open_questions.load(Relaxed) == 0 {
                worked += passed;
            }
            let members = tree::members(pid);
            if worked > seconds(time_s) {
                break (format!("took over {time_s} s"), "time_s");
            } else if members.len() > processes {
                break (format!("had over {processes} processes"), "processes");
            } else if tree::exceed_memory(&members, memory_mb) {
                break (format!("used over {memory_mb} MB of memory"), "memory_mb");
            } else if self.log.total_bytes() + tally.event_bytes.load(Relaxed)
                > output_mb.saturating_mul(1 << 20)
            {
                break (format!("printed or reported over {output_mb} MB"), "output_mb");
            }
        };
        self.error(&format!("the run was stopped: it {problem}"))
            .hint(format!("The bound is limits.{setting} in config.toml."))
    }

    fn error(&self, message: &str) -> RunnerError {
        RunnerError::new(self.code, message)
    }
}
