//! `opkit verify` and `opkit register`.

mod github;
pub mod pipeline;
mod summary;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::value_parser;
use opkit_host::RegisterOptions;
use opkit_sdk_schema::Diagnostic;
use opkit_test_harness::report::FoundScenario;
use opkit_test_harness::{Event, Globs, Options, Report, Selection, Shard, suite_names};
use serde_json::json;

use self::pipeline::Pipeline;
use crate::output::{Outcome, Terminal, style};
use crate::tasks::on_interrupt;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build an app, then try to break it in a real browser
    #[command(after_help = "\
Examples:
  opkit verify notes
  opkit verify notes --save-scenarios
  opkit verify notes --suite restart
  opkit verify notes --case duplicate-click/add-note/2/held --headed
  opkit verify --from ../previous --shard 1/4 --junit junit.xml")]
    Verify(Verify),
    /// Verify an app, and make those exact bytes its active version
    #[command(after_help = "Examples:\n  opkit register notes\n  opkit register notes --allow 'two-views/*'")]
    Register(Register),
}

#[derive(clap::Args)]
pub struct Common {
    /// The app's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Waive the failure of these cases
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Let the backend run unconfined
    #[arg(long)]
    trust: bool,
    /// Where to write the report [default: DIR/.opkit/report]
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// How many cases to play at once [default: by the number of cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// How long a page or an operation may go silent before it counts as hung
    #[arg(long, value_name = "SECONDS", env = "OPKIT_PATIENCE", value_parser = value_parser!(u32).range(1..=86_400))]
    #[arg(default_value_t = Options::DEFAULT_PATIENCE.as_secs() as u32)]
    patience: u32,
    /// With --json, print a line of progress for each case before the result
    #[arg(long, hide = true)]
    events: bool,
}

#[derive(clap::Args)]
pub struct Verify {
    #[command(flatten)]
    common: Common,
    /// The earlier version, whose data this one must open [default: the registered one]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Play only this suite
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(suite_names()))]
    suite: Vec<String>,
    /// Play only these cases
    #[arg(long, value_name = "GLOB")]
    case: Vec<String>,
    /// Play only part I of N, split by the cases' ids
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Find scenarios, and write those whose names are free to DIR/scenarios
    #[arg(long, conflicts_with_all = ["case", "shard"])]
    save_scenarios: bool,
    /// Play slowly, in a window
    #[arg(long)]
    headed: bool,
}

#[derive(clap::Args)]
pub struct Register {
    #[command(flatten)]
    common: Common,
    /// Take over the id, and its data, from an app that came from elsewhere
    #[arg(long)]
    replace: bool,
    /// Where updates come from, if not from DIR
    #[arg(long, hide = true)]
    source: Option<String>,
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        match self {
            Self::Verify(arguments) => arguments.run(terminal).into(),
            Self::Register(arguments) => arguments.run(terminal).into(),
        }
    }
}

impl Verify {
    fn run(self, terminal: &Terminal) -> Result<Outcome, Diagnostic> {
        let mut pipeline = self.common.pipeline()?;
        let options = &mut pipeline.options;
        let mut suites = self.suite;
        // Only a scenario that has been played is written.
        if self.save_scenarios && !suites.is_empty() {
            suites.push("scenario".into());
        }
        options.selection = Selection { suites, cases: globs("--case", &self.case)?, shard: self.shard };
        (options.strict, options.headed, options.discovers) = (self.strict, self.headed, self.save_scenarios);
        if self.strict {
            options.replay += " --strict";
        }
        if let Some(from) = &self.from {
            options.replay += &format!(" --from {}", style::shell_word(from));
        }
        pipeline.from = self.from;
        let report_dir = pipeline.report_dir.clone();
        let mut verification = pipeline.verify(self.common.progress(terminal));
        // An earlier run's page must not stand for one that played nothing.
        let is_awaited = self.common.report.is_some() || report_dir.join(Report::PAGE).exists();
        if verification.report_dir.is_none() && is_awaited {
            verification.report_dir = verification.report.write_to(&report_dir).is_ok().then_some(report_dir);
        }
        let saved = self.save_scenarios.then(|| save_scenarios(&mut verification.report, &self.common.dir));
        if let Some(file) = &self.junit {
            let unwritten = write_file(file, &verification.report.junit()).err();
            verification.report.diagnostics.extend(unwritten);
        }
        github::annotate(terminal, &verification.report.diagnostics, &self.common.dir);
        Ok(summary::verified(verification, saved, &self.common.dir))
    }
}

impl Register {
    fn run(self, terminal: &Terminal) -> Result<Outcome, Diagnostic> {
        let Self { common, replace, source } = self;
        let mut pipeline = common.pipeline()?;
        let folder =
            common.dir.canonicalize().unwrap_or_else(|_| common.dir.clone()).to_string_lossy().into_owned();
        // A checkout does not outlive a failure, but its report must.
        if let Some(source) = source.as_ref().filter(|source| **source != folder && common.report.is_none()) {
            pipeline.report_dir =
                pipeline.home.reports_dir().join(source.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        }
        let how = RegisterOptions { source: source.unwrap_or(folder), trusted: common.trust, replace };
        let (verification, switched) = pipeline.register(how, common.progress(terminal));
        github::annotate(terminal, &verification.report.diagnostics, &common.dir);
        Ok(summary::registered(verification, switched, &common.dir))
    }
}

impl Common {
    fn pipeline(&self) -> Result<Pipeline, Diagnostic> {
        let mut pipeline = Pipeline::new(self.dir.clone())?;
        if let Some(folder) = &self.report {
            pipeline.report_dir = folder.clone();
        }
        let options = &mut pipeline.options;
        options.allow = globs("--allow", &self.allow)?;
        options.trusted = self.trust;
        options.jobs = self.jobs.map(usize::from);
        options.patience = Duration::from_secs(self.patience.into());
        if self.trust {
            options.replay += " --trust";
        }
        let cancel = options.cancel.clone();
        // So that browsers, hosts and temporary folders are cleared away.
        on_interrupt(move || cancel.cancel())?;
        Ok(pipeline)
    }

    fn progress(&self, terminal: &Terminal) -> impl FnMut(Event) + use<> {
        let (terminal, prints_events) = (*terminal, self.events);
        let bar = terminal.progress("Building");
        if prints_events {
            terminal.event(&json!({ "event": "progress", "message": "Building" }));
        }
        let mut failed = 0;
        move |Event { case, done, total }| {
            failed += usize::from(case.has_failed());
            let failures =
                if failed > 0 { style::bad(format_args!("{failed} failed ")) } else { String::new() };
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(format!("{failures}{}", style::plain(&case.id)));
            if prints_events {
                terminal
                    .event(&json!({ "event": "progress", "message": case.id, "done": done, "total": total }));
            }
        }
    }
}

fn globs(flag: &str, patterns: &[String]) -> Result<Globs, Diagnostic> {
    Globs::new(patterns).map_err(|error| {
        Diagnostic::error("usage/arguments", format!("{flag}: {error}"))
            .hint("Give a case's id, or a pattern such as 'restart/*'.")
    })
}

/// Gives the files that were written. None is ever overwritten.
fn save_scenarios(report: &mut Report, dir: &Path) -> Vec<String> {
    let save = |found: &FoundScenario| {
        let path = dir.join(found.file());
        std::fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| File::create_new(&path)?.write_all(found.text().as_bytes()))
            .map_err(|error| Diagnostic::io(format_args!("write {}", path.display()), &error))
    };
    let mut saved = Vec::new();
    for found in &report.found {
        match save(found) {
            Ok(()) => saved.push(found.file()),
            Err(unwritten) => report.diagnostics.push(unwritten),
        }
    }
    saved
}

fn write_file(file: &Path, text: &str) -> Result<(), Diagnostic> {
    let written =
        std::fs::create_dir_all(file.parent().unwrap_or(file)).and_then(|()| std::fs::write(file, text));
    written.map_err(|error| Diagnostic::io(format_args!("write {}", file.display()), &error))
}
