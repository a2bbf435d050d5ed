//! Which failures are faults whatever the app's author meant.

use std::rc::Rc;

use opkit_sdk_schema::{Capability, Manifest, Step};

use super::beat::Beat;

use crate::clean::Clean;
use crate::finding::{Finding, Stop};
use crate::judge::concerns_data;
use crate::plot::{describe, quote};
use crate::suites::Case;
use crate::world::{mentions, texts};

/// What an error says when the code is wrong for every input.
const BLUNDERS: [&str; 6] = [
    "NameError",
    "UnboundLocalError",
    "ImportError",
    "ModuleNotFoundError",
    "PermissionError: this needs",
    "PermissionError: there is no project",
];

/// What the host says of a call that no values could have made right.
const MISFITS: [&str; 4] =
    ["is not of type", "is a required property", "are not allowed", "declares no operation"];

/// The case, with its failure weighed as befits an app whose scenarios were found.
pub(crate) fn weighed(case: Case, clean: Option<Rc<Clean>>) -> Case {
    let (id, plot, step) = (case.id.clone(), case.plot.clone(), case.step);
    let mut weighed = Case::new(id, async move |session| match (case.play(session).await, &clean) {
        (Err(Stop::Failed(finding)), Some(clean)) if is_same_file_again(&finding, clean, step) => {
            finding.certain_if(false).fail()
        }
        (Err(Stop::Failed(finding)), Some(clean)) if holds_anyway(&finding, clean, step) => {
            finding.certain().fail()
        }
        (Err(Stop::Failed(finding)), None) if may_lack_a_setting(&finding, session.app.manifest()) => {
            finding.warning().fail()
        }
        (verdict, _) => verdict,
    });
    (weighed.plot, weighed.step) = (plot, step);
    weighed
}

/// Whether a finding in a found scenario is certain after all, because its rule asks nothing about intent
/// of a step that was seen to work. `step` is the one that the case strikes.
fn holds_anyway(finding: &Finding, clean: &Clean, step: Option<usize>) -> bool {
    let index = clean.moves().iter().rposition(|this| Some(this.step) == step);
    if index.is_some_and(|index| !went_well(clean, index)) {
        return false;
    }
    let is_about_data = concerns_data(clean, &finding.diff);
    match finding.code {
        // Discovery puts in `kept` only what it saw kept, or what is plainly owed.
        "verify/not-kept" => true,
        "verify/failure-not-shown"
        | "verify/failure-stored"
        | "verify/typed-text-lost"
        | "verify/stale-alert"
        | "verify/silent-loss"
        | "verify/saved-too-soon"
        | "verify/run-not-followed"
        | "verify/cancel-ignored" => true,
        "verify/retry-fails" => is_about_data || finding.diff.is_empty(),
        "verify/lost-update" => is_about_data,
        "verify/counts-twice" => finding.diff.is_empty(),
        "verify/reopen-breaks" => {
            let is_stored = |text: &&String| clean.played[clean.last()].world.holds(text);
            let expected = finding.expected.as_deref().unwrap_or_default();
            clean.data.iter().filter(is_stored).any(|text| expected.contains(text))
        }
        _ => false,
    }
}

/// A browser tells a page nothing when the same file is chosen twice, and few pages work around that.
fn is_same_file_again(finding: &Finding, clean: &Clean, step: Option<usize>) -> bool {
    let action = step.and_then(|step| clean.plot.step(step));
    finding.code == "verify/retry-fails" && matches!(action, Some(Step::Upload { .. }))
}

/// Whether a person did the move, nothing refused it, and the app made something of the model's replies.
fn went_well(clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    let is_used = |reply: &String| played.page.shows(reply) || played.world.holds(reply);
    let mut replies = played.effects.exchanges.iter().map(|exchange| texts(&exchange.parsed()));
    clean.moves()[index].is_input()
        && played.effects.failures().is_empty()
        && replies.next_back().is_none_or(|reply| reply.is_empty() || reply.iter().any(is_used))
}

/// Whether an operation's example may have failed only for want of the files, data or replies that a
/// written scenario would have given it.
fn may_lack_a_setting(finding: &Finding, manifest: &Manifest) -> bool {
    let error = finding.seen.as_deref().unwrap_or_default();
    let is_guessed = manifest.can(Capability::ProjectRead);
    let is_certain = is_blunder(error, &[&finding.message], is_guessed)
        || !is_guessed && error.starts_with("ZeroDivisionError");
    finding.code == "verify/example-fails" && !is_certain
}

/// Whether the error is one of the code, and not of the texts that it was given. Where the app parses
/// files or text whose form was guessed, a missing key or a wrong type proves nothing.
fn is_blunder(error: &str, given: &[&String], is_guessed: bool) -> bool {
    let is_slip = match error.split_once(": ") {
        Some(("KeyError", key)) => {
            let key = key.trim_matches(['\'', '"']);
            given.iter().all(|text| !mentions(text, key) && !mentions(key, text))
        }
        Some(("TypeError" | "AttributeError", detail)) => !detail.contains("NoneType"),
        _ => false,
    };
    is_slip && !is_guessed || BLUNDERS.iter().any(|blunder| error.starts_with(blunder))
}

/// What is wrong with a beat that broke none of the rules of every case.
pub(super) fn evident_fault(beat: &Beat, has_files: bool) -> Option<Finding> {
    let action = describe(beat.steps.last()?);
    let typed: Vec<_> = beat.backwards().flat_map(Beat::typed).collect();
    let is_guessed = has_files || typed.iter().any(|text| text.contains(['{', ',', '\n']));
    let errors = beat.effects.ended.iter().filter_map(|run| run.error.as_ref());
    // What follows a call of the model may be the fault of a reply that was guessed.
    let crash =
        errors.filter(|_| beat.effects.model_calls == 0).find(|error| is_blunder(error, &typed, is_guessed));
    let is_misfit = |refusal: &&String| {
        // A number that did not parse is sent as `null`, and that may be the fault of what was typed.
        MISFITS.iter().any(|words| refusal.contains(words)) && !refusal.contains("null")
    };
    let finding = if let Some(error) = crash {
        let fix = "Mend the operation or the manifest; the report has the traceback.";
        Finding::new("verify/run-failed", format!("the run of {action} crashes"), fix).seen(error)
    } else if let Some(refusal) = beat.effects.refusals.iter().find(is_misfit) {
        let fix = "Send what the operation's `input` schema asks for. A field's `value` is always a string.";
        Finding::new("verify/run-failed", format!("the host refuses the call of {action}"), fix).seen(refusal)
    } else {
        let (meant, deleted) = wrong_deletion(beat)?;
        let fix =
            "Find the record by an id of its own, not by its place in a list that is sorted or filtered.";
        Finding::new("verify/wrong-record", format!("{action} deletes another record"), fix)
            .expected(format!("no {}", quote(meant)))
            .seen(format!("{} is gone instead", quote(deleted)))
    };
    Some(finding.certain())
}

/// The record whose Delete was clicked, and its neighbour, if that one went.
fn wrong_deletion(beat: &Beat) -> Option<(&str, &str)> {
    let deletes =
        beat.stretch().into_iter().filter_map(|part| part.gesture.as_ref()).filter(|g| g.destroys());
    let meant = deletes.rev().find_map(|gesture| gesture.offer.title.as_deref())?;
    let (neighbour, scene) = (beat.neighbour(meant)?, &beat.scene);
    let is_wrong = scene.stores(meant)
        && scene.displays(meant)
        && beat.before().stores(neighbour)
        && !scene.stores(neighbour);
    is_wrong.then_some((meant, neighbour))
}
