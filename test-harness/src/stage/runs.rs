//! Moves runs along, one at a time and a message at a time.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use opkit_sdk_schema::json::{excerpt, same};
use opkit_sdk_schema::{Run, RunStatus};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::host::{granted, reason};
use super::turns::Conversing;
use super::{Boundary, Hold, Session};
use crate::finding::{Finding, Verdict};
use crate::provider::Failure;
use crate::relay::{Call, Held, Kind, RelayEvent};
use crate::report::EventKind;
use crate::world::without_times;

/// How often the host is asked about a silent run, which may have failed before Python heard of it.
const SILENCE: Duration = Duration::from_millis(250);
/// Real time, since Python's clocks are: enough to change whole seconds.
const SLOW_MODEL: Duration = Duration::from_secs(1);
/// A run that has been refused this many model calls is taken to retry for ever.
const MOST_FAILED_CALLS: usize = 200;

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
    is_writing: bool,
    /// Calls that its threads make side by side reach the model one after the other.
    awaits_model: bool,
    /// What an agent that started it will answer.
    answers: VecDeque<Value>,
    /// The document of a save that the host has not confirmed yet.
    saving: Value,
    /// Its latest progress, until the host is known to have stored that.
    progress: Option<Value>,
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

    fn take_message(&mut self, index: usize) -> Option<Option<Held>> {
        let Followed { run, awaits_model, .. } = &self.followed[index];
        let queue = self.messages.get_mut(&run.id)?;
        let is_call = |message: &Option<Held>| matches!(message, Some(Held { kind: Kind::Call(_), .. }));
        queue.remove(queue.iter().position(|message| !(*awaits_model && is_call(message)))?)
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

    /// Lets one run go on until it ends, asks or is held. With `stepwise` it also pauses at each stage.
    pub(super) async fn drive(&mut self, index: usize, stepwise: bool) -> Verdict {
        self.note_change();
        if self.take.runs.followed[index].turn.is_some() {
            return self.drive_turn(index).await;
        }
        let id = self.take.runs.followed[index].run.id.clone();
        let deadline = Instant::now() + 3 * self.app.patience();
        let calls_before = self.take.effects.model_calls;
        while self.take.runs.followed[index].phase == Phase::Working {
            let retries = self.take.model_failure.is_some()
                && self.take.effects.model_calls - calls_before > MOST_FAILED_CALLS;
            if retries || Instant::now() > deadline {
                return self.endless(index, retries).fail();
            }
            let Some(message) = self.next_message(index, &id).await? else {
                return self.await_host(index).await;
            };
            let boundaries = boundaries_at(&self.take.runs.followed[index], &message);
            if boundaries.into_iter().any(|boundary| self.is_held_at(boundary)) {
                self.take.runs.messages.entry(id).or_default().push_front(Some(message));
                self.take.runs.followed[index].phase = Phase::Held;
                break;
            }
            if self.pass(index, message).await? && stepwise {
                break;
            }
        }
        self.await_progress(index).await
    }

    /// The host stores progress in batches. A page must see the same of a paused run at any speed.
    async fn await_progress(&mut self, index: usize) -> Verdict {
        let followed = &mut self.take.runs.followed[index];
        let Some(progress) = followed.progress.take().filter(|_| followed.phase != Phase::Ended) else {
            return Ok(());
        };
        let deadline = Instant::now() + self.app.patience();
        while Instant::now() < deadline {
            let run = self.host.run(&self.take.instance, &followed.run.id, Duration::ZERO).await?;
            if run.status.is_final() || same(&run.progress, &progress) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    }

    pub(super) fn is_held_at(&mut self, boundary: Boundary) -> bool {
        let number = self.take.effects.count(boundary) + 1;
        let is_held = match self.take.hold {
            Some(Hold::Runs(at)) => at == boundary,
            Some(Hold::Run(at, nth)) => at == boundary && nth == number,
            _ => false,
        };
        if is_held {
            self.held();
        }
        is_held
    }

    /// Passes a message on, and says whether a page could now see something new.
    async fn pass(&mut self, index: usize, mut message: Held) -> Verdict<bool> {
        self.adjust(index, &mut message).await;
        let (kind, body) = (message.kind, message.body.clone());
        let followed = &mut self.take.runs.followed[index];
        let boundaries = boundaries_at(followed, &message);
        followed.is_writing = kind == Kind::Reply(Call::Write) && body.get("error").is_none();
        if let Kind::Call(Call::Llm) | Kind::Reply(Call::Llm) = kind {
            followed.awaits_model = kind == Kind::Call(Call::Llm);
        }
        message.release();
        self.take.effects.boundaries.extend(&boundaries);
        match (kind, boundaries.last()) {
            (Kind::Call(Call::Llm), _) => self.take.effects.model_calls += 1,
            (Kind::Call(Call::Progress), _) => {
                self.take.runs.followed[index].progress = Some(body["value"].clone())
            }
            (Kind::Reply(Call::Progress), _) if body.get("error").is_some() => {
                self.take.runs.followed[index].progress = None
            }
            (Kind::Call(Call::Save), _) => self.take.runs.followed[index].saving = body["value"].clone(),
            (Kind::Call(Call::Write), _) => {
                self.evidence.note(EventKind::Save, format!("the run writes {}", body["path"]))
            }
            (_, Some(Boundary::Saved)) => {
                let document = self.take.runs.followed[index].saving.take();
                self.saved("the run", document);
            }
            (Kind::Call(Call::Ask | Call::Result | Call::Error), _) => self.await_host(index).await?,
            _ => {}
        }
        Ok(matches!(kind, Kind::Reply(Call::Progress | Call::Save)))
    }

    /// Puts the take's conditions into a message, and takes out what `opkit_dice.py` added.
    async fn adjust(&mut self, index: usize, message: &mut Held) {
        match message.kind {
            Kind::Start => {
                let earlier =
                    self.take.runs.all().take(index).filter(|run| run.operation == message.operation);
                message.body["dice"] = self.take.variant.python_dice(earlier.count());
            }
            Kind::Call(Call::Llm) => {
                // Silence times out at once, and nothing else does, however slow the machine.
                let is_silent = self.take.model_failure == Some(Failure::Silence);
                message.body["timeout_s"] = if is_silent { json!(0.01) } else { json!(600) };
                if self.take.variant.has_slow_model && self.take.effects.model_calls == 0 {
                    tokio::time::sleep(SLOW_MODEL).await;
                }
            }
            Kind::Reply(Call::Llm) if self.take.fails_once => self.take.model_failure = None,
            Kind::Call(Call::Result | Call::Error) => {
                let rolls = message.body.as_object_mut().and_then(|body| body.remove("rolls"));
                self.take.effects.rolls +=
                    rolls.and_then(|rolls| rolls.as_u64()).unwrap_or_default() as usize;
            }
            _ => {}
        }
    }

    /// Waits until the host has the run as ended or asking.
    async fn await_host(&mut self, index: usize) -> Verdict {
        let id = self.take.runs.followed[index].run.id.clone();
        let run = self.host.run(&self.take.instance, &id, self.app.patience()).await?;
        let followed = &mut self.take.runs.followed[index];
        match (&run.question, followed.answers.front()) {
            _ if run.status.is_final() => self.ended(index, run),
            (Some(question), Some(answer)) => {
                let answer = json!({ "request_id": question.request_id, "answer": answer });
                followed.answers.pop_front();
                let path = format!("application-runs/{id}/answer?instance={}", self.take.instance);
                if let Err(refusal) = self.host.post(&path, answer).await? {
                    let message = format!("the answer was refused: {}", reason(&refusal));
                    return Finding::new(
                        "verify/run-failed",
                        message,
                        "Give an answer that fits the question.",
                    )
                    .fail();
                }
            }
            (Some(question), None) => {
                self.evidence.note(
                    EventKind::Run,
                    format!("`{}` asks {}", run.operation, excerpt(&question.question)),
                );
                (followed.run, followed.phase) = (run, Phase::Asking);
            }
            (None, _) if run.status == RunStatus::Running && followed.phase == Phase::Working => {}
            (None, _) => return self.endless(index, false).fail(),
        }
        Ok(())
    }

    /// The run's next message, or `None` when it will send no more. The model is answered meanwhile.
    async fn next_message(&mut self, index: usize, id: &str) -> Verdict<Option<Held>> {
        let deadline = Instant::now() + self.app.patience();
        loop {
            if let Some(message) = self.take.runs.take_message(index) {
                return Ok(message);
            }
            tokio::select! {
                heard = self.wires.next() => self.hear(heard),
                () = tokio::time::sleep(SILENCE) => {
                    if self.host.run(&self.take.instance, id, Duration::ZERO).await?.status.is_final() {
                        return Ok(None);
                    } else if Instant::now() > deadline {
                        return self.endless(index, false).fail();
                    }
                }
            }
        }
    }

    pub(super) fn endless(&self, index: usize, retries: bool) -> Finding {
        let message = format!("the operation `{}` never ends", self.take.runs.followed[index].run.operation);
        if retries {
            let fix =
                "Let `LLMError` end the operation: the host has already retried what is worth retrying.";
            return Finding::new("verify/run-never-ends", message, fix)
                .seen("it calls the failing model again and again")
                .certain()
                .standalone();
        }
        let fix = "Look for a loop or a wait without an end. If it is only slow, raise `--patience`.";
        Finding::new("verify/run-never-ends", message, fix).hang().standalone()
    }
}

/// The boundaries that a run is at while the message is held.
fn boundaries_at(followed: &Followed, message: &Held) -> Vec<Boundary> {
    let own = match message.kind {
        Kind::Start => Some(Boundary::Accepted),
        Kind::Call(Call::Llm) => Some(Boundary::Model),
        Kind::Reply(Call::Load) => Some(Boundary::Loaded),
        Kind::Call(Call::Save) => Some(Boundary::Saving),
        Kind::Reply(Call::Save) if message.body.get("error").is_none() => Some(Boundary::Saved),
        _ => None,
    };
    followed.is_writing.then_some(Boundary::Written).into_iter().chain(own).collect()
}
