//! What a person could do next: press a button with its fields filled in, or work one control.

use opkit_sdk_schema::Step;

use super::offer::{Offer, Purpose};
use super::project::upload_path;
use super::values::{Style, value_for};
use crate::judge::DESTRUCTIVE;

pub(super) const RETREATS: [&str; 7] = ["cancel", "close", "stop", "abort", "dismiss", "back", "keep"];
pub(super) const COMMITS: [&str; 8] = ["add", "save", "create", "submit", "send", "update", "apply", "post"];

#[derive(Debug, Clone)]
pub(super) struct Gesture {
    pub offer: Offer,
    /// What is filled in, or pressed, beforehand.
    pub fields: Vec<Offer>,
}

/// A gesture's steps, with particular values.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Plan {
    pub inputs: Vec<Step>,
    /// Done in turn until one has a result: text counts when typed, on Enter, or on leaving its field.
    pub triggers: Vec<Step>,
    pub markers: Vec<String>,
}

/// The gestures that a page allows, those that enter something first.
pub(super) fn gestures(offers: &[Offer]) -> Vec<Gesture> {
    let mut gestures: Vec<Gesture> = Vec::new();
    for offer in offers.iter().filter(|offer| offer.control.target.is_some() && !is_key(offer, offers)) {
        let gesture = Gesture { fields: fields_for(offer, offers), offer: offer.clone() };
        let is_chosen =
            offer.control.checked == Some(true) && matches!(&*offer.control.role, "tab" | "radio");
        let is_usable = !offer.control.disabled || !gesture.fields.is_empty();
        if is_usable && !is_chosen && gestures.iter().all(|known| known.identity() != gesture.identity()) {
            gestures.push(gesture);
        }
    }
    gestures.sort_by_key(|gesture| {
        (!gesture.enters(), gesture.offer.purpose != Purpose::Click, gesture.destroys())
    });
    gestures
}

fn fields_for(offer: &Offer, offers: &[Offer]) -> Vec<Offer> {
    // "Keep" and "Close ticket" are no way out when they send a form.
    let sends = offer.submits && !offer.is_in_dialog && !offer.says(&["cancel"]);
    if offer.purpose == Purpose::Click && (offer.says(&DESTRUCTIVE) || offer.says(&RETREATS) && !sends) {
        return Vec::new();
    }
    let listed = offer.fields.iter().filter_map(|&index| offers.get(index));
    let group: Vec<_> =
        listed.filter(|field| !field.control.disabled && field.control.target.is_some()).collect();
    let is_query = offer.says(&["search", "find", "go", "look"]);
    let is_needed = |field: &&&Offer| match field.purpose {
        Purpose::Fill => field.identity() != offer.identity() && (is_query || !field.is_search()),
        Purpose::Select => field.wishes.is_unset && !field.wishes.options.is_empty(),
        Purpose::Upload => field.wishes.is_required || group.len() == 1,
        Purpose::Click if field.control.role == "radio" => {
            let name = |radio: &Offer| radio.wishes.id.split(' ').next().map(String::from);
            let mut radios =
                group.iter().filter(|other| other.control.role == "radio" && name(other) == name(field));
            radios.clone().all(|radio| radio.control.checked == Some(false))
                && radios.next().is_some_and(|first| std::ptr::eq(*first, **field))
        }
        Purpose::Click => field.wishes.is_required && field.control.checked == Some(false),
    };
    let fields: Vec<_> = group.iter().filter(is_needed).map(|field| (*field).clone()).collect();
    let is_above = |field: &Offer| {
        offers.iter().take_while(|other| !is_equals(other)).any(|other| other.identity() == field.identity())
    };
    if is_equals(offer) && !fields.iter().any(is_above) { keyed_sum(offers) } else { fields }
}

fn is_equals(offer: &Offer) -> bool {
    offer.label == "=" || offer.says(&["equals"])
}

/// Whether it is one of a keypad's keys, which mean nothing one by one.
fn is_key(offer: &Offer, offers: &[Offer]) -> bool {
    let is_digit =
        |key: &&Offer| key.slot == offer.slot && key.label.parse::<u8>().is_ok_and(|digit| digit < 10);
    let is_command = is_equals(offer) || offer.says(&["save", "history", "memory"]);
    !is_command && offers.iter().any(is_equals) && offers.iter().filter(is_digit).count() >= 9
}

/// The keys of a keypad that spell a sum.
fn keyed_sum(offers: &[Offer]) -> Vec<Offer> {
    let key = |names: &[&str]| offers.iter().find(|key| names.contains(&&*key.label.to_lowercase())).cloned();
    let keys = [key(&["7", "seven"]), key(&["+", "plus", "add"]), key(&["8", "eight"])];
    keys.into_iter().collect::<Option<_>>().unwrap_or_default()
}

pub(super) fn click(offer: &Offer) -> Step {
    Step::Click { click: offer.target(), repeats: false }
}

impl Gesture {
    /// Two forms may each have an "Add".
    pub fn identity(&self) -> String {
        let first =
            self.fields.iter().find(|field| field.purpose == Purpose::Fill).filter(|_| self.offer.submits);
        format!("{} {}", self.offer.identity(), first.map_or("", |field| &field.label))
    }

    /// Whether its point is to hand the app something new.
    pub fn enters(&self) -> bool {
        match self.offer.purpose {
            Purpose::Click => !self.fields.is_empty() && (self.offer.submits || self.commits()),
            Purpose::Fill => !self.offer.is_search(),
            Purpose::Upload => true,
            Purpose::Select => false,
        }
    }

    fn commits(&self) -> bool {
        self.offer.says(&COMMITS) || is_equals(&self.offer)
    }

    pub fn destroys(&self) -> bool {
        self.offer.says(&DESTRUCTIVE)
            || matches!(self.offer.label.as_str(), "×" | "✕" | "✖" | "x" | "X" | "🗑" | "🗑️")
    }

    pub fn bare(&self) -> Self {
        Self { offer: self.offer.clone(), fields: Vec::new() }
    }

    /// `filled` is how many fields the scenario has filled so far, and `files` are its project's paths.
    pub fn plan(&self, style: Style, filled: usize, files: &[&str]) -> Plan {
        let (mut markers, mut nth) = (Vec::new(), filled);
        let mut step = |field: &Offer| match field.purpose {
            Purpose::Click => click(field),
            Purpose::Upload => {
                Step::Upload { upload: field.target(), with: upload_path(&field.wishes.accept) }
            }
            Purpose::Select => {
                let options = &field.wishes.options;
                let other = options.iter().find(|option| **option != field.control.value).or(options.first());
                Step::Select { select: field.target(), with: other.cloned().unwrap_or_default() }
            }
            Purpose::Fill => {
                let typed = value_for(field, style, nth, files);
                nth += 1;
                markers.extend(typed.marker);
                Step::Fill { fill: field.target(), with: typed.text }
            }
        };
        // A date or a number that the page has put in is one that it accepts.
        let has_default = |field: &&Offer| {
            !field.control.value.is_empty()
                && matches!(
                    &*field.control.kind,
                    "date" | "datetime-local" | "time" | "month" | "range" | "color"
                )
        };
        let inputs = self.fields.iter().filter(|field| !has_default(field)).map(&mut step).collect();
        let mut triggers = vec![step(&self.offer)];
        if self.offer.purpose == Purpose::Fill {
            let enter = if self.offer.control.kind == "textarea" { "Control+Enter" } else { "Enter" };
            triggers.extend([enter, "Tab"].map(|key| Step::Press { press: key.into(), repeats: false }));
        }
        // A number may be shown in any form, so it stands for its record only where no text does.
        let is_number = |marker: &String| marker.parse::<f64>().is_ok();
        if !markers.iter().all(is_number) {
            markers.retain(|marker| !is_number(marker));
        }
        Plan { inputs, triggers, markers }
    }
}
