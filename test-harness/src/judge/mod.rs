//! The rules that several suites share.

pub(crate) mod again;
pub(crate) mod intruder;
pub(crate) mod kept;
pub(crate) mod lines;

use opkit_sdk_schema::Step;

use crate::clean::Clean;
use crate::finding::{Finding, Verdict};
use crate::plot::describe;
use crate::stage::Session;
use crate::world::{Shortfall, World, mentions};

/// Whether the name has one of these words, or a word that begins so.
pub(crate) fn has_word(name: &str, words: &[&str]) -> bool {
    let name = name.to_lowercase();
    name.split(|letter: char| !letter.is_alphanumeric())
        .any(|word| words.iter().any(|start| word.starts_with(start)))
}

pub(crate) const DESTRUCTIVE: [&str; 7] =
    ["delete", "remove", "clear", "discard", "reset", "revert", "defaults"];

pub(crate) const SAVING: [&str; 4] = ["save", "apply", "submit", "commit"];

/// A move's action within a sentence, such as `clicking "Add"`.
pub(crate) fn action_of(clean: &Clean, index: usize) -> String {
    let action = describe(&clean.moves()[index].action);
    action.replacen(' ', if action.starts_with("run") { "ning " } else { "ing " }, 1)
}

/// The action with other text, if it types free text.
pub(crate) fn varied(clean: &Clean, index: usize) -> Step {
    match &clean.moves()[index].action {
        Step::Fill { fill, with } => Step::Fill { fill: fill.clone(), with: varied_text(clean, with) },
        other => other.clone(),
    }
}

/// The new text contains the old, so that overwriting one with the other loses nothing.
fn varied_text(clean: &Clean, text: &str) -> String {
    let is_free = text.contains(char::is_alphabetic)
        && !text.contains(['@', '/'])
        && !clean.plot.scenario.project.contains_key(text);
    if is_free { format!("{text} again") } else { text.to_owned() }
}

/// How much of the scenario to replay in order to get back to a place in a reopened view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// The harmless moves since the last one that was not.
    LeadUp,
    /// Every harmless move, such as the choice of a tab at the very start.
    All,
}

/// Replays the harmless moves before a move, as far as they can be.
pub(crate) async fn restore(session: &mut Session, clean: &Clean, index: usize, depth: Depth) -> Verdict {
    let lead_up = clean.lead_up(index);
    for earlier in if depth == Depth::All { 1..index } else { lead_up.clone() } {
        let (this, played) = (&clean.moves()[earlier], &clean.played[earlier]);
        // Text that has since left its field must not come back.
        let is_spent = this
            .typed()
            .is_some_and(|text| !lead_up.contains(&earlier) && !clean.before(index).page.has_in_field(text));
        if !played.is_harmless() || !this.is_input() || is_spent {
            continue;
        }
        // A second click would untick a box that is already as the move left it.
        let was =
            played.control.checked.filter(|_| matches!(played.control.role.as_str(), "checkbox" | "switch"));
        if was.is_none() || session.control_for(&this.action).await?.is_some_and(|now| now.checked == was) {
            session.try_to(&this.action).await?;
        }
    }
    Ok(())
}

/// How a state falls short of what the move leaves in a clean run.
pub(crate) fn shortfall(clean: &Clean, index: usize, world: &World) -> Shortfall {
    let origin = clean.origin(index);
    let saves = clean.played[origin..=index].iter().flat_map(|played| &played.effects.saves);
    let midway: Vec<_> = saves.map(|saved| clean.mask.shape(&World::of_state(saved.clone()))).collect();
    let (seen, before, after) =
        (clean.mask.shape(world), clean.shape_before(origin), clean.shape_after(index));
    // A step that only takes something away would otherwise lack nothing even before it is done.
    if seen == before {
        return Shortfall { missing: after.diff(&seen), duplicates: Vec::new() };
    }
    let mut short = Shortfall::of(&seen, &before, &midway, &after);
    // Where the clean run passed through this very state, an extra record has yet to go and is no twin.
    if midway.contains(&seen) {
        short.missing.append(&mut short.duplicates);
    }
    short
}

/// Whether a line of a diff has some of the user's data in it.
pub(crate) fn concerns_data(clean: &Clean, lines: &[String]) -> bool {
    let start = |text: &String| text.chars().take(40).collect::<String>();
    lines.iter().any(|line| clean.data.iter().any(|text| line.contains(&start(text))))
}

/// The first of the typed texts that is not stored, not shown and in no field, even one out of sight.
pub(crate) async fn lost_typing<'t>(
    session: &mut Session,
    stored: &World,
    typed: impl IntoIterator<Item = &'t str>,
) -> Verdict<Option<&'t str>> {
    let fields: Vec<String> = session.probe("fieldValues()").await?;
    let is_there = |text| {
        stored.holds(text)
            || session.take.page.shows(text)
            || fields.iter().any(|value| mentions(value, text))
    };
    Ok(typed.into_iter().find(|text| !is_there(text)))
}

/// Fails if `before` had data that is gone now, unless `spared` lacks it too.
pub(crate) async fn demand_no_loss(
    session: &Session,
    clean: &Clean,
    [before, spared]: [&World; 2],
    finding: Finding,
) -> Verdict<World> {
    let now = session.world().await?;
    let losses = before.lost(&now, spared, &clean.data);
    if losses.is_empty() {
        return Ok(now);
    }
    finding
        .expected("everything that was stored is still stored")
        .certain_if(concerns_data(clean, &losses))
        .diff(losses)
        .fail()
}
