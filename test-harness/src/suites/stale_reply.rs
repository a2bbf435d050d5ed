//! The state changes while the agent's turn is held. Its late reply must not overwrite that change.

use std::rc::Rc;

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::intruder::{FIRST_VIEW, Intruder, SECOND_VIEW};
use crate::judge::{action_of, concerns_data, has_word};
use crate::report::EventKind;
use crate::stage::{Boundary, Hold, Session};
use crate::world::Facts;

const MOST_CHANGES: usize = 6;

/// Where the user is looking is not a change that a reply could be stale for.
const VIEW_WORDS: [&str; 5] = ["select", "focus", "active", "current", "last"];

const ACCEPTING: [&str; 7] = ["accept", "apply", "approve", "confirm", "use", "keep", "yes"];

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let is_by_hand = |(other, change): &(&Rc<Clean>, usize)| {
        let played = &other.played[*change];
        let follows_turn = other.played[..*change].iter().any(|earlier| earlier.effects.has_turn());
        played.changes
            && !played.effects.has_turn()
            && !(follows_turn && has_word(&played.control.name, &ACCEPTING))
    };
    let changes: Vec<_> = material.effectful().filter(is_by_hand).take(MOST_CHANGES).collect();
    let mut cases = Vec::new();
    for (clean, index) in
        material.effectful().filter(|(clean, index)| clean.played[*index].effects.has_turn())
    {
        let played = changes.iter().map(|&(other, change)| {
            (
                format!("with-{}-{}", other.plot.name, other.moves()[change].step + 1),
                Intruder::Plays(other.clone(), change),
            )
        });
        for (name, intruder) in
            played.chain(Intruder::deleting(clean, index).map(|intruder| ("delete".into(), intruder)))
        {
            cases.push(Case::at("stale-reply", clean, index, &name, async move |session, clean| {
                play(session, clean, index, &intruder).await
            }));
        }
    }
    cases
}

async fn play(session: &mut Session, clean: &Clean, index: usize, intruder: &Intruder) -> Verdict {
    let mask = intruder.mask(clean);
    let facts = async |session: &Session| -> Verdict<Facts> {
        Ok(mask.shape(&session.world().await?).facts().filter(|path, _| !has_word(path, &VIEW_WORDS)))
    };
    clean.play_before(session, index).await?;
    session.play_to(&clean.moves()[index], Hold::Run(Boundary::Model, 1)).await?;
    session.evidence.note(EventKind::Fault, "meanwhile, in a second view:");
    session.switch_to(SECOND_VIEW).await?;
    session.reopen().await?;
    let start = facts(session).await?;
    intruder.act(session, clean, index).await?;
    let changed = facts(session).await?;
    if changed == start {
        return Err(Stop::skipped("the second view could change nothing"));
    }

    session.switch_to(FIRST_VIEW).await?;
    session.settle().await?;
    session.evidence.note(EventKind::Fault, "let the reply come, in the first view");
    session.release();
    session.settle().await?;
    // A reply may be only a proposal, stored or not, until the step that accepts it.
    let mut changing = clean.plot.all().skip(index).filter(|&later| clean.played[later].changes);
    let first = changing.next().unwrap_or(index);
    let accepts = |later: &usize| first == index && has_word(&clean.played[*later].control.name, &ACCEPTING);
    let accepted = changing.next().filter(accepts).unwrap_or(first);
    for later in &clean.moves()[index + 1..=accepted] {
        session.try_to(&later.action).await?;
    }

    let end = facts(session).await?;
    let has_counted_on = |path: &str, value: &str| {
        let is_higher = |other: &str| {
            value.parse::<f64>().is_ok_and(|number| other.parse().is_ok_and(|other: f64| other > number))
        };
        !path.contains('*') && end.iter().any(|(at, other)| at == path && is_higher(other))
    };
    let lost = changed
        .without(&start)
        .shared_with(&changed.without(&end))
        .filter(|path, value| !has_counted_on(path, value));
    let own = mask
        .shape(&clean.played[accepted].world)
        .facts()
        .without(&mask.shape(&clean.before(index).world).facts());
    let revived = start.without(&changed).shared_with(&end.without(&changed)).without(&own);
    let diff = [lost.lines('-'), revived.lines('+')].concat();
    if diff.is_empty() {
        return Ok(());
    }
    let message =
        format!("the late reply to {} overwrites a change that was made meanwhile", action_of(clean, index));
    let fix = "Send a revision with the snapshot, and refuse the reply once the state has moved on; the SDK's `propose` does that.";
    let finding =
        Finding::new("verify/stale-reply", message, fix).expected("the change that was made meanwhile");
    finding.certain_if(concerns_data(clean, &diff)).diff(diff).fail()
}
