//! SIGKILL of the host at each boundary of a step, and going on in the open view or a reopened one.

use super::reopen::reopen_after;
use super::{Case, Material, sample};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::judge::lines::Known;
use crate::judge::{Depth, action_of, again, concerns_data, demand_no_loss, kept, restore, shortfall};
use crate::stage::{Boundary, Hold, Session};
use crate::world::World;

const SUITE: &str = "restart";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum View {
    Open,
    Reopened(Depth),
}

const VIEWS: [(&str, View); 2] = [("open", View::Open), ("reopened", View::Reopened(Depth::LeadUp))];

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for clean in material.cleans.iter().filter(|clean| clean.effectful().next().is_some()) {
        for (name, view) in VIEWS {
            cases.push(Case::of(SUITE, clean, &format!("end/{name}"), async move |session, clean| {
                at_end(session, clean, view).await
            }));
        }
    }
    for (clean, index) in material.effectful() {
        for (boundary, hold) in boundaries(clean, index) {
            // A call that never left the page leaves a reopened view nothing to cope with.
            for (name, view) in
                VIEWS.into_iter().take(if matches!(hold, Some(Hold::Call(_))) { 1 } else { 2 })
            {
                cases.push(Case::at(
                    SUITE,
                    clean,
                    index,
                    &format!("{boundary}/{name}"),
                    async move |session, clean| within_step(session, clean, index, hold, view).await,
                ));
            }
        }
    }
    cases
}

/// The names of a move's boundaries, and how to stop at each. A question holds its run by itself.
fn boundaries(clean: &Clean, index: usize) -> Vec<(String, Option<Hold>)> {
    let played = &clean.played[index];
    let numbered = |name: &str, nth: usize| if nth == 1 { name.to_owned() } else { format!("{name}-{nth}") };
    let mut boundaries = Vec::new();
    for (name, boundary) in [
        ("accepted", Boundary::Accepted),
        ("model", Boundary::Model),
        ("save", Boundary::Saved),
        ("write", Boundary::Written),
    ] {
        let holds = sample(played.effects.count(boundary)).into_iter();
        boundaries.extend(holds.map(|nth| (numbered(name, nth), Some(Hold::Run(boundary, nth)))));
    }
    for nth in sample(played.effects.calls.len()) {
        if played.effects.calls[nth - 1] == "save" && played.changes {
            boundaries.push((numbered("unsent", nth), Some(Hold::Call(nth))));
        }
        boundaries.push((numbered("reply", nth), Some(Hold::Reply(nth))));
    }
    if played.is_asking && !clean.before(index).is_asking {
        boundaries.push(("question".into(), None));
    }
    boundaries
}

/// Kills the host and starts it again. What was stored must still be, and no run may stay live.
async fn crash(session: &mut Session, view: View) -> Verdict<World> {
    let acknowledged = session.world().await?;
    session.take_effects();
    if view == View::Open {
        session.restart_under_view().await?;
    } else {
        session.kill_host().await?;
        session.start_host().await?;
    }
    if let Some(live) = session.stored_runs().await?.iter().find(|run| !run.status.is_final()) {
        return Err(Stop::broken(format_args!(
            "the restarted host still has `{}` as {}",
            live.operation, live.status
        )));
    }
    if view == View::Open {
        session.settle().await?
    } else {
        session.reopen().await?
    }
    Ok(acknowledged)
}

async fn at_end(session: &mut Session, clean: &Clean, view: View) -> Verdict {
    let end = clean.last();
    let check = async |session: &mut Session, acknowledged: World| {
        demand_no_loss(session, clean, [&acknowledged, &acknowledged], loss()).await?;
        if view == View::Open { Ok(()) } else { kept::demand(session, clean, end).await }
    };
    clean.play_before(session, end + 1).await?;
    let acknowledged = crash(session, view).await?;
    let Some(failure) = failure_of(check(session, acknowledged).await)? else { return Ok(()) };
    let plainly = async |session: &mut Session| {
        clean.play_before(session, end + 1).await?;
        reopen_after(session, clean, end).await?;
        kept::demand(session, clean, end).await
    };
    match session.experiment(plainly).await? {
        // One cause, so one finding: the one that the `reopen` suite makes.
        Some(anyway) if view != View::Open => anyway.fail(),
        _ => {
            let fix = "Keep data in the stored document or `context.files`: memory and temporary files go with the host.";
            let message = format!("after a restart, {}", failure.message);
            failure.recast("verify/restart-loses-data", message, fix).fail()
        }
    }
}

fn loss() -> Finding {
    let fix = "When a call fails or a run reads `interrupted`, load the state again instead of saving an older or empty one.";
    Finding::new("verify/restart-loses-data", "stored data is lost when the host restarts", fix)
}

async fn within_step(
    session: &mut Session,
    clean: &Clean,
    index: usize,
    hold: Option<Hold>,
    view: View,
) -> Verdict {
    let Some(failure) = failure_of(interrupt(session, clean, index, hold, view).await)? else {
        return Ok(());
    };
    if view == View::Open {
        return failure.fail();
    }
    // A reopened view may be unable to get back to the step whether or not the host died.
    for depth in [Depth::LeadUp, Depth::All] {
        let origin = clean.origin(index);
        let plainly = async |session: &mut Session| {
            clean.play_before(session, origin).await?;
            session.reopen().await?;
            restore(session, clean, origin, depth).await?;
            again::demand(session, clean, index, "reopening").await
        };
        if session.experiment(plainly).await?.is_none() {
            let deeper = async |session: &mut Session| {
                interrupt(session, clean, index, hold, View::Reopened(depth)).await
            };
            let stands = depth == Depth::LeadUp || session.experiment(deeper).await?.is_some();
            return if stands { failure.fail() } else { Ok(()) };
        }
    }
    Err(Stop::skipped("a reopened view cannot get back to this step"))
}

async fn interrupt(
    session: &mut Session,
    clean: &Clean,
    index: usize,
    hold: Option<Hold>,
    view: View,
) -> Verdict {
    clean.play_before(session, index).await?;
    match hold {
        Some(hold) => drop(session.play_to(&clean.moves()[index], hold).await?),
        None => clean.play(session, index..index + 1).await?,
    }
    session.finish_runs().await?;
    let has_ended = session.take.effects.ended.len() >= clean.played[index].effects.ended.len();
    let known = Known::new(clean.lines.iter().chain(&session.take.effects.lines));
    let acknowledged = crash(session, view).await?;
    let is_told = !known.news(&session.take.effects.lines).is_empty();
    let played = &clean.played[index];
    let now = demand_no_loss(session, clean, [&acknowledged, &played.world], loss()).await?;

    let action = action_of(clean, index);
    let short = shortfall(clean, index, &now);
    again::demand_single(
        clean,
        &short,
        &format!("when the host restarts while {action}, the result is stored twice"),
    )?;
    let has_landed = short.missing.is_empty() && !played.is_asking && (played.changes || has_ended);
    if has_landed {
        return if view == View::Open { go_on(session, clean, index).await } else { Ok(()) };
    }
    // One click may save twice, for the field that it leaves and for itself. Another would undo what has landed.
    let has_half_landed = clean.mask.shape(&now) != clean.mask.shape(&acknowledged);
    if matches!(hold, Some(Hold::Call(_))) && is_told && has_half_landed {
        return Ok(());
    }
    let is_typing = clean.moves()[index].typed().is_some();
    let is_claim = |line: &String| kept::says_saved(line) && !clean.before(index).page.shows(line);
    let says_saved = session.take.effects.lines.iter().any(is_claim);
    if let View::Reopened(depth) = view {
        restore(session, clean, clean.origin(index), depth).await?;
    } else if matches!(hold, Some(Hold::Call(_)))
        && (is_typing || says_saved && !is_told || looks_done(session, clean, index))
    {
        // A field that holds what was typed claims nothing, and nobody types it a second time.
        let claims_nothing = is_typing && !says_saved;
        if is_told || claims_nothing || !concerns_data(clean, &short.missing) {
            return Ok(());
        }
        let fix = "When `save()` rejects, say so, or save again once the `connection` event says that the host is back.";
        let message =
            format!("after {action}, the page looks saved although the save never reached the host");
        return Finding::new("verify/silent-loss", message, fix).diff(short.missing).fail();
    }
    again::demand(session, clean, index, "a restart of the host").await
}

/// Whether the page shows all the data that it does after the move in a clean run, and is changed by it.
fn looks_done(session: &Session, clean: &Clean, index: usize) -> bool {
    let (before, after, now) = (&clean.before(index).page, &clean.played[index].page, &session.take.page);
    let shown = |page: &crate::stage::Snapshot, text: &String| (page.shows(text), page.has_in_field(text));
    let mut changed = clean.data.iter().filter(|text| shown(before, text) != shown(after, text)).peekable();
    changed.peek().is_some() && changed.all(|text| shown(now, text) == shown(after, text))
}

/// The step landed although the view was not told. The view must still be fit for the next one.
async fn go_on(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let action = &clean.moves()[index].action;
    let is_disabled = async |session: &mut Session| {
        Ok::<_, Stop>(session.control_for(action).await?.is_some_and(|control| control.disabled))
    };
    if clean.played[index].stays_usable() && is_disabled(session).await? {
        again::refill(session, clean, index).await?;
        if is_disabled(session).await? {
            let fix =
                "Put the control back in a `finally`, for every way in which the call or the run can end.";
            let message =
                format!("after a restart of the host, {} is no longer possible", action_of(clean, index));
            return Finding::new("verify/stuck", message, fix)
                .seen("the control stays disabled")
                .certain()
                .fail();
        }
    }
    let Some(next) = clean.effectful().find(|&next| next > index).filter(|&next| clean.played[next].changes)
    else {
        return Ok(());
    };
    for expectation in kept::lasting(clean, index) {
        if session.objection(&expectation.check).await?.is_some() {
            return Ok(());
        }
    }
    session.take.script.rewind(clean.model_calls_before(index + 1));
    session.take_effects();
    for later in &clean.moves()[index + 1..=next] {
        if !session.try_to(&later.action).await? {
            return Ok(());
        }
    }
    let short = shortfall(clean, next, &session.world().await?);
    again::demand_single(
        clean,
        &short,
        &format!("when the host restarts while {}, the next step stores it twice", action_of(clean, index)),
    )?;
    if short.missing.is_empty() || session.take.effects.failures().is_empty() {
        return Ok(());
    }
    again::demand(session, clean, next, "a restart of the host").await
}
