//! Moves a run along, a message at a time.

use std::time::Duration;

use opkit_sdk_schema::RunStatus;
use opkit_sdk_schema::json::{excerpt, same};
use serde_json::json;
use tokio::time::Instant;

use super::host::reason;
use super::runs::{Followed, Phase};
use super::{Boundary, Hold, Session};
use crate::finding::{Finding, Verdict};
use crate::provider::Failure;
use crate::relay::{Call, Held, Kind};
use crate::report::EventKind;

/// How often the host is asked about a silent run, which may have failed before Python heard of it.
const SILENCE: Duration = Duration::from_millis(250);
/// Real time, since Python's clocks are: enough to change whole seconds.
const SLOW_MODEL: Duration = Duration::from_secs(1);
/// A run that has been refused this many model calls is taken to retry for ever.
const MOST_FAILED_CALLS: usize = 200;

impl Session {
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
                self.take.runs.put_back(message);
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
