//! Plays cases side by side, each lane on a host and a tab of its own, and gives each its verdict.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

use futures::future::join_all;
use opkit_sdk_schema::{Diagnostic, Severity, has_errors};

use crate::browser::Browser;
use crate::finding::{Finding, Stop, Verdict};
use crate::report::{CaseResult, Explained, Place, Status, explain};
use crate::stage::{App, Session};
use crate::suites::Case;
use crate::{Event, Options};

const MOST_LANES: usize = 8;
/// A spare lane fills the moments in which the others wait. With fewer cases for each, it would not repay its start.
const CASES_WORTH_A_SPARE_LANE: usize = 32;

pub(crate) struct Lanes<'l> {
    pub app: Rc<App>,
    browser: Rc<Browser>,
    options: &'l Options,
    on_event: RefCell<&'l mut dyn FnMut(Event)>,
    idle: RefCell<Vec<Session>>,
    /// The suites in which a case has hung. Their other cases would each take as long to say the same.
    hung: RefCell<Vec<String>>,
    planned: Cell<usize>,
    done: Cell<usize>,
}

impl<'l> Lanes<'l> {
    pub fn new(
        app: Rc<App>,
        browser: Browser,
        options: &'l Options,
        on_event: &'l mut dyn FnMut(Event),
    ) -> Self {
        let (idle, hung, planned, done) = Default::default();
        Self {
            app,
            browser: Rc::new(browser),
            options,
            on_event: RefCell::new(on_event),
            idle,
            hung,
            planned,
            done,
        }
    }

    pub fn width(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        if self.options.headed { 1 } else { self.options.jobs.unwrap_or(cores.clamp(2, MOST_LANES)) }
    }

    /// A session to borrow; give it back with [`Self::put_back`] if it is still sound.
    pub async fn session(&self) -> Verdict<Session> {
        let idle = self.idle.borrow_mut().pop();
        let mut session = match idle {
            Some(session) => session,
            None => Session::new(self.app.clone(), self.browser.clone()).await?,
        };
        session.start_case();
        Ok(session)
    }

    pub fn put_back(&self, session: Session) {
        self.idle.borrow_mut().push(session);
    }

    /// The results are in the order of the cases.
    pub async fn play(&self, cases: &[Case]) -> Vec<CaseResult> {
        self.planned.set(self.planned.get() + cases.len());
        let queue = RefCell::new(cases.iter().enumerate());
        let lane = async || {
            let mut results = Vec::new();
            while let Some((index, case)) = {
                let mut queue = queue.borrow_mut();
                queue.next()
            } {
                let result = self.play_one(case).await;
                self.done.set(self.done.get() + 1);
                self.on_event.borrow_mut()(Event {
                    case: &result,
                    done: self.done.get(),
                    total: self.planned.get(),
                });
                results.push((index, result));
            }
            results
        };
        let is_long = cases.len() >= CASES_WORTH_A_SPARE_LANE * self.width();
        let has_spare = is_long && self.options.jobs.is_none() && !self.options.headed;
        let lanes = (0..self.width() + usize::from(has_spare)).map(|_| lane());
        let mut results: Vec<_> = join_all(lanes).await.into_iter().flatten().collect();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    pub fn has_hung(&self) -> bool {
        !self.hung.borrow().is_empty()
    }

    async fn play_one(&self, case: &Case) -> CaseResult {
        let has_hung =
            self.hung.borrow().iter().any(|suite| suite == case.suite() || suite == crate::suites::OPEN);
        if has_hung {
            return CaseResult::skipped(case.id.clone(), "an earlier case hung");
        }
        let began = Instant::now();
        let mut result = self.attempt(case).await;
        // A tab can crash and a port can be taken, through no fault of the app's.
        if result.status == Status::Error && !self.browser.is_closed() {
            result = self.attempt(case).await;
        }
        if result.has_failed()
            && self.options.allow.matches(&case.id)
            && !result.diagnostics.iter().any(Diagnostic::blames_machine)
        {
            result.status = Status::Allowed;
        }
        let scenario = case.plot.as_ref().map(|plot| plot.name.clone());
        CaseResult { duration_ms: began.elapsed().as_millis() as u64, scenario, ..result }
    }

    async fn attempt(&self, case: &Case) -> CaseResult {
        let mut session = match self.session().await {
            Ok(session) => session,
            Err(Stop::Broken(diagnostic)) => return self.unplayed(case, diagnostic),
            Err(_) => return CaseResult::new(case.id.clone(), Status::Error),
        };
        let mut result = CaseResult::new(case.id.clone(), Status::Passed);
        let mut failure = None;
        match case.play(&mut session).await {
            Ok(()) => {}
            Err(Stop::Failed(finding)) => failure = Some(*finding),
            Err(Stop::Skipped(reason)) => result = CaseResult::skipped(case.id.clone(), &reason),
            Err(Stop::Broken(diagnostic)) => return self.unplayed(case, diagnostic),
        }
        let has_hung = failure.as_ref().is_some_and(|finding| finding.is_hang);
        let mut findings = session.standing_findings(failure.is_none());
        // A step that fails because the page threw has one cause, and the error says more about it.
        let is_consequence =
            |finding: &Finding| matches!(finding.code, "verify/expectation" | "verify/target");
        let has_thrown = findings.iter().any(|finding| finding.code == "verify/uncaught-error");
        findings.extend(failure.filter(|finding| !(has_thrown && is_consequence(finding))));
        if has_hung && !self.options.allow.matches(&case.id) {
            self.hung.borrow_mut().push(case.suite().to_owned());
        } else if !findings.is_empty() {
            session.seal_evidence().await;
        }
        findings.append(&mut session.evidence.warnings);
        let mut trace = std::mem::take(&mut session.evidence.trace);
        let is_found = case.plot.as_ref().is_some_and(|plot| plot.file.is_none());
        for mut finding in findings {
            if is_found && !finding.is_certain {
                finding.severity = Severity::Warning;
            }
            if self.options.strict {
                finding.severity = Severity::Error;
            }
            let step = case.step.or(session.evidence.step);
            let Explained { diagnostic, place } =
                explain(&finding, case.plot.as_deref(), step, &trace, &self.replay(case));
            trace.diff.append(&mut finding.diff);
            result.diagnostics.push(diagnostic);
            result.places.push(place);
        }
        if has_errors(&result.diagnostics) {
            (result.status, result.reason) = (Status::Failed, None);
        }
        result.trace = (!result.diagnostics.is_empty()).then_some(trace);
        if !has_hung {
            self.put_back(session);
        }
        result
    }

    fn unplayed(&self, case: &Case, mut diagnostic: Diagnostic) -> CaseResult {
        if self.browser.is_closed() {
            diagnostic = crate::browser::Error::Closed.diagnostic(self.options.headed);
        }
        let place = Place::Other(diagnostic.message.clone());
        if !diagnostic.blames_machine() {
            let hint = diagnostic.hint.get_or_insert_default();
            *hint += &format!("\nReplay: {}", self.replay(case));
        }
        CaseResult {
            places: vec![place],
            diagnostics: vec![diagnostic],
            ..CaseResult::new(case.id.clone(), Status::Error)
        }
    }

    fn replay(&self, case: &Case) -> String {
        let id = shlex::try_quote(&case.id).unwrap_or_default();
        format!("{} --case {id}", self.options.replay)
    }

    /// Ends every host, and complains of whatever outlives one.
    pub async fn close(self) -> Vec<Diagnostic> {
        let mut sessions = self.idle.take();
        let ends = join_all(sessions.iter_mut().map(Session::kill_host)).await;
        let survivors = ends.into_iter().filter_map(|end| match end {
            Err(Stop::Failed(finding)) => {
                Some(Diagnostic::error(finding.code, finding.message).hint(finding.fix))
            }
            _ => None,
        });
        survivors.take(1).collect()
    }
}
