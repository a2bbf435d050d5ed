//! From a folder to a verified, and then a registered, version. It prints nothing, and it blocks.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use opkit_builder::{Locate, SourceMaps, Trust};
use opkit_host::{Client, Home, Installed, PassRecord, RegisterOptions, Switched, Verified};
use opkit_sdk_schema::{Candidate, Diagnostic, Position, Severity};
use opkit_test_harness::report::Status;
use opkit_test_harness::{Earlier, Event, Options, RealInstance, Report, StackTracer, TracedStack};

use crate::tasks::{Threads, wait_for};

pub struct Pipeline {
    pub dir: PathBuf,
    pub home: Home,
    pub options: Options,
    /// The earlier version's folder. By default it is the version that the home has.
    pub from: Option<PathBuf>,
    pub report_dir: PathBuf,
    trust: Trust,
}

#[derive(Default)]
pub struct Verification {
    /// `None` if the app does not build.
    pub candidate: Option<Candidate>,
    /// Its diagnostics begin with the build's.
    pub report: Report,
    /// Whether an earlier pass stood in for every suite but `upgrade`.
    pub reused_pass: bool,
    /// Where the report was written.
    pub report_dir: Option<PathBuf>,
}

impl Pipeline {
    pub fn new(dir: PathBuf) -> Result<Self, Diagnostic> {
        Self::with_trust(dir, Trust::Author)
    }

    pub fn with_trust(dir: PathBuf, trust: Trust) -> Result<Self, Diagnostic> {
        let program = std::env::current_exe().map_err(|error| Diagnostic::io("find opkit itself", &error))?;
        let replay = format!("opkit verify {}", crate::output::style::shell_word(&dir));
        let options =
            Options { replay, trace_stack: Some(stack_tracer(dir.clone(), trust)), ..Options::new(program) };
        Ok(Self {
            report_dir: dir.join(".opkit/report"),
            dir,
            home: Home::from_env()?,
            options,
            from: None,
            trust,
        })
    }

    /// Builds and verifies. A full pass is recorded, for `register` to reuse.
    pub fn verify(mut self, on_event: impl FnMut(Event)) -> Verification {
        self.after_build(|pipeline, candidate, verification| {
            pipeline.options.earlier =
                pipeline.earlier(pipeline.home.installed(&candidate.manifest().id)?)?;
            pipeline.play(candidate, verification, on_event);
            let report = &verification.report;
            // A pass without confinement says nothing about a run within it.
            if report.is_complete && report.ok() && !pipeline.options.trusted {
                pipeline.record_pass(report, Vec::new())?;
            } else if report.count(Status::Failed) > 0
                && !pipeline.options.strict
                && !fails_only_upgrade(report)
            {
                pipeline.home.forget_pass(candidate.digest());
            }
            Ok(())
        })
    }

    /// Builds, verifies, and makes those very bytes the active version. A failure changes nothing.
    pub fn register(
        mut self,
        how: RegisterOptions,
        on_event: impl FnMut(Event),
    ) -> (Verification, Option<Switched>) {
        let mut switched = None;
        self.options.trusted = how.trusted;
        let verification = self.after_build(|pipeline, candidate, verification| {
            let installed = pipeline.home.installed(&candidate.manifest().id)?;
            if let Some(installed) = installed.as_ref().filter(|_| !how.replace) {
                installed.admits(&how.source, candidate.digest())?;
            }
            pipeline.options.earlier = pipeline.earlier(installed)?;
            let allow = &pipeline.options.allow;
            let pass = pipeline
                .home
                .pass(candidate.digest())
                .filter(|pass| pass.waived.iter().all(|id| allow.matches(id)));
            verification.reused_pass = pass.is_some();
            if pass.is_some() {
                pipeline.options.selection.suites = vec!["upgrade".into()];
            }
            if pass.is_none() || pipeline.options.earlier.is_some() {
                pipeline.play(candidate, verification, on_event);
            }
            if verification.report.ok() && !pipeline.options.cancel.is_cancelled() {
                pipeline
                    .record_pass(&verification.report, pass.map(|pass| pass.waived).unwrap_or_default())?;
                let activated = pipeline.activate(candidate, how);
                if pipeline.options.trusted && !verification.reused_pass {
                    pipeline.home.forget_pass(candidate.digest());
                }
                switched = Some(activated?);
            } else if verification.report.ok() {
                return Err(Diagnostic::error("verify/interrupted", "registration was interrupted"));
            }
            Ok(())
        });
        (verification, switched)
    }

    fn after_build(
        &mut self,
        then: impl FnOnce(&mut Self, &Candidate, &mut Verification) -> Result<(), Diagnostic>,
    ) -> Verification {
        let mut verification = Verification::default();
        match opkit_builder::build_as(&self.dir, self.trust).into_result() {
            Err(findings) => verification.report.diagnostics = findings,
            Ok((candidate, mut warnings)) => {
                if self.options.strict {
                    warnings.iter_mut().for_each(|warning| warning.severity = Severity::Error);
                }
                (verification.report.digest, verification.report.diagnostics) =
                    (candidate.digest().into(), warnings);
                let failure = then(self, &candidate, &mut verification).err();
                verification.report.diagnostics.extend(failure);
                verification.candidate = Some(candidate);
            }
        }
        verification
    }

    fn play(&self, candidate: &Candidate, verification: &mut Verification, on_event: impl FnMut(Event)) {
        let mut report = opkit_test_harness::verify(candidate, &self.options, on_event);
        report.diagnostics.splice(0..0, verification.report.diagnostics.drain(..));
        if !report.cases.is_empty() {
            match report.write_to(&self.report_dir) {
                Ok(()) => verification.report_dir = Some(self.report_dir.clone()),
                Err(error) => {
                    let unwritten = Diagnostic::io(
                        format_args!("write the report to {}", self.report_dir.display()),
                        &error,
                    );
                    report.diagnostics.push(Diagnostic {
                        severity: Severity::Warning,
                        code: "verify/no-report".into(),
                        ..unwritten
                    });
                }
            }
        }
        verification.report = report;
    }

    fn earlier(&self, installed: Option<Installed>) -> Result<Option<Earlier>, Diagnostic> {
        if let Some(from) = &self.from {
            let (candidate, _) =
                opkit_builder::build(from).into_result().map_err(|findings| unusable(from, &findings))?;
            return Ok(Some(Earlier { candidate, trusted: false, instances: Vec::new() }));
        }
        let Some(Installed { dir, trusted, instances, .. }) = installed else { return Ok(None) };
        let (candidate, _) =
            Candidate::read(&dir).into_result().map_err(|findings| unusable(&dir, &findings))?;
        let instances =
            instances.into_iter().map(|real| RealInstance { data_dir: real.data_dir, project: real.project });
        Ok(Some(Earlier { candidate, trusted, instances: instances.collect() }))
    }

    fn record_pass(&self, report: &Report, mut waived: Vec<String>) -> Result<(), Diagnostic> {
        waived.extend(
            report.cases.iter().filter(|case| case.status == Status::Allowed).map(|case| case.id.clone()),
        );
        waived.sort();
        waived.dedup();
        let allow = self.options.allow.patterns().filter(|_| !waived.is_empty()).map(Into::into).collect();
        Ok(self.home.record_pass(&PassRecord::new(&report.digest, allow, waived))?)
    }

    fn activate(&self, candidate: &Candidate, how: RegisterOptions) -> Result<Switched, Diagnostic> {
        let verified = Verified::from_record(&self.home, candidate.clone())?;
        let register = async { Client::connect(self.home.clone()).await?.register(&verified, how).await };
        Ok(wait_for(Threads::One, register)??)
    }
}

/// `upgrade` judges a pair of versions, and `register` always plays it anew.
fn fails_only_upgrade(report: &Report) -> bool {
    report.cases.iter().all(|case| !case.has_failed() || case.suite == "upgrade")
}

fn unusable(folder: &std::path::Path, findings: &[Diagnostic]) -> Diagnostic {
    let first =
        findings.iter().find(|finding| finding.is_error()).map(Diagnostic::to_string).unwrap_or_default();
    Diagnostic::error(
        "verify/earlier-version",
        format!("cannot use the earlier version in {}: {first}", folder.display()),
    )
    .hint("It must be an app's source folder or its package, and pass `opkit check`.")
}

/// Source maps cost a build, so they are made at the first error.
fn stack_tracer(dir: PathBuf, trust: Trust) -> StackTracer {
    let maps = OnceLock::new();
    Arc::new(move |stack| {
        // On a thread of its own, since a build starts a runtime and this is called from within one.
        let made = || {
            std::thread::scope(|scope| scope.spawn(|| SourceMaps::of_as(&dir, trust)).join().ok().flatten())
        };
        let Some(trace) = maps.get_or_init(made).as_ref().map(|maps| maps.trace(stack)) else {
            return TracedStack { text: stack.to_owned(), origin: None };
        };
        let origin = trace.origin.map(|at| (at.file, Position { line: at.line, column: at.column }));
        TracedStack { text: trace.text, origin }
    })
}
