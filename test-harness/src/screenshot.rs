//! A picture of a candidate's page, on fresh data and with the scripted model.

use std::rc::Rc;

use opkit_sdk_schema::{Candidate, Diagnostic, Scenario, ScenarioFile};

use crate::Options;
use crate::browser::{Browser, ColorScheme};
use crate::finding::{Finding, failure_of};
use crate::lanes::Lanes;
use crate::plot::Plot;
use crate::report::{CaseResult, Trace, group};
use crate::stage::{App, Script, Session};
use crate::suites::Case;

pub struct Pose {
    /// Played first, as far as it goes.
    pub scenario: Option<ScenarioFile>,
    pub scheme: ColorScheme,
    pub width: u32,
    pub height: u32,
}

pub struct Picture {
    /// `None` if the page hung or never opened.
    pub png: Option<Vec<u8>>,
    /// The visible text, a line for each block.
    pub text: Vec<String>,
    /// What went wrong on the way.
    pub diagnostics: Vec<Diagnostic>,
}

/// It blocks, as [`crate::verify`] does.
pub fn screenshot(candidate: &Candidate, options: &Options, pose: Pose) -> Result<Picture, Diagnostic> {
    let taken = async {
        let browser = Browser::launch().await.map_err(|error| error.diagnostic(false))?;
        let mut ignore_progress = |_: crate::Event| {};
        let lanes =
            Lanes::new(Rc::new(App::new(candidate, options)?), browser, options, &mut ignore_progress);
        let trace = Rc::<std::cell::Cell<Trace>>::default();
        let (kept, pose) = (trace.clone(), Rc::new(pose));
        let case = Case::new("screenshot".to_owned(), async move |session| {
            let failure = failure_of(strike(session, &pose).await)?;
            if !failure.as_ref().is_some_and(|finding| finding.is_hang) {
                session.seal_evidence().await;
                kept.set(session.evidence.trace.clone());
            }
            failure.map_or(Ok(()), Finding::fail)
        });
        let results: Vec<CaseResult> = lanes.play(&[case]).await;
        lanes.close().await;
        let Trace { mut screenshots, page, .. } = trace.take();
        Ok(Picture { png: screenshots.pop().map(|shot| shot.png), text: page, diagnostics: group(&results) })
    };
    crate::verify::block_on(options, taken)
}

async fn strike(session: &mut Session, pose: &Pose) -> crate::finding::Verdict {
    let page = session.page();
    tokio::try_join!(page.set_color_scheme(pose.scheme), page.set_viewport(pose.width, pose.height))?;
    let Some(plot) = pose.scenario.as_ref().map(Plot::written) else {
        session.begin(&Scenario::default(), Script::default()).await?;
        return session.reopen().await;
    };
    session.begin(&plot.scenario, Script::new(&plot.scenario, Rc::default())).await?;
    for (index, this) in plot.moves.iter().enumerate() {
        session.play(this, plot.moves.get(index + 1)).await?;
    }
    Ok(())
}
