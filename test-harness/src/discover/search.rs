//! Which gestures to try where, and which of the paths to keep.
//!
//! Forms come first, and the search goes on from the data that they made, so that buttons have something
//! to act on. A gesture that has had an effect is not made again; one that has not gets a few more
//! chances, each after something that might have changed its mind.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use opkit_sdk_schema::{Scenario, Step};

use super::beat::Beat;
use super::certainty::evident_fault;
use super::explorer::Explorer;
use super::gesture::{Gesture, RETREATS, gestures};
use super::keeping::{Keeping, Recurrence, keeping};
use super::offer::Purpose;
use super::operations::agent_plans;
use super::unsaved::is_evident_loss;
use crate::finding::{Finding, Stop, Verdict};
use crate::stage::Session;
use crate::world::Mask;

const MOST_FINDS: usize = 24;
const MOST_STEPS: usize = 36;
/// Beyond this, a form that is also on offer earlier is filled in there.
const MOST_STEPS_BEFORE_A_FORM: usize = 12;
const MOST_CHANCES: usize = 4;
/// Of the controls in one place that differ only in name, such as a calendar's days.
const MOST_SIBLINGS: usize = 10;

/// A path worth a scenario.
pub(super) struct Find {
    pub beat: Rc<Beat>,
    pub setting: Scenario,
    pub keeping: Keeping,
    pub fault: Option<Finding>,
}

#[derive(Default)]
struct Attempts {
    /// Where it was made.
    places: Vec<Rc<Beat>>,
    is_done: bool,
    navigates: bool,
}

pub(super) struct Search<'s> {
    explorer: Explorer<'s>,
    attempts: HashMap<String, Attempts>,
    /// The fields that some button has sent.
    sent: HashSet<String>,
    /// What each find did, in outline.
    outlines: Vec<String>,
    finds: Vec<Find>,
    /// A run that failed however it was fed. It is better than verifying nothing.
    last_resort: Option<Find>,
}

/// Also says whether the app hung.
pub(super) async fn search(session: &mut Session) -> Verdict<(Vec<Find>, bool)> {
    let (attempts, sent, outlines, finds, last_resort) = Default::default();
    let mut search =
        Search { explorer: Explorer::new(session), attempts, sent, outlines, finds, last_resort };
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
        for plan in agent_plans(app.manifest(), &opening, &reached) {
            let beat = self.explorer.play(&place, &plan, None).await?;
            let is_worthwhile =
                |beat: &Beat| beat.changes || beat.effects.model_calls > 0 || self.finds.is_empty();
            if let Some(beat) =
                beat.filter(|beat| !beat.is_refused() && !beat.scene.is_asking && is_worthwhile(beat))
            {
                let beat = Rc::new(beat);
                self.keep(&beat, Recurrence::Unknown).await?;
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
            if *count > MOST_SIBLINGS || !self.is_worth_trying(place, &gesture) {
                continue;
            }
            match self.try_gesture(place, &gesture).await? {
                Some(next) if next.scene.is_asking || brings_data(&next) => {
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

    fn is_worth_trying(&self, place: &Beat, gesture: &Gesture) -> bool {
        let (offer, length) = (&gesture.offer, place.all_steps().count());
        let is_on_offer_earlier = place.backwards().skip(1).any(|beat| beat.scene.has_usable(offer));
        let calm = place.backwards().find(|beat| !beat.scene.is_asking).unwrap_or(place);
        let is_no_answer = place.scene.is_asking && (offer.says(&RETREATS) || calm.scene.has_usable(offer));
        if self.explorer.is_spent()
            || self.finds.len() >= MOST_FINDS
            || length > MOST_STEPS
            || length > MOST_STEPS_BEFORE_A_FORM && gesture.enters() && is_on_offer_earlier
            || is_no_answer
            || !place.has_effect()
                && place.offer().is_some_and(|last| last.identity() == offer.identity())
                && !place.reveals()
            || self.sent.contains(&offer.identity())
        {
            return false;
        }
        self.attempts.get(&key(place, gesture)).is_none_or(|attempts| {
            let backs_out = offer.says(&RETREATS) && !place.has_effect();
            let chances = if offer.purpose == Purpose::Click && !backs_out { MOST_CHANCES } else { 1 };
            !attempts.is_done
                && attempts.places.len() < chances
                && attempts
                    .places
                    .iter()
                    .all(|tried| occasion(tried, attempts.navigates) != occasion(place, attempts.navigates))
        })
    }

    /// Gives the place that the gesture leads to, if there may be more to find there.
    async fn try_gesture(&mut self, place: &Rc<Beat>, gesture: &Gesture) -> Verdict<Option<Rc<Beat>>> {
        let key = key(place, gesture);
        let is_first = !self.attempts.contains_key(&key);
        let Some(mut beat) = self.explorer.make(place, gesture, is_first).await? else { return Ok(None) };
        let attempts = self.attempts.entry(key).or_default();
        attempts.places.push(place.clone());
        let fault = evident_fault(&beat);
        if beat.breaks || fault.is_some() {
            attempts.is_done = true;
            self.finds.push(Find { fault, ..self.bare_find(&Rc::new(beat)) });
            return Ok(None);
        }
        if beat.is_refused() {
            if beat.has_effect() && self.last_resort.is_none() {
                self.last_resort = Some(self.bare_find(&Rc::new(beat)));
            }
            return Ok(None);
        }
        if !beat.has_effect()
            && !beat.lands()
            && beat.checks.is_empty()
            && !beat.reveals()
            && gesture.enters()
        {
            return Ok(None);
        }
        attempts.is_done = beat.has_effect() || beat.lands();
        attempts.navigates |=
            beat.reveals() || gesture.offer.is_in_record || gesture.offer.control.role == "tab";
        if beat.consumes() {
            self.sent.extend(gesture.fields.iter().map(|field| field.identity()));
        }
        if beat.has_effect() && !self.is_new(&beat) {
            let is_untried = |next: &Gesture| {
                !self.attempts.contains_key(&self::key(&beat, next)) && !beat.before().has_usable(&next.offer)
            };
            return Ok(gestures(&beat.scene.offers).iter().any(is_untried).then(|| Rc::new(beat)));
        }
        if !beat.has_effect() && !is_evident_loss(&beat, &[]) && !beat.lands() {
            return Ok(Some(Rc::new(beat)));
        }
        if may_repeat(&beat)
            && self.explorer.counts_twice(&beat).await?
            && let Some(Step::Click { repeats, .. }) = beat.steps.last_mut()
        {
            *repeats = true;
        }
        let (beat, recurrence) = self.encore(Rc::new(beat)).await?;
        self.keep(&beat, recurrence).await?;
        Ok(Some(beat))
    }

    /// Whether it does anything that the controls beside it have not been seen to, as a third star does not.
    fn is_new(&mut self, beat: &Beat) -> bool {
        let [before, after] =
            [beat.before(), &beat.scene].map(|scene| Mask::default().shape(&scene.world).facts());
        let [added, removed] = [after.without(&before), before.without(&after)];
        let [added, removed] =
            [&added, &removed].map(|facts| facts.iter().map(|(path, _)| path).collect::<BTreeSet<_>>());
        let operations: Vec<_> = beat.effects.runs.iter().map(|run| &run.operation).collect();
        let (slot, effects) = (beat.offer().map(|offer| &offer.slot), &beat.effects);
        let outline = format!("{slot:?} {:?} {operations:?} {added:?} {removed:?}", effects.calls);
        let most = if effects.model_calls + effects.interventions > 0 { 1 } else { 2 };
        let is_new = self.outlines.iter().filter(|known| **known == outline).count() < most;
        self.outlines.push(outline);
        is_new
    }

    /// Enters a second record. Only then is it plain that there is a list, and a row has a neighbour.
    async fn encore(&mut self, first: Rc<Beat>) -> Verdict<(Rc<Beat>, Recurrence)> {
        let is_there = |beat: &Beat, marker: &str| beat.scene.displays(marker) || beat.scene.stores(marker);
        let stretch = first.stretch();
        let entering = stretch.iter().rposition(|beat| beat.enters() && !beat.markers.is_empty());
        let landed =
            entering.and_then(|index| stretch[index].markers.iter().position(|m| is_there(&first, m)));
        let (Some(entering), Some(landed), false) = (entering, landed, first.scene.is_asking) else {
            return Ok((first, Recurrence::Unknown));
        };
        let is_on_offer =
            |beat: &&Beat| beat.gesture.as_ref().and_then(|g| first.scene.gesture_like(g)).is_some();
        let Some(start) = stretch[..=entering].iter().rposition(is_on_offer) else {
            return Ok((first, Recurrence::Unknown));
        };
        let mut second = first.clone();
        for model in &stretch[start..] {
            let again = match model.gesture.as_ref().and_then(|gesture| second.scene.gesture_like(gesture)) {
                Some(gesture) => self.explorer.make_in(&second, &gesture, model.style).await?,
                None => None,
            };
            match again.filter(|again| {
                !again.is_refused() && again.has_effect() == model.has_effect() || again.breaks
            }) {
                Some(again) if again.breaks => return Ok((Rc::new(again), Recurrence::Unknown)),
                Some(again) => second = Rc::new(again),
                None => return Ok((first, Recurrence::Unknown)),
            }
        }
        let repeated =
            second.backwards().nth(stretch.len() - 1 - entering).and_then(|beat| beat.markers.get(landed));
        Ok(
            match (
                is_there(&second, &stretch[entering].markers[landed]),
                repeated.is_some_and(|m| is_there(&second, m)),
            ) {
                (true, true) => (second, Recurrence::Adds),
                (false, true) => (first, Recurrence::Replaces),
                _ => (first, Recurrence::Unknown),
            },
        )
    }

    fn bare_find(&self, beat: &Rc<Beat>) -> Find {
        Find {
            beat: beat.clone(),
            setting: self.explorer.setting(beat),
            keeping: Keeping::default(),
            fault: None,
        }
    }

    async fn keep(&mut self, beat: &Rc<Beat>, recurrence: Recurrence) -> Verdict {
        // Kept first, so that a view which hangs on reopening is met by the scenario too.
        self.finds.push(self.bare_find(beat));
        if !beat.breaks && !beat.scene.is_asking {
            let keeping = keeping(&mut self.explorer, beat, recurrence).await?;
            self.finds.last_mut().into_iter().for_each(|find| find.keeping = keeping.clone());
        }
        Ok(())
    }
}

/// The same answer to another question is another gesture.
fn key(place: &Beat, gesture: &Gesture) -> String {
    let asking = place.backwards().take_while(|beat| beat.scene.is_asking);
    asking.filter_map(|beat| beat.offer()).fold(gesture.identity(), |key, asked| key + &asked.label)
}

/// The last beat that could have changed a gesture's result. What a tab shows changes only with the
/// data; what a button does, also with what is ticked or chosen.
fn occasion(place: &Beat, navigates: bool) -> Option<usize> {
    let matters = |beat: &&Beat| {
        let picks = beat.offer().is_some_and(|offer| {
            offer.is_in_record || offer.is_toggle() || offer.purpose != Purpose::Click && !offer.is_search()
        });
        let hides = |marker: &String| {
            beat.before().displays(marker) && !beat.scene.displays(marker) && beat.scene.stores(marker)
        };
        brings_data(beat)
            || beat.changes && beat.all_markers().iter().any(hides)
            || !navigates && !beat.destroys() && (beat.changes || picks)
    };
    place.backwards().find(matters).map(|beat| beat.id)
}

fn brings_data(beat: &Beat) -> bool {
    let is_typed = beat.stretch().iter().any(|part| part.enters());
    let fills_a_list =
        !beat.loses_data() && !beat.scene.world.lost(&beat.before().world, &beat.scene.world, &[]).is_empty();
    beat.lands() || beat.changes && (is_typed || fills_a_list || beat.gesture.is_none())
}

/// Nobody means to send the same text, ask the model, answer or delete twice in a row.
fn may_repeat(beat: &Beat) -> bool {
    let is_aimed =
        beat.offer().is_some_and(|offer| offer.is_in_record || offer.is_in_dialog) || beat.destroys();
    matches!(beat.steps.last(), Some(Step::Click { .. }))
        && beat.changes
        && beat.effects.model_calls + beat.effects.interventions == 0
        && !(beat.scene.is_asking || beat.consumes() || is_aimed && beat.loses_data())
        && !beat.offer().is_some_and(|offer| offer.is_toggle())
}
