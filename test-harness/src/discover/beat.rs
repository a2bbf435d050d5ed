//! A gesture that was made and what came of it. With those before it, a beat is a path through the app.

use std::rc::Rc;

use opkit_sdk_schema::{ControlState, Step};
use serde_json::Value;

use super::gesture::{Gesture, gestures};
use super::offer::{Offer, Purpose};
use super::project::FILE_MARKER;
use super::values::Style;
use crate::stage::{Effects, LineKind, Snapshot};
use crate::world::{World, mentions, texts};

/// Shorter texts of the model's turn up by chance.
const SHORTEST_REPLY: usize = 8;

/// How things stand once a beat has settled.
#[derive(Debug, Clone, Default)]
pub(super) struct Scene {
    pub world: World,
    pub page: Snapshot,
    pub offers: Vec<Offer>,
    pub is_asking: bool,
}

impl Scene {
    /// Whether the text shows anywhere but in a field or an alert.
    pub fn displays(&self, text: &str) -> bool {
        let is_prose = |kind| matches!(kind, LineKind::Plain | LineKind::Record);
        self.page.lines.iter().any(|line| is_prose(line.kind) && mentions(&line.text, text))
    }

    /// A number must be a whole value, since any digits turn up in ids by chance.
    pub fn stores(&self, text: &str) -> bool {
        if text.parse::<f64>().is_ok() { self.world.has_value(text) } else { self.world.holds(text) }
    }

    pub fn has_usable(&self, offer: &Offer) -> bool {
        self.offers.iter().any(|own| !own.control.disabled && own.identity() == offer.identity())
    }

    pub fn gesture_like(&self, model: &Gesture) -> Option<Gesture> {
        let like =
            gestures(&self.offers).into_iter().find(|own| own.offer.identity() == model.offer.identity())?;
        Some(if model.fields.is_empty() { like.bare() } else { like })
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Beat {
    pub id: usize,
    /// `None` for the opening of the app.
    pub earlier: Option<Rc<Beat>>,
    /// `None` for the opening, and for what is done outside the page.
    pub gesture: Option<Gesture>,
    pub style: Style,
    /// The last is the one that did it.
    pub steps: Vec<Step>,
    pub checks: Vec<Step>,
    /// Those that it typed.
    pub markers: Vec<String>,
    /// The scenario's `model` from here on.
    pub model: Vec<Value>,
    /// Those of its last step.
    pub effects: Effects,
    pub changes: bool,
    /// Whether a field that it filled on the way saved itself.
    pub has_live_field: bool,
    pub download: Option<(String, String)>,
    /// Whether it broke a rule that holds in every case.
    pub breaks: bool,
    pub scene: Scene,
}

impl Beat {
    /// This beat, then each before it.
    pub fn backwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |beat| beat.earlier.as_deref())
    }

    pub fn path(&self) -> Vec<&Self> {
        let mut path: Vec<_> = self.backwards().collect();
        path.reverse();
        path
    }

    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.path().into_iter().flat_map(|beat| &beat.steps)
    }

    /// The beats since the last finished effect, which together do one thing.
    pub fn stretch(&self) -> Vec<&Self> {
        let is_part = |beat: &&Self| beat.earlier.is_some() && (!beat.has_effect() || beat.scene.is_asking);
        let mut stretch: Vec<_> =
            [self].into_iter().chain(self.backwards().skip(1).take_while(is_part)).collect();
        stretch.reverse();
        stretch
    }

    pub fn before(&self) -> &Scene {
        &self.earlier.as_deref().unwrap_or(self).scene
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.gesture.as_ref().map(|gesture| &gesture.offer)
    }

    pub fn enters(&self) -> bool {
        self.gesture.as_ref().is_some_and(Gesture::enters)
    }

    pub fn has_effect(&self) -> bool {
        self.earlier.is_some() && (self.effects.any() || self.download.is_some())
    }

    /// Whether the app objected to it.
    pub fn is_refused(&self) -> bool {
        let is_new = |line| !self.before().page.lines.contains(line);
        let alerts = self.scene.page.lines.iter().any(|line| line.kind == LineKind::Alert && is_new(line));
        !self.effects.failures().is_empty() || alerts && !self.has_effect() && !self.reveals()
    }

    pub fn reveals(&self) -> bool {
        self.scene.offers.iter().any(|offer| !offer.control.disabled && !self.before().has_usable(offer))
    }

    /// Whether it, or the click that it confirms, is one that deletes.
    pub fn destroys(&self) -> bool {
        let confirmed = self.earlier.as_deref().filter(|asked| !asked.has_effect() && asked.reveals());
        [self].into_iter().chain(confirmed).any(|beat| beat.gesture.as_ref().is_some_and(Gesture::destroys))
    }

    pub fn loses_data(&self) -> bool {
        let before = &self.before().world;
        !before.lost(&self.scene.world, before, &self.all_markers()).is_empty()
    }

    /// Whether the app has more of the user's data than before.
    pub fn brings_data(&self) -> bool {
        let is_entered = self.gesture.is_none() || self.stretch().iter().any(|part| part.enters());
        let (before, after) = (&self.before().world, &self.scene.world);
        let fills_a_list = !self.loses_data() && !after.lost(before, after, &[]).is_empty();
        self.lands() || self.changes && (is_entered || fills_a_list)
    }

    /// Whether it put a marker of its own on the page or in the store.
    pub fn lands(&self) -> bool {
        self.markers
            .iter()
            .any(|marker| self.scene.displays(marker) || self.changes && self.scene.stores(marker))
    }

    /// Whether anything that it typed went anywhere.
    pub fn consumes(&self) -> bool {
        let sent: String = (self.effects.runs.iter().map(|run| run.input.to_string()))
            .chain(self.effects.exchanges.iter().map(|exchange| exchange.prompt.clone()))
            .collect();
        let is_used = |text: &String| mentions(&sent, text) || self.changes && self.scene.stores(text);
        self.lands() || self.markers.iter().any(is_used) || self.typed().any(is_used)
    }

    pub fn typed(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter_map(|step| match step {
            Step::Fill { with, .. } => Some(with),
            _ => None,
        })
    }

    pub fn all_markers(&self) -> Vec<String> {
        self.path().into_iter().flat_map(|beat| beat.markers.clone()).collect()
    }

    /// The beat of this path that typed the marker.
    pub fn typist(&self, marker: &str) -> Option<&Self> {
        self.backwards().find(|beat| beat.markers.iter().any(|own| own == marker))
    }

    /// The marker that went into the same field for another record.
    pub fn neighbour(&self, marker: &str) -> Option<&str> {
        let typist = self.typist(marker)?;
        let place = typist.markers.iter().position(|own| own == marker)?;
        let is_twin = |other: &&Self| {
            other.id != typist.id && other.offer().map(Offer::identity) == typist.offer().map(Offer::identity)
        };
        self.backwards().filter(is_twin).find_map(|twin| twin.markers.get(place)).map(String::as_str)
    }

    /// The markers that it is expected to take off the page.
    pub fn removed(&self) -> impl Iterator<Item = &str> {
        self.checks.iter().filter_map(|check| match check {
            Step::Expect { expect, count: Some(0), .. } => Some(expect.as_str()),
            _ => None,
        })
    }

    pub fn replies(&self) -> Vec<String> {
        let texts = self.effects.exchanges.iter().flat_map(|exchange| texts(&exchange.parsed()));
        texts.filter(|text| text.len() >= SHORTEST_REPLY).collect()
    }

    /// What to expect of it, in so far as that is the same every time.
    pub fn likely_checks(&self, files: &[&str]) -> Vec<Step> {
        let (before, after) = (self.before(), &self.scene);
        let own: Vec<_> = self.stretch().into_iter().flat_map(|beat| &beat.markers).collect();
        let markers = self.all_markers();
        let is_news = |text: &str| after.displays(text) && !before.displays(text);
        let is_stored = |text: &str| after.stores(text) && !before.stores(text);
        let shown = markers.iter().filter(|marker| match own.contains(marker) {
            true => is_news(marker) || is_stored(marker),
            false => is_news(marker) && after.stores(marker),
        });
        let mut checks: Vec<_> = shown.map(|marker| expect(marker)).collect();
        checks.extend(self.replies().iter().find(|reply| after.page.shows(reply)).map(|reply| expect(reply)));
        checks.extend([FILE_MARKER].iter().chain(files).find(|text| is_news(text)).map(|text| expect(text)));

        let is_deleted = |marker: &&String| {
            // A text that is being edited has moved from its row into a field.
            let was_shown =
                self.stretch().iter().any(|part| part.before().displays(marker)) && before.page.shows(marker);
            let is_gone = was_shown && !after.page.shows(marker) && before.stores(marker);
            let is_in_its_row = self.offer().is_some_and(|offer| offer.title.as_ref() == Some(*marker));
            let is_edited = !self.markers.is_empty() && (before.page.has_in_field(marker) || is_in_its_row);
            is_gone && (self.destroys() || is_edited || !after.stores(marker))
        };
        if let Some(deleted) = markers.iter().find(is_deleted) {
            checks.push(Step::Expect { expect: deleted.clone(), within: None, count: Some(0) });
            let is_spared = |marker: &&String| after.displays(marker) && before.stores(marker);
            checks.extend(markers.iter().find(is_spared).map(|marker| expect(marker)));
        }
        checks.extend(self.control_check());
        checks.extend(self.download.iter().filter(|(name, _)| !name.contains(char::is_numeric)).map(
            |(name, text)| {
                let contains = markers.iter().find(|marker| text.contains(*marker)).cloned();
                Step::Download { download: name.clone(), contains }
            },
        ));
        if checks.is_empty() && self.changes {
            checks.extend(stepped_value(before.world.state(), after.world.state(), ""));
        }
        checks
    }

    /// The page's word that it has saved the text, which may show for a moment only.
    pub fn receipt(&self) -> Option<Step> {
        let is_stored = self.changes && self.markers.iter().any(|marker| self.scene.stores(marker));
        let is_receipt = |line: &&String| {
            let words = line.trim_end_matches(|letter: char| !letter.is_alphabetic());
            words.len() < 24 && (words.starts_with("Saved") || words.ends_with(" saved"))
        };
        let line = self.effects.lines.iter().filter(|line| !mentions(line, "no")).find(is_receipt)?;
        // Without the time or count in it, which may differ.
        let words = line.split(char::is_numeric).find(|part| mentions(part, "saved"))?.trim();
        (is_stored && !self.before().page.shows(words)).then(|| expect(words))
    }

    fn control_check(&self) -> Option<Step> {
        let offer = self.offer()?;
        match self.steps.last()? {
            Step::Select { select, with } if self.changes && offer.purpose == Purpose::Select => {
                Some(Step::Expect { expect: with.clone(), within: Some(select.clone()), count: None })
            }
            Step::Click { click, .. } if offer.is_toggle() => {
                let is = if offer.control.checked? { ControlState::Unchecked } else { ControlState::Checked };
                Some(Step::Control { control: click.clone(), is })
            }
            _ => None,
        }
    }
}

pub(super) fn expect(text: &str) -> Step {
    Step::Expect { expect: text.to_owned(), within: None, count: None }
}

/// The first stored flag that flipped or count that went up or down by one, unless an id leads to it.
fn stepped_value(before: &Value, after: &Value, at: &str) -> Option<Step> {
    let has_stepped = match after {
        Value::Object(members) => {
            let mut named =
                members.iter().filter(|(key, _)| key.chars().all(|c| c.is_alphabetic() || c == '_'));
            return named
                .find_map(|(key, member)| stepped_value(&before[key], member, &format!("{at}/{key}")));
        }
        Value::Array(items) if before.as_array().is_some_and(|earlier| earlier.len() == items.len()) => {
            let mut items = items.iter().enumerate();
            return items.find_map(|(key, item)| stepped_value(&before[key], item, &format!("{at}/{key}")));
        }
        Value::Bool(flag) => before.as_bool().unwrap_or_default() != *flag,
        _ => after.as_i64().is_some_and(|count| count.abs_diff(before.as_i64().unwrap_or_default()) == 1),
    };
    has_stepped.then(|| Step::State { state: at.to_owned(), equals: after.clone() })
}
