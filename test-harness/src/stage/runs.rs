//! The runs of a take: which there are, how far each has got, and the messages that wait.

use std::collections::{HashMap, VecDeque};

use opkit_sdk_schema::Run;
use opkit_sdk_schema::json::{excerpt, same};
use serde_json::{Value, json};

use super::Session;
use super::host::{granted, reason};
use super::turns::Conversing;
use crate::finding::Verdict;
use crate::relay::{Held, Kind, RelayEvent};
use crate::report::EventKind;
use crate::world::without_times;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Working,
    Asking,
    Held,
    Ended,
}

pub(super) struct Followed {
    pub run: Run,
    pub phase: Phase,
    pub turn: Option<Conversing>,
    /// Python announces a write beforehand, so its next message is the first moment after it.
    pub is_writing: bool,
    /// Calls that its threads make side by side reach the model one after the other.
    pub awaits_model: bool,
    /// What an agent that started it will answer.
    pub answers: VecDeque<Value>,
    /// The document of a save that the host has not confirmed yet.
    pub saving: Value,
    /// Its latest progress, until the host is known to have stored that.
    pub progress: Option<Value>,
}

#[derive(Default)]
pub(super) struct Runs {
    pub followed: Vec<Followed>,
    /// `None` stands for the end of a run's channel.
    messages: HashMap<String, VecDeque<Option<Held>>>,
}

impl Runs {
    /// The oldest run that could go on.
    pub fn working(&self) -> Option<usize> {
        self.followed
            .iter()
            .position(|followed| followed.phase == Phase::Working && !self.is_waiting(followed))
    }

    /// Whether it is a turn that cannot go on before another run has ended.
    pub fn is_waiting(&self, followed: &Followed) -> bool {
        let awaited = followed.turn.as_ref().and_then(|turn| turn.waits_for);
        awaited.is_some_and(|awaited| self.followed[awaited].phase != Phase::Ended)
    }

    pub fn keep(&mut self, event: RelayEvent) {
        let (run, message) = match event {
            RelayEvent::Message(message) => (message.run_id.clone(), Some(message)),
            RelayEvent::Ended { run_id } => (run_id, None),
        };
        self.messages.entry(run).or_default().push_back(message);
    }

    pub fn take_message(&mut self, index: usize) -> Option<Option<Held>> {
        let Followed { run, awaits_model, .. } = &self.followed[index];
        let queue = self.messages.get_mut(&run.id)?;
        let is_call = |message: &Option<Held>| matches!(message, Some(Held { kind: Kind::Call(_), .. }));
        queue.remove(queue.iter().position(|message| !(*awaits_model && is_call(message)))?)
    }

    pub fn put_back(&mut self, message: Held) {
        self.messages.entry(message.run_id.clone()).or_default().push_front(Some(message));
    }

    /// The id of a run that has sent messages and is not followed.
    pub fn unknown(&self) -> Option<String> {
        self.messages.keys().find(|id| self.all().all(|run| run.id != **id)).cloned()
    }

    pub fn discard(&mut self, id: &str) {
        self.messages.remove(id);
    }

    pub fn all(&self) -> impl Iterator<Item = &Run> {
        self.followed.iter().map(|followed| &followed.run)
    }

    fn live(&self) -> Vec<String> {
        let live = self.followed.iter().filter(|followed| followed.phase != Phase::Ended);
        live.map(|followed| followed.run.id.clone()).collect()
    }

    pub fn release(&mut self) {
        let held = self.followed.iter_mut().filter(|followed| followed.phase == Phase::Held);
        held.for_each(|followed| followed.phase = Phase::Working);
    }

    pub fn forget_live(&mut self) {
        self.followed.iter_mut().for_each(|followed| followed.phase = Phase::Ended);
        self.messages.clear();
    }
}

impl Session {
    pub fn is_asking(&self) -> bool {
        self.take.runs.followed.iter().any(|followed| followed.phase == Phase::Asking)
    }

    /// The process ids of the runs that are held.
    pub fn held_workers(&self) -> Vec<u32> {
        let held = self
            .take
            .runs
            .live()
            .into_iter()
            .filter_map(|id| self.take.runs.messages.get(&id)?.front()?.as_ref());
        held.map(|message| message.pid).collect()
    }

    /// Follows a run that was just accepted, and gives its index.
    pub(super) fn follow(&mut self, run: Run, by_timer: bool) -> usize {
        if let Some(known) = self.take.runs.all().position(|known| known.id == run.id) {
            self.evidence.note(EventKind::Run, format!("`{}` is joined by its request key", run.operation));
            self.take.effects.replayed += 1;
            return known;
        }
        self.evidence
            .note(EventKind::Run, format!("`{}` starts with {}", run.operation, excerpt(&run.input)));
        self.take.effects.runs.push(run.clone());
        self.take.effects.polls += usize::from(by_timer);
        let phase = if run.status.is_final() { Phase::Ended } else { Phase::Working };
        self.take.runs.followed.push(Followed {
            run,
            phase,
            answers: VecDeque::new(),
            turn: None,
            is_writing: false,
            awaits_model: false,
            saving: Value::Null,
            progress: None,
        });
        self.take.runs.followed.len() - 1
    }

    /// Takes in that a run was answered or cancelled.
    pub(super) fn intervened(&mut self, run: Run) {
        let index =
            self.take.runs.followed.iter().position(|f| f.run.id == run.id && f.phase != Phase::Ended);
        let Some(index) = index else { return };
        self.take.effects.interventions += 1;
        if run.status.is_final() {
            self.ended(index, run);
        } else if self.take.runs.followed[index].phase == Phase::Asking {
            self.evidence.note(EventKind::Run, format!("`{}` gets its answer", run.operation));
            self.take.runs.followed[index].phase = Phase::Working;
        }
    }

    pub(super) fn ended(&mut self, index: usize, run: Run) {
        let outcome = run.error.clone().or_else(|| (!run.result.is_null()).then(|| excerpt(&run.result)));
        let outcome = outcome.map(|outcome| format!(": {outcome}")).unwrap_or_default();
        self.evidence.note(EventKind::Run, format!("`{}` is {}{outcome}", run.operation, run.status));
        self.take.effects.ended.push(run.clone());
        self.take.runs.messages.remove(&run.id);
        let followed = &mut self.take.runs.followed[index];
        (followed.run, followed.phase) = (run, Phase::Ended);
    }

    pub(super) fn saved(&mut self, who: &str, document: Value) {
        self.evidence.note(EventKind::Save, format!("{who} saves {}", excerpt(&document)));
        let timeless = without_times(&document);
        if !same(&timeless, &self.take.last_saved) {
            self.take.last_saved = timeless;
            self.take.effects.saves.push(document);
        }
    }

    /// Starts an operation as an agent would, and gives the run's id or the host's refusal.
    pub async fn submit(
        &mut self,
        operation: &str,
        input: &Value,
        answers: &[Value],
    ) -> Verdict<Result<String, String>> {
        self.serial += 1;
        let request = json!({ "digest": self.app.candidate.digest(), "request_key": format!("verify-{}", self.serial), "input": input });
        let path = format!("application-instances/{}/operations/{operation}", self.take.instance);
        let run: Run = match self.host.post(&path, request).await? {
            Err(refusal) => return Ok(Err(reason(&refusal).to_owned())),
            accepted => granted(accepted)?,
        };
        let id = run.id.clone();
        let index = self.follow(run, false);
        self.take.runs.followed[index].answers = answers.iter().cloned().collect();
        self.note_change();
        Ok(Ok(id))
    }

    /// The run that was started last, as it last was.
    pub fn last_run(&self, operation: &str) -> Option<&Run> {
        self.take.runs.all().filter(|run| run.operation == operation).last()
    }

    /// Lets every run go on until it ends, asks or is held, while the page stands still.
    pub async fn finish_runs(&mut self) -> Verdict {
        while let Some(index) = self.take.runs.working() {
            self.drive(index, false).await?;
        }
        Ok(())
    }

    /// Cancels whatever has not ended, and gives those runs as they are then.
    pub async fn cancel_live_runs(&mut self) -> Verdict<Vec<Run>> {
        let mut cancelled = Vec::new();
        for id in self.take.runs.live() {
            let run = self.host.cancel(&self.take.instance, &id).await?;
            self.intervened(run.clone());
            self.note_change();
            cancelled.push(run);
        }
        Ok(cancelled)
    }
}
