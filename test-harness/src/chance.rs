//! Keeps an app from failing by the dice that it rolls, or by the time that its user and its model take.
//!
//! Two clean runs may roll alike and always take equally long, and then a case seems to have stored the wrong
//! thing. More clean runs tell the two apart, so they are played, but only once a case has stored something else.

use std::rc::Rc;

use futures::future::join_all;

use crate::clean::Clean;
use crate::finding::failure_of;
use crate::lanes::Lanes;
use crate::report::CaseResult;
use crate::stage::Variant;
use crate::suites::Case;

const FURTHER_RUNS: u32 = 2;
const FURTHER_RUNS_WITH_DICE: u32 = 10;

/// Plays again the cases that chance may have failed. `derive` gives the cases of some clean runs.
pub(crate) async fn rule_out(
    lanes: &Lanes<'_>,
    cleans: &[Rc<Clean>],
    derive: impl Fn(&[Rc<Clean>]) -> Vec<Case>,
    results: &mut [CaseResult],
) {
    let has_diff = |case: &CaseResult| case.trace.as_ref().is_some_and(|trace| !trace.diff.is_empty());
    // A second view plays another scenario, whose accidents count as well.
    let involves = |case: &CaseResult, Clean { plot, .. }: &Clean| {
        has_diff(case)
            && (case.scenario.as_ref() == Some(&plot.name)
                || case.id.ends_with(&format!("/with-{}", plot.name)))
    };
    let mut wiser = cleans.to_vec();
    let mut suspects: Vec<_> =
        wiser.iter_mut().filter(|clean| results.iter().any(|case| involves(case, clean))).collect();
    for batch in suspects.chunks_mut(lanes.width()) {
        join_all(batch.iter_mut().map(|clean| study(lanes, clean))).await;
    }

    // Without a wider mask, a case would go the same way.
    let may_differ = |case: &CaseResult| {
        wiser.iter().zip(cleans).any(|(now, before)| now.mask != before.mask && involves(case, now))
    };
    let doubted: Vec<_> =
        results.iter().filter(|case| may_differ(case)).map(|case| case.id.clone()).collect();
    if doubted.is_empty() {
        return;
    }
    let mut cases = derive(&wiser);
    cases.retain(|case| doubted.contains(&case.id));
    for replayed in lanes.play(&cases).await {
        if let Some(result) = results.iter_mut().find(|result| result.id == replayed.id) {
            *result = replayed;
        }
    }
}

/// Widens the clean run's mask by what differs in further ones.
async fn study(lanes: &Lanes<'_>, clean: &mut Rc<Clean>) {
    let Ok(mut session) = lanes.session().await else { return };
    let clean = Rc::make_mut(clean);
    for nth in 0..if clean.rolls_dice { FURTHER_RUNS_WITH_DICE } else { FURTHER_RUNS } {
        // A scenario need not work for a slow user, who may miss a toast's Undo.
        if failure_of(clean.learn_from_another(&mut session, Variant::further(nth)).await).is_err() {
            return;
        }
    }
    lanes.put_back(session);
}
