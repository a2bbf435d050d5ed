//! Keeps an app from failing by the dice that it rolls, or by the time that its user takes.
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

/// Page time that a slow user adds to each step, in milliseconds: enough to change seconds, then minutes.
const PAUSES: [f64; 2] = [1500.0, 23_000.0];
/// With the first two, a tossed coin lands alike in all of them once in 2,048 times.
const RUNS_WITH_DICE: usize = 10;
/// A roll so rare that no clean run saw it will hardly come up in a case and in each of its replays.
const REPLAYS_WITH_DICE: usize = 2;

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

    // A page's dice are seeded, so without a wider mask its case would go the same way. Python's are not.
    let may_differ = |case: &CaseResult| {
        let mut pairs = wiser.iter().zip(cleans).filter(|(now, _)| involves(case, now));
        pairs.any(|(now, before)| now.mask != before.mask || lanes.app.backend_rolls_dice)
    };
    let doubted: Vec<_> =
        results.iter().filter(|case| may_differ(case)).map(|case| case.id.clone()).collect();
    if doubted.is_empty() {
        return;
    }
    let mut cases = derive(&wiser);
    for _ in 0..if lanes.app.backend_rolls_dice { REPLAYS_WITH_DICE } else { 1 } {
        let still_differs =
            |case: &Case| results.iter().any(|result| result.id == case.id && has_diff(result));
        cases.retain(|case| doubted.contains(&case.id) && still_differs(case));
        for replayed in lanes.play(&cases).await {
            if let Some(result) = results.iter_mut().find(|result| result.id == replayed.id) {
                *result = replayed;
            }
        }
    }
}

/// Widens the clean run's mask by what differs in further ones.
async fn study(lanes: &Lanes<'_>, clean: &mut Rc<Clean>) {
    let Ok(mut session) = lanes.session().await else { return };
    let clean = Rc::make_mut(clean);
    for nth in 0..if clean.rolls_dice { RUNS_WITH_DICE } else { PAUSES.len() } {
        let variant = Variant { number: 2 + nth as u32, pause: PAUSES.get(nth).copied().unwrap_or_default() };
        // A scenario need not work for a slow user, who may miss a toast's Undo.
        if failure_of(clean.learn_from_another(&mut session, variant).await).is_err() {
            return;
        }
    }
    lanes.put_back(session);
}
