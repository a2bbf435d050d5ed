//! Changes that the page shows as made before they are stored, or without ever storing them.

use std::rc::Rc;

use opkit_sdk_schema::Step;

use super::SUITE;
use crate::clean::{Clean, Played};
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::lines::shows_an_edit;
use crate::judge::{Depth, SAVING, action_of, has_word, kept, restore};
use crate::plot::{Expectation, Move, quote};
use crate::stage::{Line, LineKind, Session, Snapshot, Until};
use crate::suites::Case;
use crate::world::mentions;

/// A box with one of these words is about the view, not about the data.
const VIEW_WORDS: [&str; 8] = ["select", "show", "hide", "filter", "only", "expand", "choose", "compare"];

pub(super) fn cases(clean: &Rc<Clean>) -> Vec<Case> {
    let mut cases = Vec::new();
    for index in clean.plot.all().skip(1) {
        if let Some(claim) = claim_of_saving(clean, index) {
            cases.push(Case::at(SUITE, clean, index, "saved", async move |session, clean| {
                said_saved(session, clean, index, &claim).await
            }));
        }
        if is_unsaved_toggle(clean, index) {
            cases.push(Case::at(SUITE, clean, index, "toggle", async move |session, clean| {
                toggled(session, clean, index).await
            }));
        }
        if is_unsaved_edit(clean, index) {
            cases.push(Case::at(SUITE, clean, index, "edit", async move |session, clean| {
                edited(session, clean, index).await
            }));
        }
    }
    cases
}

/// The move's expectation of a "Saved" that was not there before.
fn claim_of_saving(clean: &Clean, index: usize) -> Option<Expectation> {
    let is_claim = |e: &&Expectation| matches!(&e.check, Step::Expect { expect, count, .. } if kept::says_saved(expect) && *count != Some(0));
    let stores_text = clean.typed_for(index).any(|text| clean.played[index].world.holds(text));
    clean.moves()[index]
        .expectations
        .iter()
        .find(is_claim)
        .filter(|_| stores_text && clean.is_effectful(index))
        .cloned()
}

async fn said_saved(session: &mut Session, clean: &Clean, index: usize, claim: &Expectation) -> Verdict {
    clean.play_before(session, index).await?;
    let this = Move { expectations: vec![claim.clone()], ..clean.moves()[index].clone() };
    session.insist(&this, None).await?;
    if !session.settle_until(&Until::Seen).await? {
        return Err(Stop::skipped("the page does not show it anew for this step"));
    }
    let stored = session.world().await?;
    let Some(text) = clean.typed_for(index).find(|text| clean.played[index].world.has_gained(text, &stored))
    else {
        return Ok(());
    };
    let fix = "Say so only once `save()` has resolved: whoever closes the view on that word loses the text.";
    let finding = Finding::new("verify/saved-too-soon", "the page says that it has saved before it has", fix);
    finding
        .expected(format!("{} stored once the page shows {}", quote(text), kept::wanted(claim)))
        .seen("it was not stored yet")
        .at_step(claim.step)
        .fail()
}

/// The stored text in whose row the move acts, if nothing is saved then, or later by a button for all rows.
fn idle_in_record(clean: &Clean, index: usize) -> Option<&String> {
    let played = &clean.played[index];
    let is_used_later = clean.effectful().any(|later| {
        later > index && clean.played[later].control.row.is_empty() && clean.typed_for(later).next().is_none()
    });
    let record =
        clean.data.iter().find(|text| played.world.holds(text) && mentions(&played.control.row, text));
    record.filter(|_| clean.moves()[index].is_input() && !played.effects.any() && !is_used_later)
}

fn is_unsaved_toggle(clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    let says_selected = played.page.texts().any(|line| has_word(line, &["selected"]));
    played.control.is_toggle()
        && idle_in_record(clean, index).is_some()
        && clean.plot.scenario.kept.is_none()
        && !(has_word(&played.control.name, &VIEW_WORDS) || says_selected)
}

/// Whether the move sets a select or a slider to another value. One that redraws other text, as a choice of
/// units does, may be only a way of looking.
fn picks(clean: &Clean, index: usize) -> bool {
    let Played { control, control_after, page, .. } = &clean.played[index];
    let is_text = |line: &&Line| line.kind != LineKind::Field;
    (matches!(clean.moves()[index].action, Step::Select { .. }) || control.kind == "range")
        && control_after.as_ref().is_some_and(|after| after.value != control.value)
        && page.lines.iter().filter(is_text).eq(clean.before(index).page.lines.iter().filter(is_text))
}

/// Whether the move counts, moves or rates a record, and no button takes that up: its own Order, or the page's Save.
fn is_unsaved_edit(clean: &Clean, index: usize) -> bool {
    let (before, played) = (clean.before(index), &clean.played[index]);
    let Some(record) = idle_in_record(clean, index) else { return false };
    let is_sent_later = clean.effectful().any(|later| {
        let control = &clean.played[later].control;
        later > index && !control.is_toggle() && mentions(&control.row, record) && !clean.deletes(later)
    });
    // An author whose scenario leaves out a Save that was always there has said that none is needed.
    let awaits_saving = played.controls.iter().filter(|control| !control.disabled).any(|control| {
        let was_usable = before.controls.iter().any(|old| old.name == control.name && !old.disabled);
        has_word(&control.name, &SAVING) && (!was_usable || clean.plot.file.is_none())
    });
    (picks(clean, index) || shows_an_edit(&before.page, &played.page, &played.world))
        && !(clean.plot.says_what_is_kept() || is_sent_later || awaits_saving)
}

async fn edited(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    clean.play_before(session, index + 1).await?;
    session.reopen().await?;
    restore(session, clean, index, Depth::All).await?;
    let records = |page: &Snapshot| -> Vec<_> {
        page.lines.iter().filter(|line| line.kind == LineKind::Record).cloned().collect()
    };
    let [was, is, reopened] =
        [&clean.before(index).page, &clean.played[index].page, &session.take.page].map(records);
    let control = session.control_for(&clean.moves()[index].action).await?;
    let is_reset =
        picks(clean, index) && control.is_some_and(|now| now.value == clean.played[index].control.value);
    if is_reset || reopened == was && was != is { never_saved(clean, index) } else { Ok(()) }
}

async fn toggled(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let (action, was) = (&clean.moves()[index].action, clean.played[index].control.checked);
    clean.play_before(session, index + 1).await?;
    if session.control_for(action).await?.is_some_and(|now| now.checked == was) {
        return Err(Stop::skipped("the click does not change the control"));
    }
    session.reopen().await?;
    if session.control_for(action).await?.is_none_or(|now| now.checked != was) {
        return Ok(());
    }
    never_saved(clean, index)
}

fn never_saved(clean: &Clean, index: usize) -> Verdict {
    let fix =
        "Save in the control's handler. If it is only meant for the moment, give the scenario a `kept` list.";
    let message = format!("{} is never saved, so reopening undoes it", action_of(clean, index));
    Finding::new("verify/not-kept", message, fix).seen("the step saved nothing and ran nothing").fail()
}
