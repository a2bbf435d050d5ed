//! One verification, from a candidate to its report.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use opkit_sdk_schema::words::suggest;
use opkit_sdk_schema::{Candidate, Diagnostic, MANIFEST_FILE};

use crate::Options;
use crate::browser::Browser;
use crate::chance;
use crate::clean::Clean;
use crate::discover::{self, Found, discover};
use crate::finding::{Finding, Stop, Verdict, scratch_failure};
use crate::lanes::Lanes;
use crate::plot::Plot;
use crate::report::{CaseResult, Coverage, FoundScenario, Report, Status, group};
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
    let report = block_on(options, play(candidate, options, &mut on_event))
        .unwrap_or_else(|diagnostic| Report { diagnostics: vec![diagnostic], ..Report::default() });
    let title = format!("{} {}", candidate.manifest().title, candidate.manifest().version);
    Report { title, digest: candidate.digest().to_owned(), duration: began.elapsed(), ..report }
}

/// Does the work on this thread. Cancelling drops it, which ends its processes and removes its folders.
pub(crate) fn block_on<T>(
    options: &Options,
    work: impl Future<Output = Result<T, Diagnostic>>,
) -> Result<T, Diagnostic> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let done =
        runtime.map_err(|error| scratch_failure(&error))?.block_on(options.cancel.run_until_cancelled(work));
    done.unwrap_or_else(|| Err(Diagnostic::error("verify/interrupted", "verification was interrupted")))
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
        let scenarios = scenarios(&lanes, &app, options).await?;
        cleans = clean_runs(&lanes, &app, options, &scenarios, opens, &mut report.cases).await;
        report.found = worth_saving(scenarios, &cleans, &report.cases);
    }
    if !report.cases.iter().any(|case| case.suite == OPEN && case.has_failed() && cleans.is_empty())
        && !lanes.has_hung()
    {
        let derive = |cleans: &[Rc<Clean>]| {
            let material = Material { app: &app, options, cleans };
            let suites = suites::ALL.iter().filter(|suite| suite.name != OPEN);
            discover::adapt(suites.flat_map(|suite| (suite.cases)(&material)).collect(), cleans)
        };
        let mut derived = derive(&cleans);
        if selection.cases.is_empty() && !report.cases.iter().any(CaseResult::has_failed) {
            report.cases.extend(needless_suites(&report.cases, &derived));
        }
        known.extend(derived.iter().map(|case| case.id.clone()));
        derived.retain(|case| selection.has(&case.id));
        let mut results = lanes.play(&derived).await;
        chance::rule_out(&lanes, &cleans, derive, &mut results).await;
        report.cases.extend(results);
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
    report.coverage = Coverage::of(app.manifest(), &cleans);
    report.diagnostics.extend(lanes.close().await);
    Ok(report)
}

/// A skipped case for each suite that has no other.
fn needless_suites(played: &[CaseResult], derived: &[Case]) -> Vec<CaseResult> {
    let has_cases = |name: &str| {
        name == OPEN
            || played.iter().any(|case| case.suite == name)
            || derived.iter().any(|case| case.suite() == name)
    };
    let needless = suites::ALL.iter().filter(|suite| !has_cases(suite.name));
    needless.map(|suite| CaseResult::skipped(format!("{}/all", suite.name), suite.needless)).collect()
}

/// The scenarios of the session's app.
pub(crate) async fn plots(session: &mut Session) -> Verdict<Vec<Plot>> {
    Ok(match session.app.candidate.scenarios() {
        [] => discover(session).await?.found.into_iter().map(|found| found.plot).collect(),
        files => files.iter().map(Plot::written).collect(),
    })
}

pub(crate) async fn record(session: &mut Session, plot: Plot) -> Verdict<Clean> {
    match plot.file {
        Some(_) => Clean::record(session, plot).await,
        None => discover::record(session, plot).await,
    }
}

/// The written scenarios, and those that are found if there are none or more are asked for.
async fn scenarios(lanes: &Lanes<'_>, app: &App, options: &Options) -> Result<Vec<Found>, Diagnostic> {
    let written = app.candidate.scenarios();
    let mut scenarios: Vec<_> =
        written.iter().map(|file| Found { plot: Plot::written(file), ..Found::default() }).collect();
    let cases = &options.selection.cases;
    let only_opens = options.selection.suites == [OPEN]
        || !cases.is_empty() && cases.patterns().all(|pattern| pattern.split('/').next() == Some(OPEN));
    if only_opens || !written.is_empty() && !options.discovers {
        return Ok(scenarios);
    }
    let search = async {
        let mut session = lanes.session().await?;
        let discovery = discover(&mut session).await?;
        if !discovery.has_hung {
            lanes.put_back(session);
        }
        Ok(discovery.found)
    };
    let found = search.await.map_err(|stop| match stop {
        Stop::Broken(diagnostic) => diagnostic,
        Stop::Failed(finding) => Diagnostic::error(finding.code, finding.message).hint(finding.fix),
        Stop::Skipped(reason) => Diagnostic::error("verify/not-played", reason),
    })?;
    scenarios
        .extend(found.into_iter().filter(|found| written.iter().all(|file| file.name != found.plot.name)));
    Ok(scenarios)
}

/// The found scenarios that play the same every time, or that show a fault.
fn worth_saving(scenarios: Vec<Found>, cleans: &[Rc<Clean>], results: &[CaseResult]) -> Vec<FoundScenario> {
    let sound = scenarios.into_iter().filter(|found| found.plot.file.is_none()).filter_map(
        |Found { plot, .. }| {
            let has_failed = |case: &CaseResult| {
                case.status == Status::Failed && case.scenario.as_ref() == Some(&plot.name)
            };
            let recorded =
                cleans.iter().find(|clean| clean.plot.name == plot.name).map(|clean| clean.plot.clone());
            recorded.or(results.iter().any(has_failed).then_some(plot))
        },
    );
    sound.map(|plot| FoundScenario { name: plot.name, scenario: plot.scenario }).collect()
}

/// Plays the `scenario` suite, beside the cases that need nothing from it, and gives the runs that passed.
async fn clean_runs(
    lanes: &Lanes<'_>,
    app: &App,
    options: &Options,
    scenarios: &[Found],
    beside: Vec<Case>,
    results: &mut Vec<CaseResult>,
) -> Vec<Rc<Clean>> {
    let needed: Vec<_> =
        scenarios.iter().filter(|found| options.selection.may_need(&found.plot.name)).collect();
    let is_whole = needed.len() == scenarios.len() && options.selection.may_need("");

    let recorded = Rc::new(RefCell::new(Vec::new()));
    let case = |found: &Found| {
        let (recorded, Found { plot, doubts, fault }) = (recorded.clone(), found.clone());
        let shared = Rc::new(plot.clone());
        let mut case = Case::new(format!("{SCENARIO}/{}", plot.name), async move |session| {
            let clean = record(session, plot.clone()).await?;
            fault.clone().map_or(Ok(()), Finding::fail)?;
            session.evidence.warnings.extend(doubts.clone());
            recorded.borrow_mut().push(Rc::new(clean));
            Ok(())
        });
        case.plot = Some(shared);
        case
    };
    let cases: Vec<_> = needed.into_iter().map(case).chain(beside).collect();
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
        results.extend(lanes.play(&[unverified(app.candidate.scenarios().len())]).await);
    }
    cleans
}

fn unverified(scenarios: usize) -> Case {
    Case::new(format!("{SCENARIO}/any-effect"), async move |_| {
        let message =
            "nothing was verified: the app has storage or operations, but no scenario saves or runs anything";
        let fix = match scenarios {
            0 => {
                "If the page's controls are meant to save, they never do. Otherwise write scenarios/NAME.json with the steps of the app's main job."
            }
            _ => {
                "If the steps are meant to save, the app never does. Otherwise add a scenario of its main job."
            }
        };
        Finding::new("verify/no-effect", message, fix).in_source(Some((MANIFEST_FILE.into(), None))).fail()
    })
}
