//! Reopening while a run is under way, or after it ended with nobody watching.

use std::rc::Rc;

use super::SUITE;
use crate::clean::Clean;
use crate::finding::{Finding, Verdict};
use crate::judge::{action_of, again, demand_no_loss, kept, shortfall};
use crate::report::EventKind;
use crate::stage::{Boundary, Hold, Session};
use crate::suites::Case;

const FIX: &str = "Let the operation save its own result and redraw on the `state` event, or on opening look in `runs()` for one to follow.";

pub(super) fn cases(clean: &Rc<Clean>) -> Vec<Case> {
    let mut cases = Vec::new();
    for index in clean
        .effectful()
        .filter(|&index| !clean.played[index].is_harmless() || !kept::lasting(clean, index).is_empty())
    {
        for (name, is_watched) in [("running", true), ("unseen", false)] {
            cases.extend(clean.midst(index).map(|boundary| {
                Case::at(SUITE, clean, index, name, async move |session, clean| {
                    play(session, clean, index, boundary, is_watched).await
                })
            }));
        }
    }
    cases
}

async fn play(
    session: &mut Session,
    clean: &Clean,
    index: usize,
    boundary: Boundary,
    is_watched: bool,
) -> Verdict {
    clean.play_before(session, index).await?;
    session.play_to(&clean.moves()[index], Hold::Run(boundary, 1)).await?;
    if is_watched {
        session.reopen().await?;
    }
    session.evidence.note(
        EventKind::Fault,
        if is_watched { "let the run go on" } else { "close the view and let the run go on" },
    );
    session.release();
    session.finish_runs().await?;
    if is_watched {
        session.settle().await?
    } else {
        session.reopen().await?
    }

    let action = action_of(clean, index);
    let when =
        if is_watched { "is reopened while the run goes on" } else { "is closed until the run has ended" };
    if session.take.effects.model_calls > clean.played[index].effects.model_calls {
        let message = format!("when the view {when}, {action} calls the model again");
        return Finding::new(
            "verify/open-repeats",
            message,
            "Follow the run that `runs()` lists instead of starting another.",
        )
        .certain()
        .fail();
    }
    again::demand_single(
        clean,
        &shortfall(clean, index, &session.world().await?),
        &format!("when the view {when}, the result of {action} is stored twice"),
    )?;
    let lost = Finding::new(
        "verify/run-not-followed",
        format!("the result of {action} never shows if the view {when}"),
        FIX,
    );
    let expectations = kept::lasting(clean, index);
    if expectations.is_empty() && !clean.played[index].effects.exchanges.is_empty() {
        let after = &*clean.played[index].world;
        return demand_no_loss(session, clean, [after, after], lost).await.map(drop);
    }
    let unmet = kept::unmet(session, clean, index, expectations).await?;
    if unmet.is_empty() {
        return Ok(());
    }
    // Only what survives a plain reopen is owed.
    session.seal_evidence().await;
    clean.play_before(session, index + 1).await?;
    session.reopen().await?;
    let anyway = kept::unmet(
        session,
        clean,
        index,
        unmet.iter().map(|(expectation, _)| expectation.clone()).collect(),
    )
    .await?;
    match unmet.into_iter().find(|(expectation, _)| anyway.iter().all(|(other, _)| other != expectation)) {
        Some((expectation, objection)) => lost.expected(kept::wanted(&expectation)).seen(objection).fail(),
        None => Ok(()),
    }
}
