//! Changes to a control that are stored, and that a reopened view has to show: no scenario need expect them.

use std::rc::Rc;

use super::SUITE;
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::{Depth, action_of, kept, restore};
use crate::report::EventKind;
use crate::stage::{Control, Session};
use crate::suites::Case;

pub(super) fn cases(clean: &Rc<Clean>) -> Vec<Case> {
    let case = |index| {
        Case::at(SUITE, clean, index, "shown", async move |session, clean| play(session, clean, index).await)
    };
    clean.effectful().filter(|&index| sets_control(clean, index)).map(case).collect()
}

/// Whether the move stores a change, other than a record more or less, and its own control or row shows that.
fn sets_control(clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    let is_private = kept::is_search(&played.control) || matches!(&*played.control.kind, "password" | "file");
    // A dialog's button goes too, and what it stored need not show.
    let is_a_mark = played.control.is_toggle() || !played.control.row.is_empty();
    // Leaving a field saves what was typed there, whichever control comes next.
    let is_own_change = clean
        .typed_for(index)
        .all(|text| clean.moves()[index].typed() == Some(text) && played.world.holds(text));
    played.changes
        && is_own_change
        && played.control_after.as_ref().map_or(is_a_mark, |after| !after.looks_like(&played.control))
        && !(clean.plot.says_what_is_kept() || is_private || played.is_asking)
        && !(clean.adds(index) || clean.deletes(index))
}

async fn play(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let before = &clean.played[index].control;
    clean.play_before(session, index + 1).await?;
    let Some(reopened) = revisit(session, clean, index).await? else {
        // One that the move took away is rightly gone.
        let was_left = clean.played[index].control_after.is_some();
        return if was_left {
            Err(Stop::skipped("a reopened view does not have the control"))
        } else {
            Ok(())
        };
    };
    if reopened.looks_like(before) {
        demand_some_trace(session, clean, index).await
    } else if before.is_toggle() && reopened.checked != before.checked {
        toggle_back(session, clean, index).await
    } else {
        Ok(())
    }
}

/// The move's control in a reopened view.
async fn revisit(session: &mut Session, clean: &Clean, index: usize) -> Verdict<Option<Control>> {
    session.reopen().await?;
    restore(session, clean, index, Depth::All).await?;
    session.control_for(&clean.moves()[index].action).await
}

/// A control may start afresh, as a quiz's answers do, so long as the page shows the change in some way.
async fn demand_some_trace(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let (page, controls) = (session.take.page.clone(), session.controls().await?);
    session.seal_evidence().await;
    clean.play_before(session, index).await?;
    revisit(session, clean, index).await?;
    let without = session.controls().await?;
    let has_same_controls =
        without.len() == controls.len() && without.iter().zip(&controls).all(|(a, b)| a.looks_like(b));
    if !has_same_controls || session.take.page.lines != page.lines {
        return Ok(());
    }
    let fix = "It is stored, so set the control from `load()` when the page opens. If it is not meant to show then, give the scenario a `kept` list.";
    let message = format!("a reopened view shows nothing of {}", action_of(clean, index));
    Finding::new("verify/not-kept", message, fix).seen("the page looks as it would without that step").fail()
}

async fn toggle_back(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let (action, was) = (&clean.moves()[index].action, clean.played[index].control.checked);
    let offered = session.controls().await?.len();
    session.evidence.note(EventKind::Fault, "take it back");
    session.try_to(action).await?;
    let stored = session.world().await?;
    // A new control may be a confirmation or an Undo, for which the save waits.
    let is_back = session.control_for(action).await?.is_some_and(|now| now.checked == was)
        && session.controls().await?.len() <= offered;
    if !is_back || revisit(session, clean, index).await?.is_none_or(|now| now.checked == was) {
        return Ok(());
    }
    let fix = "Store the control's state both ways, and not only when it is turned on.";
    let message = format!("{} a second time is lost on reopening", action_of(clean, index));
    let diff = clean.shape_before(index).diff(&clean.mask.shape(&stored));
    Finding::new("verify/not-kept", message, fix)
        .seen("the control is as the first time left it")
        .diff(diff)
        .fail()
}
