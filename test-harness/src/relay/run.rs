//! The channel of one run.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use opkit_host::runner::wire::{self, Call};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};

#[derive(Debug)]
pub enum RelayEvent {
    Message(Held),
    /// The run finished, was killed, or lost its host. Comes exactly once for each `Start`.
    Ended {
        run_id: String,
    },
}

/// A message on its way. It goes on when released or dropped, and the run's later messages in
/// the same direction wait behind it. A cancel or the host's death never waits.
#[derive(Debug)]
pub struct Held {
    pub run_id: String,
    pub operation: String,
    /// The run's process.
    pub pid: u32,
    pub kind: Kind,
    /// What is left here is what gets passed on.
    pub body: Value,
    onward: Option<oneshot::Sender<Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// To Python: the run is accepted, and none of its code has run. Has `input`.
    Start,
    /// From Python.
    Call(Call),
    /// To Python: the host has done what was asked.
    Reply(Call),
}

impl Held {
    pub fn release(self) {}
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(onward) = self.onward.take() {
            let _ = onward.send(self.body.take());
        }
    }
}

struct Run {
    id: String,
    operation: String,
    pid: u32,
    events: mpsc::UnboundedSender<RelayEvent>,
    open_calls: Mutex<HashMap<u64, Call>>,
}

impl Run {
    /// Gives the line to pass on, once the harness lets go of it. What the relay cannot read
    /// passes at once, for the host to judge.
    async fn hold(&self, mut line: Vec<u8>) -> Vec<u8> {
        let body: Value = serde_json::from_slice(&line).unwrap_or_default();
        let Some(kind) = self.kind_of(&body) else {
            line.push(b'\n');
            return line;
        };
        let (onward, released) = oneshot::channel();
        let (run_id, operation) = (self.id.clone(), self.operation.clone());
        let held = Held { run_id, operation, pid: self.pid, kind, body, onward: Some(onward) };
        drop(self.events.send(RelayEvent::Message(held)));
        wire::line(&released.await.unwrap_or_default())
    }

    fn kind_of(&self, body: &Value) -> Option<Kind> {
        let id = body["id"].as_u64();
        let Some(kind) = body.get("type") else {
            return self.open_calls.lock().remove(&id?).map(Kind::Reply);
        };
        if kind == "start" {
            return Some(Kind::Start);
        }
        let call = Call::deserialize(kind).ok()?;
        self.open_calls.lock().extend(id.map(|id| (id, call)));
        Some(Kind::Call(call))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.events.send(RelayEvent::Ended { run_id: std::mem::take(&mut self.id) });
    }
}

pub(super) async fn pass(
    mut host: UnixStream,
    mut python: UnixStream,
    pid: Arc<AtomicU32>,
    events: mpsc::UnboundedSender<RelayEvent>,
) -> io::Result<()> {
    let (from_host, mut to_host) = host.split();
    let (from_python, mut to_python) = python.split();
    let (mut from_host, mut from_python) = (BufReader::new(from_host), BufReader::new(from_python));
    let mut start = Vec::new();
    tokio::select! {
        read = from_host.read_until(b'\n', &mut start) => read?,
        // A spare says nothing, so this is its end.
        _ = from_python.fill_buf() => return Ok(()),
    };
    let first: Value = serde_json::from_slice(&start).unwrap_or_default();
    let (Some(id), Some(operation)) = (first["run_id"].as_str(), first["operation"].as_str()) else {
        // A migration.
        to_python.write_all(&start).await?;
        return tokio::select! {
            copied = tokio::io::copy_buf(&mut from_host, &mut to_python) => copied.map(drop),
            copied = tokio::io::copy_buf(&mut from_python, &mut to_host) => copied.map(drop),
        };
    };
    let pid = pid.load(Ordering::Relaxed);
    let run = Run { id: id.into(), operation: operation.into(), pid, events, open_calls: Mutex::default() };

    // Reading ahead of what is held shows at once when the host has gone.
    let (queue, mut queued) = mpsc::unbounded_channel();
    let _ = queue.send(start);
    let read_ahead = async {
        let mut lines = from_host.split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            let _ = queue.send(line);
        }
        Ok(())
    };
    let downward = async {
        while let Some(line) = queued.recv().await {
            // If Python has ended, its last messages must still get through.
            let _ = to_python.write_all(&run.hold(line).await).await;
        }
        Ok(())
    };
    let upward = async {
        let mut lines = from_python.split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            to_host.write_all(&run.hold(line).await).await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = read_ahead => ended,
        ended = downward => ended,
        ended = upward => ended,
    }
}
