//! What a second view does while the first one's step is held.

use std::rc::Rc;

use opkit_sdk_schema::Step;

use super::{Depth, has_word, restore, varied};
use crate::clean::Clean;
use crate::finding::Verdict;
use crate::stage::{Control, Effects, Session};
use crate::world::Mask;

pub(crate) const FIRST_VIEW: usize = 0;
pub(crate) const SECOND_VIEW: usize = 1;

#[derive(Clone)]
pub(crate) enum Intruder {
    /// A scenario's actions, with other text, up to this move.
    Plays(Rc<Clean>, usize),
    /// It deletes the first record that it can.
    Deletes,
}

impl Intruder {
    /// If there is something to delete before the move, other than what the move deletes itself.
    pub fn deleting(clean: &Clean, index: usize) -> Option<Self> {
        (clean.before(index).controls.iter().any(is_delete) && !clean.deletes(index)).then_some(Self::Deletes)
    }

    /// What may differ between states that both it and the clean run have had a hand in.
    pub fn mask(&self, clean: &Clean) -> Mask {
        match self {
            Self::Plays(other, _) => clean.mask.merged(&other.mask),
            Self::Deletes => clean.mask.clone(),
        }
    }

    /// Acts in the tab in front, while the other is at the clean run's move, and gives the effects.
    pub async fn act(&self, session: &mut Session, clean: &Clean, index: usize) -> Verdict<Effects> {
        session.take_effects();
        match self {
            Self::Plays(other, last) => {
                let own = std::mem::replace(&mut session.take.script, other.script());
                let is_action = |&index: &usize| {
                    !matches!(other.moves()[index].action, Step::Reopen { .. } | Step::Restart { .. })
                };
                for index in (1..=*last).filter(is_action) {
                    session.try_to(&varied(other, index)).await?;
                }
                session.take.script = own;
            }
            Self::Deletes => {
                restore(session, clean, index, Depth::All).await?;
                let before = session.controls().await?;
                session.try_control(before.iter().find(|control| is_delete(control))).await?;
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

fn is_delete(control: &Control) -> bool {
    !control.is_field && !control.disabled && has_word(&control.name, &["delete", "remove"])
}
