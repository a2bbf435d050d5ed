//! The clean run: a scenario played undisturbed, and what each of its moves did.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use opkit_sdk_schema::Step;

use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::plot::{Expectation, Move, Pace, Plot};
use crate::stage::{Boundary, Control, Effects, Exchange, Script, Session, Snapshot, Variant};
use crate::world::{Mask, Shape, World, texts, without_times};

/// Shorter texts turn up by chance.
const SHORTEST_MARKER: usize = 3;

/// A move as the clean run played it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Played {
    /// What it acted on, as that was beforehand.
    pub control: Control,
    pub effects: Effects,
    /// Whether it changed the state or the files, other than their times.
    pub changes: bool,
    /// The rest is as things stood once the move had settled.
    pub world: Rc<World>,
    pub page: Snapshot,
    pub controls: Vec<Control>,
    /// What it acted on, if that is still there.
    pub control_after: Option<Control>,
    /// The values in the page's `localStorage`.
    pub web_storage: String,
    /// Whether a run waits for an answer.
    pub is_asking: bool,
    /// The expectations, of this move and earlier ones, that have held ever since their own.
    pub holding: Vec<Expectation>,
}

impl Played {
    pub fn stays_usable(&self) -> bool {
        self.control_after.as_ref().is_some_and(|control| !control.disabled)
    }

    /// Whether it can be replayed to get back to a place in the app.
    pub fn is_harmless(&self) -> bool {
        !self.changes
            && self.effects.model_calls + self.effects.interventions + self.effects.sent.len() == 0
            && !self.is_asking
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Clean {
    pub plot: Plot,
    /// One for each of the plot's moves.
    pub played: Vec<Played>,
    pub mask: Mask,
    pub exchanges: Rc<[Exchange]>,
    /// Every line that a clean run showed.
    pub lines: BTreeSet<String>,
    /// Texts that are the user's data: typed, given by the model, or there from the start.
    pub data: Vec<String>,
    /// Whether what its steps store may be up to chance.
    pub rolls_dice: bool,
}

impl Clean {
    /// Plays the plot twice, the second time with one more open, and learns what may differ.
    pub async fn record(session: &mut Session, plot: Plot) -> Verdict<Self> {
        let (plot, played) = find_pace(session, plot).await?;
        let exchanges: Rc<[_]> = played.iter().flat_map(|played| played.effects.exchanges.clone()).collect();
        session.begin(&plot.scenario, Script::new(&plot.scenario, exchanges.clone())).await?;
        session.take.variant = Variant::OPPOSITE;
        session.reopen().await?;
        let mut second = Vec::new();
        // What one more open breaks is for the `reopen` suite to find, and to explain.
        if failure_of(observe(session, &plot, &mut second, false).await)?.is_some() {
            second.clear();
            session.begin(&plot.scenario, Script::new(&plot.scenario, exchanges.clone())).await?;
            session.take.variant = Variant::OPPOSITE;
            observe(session, &plot, &mut second, false).await?;
        }

        let ticking: Vec<_> =
            played.iter().filter(|played| played.effects.is_restless).filter_map(last_two_saves).collect();
        let twins = played.iter().zip(&second).map(|(first, second)| (&*first.world, &*second.world));
        let mask =
            Mask::default().widened(twins.chain(ticking.iter().map(|(earlier, later)| (earlier, later))));
        let lines = played.iter().chain(&second).flat_map(|played| played.effects.lines.clone()).collect();
        let typed = plot.moves.iter().filter_map(Move::typed).map(Into::into);
        let replies = exchanges.iter().flat_map(|exchange| texts(&exchange.parsed()));
        let start = plot.scenario.start.iter().flat_map(|start| texts(&start.value));
        let data =
            typed.chain(replies).chain(start).filter(|text| text.trim().chars().count() >= SHORTEST_MARKER);
        let data = data.collect::<BTreeSet<_>>().into_iter().collect();
        let rolls_dice = played[1..].iter().any(|played| played.effects.rolls > 0);
        Ok(Self { plot, played, mask, exchanges, lines, data, rolls_dice })
    }

    /// Plays the plot once more with other dice and pauses, and learns what else may differ.
    pub async fn learn_from_another(&mut self, session: &mut Session, variant: Variant) -> Verdict {
        session.begin(&self.plot.scenario, self.script()).await?;
        session.take.variant = variant;
        let mut other = Vec::new();
        let verdict = observe(session, &self.plot, &mut other, false).await;
        let twins = self.played.iter().zip(&other).map(|(first, other)| (&*first.world, &*other.world));
        self.mask = self.mask.clone().widened(twins);
        verdict
    }

    pub fn moves(&self) -> &[Move] {
        &self.plot.moves
    }

    pub fn last(&self) -> usize {
        self.played.len() - 1
    }

    /// Whether the move is an action with effects that cases can be derived for.
    pub fn is_effectful(&self, index: usize) -> bool {
        let is_calm = |index: usize| self.moves()[index].pace != Pace::Hurried;
        let is_action = !matches!(self.moves()[index].action, Step::Reopen { .. } | Step::Restart { .. });
        is_action && self.played[index].effects.any() && is_calm(index) && is_calm(index - 1)
    }

    pub fn effectful(&self) -> impl Iterator<Item = usize> {
        self.plot.all().filter(|&index| self.is_effectful(index))
    }

    /// The harmless moves that directly lead up to a move.
    pub fn lead_up(&self, index: usize) -> Range<usize> {
        let is_break =
            |&earlier: &usize| !self.played[earlier].is_harmless() || !self.moves()[earlier].is_input();
        (0..index).rfind(is_break).map_or(0, |last| last + 1)..index
    }

    /// The move that started the run which this one answers, or else this one.
    pub fn origin(&self, index: usize) -> usize {
        if self.played[index].effects.interventions == 0 {
            return index;
        }
        (0..index).rfind(|&earlier| !self.played[earlier].is_asking).map_or(index, |calm| calm + 1)
    }

    /// The move that gives the last answer to the run that asks after this one, or else this one.
    pub fn conclusion(&self, index: usize) -> usize {
        let calm = (index..self.played.len()).find(|&later| !self.played[later].is_asking);
        calm.filter(|&calm| self.played[calm].effects.interventions > 0 && self.is_effectful(calm))
            .unwrap_or(index)
    }

    pub fn before(&self, index: usize) -> &Played {
        &self.played[index.saturating_sub(1)]
    }

    pub fn shape_before(&self, index: usize) -> Shape {
        self.mask.shape(&self.before(index).world)
    }

    pub fn shape_after(&self, index: usize) -> Shape {
        self.mask.shape(&self.played[index].world)
    }

    /// Whether the move stores one record more.
    pub fn adds(&self, index: usize) -> bool {
        self.shape_before(index).is_outgrown_by(&self.shape_after(index))
    }

    /// Whether the move takes stored data away.
    pub fn deletes(&self, index: usize) -> bool {
        let before = &self.before(index).world;
        !before.lost(&self.played[index].world, before, &[]).is_empty()
            || self.shape_after(index).is_outgrown_by(&self.shape_before(index))
    }

    /// The moves up to this one, from the first that works a control that is on or off.
    pub fn since_tick(&self, index: usize) -> impl Iterator<Item = usize> {
        (0..=index).skip_while(|&earlier| self.played[earlier].control.checked.is_none())
    }

    /// The texts typed in the lead-up to a move, or by the move itself.
    pub fn typed_for(&self, index: usize) -> impl Iterator<Item = &str> {
        self.moves()[self.lead_up(self.origin(index)).start..=index].iter().filter_map(Move::typed)
    }

    pub fn model_calls_before(&self, index: usize) -> usize {
        self.played[..index].iter().map(|played| played.effects.exchanges.len()).sum()
    }

    /// A boundary at which the move's run is in the midst of its work.
    pub fn midst(&self, index: usize) -> Option<Boundary> {
        let effects = &self.played[index].effects;
        [Boundary::Model, Boundary::Accepted].into_iter().find(|boundary| effects.count(*boundary) > 0)
    }

    pub fn script(&self) -> Script {
        Script::new(&self.plot.scenario, self.exchanges.clone())
    }

    /// Plays the scenario from fresh data, up to but without the move `end`.
    pub async fn play_before(&self, session: &mut Session, end: usize) -> Verdict {
        session.begin(&self.plot.scenario, self.script()).await?;
        self.play(session, 0..end).await
    }

    /// Plays moves, and forgets their effects.
    pub async fn play(&self, session: &mut Session, moves: Range<usize>) -> Verdict {
        for index in moves {
            session.take_effects();
            session.play(&self.moves()[index], self.moves().get(index + 1)).await?;
        }
        session.take_effects();
        Ok(())
    }
}

fn last_two_saves(played: &Played) -> Option<(World, World)> {
    let [earlier, later] = played.effects.saves.last_chunk()?;
    Some((World::of_state(earlier.clone()), World::of_state(later.clone())))
}

/// Plays the plot with each move settled. Where that outlasts what the next step is after, it goes faster.
async fn find_pace(session: &mut Session, mut plot: Plot) -> Verdict<(Plot, Vec<Played>)> {
    let mut furthest: Option<(usize, Finding)> = None;
    loop {
        let mut played = Vec::new();
        session.begin(&plot.scenario, Script::new(&plot.scenario, Rc::default())).await?;
        let Some(finding) = failure_of(observe(session, &plot, &mut played, true).await)? else {
            return Ok((plot, played));
        };
        let failed = played.len();
        if let Some((_, earlier)) = furthest.filter(|(reached, _)| failed <= *reached) {
            return earlier.fail();
        }
        session.seal_evidence().await;
        if finding.code == "verify/target" {
            let busy =
                (1..failed).rfind(|&index| played[index].effects.any()).unwrap_or(failed.saturating_sub(1));
            plot.moves[busy..failed].iter_mut().for_each(|hurried| hurried.pace = Pace::Hurried);
        } else if finding.code == "verify/expectation" && session.take.effects.any() {
            plot.moves[failed].pace = Pace::Watchful;
        } else {
            return Err(Stop::from(finding));
        }
        furthest = Some((failed, finding));
    }
}

async fn observe(session: &mut Session, plot: &Plot, played: &mut Vec<Played>, in_detail: bool) -> Verdict {
    let mut world = Rc::new(session.world().await?);
    let mut holding = Vec::new();
    session.take_effects();
    for (index, this) in plot.moves.iter().enumerate() {
        let control = session.play(this, plot.moves.get(index + 1)).await?.control;
        let mut effects = session.take_effects();
        if index == 0 {
            // What an app runs as it opens, it runs unasked.
            effects.polls = effects.runs.len();
        }
        let before = world.clone();
        if !effects.calls.is_empty() || !effects.boundaries.is_empty() {
            world = Rc::new(session.world().await?);
        }
        let changes = without_times(before.value()) != without_times(world.value());
        let (mut controls, mut control_after, mut web_storage) = Default::default();
        if in_detail {
            holding.extend(this.expectations.iter().cloned());
            for expectation in std::mem::take(&mut holding) {
                if session.objection(&expectation.check).await?.is_none() {
                    holding.push(expectation);
                }
            }
            controls = session.controls().await?;
            control_after = session.control_for(&this.action).await?;
            web_storage = session.probe("webStorage()").await?;
        }
        let (page, is_asking) = (session.take.page.clone(), session.is_asking());
        played.push(Played {
            control,
            effects,
            changes,
            world: world.clone(),
            page,
            controls,
            control_after,
            web_storage,
            is_asking,
            holding: holding.clone(),
        });
    }
    Ok(())
}
