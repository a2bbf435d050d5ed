//! Clicks that look like changes of the data and save nothing.
//!
//! Most are innocent: a box that only selects, a row that waits for Save. They count as a loss only where
//! nothing on the page could save or use them later.

use super::beat::Beat;
use super::offer::Offer;
use crate::judge::lines::shows_an_edit;
use crate::judge::{SAVING, has_word};

/// A box with one of these words records a fact about its row.
const FACT_WORDS: [&str; 11] =
    ["done", "complete", "finish", "bought", "paid", "packed", "watched", "pin", "star", "favo", "archive"];
/// A box with one of these marks its row for the moment.
const VIEW_WORDS: [&str; 9] =
    ["select", "show", "hide", "filter", "only", "expand", "choose", "compare", "include"];

const SENDING: [&str; 8] = ["add", "order", "buy", "book", "save", "update", "apply", "send"];

/// `commands` are the page's own buttons, other than those of forms, that were seen to have an effect.
pub(super) fn is_evident_loss(beat: &Beat, commands: &[&Offer]) -> bool {
    let Some(offer) = beat.offer() else { return false };
    let sends_a_form = |button: &Offer| {
        beat.backwards()
            .any(|sent| sent.enters() && sent.offer().map(Offer::identity) == Some(button.identity()))
    };
    let others = || beat.scene.offers.iter().filter(|other| other.is_command() && !sends_a_form(other));
    if others().any(|other| other.says(&SAVING)) {
        return false;
    }
    let has_new_command = others().any(|other| !other.control.disabled && !beat.before().has_usable(other));
    // An app that stored a record as it was entered has no separate step of saving.
    let was_stored_at_once = |marker: &str| {
        beat.typist(marker).is_some_and(|typist| typist.scene.stores(marker) || typist.scene.is_asking)
    };
    let removes = beat.removed().any(was_stored_at_once);
    if beat.enters() {
        beat.lands() && (removes || offer.says(&["add", "save", "create"]) && commands.is_empty())
    } else if offer.is_toggle() {
        let is_counted =
            beat.scene.page.texts().any(|line| has_word(line, &["selected", "checked", "ticked"]));
        let is_unused = !has_new_command && commands.iter().all(|command| command.says(&FACT_WORDS));
        offer.title.as_deref().is_some_and(was_stored_at_once)
            && !(beat.checks.is_empty() || is_counted || offer.says(&VIEW_WORDS))
            && (offer.says(&FACT_WORDS) || is_unused && offer.control.role == "checkbox")
    } else if shows_an_edit(&beat.before().page, &beat.scene.page, &beat.scene.world) {
        // Another button in its row, such as Order, may be what sends the count.
        let has_sender = beat.scene.offers.iter().any(|other| other.is_in_record && other.says(&SENDING));
        offer.title.as_deref().is_some_and(was_stored_at_once) && commands.is_empty() && !has_sender
    } else {
        // "Clear" may be a filter's, and a new button may be an Undo that delays the save.
        let is_aimed =
            beat.stretch().iter().rev().take(2).any(|part| part.offer().is_some_and(|o| o.is_in_record));
        beat.destroys() && is_aimed && removes && !others().any(|other| other.says(&["undo", "restore"]))
    }
}
