//! A run from its acceptance to the record of its end.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use opkit_sdk_schema::{Event, EventKind, json::same, limits};
use parking_lot::Mutex;

use super::RunContext;
use super::live::{LiveRun, Phase};
use crate::api::RawRun;
use crate::instance::{Binding, Instance};
use crate::store::{Ending, Generation, NewRun};
use crate::{Error, Host, Result, json};

/// How many runs of one instance may be working or waiting.
const LIVE_RUNS: usize = 10_000;
const SAVE_LOG_EVERY: Duration = Duration::from_secs(2);
const RECORD_AGAIN_AFTER: Duration = Duration::from_millis(500);

/// Carries out one kind of run.
pub trait Executor: Send + 'static {
    /// Called once the run has a slot. Returns only when all that it started is gone; after
    /// [`RunContext::stopped`], with [`Ending::Interrupted`].
    fn execute(self, run: &Arc<RunContext>) -> impl Future<Output = Ending> + Send;
}

impl Host {
    /// Accepts a run, or gives the one that its request key already stands for.
    ///
    /// `admission` is whether a new run may start. A repeat gets the first run regardless, since the
    /// app may have been upgraded in between. The caller holds the app's gate.
    pub(crate) async fn start_run(
        &self,
        binding: &Binding,
        new: NewRun,
        admission: Result<()>,
        executor: impl Executor,
    ) -> Result<RawRun> {
        self.start_run_in(&binding.instance, binding.app.generation, new, admission, executor).await
    }

    /// The same for an instance that need not be an app's.
    pub(crate) async fn start_run_in(
        &self,
        instance: &Arc<Instance>,
        generation: Generation,
        new: NewRun,
        admission: Result<()>,
        executor: impl Executor,
    ) -> Result<RawRun> {
        if !(1..=limits::REQUEST_KEY_CHARS).contains(&new.request_key.chars().count()) {
            let message = format!("a request key has 1 to {} characters", limits::REQUEST_KEY_CHARS);
            return Err(Error::new("invalid-key", message));
        }
        let host = self.clone();
        let accept = instance.with_store(move |instance, store| {
            if let Some(first) = store.run_with_key(&new.request_key)? {
                let (before, now) = (first.run.input.get(), new.input.get());
                if first.run.operation != new.operation
                    || !(before == now || same(&json::parse(before)?, &json::parse(now)?))
                {
                    return Err(Error::new(
                        "key-reused",
                        "this request key was already used with another operation or input",
                    )
                    .hint("Use a new key for a new request."));
                }
                return Ok(instance.live.with_unrecorded_ending(first).run);
            }
            admission?;
            if instance.live.count() >= LIVE_RUNS {
                return Err(Error::new(
                    "busy",
                    format!("the limit of {LIVE_RUNS} unfinished runs is reached"),
                )
                .hint("Try again when some have ended."));
            }
            // In one piece with the commit, so that no accepted run is left without its task.
            let (record, events) = store.accept(new)?;
            let live = Arc::new(LiveRun::new(&record, host.stopping.child_token()));
            instance.live.insert(live.clone());
            live.publish(instance, store, &events);
            let busy = host.activity.extend();
            let run = Arc::new(RunContext {
                host,
                instance: instance.clone(),
                live,
                generation,
                working_slot: Mutex::default(),
                question_turn: tokio::sync::Mutex::default(),
            });
            tokio::spawn(async move {
                let ending = carry_out(&run, executor).await;
                record_ending(&run, ending).await;
                drop(busy);
            });
            Ok(record.run)
        });
        accept.await
    }
}

async fn carry_out(run: &Arc<RunContext>, executor: impl Executor) -> Ending {
    let slots = &run.instance.live;
    let turn = async { (slots.started.acquire().await, slots.working.clone().acquire_owned().await) };
    let (_started, working) = tokio::select! {
        biased;
        () = run.stopped() => return Ending::Interrupted,
        slots = turn => slots,
    };
    *run.working_slot.lock() = working.ok();
    // Boxed, so that a queued run's task stays small.
    let execution = AssertUnwindSafe(Box::pin(executor.execute(run))).catch_unwind();
    let ending =
        tokio::select! { ending = execution => ending, never = keep_saving_log(run) => match never {} };
    run.working_slot.lock().take();
    ending.unwrap_or_else(|_| Ending::Failed("the host failed while carrying out the run".into()))
}

/// So that a run whose host is killed leaves most of its log.
async fn keep_saving_log(run: &RunContext) -> Infallible {
    let mut saved = String::new();
    loop {
        tokio::time::sleep(SAVE_LOG_EVERY).await;
        let (number, log) = (run.live.number, run.live.log());
        if log != saved {
            saved = log.clone();
            let _ = run.instance.with_store(move |_, store| store.save_log(number, &log)).await;
        }
    }
}

/// If the disk refuses the record, the run reads as failed at once and the record follows when it can.
async fn record_ending(run: &RunContext, ending: Ending) {
    let mut next = (ending, run.live.log());
    loop {
        let (live, (ending, log)) = (run.live.clone(), next);
        let record = run.instance.with_store(move |instance, store| {
            let ending = if live.is_cancelled() { Ending::Cancelled } else { ending };
            let is_stopped = matches!(ending, Ending::Cancelled | Ending::Interrupted);
            let (unrecorded, is_first_try) =
                (is_stopped.then(|| ending.clone()), live.unrecorded.get().is_none());
            match store.finish(live.number, ending, &log) {
                Ok(events) => {
                    instance.live.remove(&live.id);
                    live.publish(instance, store, &events);
                }
                Err(error) if is_first_try => {
                    let failure =
                        || Ending::Failed(format!("the run's outcome was lost: {}", error.sentence()));
                    let status = live.unrecorded.get_or_init(|| unrecorded.unwrap_or_else(failure)).status();
                    let sequence = store.last_sequence(live.number).unwrap_or(0) + 1;
                    live.publish(instance, store, &[Event { sequence, kind: EventKind::Status { status } }]);
                }
                Err(_) => {}
            }
            Ok(())
        });
        let _ = record.await;
        run.live.phase.send_replace(Phase::Ended);
        match run.live.unrecorded.get() {
            Some(ending) if run.instance.live.get(run.id()).is_some() => {
                next = (ending.clone(), String::new())
            }
            _ => return,
        }
        tokio::time::sleep(RECORD_AGAIN_AFTER).await;
    }
}
