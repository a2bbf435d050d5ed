//! What a second view, or an agent, does while the first one's step is held.

use std::rc::Rc;

use opkit_sdk_schema::{Manifest, Step};
use serde_json::Value;

use super::{Depth, has_word, restore, varied, varied_text};
use crate::clean::{Clean, Played};
use crate::finding::Verdict;
use crate::report::EventKind;
use crate::stage::{Control, Effects, Session};
use crate::world::{Facts, Mask};

pub(crate) const FIRST_VIEW: usize = 0;
pub(crate) const SECOND_VIEW: usize = 1;

#[derive(Clone)]
pub(crate) enum Intruder {
    /// A scenario's actions, with other text, up to this move.
    Plays(Rc<Clean>, usize),
    /// It deletes the first record that it can.
    Deletes,
    /// An agent starts this operation with this input.
    Runs(String, Value),
}

impl Intruder {
    pub fn deleting(clean: &Clean, index: usize) -> Option<Self> {
        first_delete(clean, index, &clean.before(index).controls).map(|_| Self::Deletes)
    }

    /// If agents may start the move's run too. No busy flag of a page holds them back.
    pub fn agent(manifest: &Manifest, clean: &Clean, index: usize) -> Option<Self> {
        let played = &clean.played[index];
        let run = played.effects.runs.first().filter(|_| !played.is_asking)?;
        let mut input = run.input.clone();
        for member in input.as_object_mut().into_iter().flat_map(|members| members.values_mut()) {
            if let Value::String(text) = member
                && clean.typed_for(index).any(|typed| typed == text)
            {
                *text = varied_text(clean, text);
            }
        }
        // Without a text of its own, nothing would tell the agent's work from the page's.
        let is_possible = manifest.operations.get(&run.operation)?.agent && input != run.input;
        is_possible.then(|| Self::Runs(run.operation.clone(), input))
    }

    /// Whether some of the facts are text that it types.
    pub fn has_typed(&self, facts: &Facts) -> bool {
        let Self::Plays(other, last) = self else { return false };
        let mut typed = other.typed_for(*last).filter(|text| other.data.iter().any(|data| data == text));
        typed.any(|text| facts.iter().any(|(_, value)| value.contains(&varied_text(other, text))))
    }

    /// What it sets out to store once it has ticked a box.
    pub fn means_by_ticking(&self, mask: &Mask) -> Facts {
        let Self::Plays(other, last) = self else { return Facts::default() };
        let facts = |played: &Played| mask.shape(&played.world).facts();
        let gains =
            other.since_tick(*last).map(|at| facts(&other.played[at]).without(&facts(other.before(at))));
        gains.fold(Facts::default(), |all, gain| all.plus(&gain))
    }

    /// What may differ between states that both it and the clean run have had a hand in.
    pub fn mask(&self, clean: &Clean) -> Mask {
        match self {
            Self::Plays(other, _) => clean.mask.merged(&other.mask),
            Self::Deletes | Self::Runs(..) => clean.mask.clone(),
        }
    }

    /// Acts in the tab in front, while the other is at the clean run's move, and gives the effects.
    pub async fn act(&self, session: &mut Session, clean: &Clean, index: usize) -> Verdict<Effects> {
        session.take_effects();
        match self {
            Self::Plays(other, last) => {
                let own = std::mem::replace(&mut session.take.script, other.script());
                // A conversation has one turn at a time.
                let is_in_turn = clean.played[index].effects.has_turn();
                let is_action = |&index: &usize| {
                    !(matches!(other.moves()[index].action, Step::Reopen { .. } | Step::Restart { .. })
                        || is_in_turn && other.played[index].effects.has_turn())
                };
                for index in (1..=*last).filter(is_action) {
                    session.try_to(&varied(other, index)).await?;
                }
                session.take.script = own;
            }
            Self::Runs(operation, input) => {
                let own = std::mem::replace(&mut session.take.script, clean.script());
                session.evidence.note(EventKind::Fault, format!("an agent runs `{operation}`"));
                session.submit(operation, input, &[]).await?.ok();
                session.settle().await?;
                session.take.script = own;
            }
            Self::Deletes => {
                restore(session, clean, index, Depth::All).await?;
                let before = session.controls().await?;
                session.try_control(first_delete(clean, index, &before)).await?;
                if session.take.effects.saves.is_empty() {
                    let is_new = |control: &Control| before.iter().all(|old| old.target != control.target);
                    let confirms = |control: &&Control| {
                        is_new(control)
                            && has_word(&control.name, &["delete", "remove", "yes", "ok", "confirm"])
                    };
                    let now = session.controls().await?;
                    session.try_control(now.iter().find(confirms)).await?;
                }
            }
        }
        Ok(session.take_effects())
    }
}

/// The first control that deletes a record, other than one that the move deletes itself.
fn first_delete<'c>(clean: &Clean, index: usize, controls: &'c [Control]) -> Option<&'c Control> {
    let (played, deletes) = (&clean.played[index], clean.deletes(index));
    let is_spared = |control: &Control| {
        !control.looks_like(&played.control) && played.controls.iter().any(|left| left.looks_like(control))
    };
    controls.iter().find(|control| {
        let is_delete =
            !control.is_field && !control.disabled && has_word(&control.name, &["delete", "remove"]);
        is_delete && (!deletes || is_spared(control))
    })
}
