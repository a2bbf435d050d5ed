//! Changes that the page shows as made before they are stored, or without ever storing them.

use std::rc::Rc;

use opkit_sdk_schema::Step;

use super::SUITE;
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::{action_of, has_word, kept};
use crate::plot::{Expectation, Move, quote};
use crate::stage::{Session, Until};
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
    }
    cases
}

/// The move's expectation of a "Saved" that was not there before.
fn claim_of_saving(clean: &Clean, index: usize) -> Option<Expectation> {
    let claims = |text: &str| has_word(text, &["saved"]) && !has_word(text, &["not", "no"]);
    let is_claim = |e: &&Expectation| matches!(&e.check, Step::Expect { expect, count, .. } if claims(expect) && *count != Some(0));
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

/// Whether the move ticks a box in a stored record's row, and nothing is saved then or for it later.
fn is_unsaved_toggle(clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    let control = &played.control;
    let is_in_record = clean.data.iter().any(|text| played.world.holds(text) && mentions(&control.row, text));
    let says_selected = played.page.texts().any(|line| has_word(line, &["selected"]));
    let is_used_later = clean.effectful().any(|later| {
        later > index && clean.played[later].control.row.is_empty() && clean.typed_for(later).next().is_none()
    });
    clean.moves()[index].is_gesture()
        && control.checked.is_some()
        && !matches!(control.role.as_str(), "radio" | "tab" | "option" | "treeitem")
        && !played.effects.any()
        && is_in_record
        && clean.plot.scenario.kept.is_none()
        && !(has_word(&control.name, &VIEW_WORDS) || says_selected || is_used_later)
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
    let fix = "Save in the control's handler. If it only marks rows for the moment, give the scenario a `kept` list.";
    let message = format!("{} is never saved, so reopening undoes it", action_of(clean, index));
    Finding::new("verify/not-kept", message, fix).seen("the click saved nothing and ran nothing").fail()
}
