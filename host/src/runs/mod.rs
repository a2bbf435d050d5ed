//! Runs: one record, one way to follow, answer and cancel, whatever carries them out.
//!
//! A new kind of run is an [`Executor`] handed to [`Host::start_run`].

mod context;
mod lifecycle;
mod live;
mod operation;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use context::RunContext;
pub(crate) use lifecycle::Executor;
pub(crate) use live::LiveRuns;
use opkit_sdk_schema::{EventKind, Question, RunStatus, limits};
use serde_json::Value;

use crate::api::{Caller, RawRun, RunLog, RunWithEvents};
use crate::instance::Instance;
use crate::store::{RunRecord, Store};
use crate::{Error, Host, Result, ids, json};

/// Names a run.
#[derive(Debug, Clone)]
pub struct RunRef {
    pub id: String,
    /// Looks in this instance alone. A view always says, so that a page reaches no other app's runs.
    pub instance: Option<String>,
}

impl RunRef {
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), instance: None }
    }
}

fn unknown_run(id: &str) -> Error {
    Error::new("not-found", format!("there is no run `{}`", opkit_sdk_schema::words::shorten(id, 60)))
}

fn find(instance: &Instance, store: &Store, id: &str, caller: Caller) -> Result<RunRecord> {
    let record = store.run(id)?.ok_or_else(|| unknown_run(id))?;
    if caller == Caller::Agent && !record.for_agents {
        return Err(Error::new("forbidden", "this run is of an operation that is not offered to agents"));
    }
    Ok(instance.live.with_unrecorded_ending(record))
}

impl Host {
    async fn instance_of_run(&self, run: &RunRef) -> Result<Arc<Instance>> {
        let id = run.instance.clone().or_else(|| ids::instance_of_run(&run.id)).unwrap_or_default();
        self.instance(&id)
            .await
            .map_err(|error| if error.code == "not-found" { unknown_run(&run.id) } else { error })
    }

    /// The run and its events past `after`, once it has ended or asked, or `wait` is over.
    pub async fn status(
        &self,
        run: RunRef,
        caller: Caller,
        after: u64,
        wait: Duration,
    ) -> Result<RunWithEvents> {
        let instance = self.instance_of_run(&run).await?;
        if let Some(live) = instance.live.get(&run.id).filter(|_| !wait.is_zero()) {
            let _ = tokio::time::timeout(wait, live.ended_or_asking()).await;
        }
        instance
            .with_store(move |instance, store| {
                let RunRecord { number, run, .. } = find(instance, store, &run.id, caller)?;
                Ok(RunWithEvents { run, events: store.events(number, after)? })
            })
            .await
    }

    /// The runs of an instance's operations, the newest first.
    pub async fn runs(
        &self,
        instance_id: &str,
        caller: Caller,
        before: Option<String>,
        limit: Option<u32>,
    ) -> Result<Vec<RawRun>> {
        let limit = limit.unwrap_or(u32::MAX).min(limits::LISTED_RUNS as u32);
        self.instance(instance_id)
            .await?
            .with_store(move |instance, store| {
                let records =
                    store.runs(operation::KIND, caller == Caller::Agent, before.as_deref(), limit)?;
                Ok(records
                    .into_iter()
                    .map(|record| instance.live.with_unrecorded_ending(record).run)
                    .collect())
            })
            .await
    }

    pub async fn run_log(&self, run: RunRef, caller: Caller) -> Result<RunLog> {
        self.instance_of_run(&run)
            .await?
            .with_store(move |instance, store| {
                let stored = store.log(find(instance, store, &run.id, caller)?.number)?;
                Ok(match instance.live.get(&run.id) {
                    Some(live) => RunLog { log: live.log(), ..stored },
                    None => stored,
                })
            })
            .await
    }

    /// Returns once everything that the run started is gone. A finished run stays as it is.
    pub async fn cancel(&self, run: RunRef, caller: Caller) -> Result<RawRun> {
        let instance = self.instance_of_run(&run).await?;
        let id = run.id.clone();
        let cancelled = instance.with_store(move |instance, store| {
            find(instance, store, &id, caller)?;
            Ok(instance.live.get(&id).inspect(|live| live.cancel(instance, store)))
        });
        if let Some(live) = cancelled.await? {
            live.ended().await;
        }
        instance.with_store(move |instance, store| Ok(find(instance, store, &run.id, caller)?.run)).await
    }

    pub async fn answer(
        &self,
        run: RunRef,
        caller: Caller,
        request_id: String,
        answer: Value,
    ) -> Result<RawRun> {
        self.instance_of_run(&run)
            .await?
            .with_store(move |instance, store| {
                let asked = find(instance, store, &run.id, caller)?.run.question;
                let asked = asked.map(|asked| json::read::<Question>(asked.get())).transpose()?;
                let live = instance
                    .live
                    .get(&run.id)
                    .filter(|_| asked.is_some_and(|asked| asked.request_id == request_id));
                let live = live.ok_or_else(|| {
                    Error::new("not-waiting", "that question is no longer waiting for an answer")
                })?;
                live.check_answer(&answer)?;
                // The event tells other views that the question is gone.
                live.report(instance, store, vec![EventKind::Status { status: RunStatus::Running }])?;
                live.deliver_answer(answer);
                Ok(find(instance, store, &run.id, caller)?.run)
            })
            .await
    }

    /// For a run that started another and may have been stopped before it learnt that one's id. A host
    /// that is stopping interrupts both itself.
    pub(crate) async fn cancel_by_key(&self, instance: &Arc<Instance>, key: String) {
        if !self.stopping.is_cancelled()
            && let Ok(Some(record)) = instance.with_store(move |_, store| store.run_with_key(&key)).await
        {
            let _ = self.cancel(RunRef::new(record.run.id), Caller::Agent).await;
        }
    }

    /// Cancels every live run of an app, and waits for them. The caller holds the app's gate.
    pub(crate) async fn cancel_runs_of(&self, app_id: &str) -> Result<()> {
        for instance in self.instances.open().into_iter().filter(|instance| instance.app_id == app_id) {
            if instance.live.all().is_empty() {
                continue;
            }
            let cancel_all = instance.with_store(|instance, store| {
                instance.live.all().iter().for_each(|live| live.cancel(instance, store));
                Ok(())
            });
            cancel_all.await?;
            instance.live.all_ended().await;
        }
        Ok(())
    }
}
