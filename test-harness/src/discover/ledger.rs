//! What has been tried. A gesture that has had an effect is not made again; one that has not gets a few
//! more chances, each after something that might have changed its result.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::beat::Beat;
use super::gesture::{Gesture, RETREATS};
use super::offer::{Offer, Purpose};
use crate::world::Mask;

const MOST_STEPS: usize = 36;
/// Beyond this, a form that is also on offer earlier is filled in there.
const MOST_STEPS_BEFORE_A_FORM: usize = 12;
const MOST_CHANCES: usize = 4;

#[derive(Default)]
struct Attempts {
    places: Vec<Rc<Beat>>,
    is_done: bool,
    navigates: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    attempts: HashMap<String, Attempts>,
    /// The fields that some button has sent.
    sent: HashSet<String>,
    /// What each beat with an effect did, in outline.
    outlines: Vec<String>,
}

impl Ledger {
    pub fn has_tried(&self, place: &Beat, gesture: &Gesture) -> bool {
        self.attempts.contains_key(&key(place, gesture))
    }

    pub fn is_worth_trying(&self, place: &Beat, gesture: &Gesture) -> bool {
        let (offer, length) = (&gesture.offer, place.all_steps().count());
        let is_on_offer_earlier = place.backwards().skip(1).any(|beat| beat.scene.has_usable(offer));
        let is_too_far = length
            > if gesture.enters() && is_on_offer_earlier { MOST_STEPS_BEFORE_A_FORM } else { MOST_STEPS };
        let calm = place.backwards().find(|beat| !beat.scene.is_asking).unwrap_or(place);
        let is_no_answer = place.scene.is_asking && (offer.says(&RETREATS) || calm.scene.has_usable(offer));
        let was_just_made = place.offer().map(Offer::identity) == Some(offer.identity());
        let only_undoes = was_just_made && !place.has_effect() && !place.reveals();
        if is_too_far || is_no_answer || only_undoes || self.sent.contains(&offer.identity()) {
            return false;
        }
        self.attempts.get(&key(place, gesture)).is_none_or(|Attempts { places, is_done, navigates }| {
            let backs_out = offer.says(&RETREATS) && !place.has_effect();
            let chances = if offer.purpose == Purpose::Click && !backs_out { MOST_CHANCES } else { 1 };
            let is_fresh =
                places.iter().all(|tried| occasion(tried, *navigates) != occasion(place, *navigates));
            !is_done && places.len() < chances && is_fresh
        })
    }

    /// Takes in that making the gesture at the place gave the beat.
    pub fn note(&mut self, place: &Rc<Beat>, gesture: &Gesture, beat: &Beat) {
        let attempts = self.attempts.entry(key(place, gesture)).or_default();
        attempts.places.push(place.clone());
        if beat.is_refused() {
            return;
        }
        attempts.is_done = beat.has_effect() || beat.lands();
        attempts.navigates |=
            beat.reveals() || gesture.offer.is_in_record || gesture.offer.control.role == "tab";
        if beat.consumes() && !beat.has_live_field {
            self.sent.extend(gesture.fields.iter().map(Offer::identity));
        }
    }

    pub fn finish(&mut self, place: &Beat, gesture: &Gesture) {
        self.attempts.entry(key(place, gesture)).or_default().is_done = true;
    }

    /// Whether it does anything that the controls beside it have not been seen to, as a third star does not.
    pub fn is_new(&mut self, beat: &Beat) -> bool {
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
        beat.brings_data()
            || beat.changes && beat.all_markers().iter().any(hides)
            || !navigates && !beat.destroys() && (beat.changes || picks)
    };
    place.backwards().find(matters).map(|beat| beat.id)
}
