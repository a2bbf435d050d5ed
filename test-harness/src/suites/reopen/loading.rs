//! A user who acts while the first `load` is slow, or after it has failed.

use std::rc::Rc;

use opkit_sdk_schema::Step;

use super::SUITE;
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::judge::{demand_no_loss, kept, lost_typing, varied};
use crate::plot::quote;
use crate::stage::{Hold, Session};
use crate::suites::Case;

const MOST_DOCUMENTS: usize = 3;

pub(super) fn cases(clean: &Rc<Clean>) -> Vec<Case> {
    let stores = |&index: &usize| {
        clean.played[index].changes && !clean.deletes(index) && clean.moves()[index].is_input()
    };
    let typing = clean.effectful().filter(stores).find(|&index| clean.typed_for(index).next().is_some());
    let Some(index) =
        typing.or_else(|| clean.effectful().find(stores)).filter(|_| clean.played[0].effects.loads > 0)
    else {
        return Vec::new();
    };
    let mut variants = vec![("slow-load", Hold::SlowLoad, true), ("failing-load", Hold::FailingLoad, true)];
    if typing.is_some() && clean.moves()[index].typed().is_none() {
        variants.push(("slow-load-typing", Hold::SlowLoad, false));
    }
    let whole = variants.into_iter().map(|(name, hold, submits)| {
        Case::of(SUITE, clean, name, async move |session, clean| {
            play(session, clean, index, hold, submits).await
        })
    });
    // A field that keeps its text once that is saved is one that a late `load` may fill.
    let documents = clean.effectful().filter(stores).filter(|&later| {
        later > index && clean.typed_for(later).any(|text| clean.played[later].page.has_in_field(text))
    });
    let documents = documents.take(MOST_DOCUMENTS).map(|later| {
        Case::at(SUITE, clean, later, "slow-load-typing", async move |session, clean| {
            play(session, clean, later, Hold::SlowLoad, clean.moves()[later].typed().is_some()).await
        })
    });
    whole.chain(documents).collect()
}

async fn play(session: &mut Session, clean: &Clean, index: usize, hold: Hold, submits: bool) -> Verdict {
    let Some(failure) = failure_of(meddle(session, clean, index, Some(hold), submits).await)? else {
        return Ok(());
    };
    // The same actions may overwrite things in a view that loaded well, and then the load is not to blame.
    match session.experiment(async |session| meddle(session, clean, index, None, submits).await).await? {
        Some(anyway) if anyway.code == failure.code => Ok(()),
        _ => failure.at_step(clean.moves()[index].step).fail(),
    }
}

async fn meddle(
    session: &mut Session,
    clean: &Clean,
    index: usize,
    hold: Option<Hold>,
    submits: bool,
) -> Verdict {
    // The point at which the most is stored, since a scenario may end by deleting what it made.
    let fullest = clean
        .plot
        .all()
        .skip(index)
        .find(|&later| clean.deletes(later))
        .map_or(clean.last(), |later| later - 1);
    clean.play_before(session, fullest + 1).await?;
    let before = session.world().await?;
    session.attempt(&Step::Reopen { reopen: true }, &[], hold).await?.ok();
    session.settle().await?;
    if session.take.effects.loads == 0 {
        return Err(Stop::broken("the reopened page never called load()"));
    }
    let when = if hold == Some(Hold::FailingLoad) {
        "after the first load() failed"
    } else {
        "while the first load() is slow"
    };
    if hold == Some(Hold::FailingLoad) {
        session.evidence.note(crate::report::EventKind::Fault, Hold::FailingLoad.describe());
    }

    let mut typed = Vec::new();
    for acted in clean.lead_up(clean.origin(index)).start..index + usize::from(submits) {
        let action = varied(clean, acted);
        let after = &clean.played[index];
        let is_retained = |text| !submits || after.world.holds(text) || after.page.shows(text);
        let counts = clean.moves()[acted].typed().is_some_and(is_retained);
        if let (true, true, Step::Fill { with, .. }) = (session.try_to(&action).await?, counts, action) {
            typed.push(with);
        }
    }
    session.release();
    session.settle().await?;

    let stored = session.world().await?;
    if let Some(text) = lost_typing(session, &stored, typed.iter().map(String::as_str)).await? {
        let fix = "Keep the fields disabled until `load()` has answered, or leave alone a field that the user has touched.";
        let finding = Finding::new("verify/typed-text-lost", format!("text typed {when} is lost"), fix);
        return finding.expected(format!("{} in its field, or stored", quote(text))).standalone().fail();
    }
    let fix = "Allow no save before `load()` has succeeded. On a conflict, apply the change to the newer state instead of saving the old one again.";
    let loss =
        Finding::new("verify/load-race", format!("acting {when} destroys stored data"), fix).standalone();
    demand_no_loss(session, clean, [&before, &before], loss.clone()).await?;
    // The new text contains the old, so a record that took the other's place leaves no gap.
    let has_displaced = |old: &&str| {
        typed.iter().any(|new| new != old && new.contains(old) && stored.holds(new))
            && stored.occurrences(old) <= before.occurrences(old)
    };
    if let Some(old) = clean.typed_for(index).find(has_displaced).filter(|_| clean.adds(index)) {
        return loss.diff(vec![format!("- {}", quote(old))]).certain().fail();
    }
    session.reopen().await?;
    match failure_of(kept::demand(session, clean, fullest).await)? {
        Some(failure) => failure.recast("verify/not-kept", loss.message, fix).fail(),
        None => Ok(()),
    }
}
