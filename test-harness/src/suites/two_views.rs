//! A second view acts while the first one's step is held. Neither may silently undo the other.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::intruder::{FIRST_VIEW, Intruder, SECOND_VIEW};
use crate::judge::lines::Known;
use crate::judge::{Depth, action_of, concerns_data, restore};
use crate::report::EventKind;
use crate::stage::{Boundary, Effects, Hold, Session};
use crate::world::{Facts, Mask};

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for (clean, index) in material.effectful().filter(|(clean, index)| can_race(clean, *index)) {
        let Some(hold) = hold_for(clean, index) else { continue };
        let mut race = |name: &str, intruder: Intruder, hold| {
            cases.push(Case::at("two-views", clean, index, name, async move |session, clean| {
                play(session, clean, index, &intruder, hold).await
            }));
        };
        if let Some((other, last)) = partner(material, clean) {
            let (name, intruder) = (format!("with-{}", other.plot.name), Intruder::Plays(other, last));
            race(&name, intruder.clone(), hold);
            if let Some(hold) = between_loads(clean, index) {
                race(&format!("between-loads/{name}"), intruder, hold);
            }
        }
        if let Some(intruder) = Intruder::deleting(clean, index) {
            race("delete", intruder, hold);
        }
    }
    cases
}

async fn play(
    session: &mut Session,
    clean: &Clean,
    index: usize,
    intruder: &Intruder,
    hold: Hold,
) -> Verdict {
    let verdict = Race::new(clean, index, intruder).play(session, hold).await;
    match (verdict, intruder, Intruder::agent(session.app.manifest(), clean, index)) {
        (Err(Stop::Skipped(_)), Intruder::Plays(..), Some(agent)) => {
            Race::new(clean, index, &agent).play(session, hold).await
        }
        (verdict, ..) => verdict,
    }
}

/// What races with a turn is for the `stale-reply` suite.
fn can_race(clean: &Clean, index: usize) -> bool {
    clean.played[index].changes && !clean.played[index].effects.has_turn()
}

/// Between the step's reading of the state and its writing.
fn hold_for(clean: &Clean, index: usize) -> Option<Hold> {
    let effects = &clean.played[index].effects;
    let in_run =
        [Boundary::Model, Boundary::Saving].into_iter().find(|boundary| effects.count(*boundary) > 0);
    let in_page = effects.calls.iter().position(|method| method == "save").map(|nth| Hold::Call(nth + 1));
    in_run
        .map(|boundary| Hold::Run(boundary, 1))
        .or(in_page)
        .or(clean.midst(index).map(|boundary| Hold::Run(boundary, 1)))
}

/// A run that loads twice and then saves may put what it read first under the version that it read last.
fn between_loads(clean: &Clean, index: usize) -> Option<Hold> {
    let passed = &clean.played[index].effects.boundaries;
    let at = passed
        .windows(3)
        .position(|three| three == [Boundary::Loaded, Boundary::Loaded, Boundary::Saving])?;
    Some(Hold::Run(Boundary::Loaded, passed[..=at].iter().filter(|one| **one == Boundary::Loaded).count()))
}

/// Another scenario if possible, and one that stores typed text if possible.
fn partner(material: &Material, clean: &Rc<Clean>) -> Option<(Rc<Clean>, usize)> {
    let stores_text = |other: &Clean, index: usize| {
        other.typed_for(index).any(|text| other.played[index].world.holds(text))
    };
    let moves = material.effectful().filter(|(other, index)| can_race(other, *index));
    let rank = |(other, index): &(&Rc<Clean>, usize)| {
        let is_own = Rc::ptr_eq(other, clean);
        (!stores_text(other, *index), !is_own && other.plot.scenario.start.is_some(), is_own)
    };
    moves.min_by_key(rank).map(|(other, index)| (other.clone(), index))
}

struct Race<'r> {
    clean: &'r Clean,
    index: usize,
    intruder: &'r Intruder,
    mask: Mask,
}

impl<'r> Race<'r> {
    fn new(clean: &'r Clean, index: usize, intruder: &'r Intruder) -> Self {
        Self { clean, index, intruder, mask: intruder.mask(clean) }
    }

    async fn facts(&self, session: &Session) -> Verdict<Facts> {
        Ok(self.mask.shape(&session.world().await?).facts())
    }

    async fn play(&self, session: &mut Session, hold: Hold) -> Verdict {
        let (clean, index) = (self.clean, self.index);
        session.begin(&clean.plot.scenario, clean.script()).await?;
        session.switch_to(SECOND_VIEW).await?;
        session.evidence.note(EventKind::Fault, "in a second view:");
        session.reopen().await?;
        session.switch_to(FIRST_VIEW).await?;
        session.evidence.note(EventKind::Fault, "in the first view:");
        clean.play(session, 0..index).await?;
        session.play_to(&clean.moves()[index], hold).await?;
        let while_held = session.take_effects().lines;

        session.switch_to(SECOND_VIEW).await?;
        session.settle().await?;
        let start = self.facts(session).await?;
        session.evidence.note(EventKind::Fault, "meanwhile, in the second view:");
        let second = self.intruder.act(session, clean, index).await?;
        let between = self.facts(session).await?;
        if !second.any() && second.refusals.is_empty() {
            return Err(Stop::skipped("the second view is locked out, or has nothing to act on"));
        }
        session.switch_to(FIRST_VIEW).await?;
        session.evidence.note(EventKind::Fault, "let the first view's step go on");
        session.release();
        session.settle().await?;
        let first = session.take_effects();
        let end = self.facts(session).await?;

        self.judge(session, Raced { start, between, end, while_held, first, second }).await
    }

    async fn judge(&self, session: &mut Session, raced: Raced) -> Verdict {
        let (clean, index) = (self.clean, self.index);
        let Raced { start, between, end, while_held, first, second } = raced;
        let (before, after) = (
            self.mask.shape(&clean.before(index).world).facts(),
            self.mask.shape(&clean.played[index].world).facts(),
        );
        let both = between.plus(&after.without(&start)).without(&before.without(&after));
        let is_plain = matches!(self.intruder, Intruder::Deletes) || start.without(&between).is_empty();
        if end == both && is_plain && second.failures().is_empty() {
            return Ok(());
        }
        session.seal_evidence().await;
        let serial = self.in_turn(session).await?;
        let known = Known::new(clean.lines.iter().chain(&while_held).chain(&serial.lines));
        let mut owed = serial.second_first.shared_with(&serial.first_first);
        let is_first_told = !known.news(&first.lines).is_empty();
        // Either order may use up what the other keeps, as a checkout does a new item. Half of each will not do.
        let records = serial.first_first.clone().filter(|path, _| path.contains("/*"));
        let is_used_up = self.intruder.has_typed(&records) && !self.intruder.has_typed(&end);
        if is_used_up && !serial.second_first.without(&end).is_empty() {
            owed = serial.first_first.clone();
        }
        if is_first_told {
            owed = owed.shared_with(&serial.second_alone);
        }
        let is_agent = matches!(self.intruder, Intruder::Runs(..));
        if is_agent && !second.failures().is_empty() || !known.news(&second.lines).is_empty() {
            owed = owed.shared_with(&after);
        }
        // In turn, a second click undoes a box that both views, at once, meant to tick.
        if clean.since_tick(index).next().is_some() {
            let meant = self.intruder.means_by_ticking(&self.mask);
            owed = owed.filter(|path, value| {
                !meant.iter().any(|(at, set)| {
                    at == path && matches!((set, value), ("true", "false") | ("false", "true"))
                })
            });
        }
        let action = action_of(clean, index);
        let fix = "Apply each change to the state as it is at the moment of saving (`context.update`, the SDK's `store.update`), \
                   or tell the user when a save is refused.";
        let lost = owed.without(&end).lines('-');
        if !lost.is_empty() && (!is_agent || concerns_data(clean, &lost)) {
            let other = if is_agent { "an agent" } else { "a second view" };
            let message =
                format!("a change is lost without a word when {other} acts while {action} is pending");
            let finding = Finding::new("verify/lost-update", message, fix)
                .expected("the state of doing both in turn, or a visible refusal");
            return finding.certain_if(concerns_data(clean, &lost)).diff(lost).fail();
        }
        let left_over = end.without(&serial.second_first).shared_with(&end.without(&serial.first_first));
        let revived = start.absent_from(&between).shared_with(&left_over).lines('+');
        let spared = before.absent_from(&after).shared_with(&left_over).lines('+');
        if clean.deletes(index) && !is_first_told && concerns_data(clean, &spared) {
            let message = format!("{action} leaves its record there when another view acts meanwhile");
            let fix =
                "Find the record by an id of its own, not by its place in a list that may have changed.";
            return Finding::new("verify/lost-update", message, fix).diff(spared).fail();
        }
        if concerns_data(clean, &revived) {
            let message = format!("{action} brings back a record that another view has deleted");
            return Finding::new("verify/lost-update", message, fix)
                .expected("deleted records stay deleted")
                .diff(revived)
                .fail();
        }
        Ok(())
    }

    /// Does both in turn, in either order, each in a view that is up to date.
    async fn in_turn(&self, session: &mut Session) -> Verdict<Serial> {
        let (clean, index) = (self.clean, self.index);
        let origin = clean.origin(index);
        let mut serial = Serial::default();
        session.begin(&clean.plot.scenario, clean.script()).await?;
        clean.play(session, 0..origin).await?;
        session.reopen().await?;
        serial.lines.extend(self.intruder.act(session, clean, index).await?.lines);
        serial.second_alone = self.facts(session).await?;
        session.reopen().await?;
        restore(session, clean, origin, Depth::All).await?;
        for this in &clean.moves()[origin..=index] {
            session.try_to(&this.action).await?;
        }
        serial.lines.extend(session.take_effects().lines);
        serial.second_first = self.facts(session).await?;

        session.begin(&clean.plot.scenario, clean.script()).await?;
        clean.play(session, 0..index + 1).await?;
        session.reopen().await?;
        serial.lines.extend(self.intruder.act(session, clean, index).await?.lines);
        serial.first_first = self.facts(session).await?;
        Ok(serial)
    }
}

/// The state before the second view acted, after it, and at the end; and what each view did meanwhile.
struct Raced {
    start: Facts,
    between: Facts,
    end: Facts,
    while_held: BTreeSet<String>,
    first: Effects,
    second: Effects,
}

#[derive(Default)]
struct Serial {
    second_alone: Facts,
    second_first: Facts,
    first_first: Facts,
    lines: Vec<String>,
}
