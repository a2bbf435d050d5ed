//! A run is cancelled while it is held, as an agent or another view may do at any time.

use opkit_sdk_schema::{Run, RunStatus};

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::{action_of, again, demand_no_loss, shortfall};
use crate::report::EventKind;
use crate::stage::{Boundary, Hold, Session};

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for (clean, index) in material.effectful() {
        let played = &clean.played[index];
        let has_stages = played.effects.count(Boundary::Saved) > 1;
        let holds = [
            ("held", clean.midst(index).map(|boundary| Some(Hold::Run(boundary, 1)))),
            (
                "halfway",
                has_stages.then_some(Some(Hold::Run(
                    Boundary::Saved,
                    played.effects.count(Boundary::Saved).div_ceil(2),
                ))),
            ),
            ("asking", (played.is_asking && !clean.before(index).is_asking).then_some(None)),
        ];
        for (name, hold) in holds.into_iter().filter_map(|(name, hold)| Some((name, hold?))) {
            cases.push(Case::at("cancel", clean, index, name, async move |session, clean| {
                play(session, clean, index, hold).await
            }));
        }
    }
    cases
}

async fn play(session: &mut Session, clean: &Clean, index: usize, hold: Option<Hold>) -> Verdict {
    clean.play_before(session, index).await?;
    match hold {
        Some(hold) => drop(session.play_to(&clean.moves()[index], hold).await?),
        None => clean.play(session, index..index + 1).await?,
    }
    let (acknowledged, workers) = (session.world().await?, session.held_workers());
    session.evidence.note(EventKind::Fault, "cancel the run");
    let cancelled = session.cancel_live_runs().await?;
    let action = action_of(clean, index);
    if let Some(worker) = workers.into_iter().find(|&worker| is_alive(worker)) {
        let message = format!("a process outlives the cancelled run of {action}");
        let fix = "Let each process that the backend starts end with its operation.";
        return Finding::new("verify/process-left", message, fix)
            .seen(format!("process id {worker}"))
            .certain()
            .fail();
    }
    session.release();
    session.take_effects();
    session.settle().await?;
    let stored = session.stored_runs().await?;
    let is_final = |id: &str| stored.iter().all(|run| run.id != id || run.status == RunStatus::Cancelled);
    if cancelled.is_empty() || !cancelled.iter().all(|run| is_final(&run.id)) {
        return Err(Stop::broken("the host does not have the run as cancelled"));
    }
    let restarted = session
        .take
        .effects
        .runs
        .iter()
        .find(|new| cancelled.iter().any(|old| old.operation == new.operation && old.input == new.input));
    // What a page runs as it opens or polls, it runs again whatever became of the last run.
    let is_routine = |run: &Run| {
        let mut unasked =
            clean.played.iter().filter(|played| played.effects.polls == played.effects.runs.len());
        unasked.any(|played| played.effects.runs.iter().any(|other| other.operation == run.operation))
    };
    if let Some(run) = restarted.filter(|run| !clean.played[index].is_harmless() && !is_routine(run)) {
        let message = format!("the page starts `{}` again by itself after it was cancelled", run.operation);
        return Finding::new(
            "verify/cancel-ignored",
            message,
            "Treat `cancelled` as final: retry only when the user asks.",
        )
        .fail();
    }
    let fix = "A cancelled run has no result: save nothing when its `status` is not `completed`.";
    let loss =
        Finding::new("verify/failure-loses-data", format!("a cancel after {action} loses stored data"), fix);
    let played = &clean.played[index];
    let now = demand_no_loss(session, clean, [&acknowledged, &played.world], loss).await?;
    if played.changes && !played.is_asking && shortfall(clean, index, &now).is_none() {
        return Ok(());
    }
    again::demand(session, clean, index, "a cancel").await
}

fn is_alive(process: u32) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(process as i32), None).is_ok()
}
