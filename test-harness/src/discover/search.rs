//! Which gestures to try where, and which of the paths to keep.
//!
//! Forms come first, and the search goes on from the data that they made, so that buttons have something
//! to act on.

use std::collections::HashMap;
use std::rc::Rc;

use opkit_sdk_schema::Scenario;

use super::again::{Recurrence, encore, mark_repeats};
use super::beat::Beat;
use super::certainty::evident_fault;
use super::explorer::Explorer;
use super::gesture::{Gesture, gestures};
use super::keeping::{Keeping, keeping};
use super::ledger::Ledger;
use super::outside::plans;
use super::unsaved::is_evident_loss;
use crate::finding::{Finding, Stop, Verdict};
use crate::plot::describe;
use crate::stage::Session;

const MOST_FINDS: usize = 24;
/// Of the controls in one place that differ only in name, such as a calendar's days.
const MOST_SIBLINGS: usize = 10;

/// A path worth a scenario.
pub(super) struct Find {
    pub beat: Rc<Beat>,
    pub setting: Scenario,
    pub keeping: Keeping,
    pub fault: Option<Finding>,
}

pub(super) struct Search<'s> {
    explorer: Explorer<'s>,
    ledger: Ledger,
    finds: Vec<Find>,
    /// A run that failed however it was fed. It is better than verifying nothing.
    last_resort: Option<Find>,
}

/// Also says whether the app hung.
pub(super) async fn search(session: &mut Session) -> Verdict<(Vec<Find>, bool)> {
    let (ledger, finds, last_resort) = Default::default();
    let mut search = Search { explorer: Explorer::new(session), ledger, finds, last_resort };
    let has_hung = match search.run().await {
        Ok(()) => search.explorer.has_hung,
        // An app that cannot even be opened is for the `open` suite to report.
        Err(Stop::Failed(finding)) => finding.is_hang,
        Err(stop) => return Err(stop),
    };
    let stores = search.explorer.session.app.stores();
    let mut finds = search.finds;
    let beats: Vec<_> = finds.iter().map(|find| find.beat.clone()).collect();
    let pressed =
        beats.iter().filter(|beat| beat.has_effect() && !beat.enters()).filter_map(|beat| beat.offer());
    let commands: Vec<_> = pressed.filter(|offer| offer.is_command() && !offer.is_in_dialog).collect();
    finds.retain(|find| {
        find.beat.has_effect()
            || find.beat.breaks
            || find.fault.is_some()
            || stores && is_evident_loss(&find.beat, &commands)
    });
    if finds.is_empty() {
        finds.extend(search.last_resort);
    }
    Ok((finds, has_hung))
}

impl Search<'_> {
    async fn run(&mut self) -> Verdict {
        let opening = self.explorer.open().await?;
        self.explore(&opening).await?;
        let app = self.explorer.session.app.clone();
        let fullest =
            self.finds.iter().map(|find| &find.beat).find(|beat| beat.changes && !beat.scene.is_asking);
        let place = fullest.unwrap_or(&opening).clone();
        let reached: Vec<_> = self.finds.iter().map(|find| find.beat.clone()).collect();
        for plan in plans(app.manifest(), &opening, &reached) {
            let beat = self.explorer.play(&place, &plan, None).await?;
            let is_worthwhile =
                |beat: &Beat| beat.changes || beat.effects.model_calls > 0 || self.finds.is_empty();
            if let Some(beat) =
                beat.filter(|beat| !beat.is_refused() && !beat.scene.is_asking && is_worthwhile(beat))
            {
                let beat = Rc::new(beat);
                self.keep(&beat, Recurrence::Unknown, None).await?;
                self.explore(&beat).await?;
            }
        }
        Ok(())
    }

    async fn explore(&mut self, place: &Rc<Beat>) -> Verdict {
        let mut later = Vec::new();
        let mut siblings: HashMap<String, usize> = HashMap::new();
        for gesture in gestures(&place.scene.offers) {
            let count = siblings.entry(gesture.offer.slot.clone()).or_default();
            *count += 1;
            let is_over = self.explorer.is_spent() || self.finds.len() >= MOST_FINDS;
            if is_over || *count > MOST_SIBLINGS || !self.ledger.is_worth_trying(place, &gesture) {
                continue;
            }
            match self.try_gesture(place, &gesture).await? {
                Some(next) if next.scene.is_asking || next.brings_data() => {
                    Box::pin(self.explore(&next)).await?
                }
                next => later.extend(next),
            }
        }
        for next in later {
            Box::pin(self.explore(&next)).await?;
        }
        Ok(())
    }

    /// Gives the place that the gesture leads to, if there may be more to find there.
    async fn try_gesture(&mut self, place: &Rc<Beat>, gesture: &Gesture) -> Verdict<Option<Rc<Beat>>> {
        let is_first = !self.ledger.has_tried(place, gesture);
        let Some(mut beat) = self.explorer.make(place, gesture, is_first).await? else { return Ok(None) };
        self.ledger.note(place, gesture, &beat);
        let fault = evident_fault(&beat, !self.explorer.setting(&beat).project.is_empty());
        if beat.breaks || fault.is_some() {
            self.ledger.finish(place, gesture);
            self.finds.push(Find { fault, ..self.bare_find(&Rc::new(beat)) });
            return Ok(None);
        }
        if beat.is_refused() {
            if beat.has_effect() && self.last_resort.is_none() {
                let keeping = Keeping { doubts: vec![never_works(&beat)], ..Keeping::default() };
                self.last_resort = Some(Find { keeping, ..self.bare_find(&Rc::new(beat)) });
            }
            return Ok(None);
        }
        if !beat.has_effect() && !beat.lands() && !is_evident_loss(&beat, &[]) {
            return Ok((beat.reveals() || !gesture.enters()).then(|| Rc::new(beat)));
        }
        if beat.has_effect() && !self.ledger.is_new(&beat) {
            let is_untried = |next: &Gesture| {
                !self.ledger.has_tried(&beat, next) && !beat.before().has_usable(&next.offer)
            };
            return Ok(gestures(&beat.scene.offers).iter().any(is_untried).then(|| Rc::new(beat)));
        }
        let doubt = mark_repeats(&mut self.explorer, &mut beat).await?;
        let (beat, recurrence) = encore(&mut self.explorer, Rc::new(beat)).await?;
        self.keep(&beat, recurrence, doubt).await?;
        Ok(Some(beat))
    }

    fn bare_find(&self, beat: &Rc<Beat>) -> Find {
        Find {
            beat: beat.clone(),
            setting: self.explorer.setting(beat),
            keeping: Keeping::default(),
            fault: None,
        }
    }

    async fn keep(&mut self, beat: &Rc<Beat>, recurrence: Recurrence, doubt: Option<Finding>) -> Verdict {
        // Kept first, so that a view which hangs on reopening is met by the scenario too.
        self.finds.push(self.bare_find(beat));
        if !beat.breaks && !beat.scene.is_asking {
            let mut keeping = keeping(&mut self.explorer, beat, recurrence).await?;
            keeping.doubts.extend(doubt);
            self.finds.last_mut().into_iter().for_each(|find| find.keeping = keeping.clone());
        }
        Ok(())
    }
}

fn never_works(beat: &Beat) -> Finding {
    let action = beat.steps.last().map(describe).unwrap_or_default();
    let fix = "Mend it, or write a scenario with the input, files and replies that it needs.";
    let message = format!("the only effect that was found is a failure: {action}");
    Finding::new("verify/run-failed", message, fix).seen(beat.effects.failures().join("; ")).warning()
}
