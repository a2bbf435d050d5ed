//! Closing the view and opening it again, at every point at which a user might.

mod loading;
mod running;
mod unsaved;
mod unshown;

use opkit_sdk_schema::Step;

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::judge::lines::{Known, listed};
use crate::judge::{Depth, action_of, demand_no_loss, has_word, kept, restore};
use crate::plot::Pace;
use crate::stage::Session;
use crate::world::{Mask, Shortfall, World};

const SUITE: &str = "reopen";

/// A line with one of these words tells of the last action, and nobody misses it.
const RECEIPTS: [&str; 12] = [
    "saved", "added", "done", "deleted", "removed", "updated", "created", "complete", "finished", "stored",
    "ready", "success",
];

const VISITS: [&str; 11] =
    ["open", "visit", "launch", "session", "start", "load", "view", "log", "activit", "event", "audit"];

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for clean in material
        .cleans
        .iter()
        .filter(|clean| material.app.has_effects() || clean.plot.scenario.kept.is_some())
    {
        cases.push(Case::of(SUITE, clean, "end", async |session, clean| {
            clean.play_before(session, clean.last() + 1).await?;
            reopen_after(session, clean, clean.last()).await?;
            kept::demand(session, clean, clean.last()).await
        }));
        for index in clean.effectful().filter(|&index| index < clean.last()) {
            if clean.moves()[index + 1].is_input() && clean.moves()[index + 1].pace != Pace::Hurried {
                let name = if clean.played[index].is_asking { "asking" } else { "before" };
                cases.push(Case::at(SUITE, clean, index + 1, name, async move |session, clean| {
                    midway(session, clean, index + 1).await
                }));
            }
        }
        cases.extend(loading::cases(clean));
        cases.extend(running::cases(clean));
        cases.extend(unsaved::cases(clean));
        cases.extend(unshown::cases(clean));
    }
    cases
}

/// Reopens the view, which must lose nothing stored, call no model and repeat no action.
pub(super) async fn reopen_after(session: &mut Session, clean: &Clean, index: usize) -> Verdict<World> {
    let before = session.world().await?;
    session.take_effects();
    session.reopen().await?;
    let effects = session.take_effects();
    if effects.model_calls > 0 {
        let fix =
            "Store the model's answer and draw it from `load()`; call the model only when the user asks.";
        return Finding::new("verify/open-repeats", "opening the app calls the model again", fix)
            .certain()
            .standalone()
            .fail();
    }
    let fix = "Never save before `load()` has answered, and put defaults only where nothing is stored.";
    let loss = Finding::new("verify/open-loses-data", "opening the app loses stored data", fix).standalone();
    let now = demand_no_loss(session, clean, [&before, &before], loss.clone()).await?;
    let [was, is] = [&before, &now].map(|world| clean.mask.shape(world));
    let made = was.facts().without(&clean.shape_after(0).facts());
    let reset = made.shared_with(&was.facts().without(&is.facts())).filter(|path, value| {
        let is_zero_now = is.facts().iter().all(|(at, value)| at != path || value == "0");
        value.parse::<f64>().is_ok_and(|number| number != 0.0) && is_zero_now
    });
    if !reset.is_empty() {
        return loss.diff(was.diff(&is)).fail();
    }
    let is_step = |run: &opkit_sdk_schema::Run| {
        let has = |played: &crate::clean::Played| {
            played.effects.runs.iter().any(|ran| ran.operation == run.operation)
        };
        clean.played[1..=index].iter().any(has) && !has(&clean.played[0])
    };
    let twins = twins(&before, &now);
    let doubled = !twins.is_empty();
    if doubled
        || was != is && effects.runs.iter().any(is_step) && effects.count(crate::stage::Boundary::Saved) > 0
    {
        let fix = "On opening, only read. To pick up a run, follow it through `runs()` and remember which results are stored.";
        let finding = Finding::new("verify/open-repeats", "opening the app repeats an action", fix);
        return finding
            .diff(if doubled { twins } else { was.diff(&is) })
            .certain_if(doubled)
            .standalone()
            .fail();
    }
    Ok(now)
}

/// The records that opening added once more, other than to a log of visits. The clean runs' mask would
/// hide them, since the second of those opens once more too.
fn twins(before: &World, now: &World) -> Vec<String> {
    let [was, is] = [before, now].map(|world| Mask::default().shape(world));
    let mut twins = Shortfall::of(&is, &was, &[], &was).duplicates;
    twins.retain(|twin| {
        !has_word(twin, &VISITS) && twin.contains(": {") && twin.replace("\"<time>\"", "").contains('"')
    });
    twins
}

/// Reopens before a move. What came before must be kept, and the scenario must be able to go on.
async fn midway(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let mut forgotten = Vec::new();
    let Some(failure) = failure_of(go_on(session, clean, index, Depth::LeadUp, &mut forgotten).await)? else {
        return Ok(());
    };
    if !matches!(failure.code, "verify/target" | "verify/expectation") {
        return failure.fail();
    }
    let stored = session.world().await?;
    let deeper = async |session: &mut Session| go_on(session, clean, index, Depth::All, &mut forgotten).await;
    if session.experiment(deeper).await?.is_none() {
        return Ok(());
    }
    clean.play_before(session, index).await?;
    session.reopen().await?;
    kept::demand(session, clean, index - 1).await?;
    let action = action_of(clean, index);
    if clean.before(index).is_asking {
        let fix =
            "On opening, look in `runs()` for one that is `running`, show its `question` and follow it.";
        return failure
            .recast(
                "verify/run-not-followed",
                "a reopened view cannot answer the question that its run asks",
                fix,
            )
            .fail();
    }
    let spared = &clean.played[clean.last()].world;
    let has_lost = !clean.before(index).world.lost(&stored, spared, &clean.data).is_empty();
    if !forgotten.is_empty() && !has_lost {
        let shown = listed(forgotten.iter().map(String::as_str));
        return Err(Stop::skipped(format!("{action} builds on {shown}, which the page does not keep")));
    }
    let fix = "Rebuild all that the page relies on from `load()`: the version, counters for ids, and the handlers of stored rows.";
    failure
        .recast(
            "verify/reopen-breaks",
            format!("after reopening, the scenario cannot go on with {action}"),
            fix,
        )
        .fail()
}

/// `forgotten` gets the lines that the clean page had before the move and the reopened one has not.
async fn go_on(
    session: &mut Session,
    clean: &Clean,
    index: usize,
    depth: Depth,
    forgotten: &mut Vec<String>,
) -> Verdict {
    clean.play_before(session, index).await?;
    reopen_after(session, clean, index - 1).await?;
    restore(session, clean, index, depth).await?;
    let shown: Vec<_> = session.take.page.texts().map(String::from).collect();
    let is_forgotten = |line: &&str| {
        let is_number = !line.contains(char::is_alphabetic) && !shown.iter().any(|other| other == line);
        (is_number || Known::new(&shown).is_news(line)) && !has_word(line, &RECEIPTS)
    };
    *forgotten = clean.before(index).page.texts().filter(is_forgotten).map(Into::into).collect();
    // Looking further afield would move the view away from where the scenario needs it.
    for expectation in kept::derived(clean, index - 1).iter().filter(|_| clean.plot.scenario.kept.is_none()) {
        if matches!(expectation.check, Step::Expect { .. } | Step::Control { .. })
            && session.objection(&kept::loosened(expectation)).await?.is_some()
        {
            kept::demand(session, clean, index - 1).await?;
            break;
        }
    }
    clean.play(session, index..clean.last() + 1).await
}
