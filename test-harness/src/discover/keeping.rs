//! A found scenario's `kept`: what a reopened view was seen to keep, and what it plainly owes and does not.

use std::collections::HashSet;

use opkit_sdk_schema::Step;

use super::again::Recurrence;
use super::beat::Beat;
use super::explorer::Explorer;
use super::gesture::{click, gestures};
use super::offer::Purpose;
use crate::finding::{Finding, Verdict};
use crate::plot::{describe, quote};

const MOST_CLICKS: usize = 20;

#[derive(Debug, Clone, Default)]
pub(super) struct Keeping {
    pub kept: Vec<Step>,
    /// Whether `kept` has something that the app lost.
    pub fails: bool,
    pub doubts: Vec<Finding>,
}

struct Claim<'b> {
    check: Step,
    beat: &'b Beat,
}

impl Claim<'_> {
    /// The text that must show somewhere, wherever that is.
    fn text(&self) -> Option<&str> {
        match &self.check {
            Step::Expect { expect, within: None, count: None } => Some(expect),
            _ => None,
        }
    }

    /// Whether any user would call it a fault if a reopened view lacked this.
    fn is_owed(&self, tip: &Beat, recurrence: Recurrence) -> bool {
        let (beat, scene) = (self.beat, &tip.scene);
        let is_tip = beat.id == tip.id;
        let Some(text) = self.text() else {
            // A list from which one adds things may well go back to its first entry.
            let adds = matches!(self.check, Step::Expect { within: Some(_), .. }) && beat.reveals();
            return is_tip && !adds;
        };
        let Some(typist) = tip.typist(text) else {
            // An answer about typed text may be stored only as a cache.
            let is_reply = beat.replies().iter().any(|reply| reply == text);
            let is_prompted = beat.stretch().iter().any(|part| part.typed().next().is_some());
            return is_tip && is_reply && !is_prompted && scene.stores(text);
        };
        let is_in_list =
            scene.displays(text) && tip.neighbour(text).is_some_and(|other| scene.displays(other));
        let saves =
            beat.offer().is_some_and(|offer| offer.says(&["save"]) || offer.control.kind == "textarea");
        if beat.has_effect() || !beat.lands() {
            let is_document = is_tip && recurrence == Recurrence::Replaces && saves && scene.stores(text);
            is_document || is_in_list && typist.markers.iter().any(|marker| scene.stores(marker))
        } else {
            is_tip && (is_in_list || beat.removed().next().is_some())
        }
    }

    fn doubt(&self) -> Option<Finding> {
        let is_reply = self.beat.replies().iter().any(|reply| Some(reply.as_str()) == self.text());
        let action = describe(self.beat.steps.last().filter(|_| is_reply)?);
        let fix = "If it is meant to last, save it and draw it from `load()`. \
                   Otherwise say so with a scenario of your own: `--save-scenarios` writes one.";
        let message = format!("the model's answer to {action} is gone after reopening");
        Some(
            Finding::new("verify/not-kept", message, fix)
                .expected(quote(self.text()?))
                .warning()
                .standalone(),
        )
    }
}

pub(super) async fn keeping(
    explorer: &mut Explorer<'_>,
    tip: &Beat,
    recurrence: Recurrence,
) -> Verdict<Keeping> {
    let mut keeping = Keeping::default();
    if !explorer.go_to(tip, &tip.model).await? {
        return Ok(keeping);
    }
    explorer.stray();
    let mut open: Vec<Claim> = Vec::new();
    for beat in tip.path() {
        let receipt = beat.receipt();
        for check in beat.checks.iter().filter(|check| Some(*check) != receipt.as_ref()) {
            let is_lasting = match check {
                Step::Expect { count: None, within: None, .. } => true,
                Step::Expect { .. } | Step::Control { .. } => beat.has_effect() || beat.id == tip.id,
                _ => false,
            };
            let is_new = open.iter().all(|claim| claim.check != *check);
            if is_lasting && is_new && explorer.session.objection(check).await?.is_none() {
                open.push(Claim { check: check.clone(), beat });
            }
        }
    }
    if open.is_empty() {
        return Ok(keeping);
    }
    explorer.session.reopen().await?;

    // An absence or a control's state means something only in the place where it was seen.
    let (mut texts, mut placed): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|claim| claim.text().is_some());
    strike(explorer, &mut texts, &mut Vec::new(), &mut keeping.kept).await?;
    let mut way = Vec::new();
    let is_in_place = !keeping.kept.is_empty() && texts.is_empty();
    for beat in tip.path().into_iter().filter(|beat| navigates(beat)) {
        let is_needed = !is_in_place || !all_hold(explorer, &placed).await?;
        if let Some(step) = beat.steps.last().filter(|_| is_needed)
            && explorer.session.try_to(step).await?
        {
            way.push(step.clone());
            strike(explorer, &mut texts, &mut way, &mut keeping.kept).await?;
        }
    }
    strike(explorer, &mut placed, &mut way, &mut keeping.kept).await?;
    let mut lost = Vec::new();
    for claim in placed.into_iter().filter(|claim| claim.is_owed(tip, recurrence)) {
        let is_findable = match claim.beat.steps.last() {
            Some(step) if !matches!(claim.check, Step::Expect { count: Some(0), .. }) => {
                explorer.session.control_for(step).await?.is_some()
            }
            _ => true,
        };
        lost.extend(is_findable.then_some(claim));
    }
    let (mut owed, others): (Vec<_>, Vec<_>) =
        texts.into_iter().partition(|claim| claim.is_owed(tip, recurrence));
    let is_unstored =
        |claim: &&Claim| claim.beat.id == tip.id && !claim.text().is_some_and(|t| tip.scene.stores(t));
    keeping.doubts.extend(others.iter().filter(is_unstored).find_map(Claim::doubt));
    if lost.is_empty() {
        look_around(explorer, tip, &mut owed, way.clone(), &mut keeping.kept).await?;
        lost = owed;
    }
    if let Some(claim) = lost.into_iter().next() {
        keeping.kept.extend(way.into_iter().chain([claim.check]));
        keeping.fails = true;
    }
    Ok(keeping)
}

/// Whether the beat only changed what is shown.
fn navigates(beat: &Beat) -> bool {
    let is_reading = !beat.changes && beat.effects.model_calls + beat.effects.interventions == 0;
    beat.gesture.as_ref().is_some_and(|gesture| {
        let is_a_mark = gesture.offer.is_toggle() && gesture.offer.is_in_record;
        let is_passing = beat.scene.offers.iter().any(|offer| offer.is_in_dialog) || beat.scene.is_asking;
        (is_reading && beat.download.is_none() || gesture.offer.control.role == "tab")
            && !(gesture.enters() || beat.destroys() || is_a_mark || is_passing)
    })
}

async fn all_hold(explorer: &mut Explorer<'_>, claims: &[Claim<'_>]) -> Verdict<bool> {
    for claim in claims {
        if explorer.session.objection(&claim.check).await?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Moves the claims that hold now to `kept`, after the steps that led here.
async fn strike(
    explorer: &mut Explorer<'_>,
    open: &mut Vec<Claim<'_>>,
    way: &mut Vec<Step>,
    kept: &mut Vec<Step>,
) -> Verdict {
    for claim in std::mem::take(open) {
        if explorer.session.objection(&claim.check).await?.is_some() {
            open.push(claim);
        } else {
            kept.extend(way.drain(..).chain([claim.check]));
        }
    }
    Ok(())
}

/// Works every control that deletes nothing, in case the texts are only out of sight.
async fn look_around(
    explorer: &mut Explorer<'_>,
    tip: &Beat,
    open: &mut Vec<Claim<'_>>,
    mut way: Vec<Step>,
    kept: &mut Vec<Step>,
) -> Verdict {
    let (mut tried, mut found) = (HashSet::new(), Vec::new());
    let mut scene = explorer.look(tip).await?;
    let stored = scene.world.clone();
    while !open.is_empty() && tried.len() < MOST_CLICKS {
        let mut untried = gestures(&scene.offers).into_iter().filter(|gesture| {
            let offer = &gesture.offer;
            matches!(offer.purpose, Purpose::Click | Purpose::Select)
                && !gesture.enters()
                && !gesture.destroys()
        });
        let Some(gesture) = untried.find(|gesture| tried.insert(gesture.identity())) else { break };
        let choose = |with: &String| Step::Select { select: gesture.offer.target(), with: with.clone() };
        let steps = match gesture.offer.purpose {
            Purpose::Select => gesture.offer.wishes.options.iter().take(MOST_CLICKS).map(choose).collect(),
            _ => vec![click(&gesture.offer)],
        };
        for step in steps {
            if !open.is_empty() && explorer.session.try_to(&step).await? {
                way.push(step);
                strike(explorer, open, &mut way, &mut found).await?;
            }
        }
        scene = explorer.look(tip).await?;
    }
    // A way that changed the data shows that nothing is lost, but is not one to take again.
    if open.is_empty() && scene.world == stored {
        kept.append(&mut found);
    }
    Ok(())
}
