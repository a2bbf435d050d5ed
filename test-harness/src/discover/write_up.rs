//! Turns the paths that were found into scenarios that read as if someone had written them.

use opkit_sdk_schema::{Scenario, Step};

use super::Found;
use super::beat::Beat;
use super::offer::Purpose;
use super::search::Find;
use crate::plot::{Plot, describe};

const MOST_WORDS: usize = 3;
/// Not every script has spaces, and two of these must fit in a file's name.
const MOST_LETTERS: usize = 28;

pub(super) fn scenarios(finds: Vec<Find>) -> Vec<Found> {
    // A path that another goes on from is played as part of that one.
    let is_covered = |find: &Find| {
        let goes_on = |other: &Find| {
            let is_sound = !other.beat.breaks && other.fault.is_none();
            let keeps_as_much = find.keeping.kept.iter().all(|step| other.keeping.kept.contains(step));
            is_sound
                && (keeps_as_much || other.beat.destroys())
                && other.beat.backwards().skip(1).any(|beat| beat.id == find.beat.id)
        };
        !find.keeping.fails && find.keeping.doubts.is_empty() && finds.iter().any(goes_on)
    };
    let mut found: Vec<Found> = Vec::new();
    for find in finds.iter().filter(|find| !is_covered(find)) {
        let stem = name(&find.beat);
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let name =
            names.find(|name| found.iter().all(|known| known.plot.name != *name)).unwrap_or(stem.clone());
        let steps =
            find.beat.path().into_iter().flat_map(|beat| beat.steps.iter().chain(&beat.checks)).cloned();
        let scenario = Scenario {
            description: Some(description(&find.beat)),
            steps: steps.collect(),
            kept: Some(find.keeping.kept.clone()),
            ..find.setting.clone()
        };
        found.push(Found {
            plot: Plot::found(&name, scenario),
            doubts: find.keeping.doubts.clone(),
            fault: find.fault.clone(),
        });
    }
    found
}

/// The beat that says what a path is about: not the Yes that confirms it, nor the answer to its question.
fn subject(tip: &Beat) -> &Beat {
    let is_reply = |beat: &Beat| {
        beat.before().is_asking
            || beat.destroys() && beat.earlier.as_deref().is_some_and(|e| e.destroys() && !e.has_effect())
    };
    tip.backwards().find(|beat| !is_reply(beat)).unwrap_or(tip)
}

/// The beats that say what the path does.
fn deeds(tip: &Beat) -> Vec<&Beat> {
    tip.path().into_iter().filter(|beat| beat.has_effect() || beat.id == tip.id).map(subject).collect()
}

fn name(tip: &Beat) -> String {
    let deeds = deeds(tip);
    let mut names: Vec<_> = deeds.first().into_iter().chain(deeds.last()).map(|beat| slug(beat)).collect();
    names.dedup();
    names.join("-and-")
}

fn slug(beat: &Beat) -> String {
    let phrase = match (beat.offer(), beat.steps.last()) {
        (Some(offer), _) => {
            let verb = match offer.purpose {
                Purpose::Fill => "enter",
                Purpose::Select => "choose",
                Purpose::Upload => "upload",
                Purpose::Click if offer.is_toggle() => "toggle",
                Purpose::Click if offer.label.contains(char::is_alphabetic) => "",
                Purpose::Click if beat.destroys() => "delete",
                Purpose::Click if offer.label == "=" => "equals",
                Purpose::Click => "click",
            };
            format!("{verb} {}", offer.label)
        }
        (None, Some(Step::Run { run, .. })) => format!("run {run}"),
        (None, _) => "say".into(),
    };
    let words = phrase.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.take(MOST_WORDS).collect::<Vec<_>>().join("-").to_lowercase();
    if name.is_empty() { "click".into() } else { name.chars().take(MOST_LETTERS).collect() }
}

fn description(tip: &Beat) -> String {
    let mut deeds: Vec<_> = deeds(tip).into_iter().filter_map(deed).collect();
    deeds.dedup();
    format!("Found by opkit verify: {}.", deeds.join(", then "))
}

fn deed(beat: &Beat) -> Option<String> {
    Some(match (beat.offer(), beat.steps.last()?) {
        (Some(offer), Step::Click { .. }) if !offer.control.name.is_empty() => {
            format!("{} “{}”", if offer.is_toggle() { "toggle" } else { "click" }, offer.label)
        }
        (Some(offer), Step::Fill { .. } | Step::Press { .. }) => format!("type into “{}”", offer.label),
        (Some(offer), Step::Select { .. }) => format!("choose from “{}”", offer.label),
        (Some(offer), _) => {
            format!("use the {}", if offer.control.role.is_empty() { "row" } else { &offer.control.role })
        }
        (None, step) => describe(step),
    })
}
