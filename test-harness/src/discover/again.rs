//! Doing a thing a second time, which shows what the first time meant.

use std::rc::Rc;

use opkit_sdk_schema::Step;

use super::beat::Beat;
use super::explorer::Explorer;
use crate::finding::{Finding, Verdict};
use crate::plot::describe;
use crate::world::without_times;

/// What became of the first text when a second was entered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Recurrence {
    Adds,
    Replaces,
    Unknown,
}

/// Enters a second record. Only then is it plain that there is a list, and a row has a neighbour.
/// Gives the beat to go on from.
pub(super) async fn encore(explorer: &mut Explorer<'_>, first: Rc<Beat>) -> Verdict<(Rc<Beat>, Recurrence)> {
    let has = |beat: &Beat, marker: &str| beat.scene.displays(marker) || beat.scene.stores(marker);
    let unknown = Ok((first.clone(), Recurrence::Unknown));
    let stretch = first.stretch();
    let Some(entering) = stretch.iter().rposition(|beat| beat.enters() && !beat.markers.is_empty()) else {
        return unknown;
    };
    let is_on_offer =
        |beat: &&Beat| beat.gesture.as_ref().is_some_and(|made| first.scene.gesture_like(made).is_some());
    let marker =
        stretch[entering].markers.iter().find(|marker| has(&first, marker) && !first.scene.is_asking);
    let (Some(marker), Some(start)) = (marker, stretch[..=entering].iter().rposition(is_on_offer)) else {
        return unknown;
    };
    let mut second = first.clone();
    for model in &stretch[start..] {
        let Some(gesture) = model.gesture.as_ref().and_then(|made| second.scene.gesture_like(made)) else {
            return unknown;
        };
        match explorer.make_in(&second, &gesture, model.style).await? {
            Some(again) if again.breaks => return Ok((Rc::new(again), Recurrence::Unknown)),
            Some(again) if !again.is_refused() && again.has_effect() == model.has_effect() => {
                second = Rc::new(again)
            }
            _ => return unknown,
        }
    }
    match (has(&second, marker), second.neighbour(marker).is_some_and(|other| has(&second, other))) {
        (true, true) => Ok((second, Recurrence::Adds)),
        (false, true) => Ok((first, Recurrence::Replaces)),
        _ => unknown,
    }
}

/// Marks a click that counts twice when done twice, as a counter's does. Where that deletes a second
/// record it may be meant, for clearing a list quickly, but is worth a warning.
pub(super) async fn mark_repeats(explorer: &mut Explorer<'_>, beat: &mut Beat) -> Verdict<Option<Finding>> {
    // Nobody means to send the same text, ask the model or answer twice in a row.
    let is_once =
        beat.consumes() || beat.scene.is_asking || beat.effects.model_calls + beat.effects.interventions > 0;
    let is_toggle = beat.offer().is_some_and(|offer| offer.is_toggle());
    if is_once || is_toggle || !beat.changes || !counts_twice(explorer, beat).await? {
        return Ok(None);
    }
    let deletes = beat.loses_data() && beat.offer().is_some_and(|offer| offer.is_in_record);
    let Some(Step::Click { repeats, .. }) = beat.steps.last_mut() else { return Ok(None) };
    *repeats = true;
    let fix = "The second click lands on the row that moved up. Unless that is meant, ignore a click whose \
               `event.detail` is above 1, as the SDK's `action` does.";
    let doubt = |click| {
        Finding::new(
            "verify/counts-twice",
            format!("a double {} deletes two records", describe(click).replacen("click", "click on", 1)),
            fix,
        )
    };
    Ok(beat.steps.last().filter(|_| deletes).map(|click| doubt(click).warning().standalone()))
}

async fn counts_twice(explorer: &mut Explorer<'_>, beat: &Beat) -> Verdict<bool> {
    let (Some(place), Some((click @ Step::Click { .. }, inputs))) = (&beat.earlier, beat.steps.split_last())
    else {
        return Ok(false);
    };
    if !explorer.go_to(place, &beat.model).await? {
        return Ok(false);
    }
    explorer.stray();
    let session = &mut *explorer.session;
    for step in inputs {
        session.try_to(step).await?;
    }
    let Some(point) = session.attempt(click, &[], None).await?.ok().and_then(|acted| acted.point) else {
        return Ok(false);
    };
    session.settle().await?;
    let once = session.world().await?;
    session.finish_double_click(point).await?;
    session.settle().await?;
    if session.world().await? == once && !beat.loses_data() {
        session.click_again(|_| true).await?;
        session.settle().await?;
    }
    Ok(without_times(session.world().await?.value()) != without_times(once.value()))
}
