//! One verification, from a candidate to its report.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use opkit_sdk_schema::words::suggest;
use opkit_sdk_schema::{Candidate, Diagnostic, MANIFEST_FILE};

use crate::Options;
use crate::browser::Browser;
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, scratch_failure};
use crate::lanes::Lanes;
use crate::plot::Plot;
use crate::report::{CaseResult, Coverage, Report, Status, group};
use crate::stage::{App, Session};
use crate::suites::{self, Case, Material, OPEN, SCENARIO};

/// A case has been played. `total` grows once the clean runs have shown what cases there are.
#[derive(Debug, Clone, Copy)]
pub struct Event<'e> {
    pub case: &'e CaseResult,
    pub done: usize,
    pub total: usize,
}

/// Plays the selected cases. It blocks, so an async caller needs a thread for it.
pub fn verify(candidate: &Candidate, options: &Options, mut on_event: impl FnMut(Event)) -> Report {
    let began = Instant::now();
    let played = async {
        tokio::select! {
            played = play(candidate, options, &mut on_event) => played,
            () = options.cancel.cancelled() => Err(Diagnostic::error("verify/interrupted", "verification was interrupted")),
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let report =
        runtime.map_err(|error| scratch_failure(&error)).and_then(|runtime| runtime.block_on(played));
    let report =
        report.unwrap_or_else(|diagnostic| Report { diagnostics: vec![diagnostic], ..Report::default() });
    Report { digest: candidate.digest().to_owned(), duration: began.elapsed(), ..report }
}

async fn play(
    candidate: &Candidate,
    options: &Options,
    on_event: &mut dyn FnMut(Event),
) -> Result<Report, Diagnostic> {
    let launch = async {
        Browser::launch_with(options.headed).await.map_err(|error| error.diagnostic(options.headed))
    };
    // The browser starts in the background while the package is written out.
    let (browser, app) =
        tokio::try_join!(biased; launch, async { App::new(candidate, options).map(Rc::new) })?;
    let lanes = Lanes::new(app.clone(), browser, options, on_event);
    let selection = &options.selection;
    let mut report = Report { is_complete: selection.is_everything(), ..Report::default() };
    let mut known = Vec::new();

    let groundwork = Vec::from_iter(app.manifest().backend.as_ref().map(|_| suites::backend_case()));
    report.cases = lanes.play(&groundwork).await;
    let mut cleans = Vec::new();
    if !report.cases.iter().any(CaseResult::has_failed) {
        let nothing_yet = Material { app: &app, options, cleans: &[] };
        let mut opens = suites::open_cases(&nothing_yet);
        known.extend(opens.iter().map(|case| case.id.clone()));
        opens.retain(|case| selection.has(&case.id));
        cleans = clean_runs(&lanes, &app, options, opens, &mut report.cases).await?;
    }
    if !report.cases.iter().any(|case| case.suite == OPEN && case.has_failed() && cleans.is_empty())
        && !lanes.has_hung()
    {
        let material = Material { app: &app, options, cleans: &cleans };
        let is_whole = report.cases.iter().all(|case| !case.has_failed());
        let mut derived = Vec::new();
        for suite in suites::ALL.iter().filter(|suite| suite.name != OPEN) {
            let cases = (suite.cases)(&material);
            let is_needless = cases.is_empty() && report.cases.iter().all(|case| case.suite != suite.name);
            if is_needless && is_whole && selection.cases.is_empty() {
                report.cases.push(CaseResult::skipped(format!("{}/all", suite.name), suite.needless));
            }
            derived.extend(cases);
        }
        known.extend(derived.iter().map(|case| case.id.clone()));
        derived.retain(|case| selection.has(&case.id));
        report.cases.extend(lanes.play(&derived).await);
    }

    known.extend(report.cases.iter().map(|case| case.id.clone()));
    // What the selected cases stand on is reported only if it fails.
    report.cases.retain(|case| selection.has(&case.id) || case.has_failed());
    report.cases.sort_by_key(|case| suites::ALL.iter().position(|suite| suite.name == case.suite));
    report.diagnostics = group(&report.cases);
    if report.ok() && !selection.cases.is_empty() && !known.iter().any(|id| selection.names(id)) {
        let pattern = selection.cases.patterns().next().unwrap_or_default();
        let hint = suggest(pattern, known.iter().map(String::as_str));
        report
            .diagnostics
            .push(Diagnostic::error("usage/no-such-case", format!("no case matches `{pattern}`")).hint(hint));
    }
    report.coverage = coverage(&app, &cleans);
    report.diagnostics.extend(lanes.close().await);
    Ok(report)
}

/// The scenarios of the session's app.
pub(crate) async fn plots(session: &mut Session) -> Verdict<Vec<Plot>> {
    Ok(session.app.candidate.scenarios().iter().map(Plot::written).collect())
}

/// Plays the `scenario` suite, beside the cases that need nothing from it, and gives the runs that passed.
async fn clean_runs(
    lanes: &Lanes<'_>,
    app: &App,
    options: &Options,
    beside: Vec<Case>,
    results: &mut Vec<CaseResult>,
) -> Result<Vec<Rc<Clean>>, Diagnostic> {
    let listed = async {
        let mut session = lanes.session().await?;
        let plots = plots(&mut session).await?;
        lanes.put_back(session);
        Ok(plots)
    };
    let mut plots = listed.await.map_err(|stop| match stop {
        Stop::Broken(diagnostic) => diagnostic,
        Stop::Failed(finding) => Diagnostic::error(finding.code, finding.message).hint(finding.fix),
        Stop::Skipped(reason) => Diagnostic::error("verify/not-played", reason),
    })?;
    let total = plots.len();
    plots.retain(|plot| options.selection.may_need(&plot.name));
    let is_whole = plots.len() == total && options.selection.may_need("");

    let recorded = Rc::new(RefCell::new(Vec::new()));
    let case = |plot: Plot| {
        let (recorded, plot) = (recorded.clone(), Rc::new(plot));
        let mut case = Case::new(format!("{SCENARIO}/{}", plot.name), {
            let plot = plot.clone();
            async move |session| {
                let clean = Clean::record(session, (*plot).clone()).await?;
                recorded.borrow_mut().push(Rc::new(clean));
                Ok(())
            }
        });
        case.plot = Some(plot);
        case
    };
    let cases: Vec<_> = plots.into_iter().map(case).chain(beside).collect();
    let played = lanes.play(&cases).await;
    let recorded = recorded.take();
    let passed = played.iter().filter(|case| case.suite == SCENARIO && case.status == Status::Passed);
    let cleans: Vec<_> = passed
        .filter_map(|case| {
            recorded.iter().find(|clean| Some(&clean.plot.name) == case.scenario.as_ref()).cloned()
        })
        .collect();
    results.extend(played);

    let has_effect = |clean: &Rc<Clean>| {
        clean.played[1..].iter().any(|played| played.effects.any())
            || !clean.played[0].effects.runs.is_empty()
    };
    if is_whole
        && app.has_effects()
        && !cleans.iter().any(has_effect)
        && !results.iter().any(CaseResult::has_failed)
    {
        results.extend(lanes.play(&[unverified(total)]).await);
    }
    Ok(cleans)
}

fn unverified(scenarios: usize) -> Case {
    Case::new(format!("{SCENARIO}/any-effect"), async move |_| {
        let message =
            "nothing was verified: the app has storage or operations, but no scenario saves or runs anything";
        let fix = match scenarios {
            0 => "Write scenarios/NAME.json with the steps of the app's main job.",
            _ => {
                "If the steps are meant to save, the app never does. Otherwise add a scenario of its main job."
            }
        };
        Finding::new("verify/no-effect", message, fix).in_source(Some((MANIFEST_FILE.into(), None))).fail()
    })
}

fn coverage(app: &App, cleans: &[Rc<Clean>]) -> Coverage {
    let runs = || cleans.iter().flat_map(|clean| &clean.played).flat_map(|played| &played.effects.runs);
    let unreached = app.manifest().operations.keys().filter(|name| runs().all(|run| run.operation != **name));
    Coverage { unreached_operations: unreached.cloned().collect() }
}
