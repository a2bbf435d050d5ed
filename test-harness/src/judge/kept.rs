//! What must still hold after reopening.

use opkit_sdk_schema::{ControlState, Step};

use super::{DESTRUCTIVE, has_word};
use crate::clean::{Clean, Played};
use crate::finding::{Finding, Verdict, failure_of};
use crate::plot::{Expectation, Move, describe};
use crate::stage::{Control, LineKind, Session};
use crate::world::{mentions, texts};

const MOST_REVEALS: usize = 8;

/// Whether what is typed into the field narrows what is shown, and is no data.
pub(crate) fn is_search(field: &Control) -> bool {
    field.role == "searchbox" || has_word(&field.name, &["search", "filter", "find"])
}

pub(crate) fn says_saved(line: &str) -> bool {
    has_word(line, &["saved"])
        && !line.to_lowercase().split(' ').any(|word| matches!(word, "no" | "not" | "nothing"))
}

fn move_of(clean: &Clean, expectation: &Expectation) -> usize {
    clean.moves().iter().position(|this| this.expectations.contains(expectation)).unwrap_or_default()
}

/// Whether the text was typed, came from the model or is stored, by the end of a move. What the agent
/// says lives in the host's transcript, so it counts only if the app has stored it.
pub(crate) fn is_data(clean: &Clean, upto: usize, text: &str) -> bool {
    let world = &clean.played[upto].world;
    let typed = (0..=upto).filter(|&index| !is_search(&clean.played[index].control));
    let mut typed = typed.filter_map(|index| clean.moves()[index].typed());
    let mut replies = clean.exchanges[..clean.model_calls_before(upto + 1)]
        .iter()
        .filter(|e| !e.is_turn)
        .flat_map(|e| texts(&e.parsed()));
    let is_within = |reply: &String| clean.data.contains(reply) && mentions(text, reply);
    typed.any(|typed| mentions(typed, text) || mentions(text, typed) && world.holds(typed))
        || replies.any(|reply| mentions(&reply, text) || is_within(&reply))
        || world.has_value(text)
}

/// Whether the text is on a line with typed text that the page put in `localStorage`, meaning it to last.
fn is_in_web_storage(clean: &Clean, upto: usize, text: &str) -> bool {
    let played = &clean.played[upto];
    let mut typed = clean.moves()[..=upto]
        .iter()
        .filter_map(Move::typed)
        .filter(|typed| mentions(&played.web_storage, typed));
    typed.any(|typed| {
        played.page.lines.iter().any(|line| {
            line.kind == LineKind::Record && mentions(&line.text, typed) && mentions(&line.text, text)
        })
    })
}

/// The expectations that a reopened view owes its user after a move, where the author has not said.
pub(crate) fn derived(clean: &Clean, upto: usize) -> Vec<Expectation> {
    let is_kept = |expectation: &&Expectation| {
        let index = move_of(clean, expectation);
        let played = &clean.played[index];
        match &expectation.check {
            Step::Expect { expect, count: Some(0), .. } => {
                let removes = played.effects.any() || has_word(&played.control.name, &["delete", "remove"]);
                removes && clean.before(index).page.shows(expect)
            }
            Step::Expect { expect, .. } => {
                is_data(clean, upto, expect) || is_in_web_storage(clean, upto, expect)
            }
            Step::Control { .. } => played.effects.any(),
            Step::State { .. } => true,
            _ => false,
        }
    };
    clean.played[upto].holding.iter().filter(is_kept).cloned().collect()
}

/// The move's own expectations of the page that still held once it had settled.
pub(crate) fn lasting(clean: &Clean, index: usize) -> Vec<Expectation> {
    let is_own = |e: &&Expectation| clean.moves()[index].expectations.contains(e);
    let is_on_page = |e: &&Expectation| matches!(e.check, Step::Expect { .. } | Step::Control { .. });
    clean.played[index].holding.iter().filter(is_own).filter(is_on_page).cloned().collect()
}

/// The expectation without an exact count, which a field's value or a filter may have been part of.
pub(crate) fn loosened(expectation: &Expectation) -> Step {
    match expectation.check.clone() {
        Step::Expect { expect, within, count } => {
            Step::Expect { expect, within, count: count.filter(|n| *n == 0) }
        }
        other => other,
    }
}

/// Fails unless the view, just reopened after a move, has what it should have kept.
pub(crate) async fn demand(session: &mut Session, clean: &Clean, upto: usize) -> Verdict {
    let failure = match clean.plot.kept_moves() {
        Some(moves) if upto == clean.last() => written(session, &moves).await?,
        None if session.app.has_effects() => {
            let unmet = unmet(session, clean, upto, derived(clean, upto)).await?;
            unmet.first().map(|(expectation, objection)| session.unmet(expectation, objection))
        }
        _ => None,
    };
    let Some(finding) = failure else { return Ok(()) };
    let fix = if finding
        .step
        .and_then(|step| clean.plot.step(step))
        .is_some_and(|check| is_stored(clean, upto, check))
    {
        "It is stored, so draw it from `load()` when the page opens. If it is not meant to show then, list what is in the scenario's `kept`."
    } else {
        "Save the change, and draw the page from `load()` when it opens. If it is not meant to last, list what is in the scenario's `kept`."
    };
    let wanted = finding.expected.clone().unwrap_or_else(|| finding.message.clone());
    finding
        .recast(
            "verify/not-kept",
            format!("reopening the app loses {wanted}").replace("loses no ", "brings back "),
            fix,
        )
        .fail()
}

/// Whether what the check looks for had been saved by the end of a move.
fn is_stored(clean: &Clean, upto: usize, check: &Step) -> bool {
    let has_saved = |(this, played): (&Move, &Played)| {
        played.changes && this.expectations.iter().any(|expectation| expectation.check == *check)
    };
    match check {
        Step::Expect { expect, count, .. } => *count != Some(0) && clean.played[upto].world.holds(expect),
        Step::Control { .. } => clean.moves().iter().zip(&clean.played).any(has_saved),
        _ => false,
    }
}

async fn written(session: &mut Session, moves: &[Move]) -> Verdict<Option<Finding>> {
    let play = async {
        session.watch(&moves[0].expectations);
        session.settle_for(0.0).await?;
        session.check(&moves[0]).await?;
        for this in &moves[1..] {
            session.play(this, None).await?;
        }
        Ok(())
    };
    failure_of(play.await)
}

/// The expectations that hold nowhere that the user would look, each with the first reason why not.
pub(crate) async fn unmet(
    session: &mut Session,
    clean: &Clean,
    upto: usize,
    expectations: Vec<Expectation>,
) -> Verdict<Vec<(Expectation, String)>> {
    let mut open: Vec<_> = expectations.into_iter().map(|expectation| (expectation, String::new())).collect();
    strike(session, &mut open).await?;
    for index in (1..=upto).filter(|&index| navigates(clean, index)) {
        if !open.is_empty() && session.try_to(&clean.moves()[index].action).await? {
            strike(session, &mut open).await?;
        }
    }
    let is_hidden = |(Expectation { check, .. }, _): &(Expectation, String)| {
        matches!(check, Step::Expect { .. }) && is_stored(clean, upto, check)
    };
    // A row's own button, such as Reveal, cannot be at fault for text that is stored.
    for (expectation, _) in open.clone().iter().filter(|open| is_hidden(open)) {
        let index = move_of(clean, expectation);
        let (this, played) = (&clean.moves()[index], &clean.played[index]);
        let is_anywhere = matches!(expectation.check, Step::Expect { within: None, .. });
        let only_shows = this.is_gesture() && played.is_harmless() && !navigates(clean, index);
        if is_anywhere && only_shows && session.try_to(&this.action).await? {
            strike(session, &mut open).await?;
        }
    }
    if open.iter().any(is_hidden) {
        let controls = session.controls().await?.into_iter().filter(|control| reveals(clean, control));
        for click in controls.filter_map(|control| control.target).take(MOST_REVEALS) {
            if open.iter().any(is_hidden) && session.try_to(&Step::Click { click, repeats: false }).await? {
                strike(session, &mut open).await?;
            }
        }
    }
    // Whether a button is enabled may hang on what is in the fields, which nobody expects to be kept.
    let hangs_on_fields = |(expectation, _): &(Expectation, String)| {
        matches!(expectation.check, Step::Control { is: ControlState::Enabled | ControlState::Disabled, .. })
    };
    if !open.is_empty() && open.iter().all(hangs_on_fields) {
        for index in (1..=upto)
            .filter(|&index| clean.played[index].is_harmless() && clean.played[index].control.is_field)
        {
            session.try_to(&clean.moves()[index].action).await?;
        }
        strike(session, &mut open).await?;
    }
    Ok(open)
}

/// Takes out the expectations that hold now.
async fn strike(session: &mut Session, open: &mut Vec<(Expectation, String)>) -> Verdict {
    for (expectation, first) in std::mem::take(open) {
        if let Some(objection) = session.objection(&loosened(&expectation)).await? {
            open.push((expectation, if first.is_empty() { objection } else { first }));
        }
    }
    Ok(())
}

/// Whether the move only changes what is shown. A control in a record's row may be one that fails to save.
pub(crate) fn navigates(clean: &Clean, index: usize) -> bool {
    let (this, played) = (&clean.moves()[index], &clean.played[index]);
    let control = &played.control;
    let is_in_record = clean.data.iter().any(|text| mentions(&control.row, text));
    played.is_harmless()
        && match this.action {
            Step::Fill { .. } => is_search(control),
            Step::Select { .. } => !is_in_record,
            Step::Click { .. } => {
                !has_word(&control.name, &DESTRUCTIVE) && (!is_in_record || reveals(clean, control))
            }
            _ => false,
        }
}

/// Whether the control opens a tab, a section or a record.
fn reveals(clean: &Clean, control: &Control) -> bool {
    let opens = ["open", "view", "show", "edit", "detail", "expand", "more", "history"];
    let first_word = control.name.split(' ').next().unwrap_or_default();
    let is_title = clean.data.iter().any(|text| control.name.starts_with(text.as_str()));
    control.role == "tab"
        || matches!(control.role.as_str(), "button" | "link" | "option" | "treeitem" | "")
            && !control.disabled
            && (is_title || has_word(first_word, &opens))
}

/// An expectation in words, for a message.
pub(crate) fn wanted(expectation: &Expectation) -> String {
    describe(&expectation.check)
}
