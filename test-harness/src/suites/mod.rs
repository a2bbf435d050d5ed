//! The suites. Each is a module that derives cases from the clean runs.

mod cancel;
mod duplicate_click;
mod markup;
mod model_failure;
mod open;
mod operations;
mod permissions;
mod reopen;
mod restart;
mod stale_reply;
mod two_views;
mod upgrade;

use std::rc::Rc;

use futures::future::LocalBoxFuture;

use crate::Options;
use crate::clean::Clean;
use crate::finding::Verdict;
use crate::stage::{App, Session};

pub(crate) use open::{backend_case, cases as open_cases};

pub(crate) const OPEN: &str = "open";
pub(crate) const SCENARIO: &str = "scenario";
pub(crate) const UPGRADE: &str = "upgrade";

pub(crate) struct Suite {
    pub name: &'static str,
    pub cases: fn(&Material) -> Vec<Case>,
    /// Why an app may have no cases in it.
    pub needless: &'static str,
}

/// In the order in which they are reported.
pub(crate) const ALL: [Suite; 13] = [
    Suite { name: OPEN, cases: open::cases, needless: "" },
    // Its cases are the clean runs, from which the others are derived.
    Suite { name: SCENARIO, cases: |_| Vec::new(), needless: "the app has no scenarios" },
    Suite { name: "operations", cases: operations::cases, needless: "the app has no operations" },
    Suite { name: "reopen", cases: reopen::cases, needless: "the app keeps nothing" },
    Suite { name: "restart", cases: restart::cases, needless: "no step saves or runs anything" },
    Suite {
        name: "duplicate-click",
        cases: duplicate_click::cases,
        needless: "no click saves or runs anything",
    },
    Suite { name: "model-failure", cases: model_failure::cases, needless: "no step calls the model" },
    Suite { name: "two-views", cases: two_views::cases, needless: "no step changes what is stored" },
    Suite { name: "cancel", cases: cancel::cases, needless: "no step starts a run" },
    Suite { name: "markup", cases: markup::cases, needless: "no step brings text into the app" },
    Suite { name: "permissions", cases: permissions::cases, needless: "no step calls a tool or HTTPS" },
    Suite {
        name: "stale-reply",
        cases: stale_reply::cases,
        needless: "no step starts a turn that a change could overtake",
    },
    Suite { name: UPGRADE, cases: upgrade::cases, needless: "there is no earlier version" },
];

/// What cases are derived from.
pub(crate) struct Material<'m> {
    pub app: &'m App,
    pub options: &'m Options,
    pub cleans: &'m [Rc<Clean>],
}

impl Material<'_> {
    /// Each move with effects, of each scenario.
    pub fn effectful(&self) -> impl Iterator<Item = (&Rc<Clean>, usize)> {
        self.cleans.iter().flat_map(|clean| clean.effectful().map(move |index| (clean, index)))
    }
}

trait Play {
    fn play<'p>(&'p self, session: &'p mut Session) -> LocalBoxFuture<'p, Verdict>;
}

impl<F: AsyncFn(&mut Session) -> Verdict> Play for F {
    fn play<'p>(&'p self, session: &'p mut Session) -> LocalBoxFuture<'p, Verdict> {
        Box::pin(self(session))
    }
}

/// A scenario under one fault.
pub(crate) struct Case {
    /// The suite's name comes first, as in `duplicate-click/add-note/2/held`.
    pub id: String,
    pub plot: Option<Rc<crate::plot::Plot>>,
    /// The step that the fault strikes.
    pub step: Option<usize>,
    play: Box<dyn Play>,
}

impl Case {
    pub fn new(id: String, play: impl AsyncFn(&mut Session) -> Verdict + 'static) -> Self {
        Self { id, plot: None, step: None, play: Box::new(play) }
    }

    /// A case of a whole scenario.
    fn of(
        suite: &str,
        clean: &Rc<Clean>,
        name: &str,
        play: impl AsyncFn(&mut Session, &Clean) -> Verdict + 'static,
    ) -> Self {
        let (id, plot, clean) =
            (format!("{suite}/{}/{name}", clean.plot.name), Rc::new(clean.plot.clone()), clean.clone());
        Self { plot: Some(plot), ..Self::new(id, async move |session| play(session, &clean).await) }
    }

    /// A case of one move. Its id has the step's number, counting from 1.
    fn at(
        suite: &str,
        clean: &Rc<Clean>,
        index: usize,
        name: &str,
        play: impl AsyncFn(&mut Session, &Clean) -> Verdict + 'static,
    ) -> Self {
        let step = clean.moves()[index].step;
        Self { step: Some(step), ..Self::of(suite, clean, &format!("{}/{name}", step + 1), play) }
    }

    pub fn suite(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub async fn play(&self, session: &mut Session) -> Verdict {
        self.play.play(session).await
    }
}

/// The numbers from 1 to `count`, or of a long series the first two, one from the middle and the last.
fn sample(count: usize) -> Vec<usize> {
    if count <= 4 { (1..=count).collect() } else { vec![1, 2, count.div_ceil(2), count] }
}
