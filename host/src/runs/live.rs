//! The part of a run that exists only while this host carries it out.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Event, EventKind, RunStatus, words};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::events::Notice;
use crate::instance::Instance;
use crate::store::{Ending, RunRecord, Store};
use crate::{Error, Result, conversation, json};

/// For each run that may work, this many may have started. The others wait for answers.
const STARTED_PER_WORKING: usize = 8;

pub struct LiveRuns {
    runs: Mutex<HashMap<String, Arc<LiveRun>>>,
    /// A run gives this slot up when it first asks, so that unanswered questions hold nobody up.
    pub(super) working: Arc<Semaphore>,
    pub(super) started: Semaphore,
}

impl LiveRuns {
    pub fn new(parallel: usize) -> Self {
        let (working, started) =
            (Semaphore::new(parallel).into(), Semaphore::new(parallel * STARTED_PER_WORKING));
        Self { runs: Mutex::default(), working, started }
    }

    pub(super) fn get(&self, id: &str) -> Option<Arc<LiveRun>> {
        self.runs.lock().get(id).cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<LiveRun>> {
        self.runs.lock().values().cloned().collect()
    }

    pub(super) fn count(&self) -> usize {
        self.runs.lock().len()
    }

    pub(super) fn insert(&self, run: Arc<LiveRun>) {
        self.runs.lock().insert(run.id.clone(), run);
    }

    pub(super) fn remove(&self, id: &str) {
        self.runs.lock().remove(id);
    }

    /// Returns at once for a run that is not live.
    pub async fn ended(&self, id: &str) {
        if let Some(run) = self.get(id) {
            run.ended().await;
        }
    }

    pub async fn all_ended(&self) {
        for run in self.all() {
            run.ended().await;
        }
    }

    /// `consequence` completes "…, so …".
    pub fn check_none(&self, app_id: &str, consequence: &str) -> Result<()> {
        let runs = self.all();
        let Some(first) = runs.iter().min_by_key(|run| run.number) else { return Ok(()) };
        let message =
            format!("`{app_id}` has {} going, so {consequence} now", words::count(runs.len(), "run"));
        Err(Error::new("runs-live", message).hint(format!("Wait, or cancel: `opkit cancel {}`.", first.id)))
    }

    /// A run that has ended reads so, even while the disk has no room for the record of it.
    pub fn with_unrecorded_ending(&self, mut record: RunRecord) -> RunRecord {
        if let Some(ending) = self.get(&record.run.id).and_then(|live| live.unrecorded.get().cloned()) {
            record.run.status = ending.status();
            record.run.question = None;
            if let Ending::Failed(message) = ending {
                record.run.error = Some(message);
            }
        }
        record
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Working,
    Asking,
    Ended,
}

pub(super) struct OpenQuestion {
    pub schema: Option<Validator>,
    pub answer: oneshot::Sender<Value>,
}

/// The methods that take the store rely on its lock to order what they do.
pub(super) struct LiveRun {
    pub id: String,
    pub number: i64,
    /// Fires on a cancel, and when the host stops.
    pub stop: CancellationToken,
    pub phase: watch::Sender<Phase>,
    pub question: Mutex<Option<OpenQuestion>>,
    pub log: OnceLock<Box<dyn Fn() -> String + Send + Sync>>,
    pub unrecorded: OnceLock<Ending>,
    is_cancelled: AtomicBool,
    is_turn: bool,
}

impl LiveRun {
    pub fn new(record: &RunRecord, stop: CancellationToken) -> Self {
        Self {
            id: record.run.id.clone(),
            number: record.number,
            stop,
            phase: watch::Sender::new(Phase::Working),
            question: Mutex::default(),
            log: OnceLock::new(),
            unrecorded: OnceLock::new(),
            is_cancelled: AtomicBool::new(false),
            is_turn: conversation::is_turn(record),
        }
    }

    pub async fn ended(&self) {
        let _ = self.phase.subscribe().wait_for(|phase| *phase == Phase::Ended).await;
    }

    pub async fn ended_or_asking(&self) {
        let _ = self.phase.subscribe().wait_for(|phase| *phase != Phase::Working).await;
    }

    pub fn log(&self) -> String {
        self.log.get().map(|log| log()).unwrap_or_default()
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    pub fn cancel(&self, instance: &Instance, store: &mut Store) {
        if self.unrecorded.get().is_none() {
            self.is_cancelled.store(true, Ordering::Relaxed);
            // The run stops even if the disk is too full to say so.
            let _ = self.report(instance, store, vec![EventKind::Status { status: RunStatus::Cancelling }]);
            self.phase.send_replace(Phase::Working);
            self.stop.cancel();
        }
    }

    pub fn check_answer(&self, answer: &Value) -> Result<()> {
        let schema = self.question.lock().as_ref().and_then(|question| question.schema.clone());
        schema.map_or(Ok(()), |schema| schema.validate(answer)).map_err(|mismatch| {
            Error::new("invalid-answer", format!("the answer does not fit the question's schema: {mismatch}"))
        })
    }

    pub fn deliver_answer(&self, answer: Value) {
        if let Some(question) = self.question.lock().take() {
            self.phase.send_replace(Phase::Working);
            let _ = question.answer.send(answer);
        }
    }

    /// Commits events, then tells the listeners. False if the run is past taking them.
    pub fn report(&self, instance: &Instance, store: &mut Store, events: Vec<EventKind>) -> Result<bool> {
        let events = store.report(self.number, events)?;
        self.publish(instance, store, &events);
        Ok(!events.is_empty())
    }

    pub fn publish(&self, instance: &Instance, store: &Store, events: &[Event]) {
        let kind = if self.is_turn { "agent" } else { "run" };
        if events.is_empty() || !instance.events.are_wanted(kind, Some(&instance.id)) {
            return;
        }
        let Ok(Some(record)) = store.run(&self.id) else { return };
        let run = instance.live.with_unrecorded_ending(record).run;
        if self.is_turn {
            let Ok(run) = run.parse() else { return };
            return events
                .iter()
                .for_each(|event| conversation::announce_run_event(instance, &run, &event.kind));
        }
        let run = json::raw(&run);
        for event in events {
            instance.events.publish(Notice::Run { instance_id: &instance.id, run: &run, event });
        }
    }
}
