//! Finds scenarios in an app that has none.
//!
//! The [`search`] tries each [`gesture`] that the page [`offer`]s, follows what it reveals, and keeps the
//! paths that have an effect. A path expects only what it saw, and [`certainty`] says which of its
//! failures are faults whatever the app's author meant.

mod again;
mod beat;
mod certainty;
mod explorer;
mod gesture;
mod keeping;
mod ledger;
mod offer;
mod outside;
mod project;
mod replies;
mod search;
mod unsaved;
mod values;
mod write_up;

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::json;

use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::plot::Plot;
use crate::stage::Session;
use crate::suites::Case;

#[derive(Debug, Clone, Default)]
pub(crate) struct Found {
    pub plot: Plot,
    /// Warnings about what the app does not keep, which it may well mean not to.
    pub doubts: Vec<Finding>,
    /// What the path was seen to do wrong, which no expectation can say.
    pub fault: Option<Finding>,
}

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    pub found: Vec<Found>,
    /// Whether the app hung, which leaves the session of no further use.
    pub has_hung: bool,
}

/// The same app always gives the same scenarios: every bound is a count, never a time.
pub(crate) async fn discover(session: &mut Session) -> Verdict<Discovery> {
    let (finds, has_hung) = search::search(session).await?;
    Ok(Discovery { found: write_up::scenarios(finds), has_hung })
}

/// The clean run of a found scenario, less the expectations that turn out to have held by chance.
pub(crate) async fn record(session: &mut Session, mut plot: Plot) -> Verdict<Clean> {
    loop {
        let unsteady = match Clean::record(session, plot.clone()).await {
            Err(Stop::Failed(finding)) if finding.code == "verify/expectation" => finding,
            other => return other,
        };
        // An error in the page is the better explanation.
        let Some(step) = unsteady.step.filter(|_| session.standing_findings(false).is_empty()) else {
            return unsteady.fail();
        };
        let dropped = plot.scenario.steps.remove(step);
        plot.scenario.kept.iter_mut().for_each(|kept| kept.retain(|check| *check != dropped));
        plot = Plot::found(&plot.name, plot.scenario);
        session.start_case();
    }
}

/// Fits the derived cases to found scenarios. Many of those begin alike, and a fault at a step that they
/// share is played only once.
pub(crate) fn adapt(cases: Vec<Case>, cleans: &[Rc<Clean>]) -> Vec<Case> {
    let is_all_found = cleans.iter().all(|clean| clean.plot.file.is_none());
    let mut played = HashSet::new();
    let adapted = cases.into_iter().filter_map(|case| {
        let Some(plot) = case.plot.clone() else {
            return Some(if is_all_found { certainty::weighed(case, None) } else { case });
        };
        if plot.file.is_some() {
            return Some(case);
        }
        // These go on to the scenario's end, so it matters which that is.
        let goes_on = case.suite() == "markup" || case.id.ends_with("/before");
        if let Some(steps) = case.step.and_then(|step| plot.scenario.steps.get(..=step)).filter(|_| !goes_on)
        {
            let fault = case.id.splitn(3, '/').last().unwrap_or_default().split("/with-").next();
            if !played.insert(json!([case.suite(), fault, steps]).to_string()) {
                return None;
            }
        }
        Some(certainty::weighed(case, cleans.iter().find(|clean| clean.plot.name == plot.name).cloned()))
    });
    adapted.collect()
}
