//! What an executor may do while it carries out a run.

use std::sync::Arc;
use std::time::Instant;

use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{EventKind, RunStatus, words};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::live::{LiveRun, OpenQuestion, Phase};
use crate::api::RawDocument;
use crate::instance::Instance;
use crate::model::{self, ModelError};
use crate::store::Generation;
use crate::{Error, Host, Result, ids};

/// How many characters of a prompt the run's record keeps.
const RECORDED_PROMPT: usize = 100_000;

pub struct RunContext {
    pub host: Host,
    pub instance: Arc<Instance>,
    pub(super) live: Arc<LiveRun>,
    /// It cannot change under a run: nothing migrates while one is live.
    pub(super) generation: Generation,
    pub(super) working_slot: Mutex<Option<OwnedSemaphorePermit>>,
    /// A run shows one question at a time.
    pub(super) question_turn: tokio::sync::Mutex<()>,
}

impl RunContext {
    pub fn id(&self) -> &str {
        &self.live.id
    }

    /// Counts the instance's runs from 1.
    pub fn number(&self) -> i64 {
        self.live.number
    }

    /// For a run that mostly waits, so that it holds nobody up.
    pub fn give_up_slot(&self) {
        self.working_slot.lock().take();
    }

    /// Resolves when the run is cancelled or the host stops. The executor then ends what it started.
    pub async fn stopped(&self) {
        self.live.stop.cancelled().await;
    }

    /// Where the run's log is read, while it runs and once more at its end.
    pub fn read_log_from(&self, log: impl Fn() -> String + Send + Sync + 'static) {
        let _ = self.live.log.set(Box::new(log));
    }

    /// From the disk, so that a queued run holds no memory for it.
    pub async fn input(&self) -> Result<Box<RawValue>> {
        let number = self.live.number;
        self.instance.with_store(move |_, store| store.input(number)).await
    }

    /// Commits the events together.
    pub async fn report(&self, events: Vec<EventKind>) -> Result<()> {
        let live = self.live.clone();
        self.instance.with_store(move |instance, store| live.report(instance, store, events).map(drop)).await
    }

    pub async fn load(&self) -> Result<RawDocument> {
        self.instance.load(self.generation).await
    }

    /// `value` is within the limits.
    pub async fn save(&self, value: Box<RawValue>, expected_version: u64) -> Result<RawDocument> {
        self.instance.save(self.generation, value, expected_version).await
    }

    /// Waits for an answer that fits `schema`.
    pub async fn ask(&self, question: Value, schema: Option<Value>) -> Result<Value> {
        let validator = schema.as_ref().map(Validator::new).transpose().map_err(|mismatch| {
            Error::new("invalid-schema", format!("the question's schema is not valid: {mismatch}"))
        })?;
        let _turn = self.question_turn.lock().await;
        let (sender, answer) = oneshot::channel();
        let live = self.live.clone();
        let asked = EventKind::Question { request_id: ids::random(), question, schema };
        let pose = self.instance.with_store(move |instance, store| {
            *live.question.lock() = Some(OpenQuestion { schema: validator, answer: sender });
            if live.report(instance, store, vec![asked])? {
                live.phase.send_replace(Phase::Asking);
            }
            Ok(())
        });
        pose.await?;
        self.give_up_slot();
        answer.await.map_err(|_| Error::stopping())
    }

    /// Takes back the question of an [`Self::ask`] that was dropped.
    pub async fn withdraw_question(&self) -> Result<()> {
        let live = self.live.clone();
        let withdraw = self.instance.with_store(move |instance, store| {
            if live.question.lock().take_if(|question| question.answer.is_closed()).is_some() {
                live.report(instance, store, vec![EventKind::Status { status: RunStatus::Running }])?;
                live.phase.send_replace(Phase::Working);
            }
            Ok(())
        });
        withdraw.await
    }

    /// Calls the model and records the call under the run.
    pub async fn call_model(&self, request: model::Request) -> Result<model::Reply, ModelError> {
        self.recorded(request.prompt_text(), self.host.models.complete(request)).await
    }

    /// The same, handing over the text as it arrives.
    pub async fn stream_model(
        &self,
        request: model::Request,
        on_text: impl FnMut(&str) + Send,
    ) -> Result<model::Reply, ModelError> {
        self.recorded(request.prompt_text(), self.host.models.stream(request, on_text)).await
    }

    async fn recorded(
        &self,
        prompt: String,
        reply: impl Future<Output = Result<model::Reply, ModelError>>,
    ) -> Result<model::Reply, ModelError> {
        let (prompt, started) = (words::shorten(&prompt, RECORDED_PROMPT), Instant::now());
        let outcome = reply.await;
        let mut call = json!({ "prompt": prompt, "duration_ms": started.elapsed().as_millis() as u64 });
        match &outcome {
            Ok(reply) => call["reply"] = json!(reply),
            Err(error) => call["error"] = json!(error),
        }
        let number = self.live.number;
        // A reply that has been paid for is not thrown away for want of room to record it.
        let _ = self.instance.with_store(move |_, store| store.record_model_call(number, &call)).await;
        outcome
    }
}
