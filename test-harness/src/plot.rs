//! A scenario as it is played: each action with the expectations that follow it.

use std::ops::Range;

use opkit_sdk_schema::words::shorten;
use opkit_sdk_schema::{Position, Scenario, ScenarioFile, Step, Target};
use serde_json::json;

#[derive(Debug, Clone, Default)]
pub(crate) struct Plot {
    pub name: String,
    pub scenario: Scenario,
    /// Its file, unless it was discovered.
    pub file: Option<String>,
    /// Where each step stands in the file; those of `kept` follow.
    pub positions: Vec<Position>,
    /// The first is the opening of the app.
    pub moves: Vec<Move>,
}

/// How long to let a move go on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Pace {
    #[default]
    Settled,
    /// Its runs go a message at a time, so that a page which polls sees each stage.
    Watchful,
    /// The next move comes as soon as it can, as a click on Cancel or on a toast's Undo must.
    Hurried,
}

#[derive(Debug, Clone)]
pub(crate) struct Move {
    /// The action's index among the scenario's steps.
    pub step: usize,
    pub action: Step,
    pub expectations: Vec<Expectation>,
    pub pace: Pace,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Expectation {
    pub step: usize,
    pub check: Step,
}

impl Plot {
    pub fn written(file: &ScenarioFile) -> Self {
        let positions = [&file.step_positions[..], &file.kept_positions].concat();
        Self { file: Some(file.file.clone()), positions, ..Self::found(&file.name, file.scenario.clone()) }
    }

    /// A scenario that nobody wrote, so that its intent is unknown.
    pub fn found(name: &str, scenario: Scenario) -> Self {
        let moves = moves(&scenario.steps, 0);
        Self { name: name.to_owned(), scenario, file: None, positions: Vec::new(), moves }
    }

    /// The author's `kept`, if any. Its steps are numbered on from the scenario's.
    pub fn kept_moves(&self) -> Option<Vec<Move>> {
        Some(moves(self.scenario.kept.as_ref()?, self.scenario.steps.len()))
    }

    pub fn says_what_is_kept(&self) -> bool {
        self.file.is_some() && self.scenario.kept.is_some()
    }

    pub fn step(&self, index: usize) -> Option<&Step> {
        self.scenario.steps.iter().chain(self.scenario.kept.iter().flatten()).nth(index)
    }

    pub fn all(&self) -> Range<usize> {
        0..self.moves.len()
    }
}

fn moves(steps: &[Step], first: usize) -> Vec<Move> {
    let mut moves = vec![Move::of(first, Step::Reopen { reopen: true })];
    for (step, written) in (first..).zip(steps) {
        match moves.last_mut() {
            Some(last) if written.is_expectation() => {
                last.expectations.push(Expectation { step, check: written.clone() });
            }
            _ => moves.push(Move::of(step, written.clone())),
        }
    }
    moves
}

impl Move {
    pub fn of(step: usize, action: Step) -> Self {
        Self { step, action, expectations: Vec::new(), pace: Pace::Settled }
    }

    pub fn typed(&self) -> Option<&str> {
        match &self.action {
            Step::Fill { with, .. } if !with.trim().is_empty() => Some(with),
            _ => None,
        }
    }

    pub fn repeats(&self) -> bool {
        matches!(self.action, Step::Click { repeats: true, .. } | Step::Press { repeats: true, .. })
    }

    pub fn is_gesture(&self) -> bool {
        matches!(self.action, Step::Click { .. } | Step::Press { .. })
    }

    /// Whether a person does it in the page.
    pub fn is_input(&self) -> bool {
        !matches!(self.action, Step::Run { .. } | Step::Reopen { .. } | Step::Restart { .. })
    }
}

/// A step in words, such as `click "Add"`.
pub(crate) fn describe(step: &Step) -> String {
    match step {
        Step::Fill { fill, with } => format!("fill {} with {}", name(fill), quote(with)),
        Step::Select { select, with } => format!("select {} in {}", quote(with), name(select)),
        Step::Upload { upload, with } => format!("upload {} to {}", quote(with), name(upload)),
        Step::Click { click, .. } => format!("click {}", name(click)),
        Step::Press { press, .. } => format!("press {press}"),
        Step::Say { say } => format!("say {}", quote(say)),
        Step::Expect { expect, within, count } => {
            let place = within.as_ref().map_or("on the page".into(), |within| format!("in {}", name(within)));
            match count {
                None => format!("{} {place}", quote(expect)),
                Some(0) => format!("no {} {place}", quote(expect)),
                Some(1) => format!("{} once {place}", quote(expect)),
                Some(count) => format!("{} {count} times {place}", quote(expect)),
            }
        }
        Step::Control { control, is } => format!("{} {}", name(control), format!("{is:?}").to_lowercase()),
        Step::State { state, equals } => {
            format!("{} stored at {}", shorten(&equals.to_string(), 80), quote(state))
        }
        Step::Download { download, contains: None } => format!("a download of {}", quote(download)),
        Step::Download { download, contains: Some(text) } => {
            format!("a download of {} that contains {}", quote(download), quote(text))
        }
        Step::Run { run, .. } => format!("run `{run}`"),
        Step::Reopen { .. } => "open the app".into(),
        Step::Restart { .. } => "restart the host".into(),
    }
}

fn name(target: &Target) -> String {
    match target {
        Target::Name(name) => quote(name),
        Target::Css { css } => format!("`{css}`"),
        Target::Query { role, name: wanted, within, nth } => {
            let role = || format!("the {}", role.as_deref().unwrap_or("element"));
            let place = within.as_ref().map(|within| format!(" within {}", name(within)));
            let number = nth.filter(|nth| *nth > 0).map(|nth| format!(" number {}", nth + 1));
            [
                wanted.as_deref().map_or_else(role, quote),
                number.unwrap_or_default(),
                place.unwrap_or_default(),
            ]
            .concat()
        }
    }
}

pub(crate) fn quote(text: &str) -> String {
    json!(shorten(text, 80)).to_string()
}
