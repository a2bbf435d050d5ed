//! What a stretch of a case did beyond its page, and the points at which it can be held.

use std::collections::BTreeSet;

use opkit_sdk_schema::Run;
use serde_json::Value;

use super::Exchange;

#[derive(Debug, Clone, Default)]
pub(crate) struct Effects {
    /// The documents saved by anyone, unless they changed only times.
    pub saves: Vec<Value>,
    /// The page's calls that change something, by method.
    pub calls: Vec<String>,
    /// The runs that were started, as they were accepted.
    pub runs: Vec<Run>,
    /// How many of those a timer started.
    pub polls: usize,
    /// Runs that a request key brought back instead of starting anew.
    pub replayed: usize,
    pub ended: Vec<Run>,
    /// Each call of `llm`, answered or not.
    pub model_calls: usize,
    pub exchanges: Vec<Exchange>,
    /// The boundaries that runs came to, in order.
    pub boundaries: Vec<Boundary>,
    /// Answers and cancels.
    pub interventions: usize,
    /// The page's calls of tools and HTTPS, unless a timer made them.
    pub requests: usize,
    /// Tool calls and requests, by anyone, that change something out there.
    pub sent: Vec<String>,
    pub loads: usize,
    /// The random numbers that the page and its runs drew.
    pub rolls: usize,
    /// Why the host refused a call of the page.
    pub refusals: Vec<String>,
    /// Every line that the page showed at some moment.
    pub lines: BTreeSet<String>,
    /// Whether the page went on saving for as long as it was watched.
    pub is_restless: bool,
}

impl Effects {
    /// Grows with each effect. Polling is none, unless it changes something.
    pub fn weight(&self) -> usize {
        let changes = self.saves.len() + self.count(Boundary::Written);
        changes + self.runs.len() - self.polls + self.model_calls + self.interventions + self.requests
    }

    pub fn any(&self) -> bool {
        self.weight() > 0
    }

    pub fn has_turn(&self) -> bool {
        self.runs.iter().any(|run| run.operation == super::turns::TURN)
    }

    pub fn count(&self, boundary: Boundary) -> usize {
        self.boundaries.iter().filter(|passed| **passed == boundary).count()
    }

    /// The refused calls and the failed runs, in words.
    pub fn failures(&self) -> Vec<String> {
        let failed = self
            .ended
            .iter()
            .filter_map(|run| Some(format!("`{}` failed: {}", run.operation, run.error.as_ref()?)));
        self.refusals.iter().cloned().chain(failed).collect()
    }
}

/// A moment in a run's life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Boundary {
    /// None of its code has run yet.
    Accepted,
    /// It waits for the model.
    Model,
    /// It has read the state, and has not been told what that is.
    Loaded,
    /// It is about to save.
    Saving,
    /// Its save is stored, and it has not been told.
    Saved,
    /// It has written a file, and the host has heard nothing from it since.
    Written,
}

/// Where a step is stopped. Numbers count from 1 within the step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Run(Boundary, usize),
    /// Every run that comes to the boundary.
    Runs(Boundary),
    /// One of the page's changing calls has not reached the host. Later calls queue behind it.
    Call(usize),
    /// The reply to one has not reached the page. Later replies and events queue behind it.
    Reply(usize),
    SlowLoad,
    /// Not a hold for long: the first `load` is refused at once.
    FailingLoad,
}

impl Hold {
    pub fn describe(self) -> String {
        match self {
            Self::Run(Boundary::Accepted, _) | Self::Runs(Boundary::Accepted) => {
                "hold the run before it begins".into()
            }
            Self::Run(Boundary::Model, 2..) => "hold a later model call".into(),
            Self::Run(Boundary::Model, _) | Self::Runs(Boundary::Model) => "hold the model call".into(),
            Self::Run(Boundary::Saving, _) | Self::Runs(Boundary::Saving) => "hold the run's save".into(),
            Self::Run(Boundary::Loaded, nth) => format!("hold the run after load {nth}"),
            Self::Run(Boundary::Saved, nth) => format!("hold the run after save {nth}"),
            Self::Run(_, nth) => format!("hold the run after writing file {nth}"),
            Self::Runs(_) => "hold the run".into(),
            Self::Call(_) => "hold the page's call on its way to the host".into(),
            Self::Reply(_) => "hold the host's reply".into(),
            Self::SlowLoad => "hold the first load()".into(),
            Self::FailingLoad => "refuse the first load()".into(),
        }
    }
}
