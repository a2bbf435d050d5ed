//! "Doing it again": what a user does after a step has failed, and what must come of it.

use opkit_sdk_schema::{RunStatus, Step};

use super::{DESTRUCTIVE, Depth, action_of, concerns_data, has_word, kept, restore, shortfall};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::report::EventKind;
use crate::stage::{Control, LONG_WHILE, Session};
use crate::world::Shortfall;

const RETRY_WORDS: [&str; 6] = ["retry", "try", "again", "resume", "continue", "carry"];
const DISMISS_WORDS: [&str; 3] = ["ok", "close", "dismiss"];

/// Repeats a move after `fault`, which completes "after …", and fails unless it then works.
pub(crate) async fn demand(session: &mut Session, clean: &Clean, index: usize, fault: &str) -> Verdict {
    if has_recovered(session, clean, index) {
        return Ok(());
    }
    let (origin, index) = (clean.origin(index), clean.conclusion(index));
    let action = action_of(clean, origin);
    session.evidence.note(EventKind::Fault, "do it again");
    session.take.script.rewind(clean.model_calls_before(origin));
    session.take_effects();
    if let Some(refusal) = repeat(session, clean, origin, index).await? {
        let fix = "Put the control back in a `finally`, however the call or the run ends, or offer a Retry.";
        let stuck = refusal
            .recast("verify/stuck", format!("after {fault}, {action} is no longer possible"), fix)
            .diff(shortfall(clean, index, &session.world().await?).missing);
        session.seal_evidence().await;
        if goes_by_itself(session, clean, origin).await? {
            return Err(Stop::skipped("its control is there only for a while"));
        }
        return stuck.certain().fail();
    }
    for later in origin + 1..=index {
        session.try_to(&clean.moves()[later].action).await?;
    }

    let short = shortfall(clean, index, &session.world().await?);
    let effects = &session.take.effects;
    let failures = effects.failures().join("; ");
    let has_failed = !failures.is_empty();
    // A record that a failed attempt should have removed is no twin.
    if !has_failed || short.missing.is_empty() {
        demand_single(clean, &short, &format!("after {fault}, {action} again stores it twice"))?;
    }
    let (seen, fix) = if effects.replayed > 0 && effects.runs.is_empty() {
        (
            "the request key brought back the run that had already ended".into(),
            "Use a new request key once a run has ended, however it ended.",
        )
    } else if !effects.any() {
        (
            "nothing was saved and nothing ran".into(),
            "Clear a busy flag in a `finally`, and mark work as done only once it is. A field fires `change` only for new text.",
        )
    } else if has_failed {
        (
            failures,
            "Let an operation cope with what an unfinished attempt left behind, such as a lock or a half-made record.",
        )
    } else {
        (
            "it ran, but to another end".into(),
            "Mark work as done only once it is, and let a second attempt finish what the first began.",
        )
    };
    let is_idle = !effects.any();
    let outcome = if is_idle || has_failed { "no longer works" } else { "again leaves other data" };
    let finding = Finding::new("verify/retry-fails", format!("after {fault}, {action} {outcome}"), fix);
    let is_unfinished = !clean.played[index].changes && !did_run(session, clean, index);
    if !short.missing.is_empty() || is_unfinished {
        return finding
            .expected("what the clean run stored")
            .seen(seen)
            .certain_if(is_idle)
            .diff(short.missing)
            .fail();
    }
    // A resumed step may rightly report other numbers, so only the user's data is looked for.
    for expectation in kept::lasting(clean, index) {
        let is_data = matches!(&expectation.check, Step::Expect { expect, count, .. } if *count != Some(0) && kept::is_data(clean, index, expect));
        if is_data && let Some(objection) = session.objection(&kept::loosened(&expectation)).await? {
            return finding.expected(kept::wanted(&expectation)).seen(objection).fail();
        }
    }
    Ok(())
}

/// Whether the move's control leaves in time without any fault, as a toast's Undo does.
async fn goes_by_itself(session: &mut Session, clean: &Clean, index: usize) -> Verdict<bool> {
    let action = &clean.moves()[index].action;
    clean.play_before(session, index).await?;
    let was_there = session.control_for(action).await?.is_some();
    session.settle_for(LONG_WHILE).await?;
    Ok(was_there && session.control_for(action).await?.is_none())
}

/// Whether a move that only reads has come true after all, because the page asked again by itself.
fn has_recovered(session: &Session, clean: &Clean, index: usize) -> bool {
    let (before, played) = (&clean.before(index).page, &clean.played[index]);
    let mut brought = played.page.texts().filter(|line| !before.texts().any(|old| old == *line)).peekable();
    let has_run = session.take.effects.ended.iter().any(|run| run.status == RunStatus::Completed);
    played.is_harmless()
        && has_run
        && brought.peek().is_some()
        && brought.all(|line| session.take.page.shows(line))
}

/// Fails if a record is there twice.
pub(crate) fn demand_single(clean: &Clean, short: &Shortfall, message: &str) -> Verdict {
    if short.duplicates.is_empty() {
        return Ok(());
    }
    let fix = "Store a step's result in one save at its end, or give the record a key so that a second attempt replaces the first.";
    let finding = Finding::new("verify/stored-twice", message, fix).expected("each record once");
    finding.certain_if(concerns_data(clean, &short.duplicates)).diff(short.duplicates.clone()).fail()
}

/// Whether the move's run has got as far as it did in the clean run.
fn did_run(session: &Session, clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    if played.is_asking {
        return session.is_asking();
    }
    played.effects.ended.last().is_none_or(|clean_run| {
        let run = session.last_run(&clean_run.operation);
        run.is_some_and(|run| run.status == clean_run.status || run.status == RunStatus::Completed)
    })
}

/// Tries what a user would, in turn, until something happens. Gives the reason if the action cannot be done.
async fn repeat(
    session: &mut Session,
    clean: &Clean,
    origin: usize,
    index: usize,
) -> Verdict<Option<Finding>> {
    let action = &clean.moves()[origin].action;
    let toggles = clean.played[origin].control.checked;
    // A box that stayed ticked although its save failed has to be unticked first.
    if toggles.is_some() && session.control_for(action).await?.is_some_and(|now| now.checked != toggles) {
        session.try_to(action).await?;
        if shortfall(clean, index, &session.world().await?).missing.is_empty() {
            return Ok(None);
        }
    }
    // Nobody types an entry anew when the page has taken it and offers to try again.
    let stored = session.world().await?;
    let is_taken = |text| stored.has_gained(text, &clean.before(origin).world);
    if clean.typed_for(origin).any(is_taken) && take_retry(session, clean).await? {
        return Ok(None);
    }
    let mut refusal = None;
    if refill(session, clean, origin).await? {
        refusal = act(session, action).await?;
    }
    if !session.take.effects.any() && take_retry(session, clean).await? {
        return Ok(None);
    }
    for depth in [Depth::LeadUp, Depth::All] {
        if !session.take.effects.any() {
            let offered = new_buttons(session, clean).await?;
            session.try_control(offered.iter().find(|button| has_word(&button.name, &DISMISS_WORDS))).await?;
            restore(session, clean, origin, depth).await?;
            // A key is for the field before it, which may have lost the focus.
            if let (Step::Press { .. }, fill @ Step::Fill { .. }) =
                (action, &clean.moves()[origin - 1].action)
            {
                session.try_to(fill).await?;
            }
            session.take_effects();
            refusal = act(session, action).await?;
        }
    }
    Ok(refusal)
}

async fn act(session: &mut Session, action: &Step) -> Verdict<Option<Finding>> {
    let refusal = session.attempt(action, &[], None).await?.err();
    session.settle().await?;
    Ok(refusal)
}

/// Makes the fields hold what they held before the move, and says whether all of them are there.
pub(crate) async fn refill(session: &mut Session, clean: &Clean, index: usize) -> Verdict<bool> {
    let earlier = &clean.before(index).controls;
    let mut done = Vec::new();
    for filled in (1..index).rev() {
        let field = &clean.played[filled].control;
        let is_alike =
            |control: &&Control| control.is_field && control.name == field.name && control.role == field.role;
        let alike: Vec<_> = earlier.iter().filter(is_alike).collect();
        let wanted = match alike[..] {
            [only] => Some(only),
            // Each row has one, and only the move itself knows which was meant.
            [_, _, ..] if clean.lead_up(index).contains(&filled) => {
                clean.played[filled].control_after.as_ref()
            }
            _ => None,
        };
        let (action, wanted) = match (&clean.moves()[filled].action, wanted) {
            (Step::Fill { fill, .. }, Some(wanted)) => {
                (Step::Fill { fill: fill.clone(), with: wanted.value.clone() }, wanted)
            }
            (Step::Select { select, .. }, Some(wanted)) => {
                (Step::Select { select: select.clone(), with: wanted.value.clone() }, wanted)
            }
            _ => continue,
        };
        if wanted.value.is_empty() || done.contains(&&field.name) {
            continue;
        }
        done.push(&field.name);
        match session.control_for(&action).await? {
            Some(now) if now.value != wanted.value => drop(session.try_to(&action).await?),
            Some(_) => {}
            None => return Ok(false),
        }
    }
    session.take_effects();
    Ok(true)
}

/// Clicks the page's own Retry, and says whether that set anything going.
async fn take_retry(session: &mut Session, clean: &Clean) -> Verdict<bool> {
    let offered = new_buttons(session, clean).await?;
    if let Some(retry) = offered.iter().find(|button| has_word(&button.name, &RETRY_WORDS)) {
        return Ok(session.try_control(Some(retry)).await? && session.take.effects.any());
    }
    // In another language it is known only by being the one new button, and by starting a run.
    let [only] = &offered[..] else { return Ok(false) };
    let has_run = !has_word(&only.name, &DESTRUCTIVE)
        && session.try_control(Some(only)).await?
        && session.take.effects.runs.len() > session.take.effects.polls;
    if !has_run {
        session.take_effects();
    }
    Ok(has_run)
}

/// The buttons that the clean run never had.
async fn new_buttons(session: &mut Session, clean: &Clean) -> Verdict<Vec<Control>> {
    let is_known = |control: &Control| {
        clean.played.iter().flat_map(|played| &played.controls).any(|known| known.name == control.name)
    };
    let mut controls = session.controls().await?;
    controls.retain(|control| !control.is_field && !is_known(control));
    Ok(controls)
}
