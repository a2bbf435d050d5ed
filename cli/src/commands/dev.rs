//! `opkit dev`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use opkit_dev_server::{Event, Options, PageError, PageUpdate};
use opkit_sdk_schema::{Diagnostic, RunStatus, words};

use crate::output::style::{bad, caution, faint, good, link, plain, strong};
use crate::output::{Outcome, Terminal};
use crate::tasks::{Threads, block_on};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve an app while you edit it, and update the page as you save
    #[command(after_help = "Example:\n  opkit dev my-app --project ~/papers")]
    Dev {
        /// The app's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// The port to listen on; 0 picks a free one [default: 7421, or a free one]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// The project folder of an app with project scope [default: an empty folder]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
        /// Do not open a browser
        #[arg(long)]
        no_open: bool,
        /// Start with nothing stored
        #[arg(long)]
        reset_data: bool,
        /// Run operations unconfined
        #[arg(long)]
        trust: bool,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        let Self::Dev { dir, port, project, no_open, reset_data, trust } = self;
        let printer =
            Printer { terminal: *terminal, folder: dir.clone(), opens: !no_open, shown: Mutex::default() };
        let options = Options { folder: dir.clone(), port, project, trusted: trust, reset_data };
        let served = opkit_dev_server::run(options, Arc::new(move |event| printer.print(&event)));
        block_on(Threads::PerCore, async {
            match served.await {
                Ok(()) => Outcome::streamed(),
                Err(diagnostics) => Outcome::from(diagnostics).about(&dir),
            }
        })
    }
}

struct Printer {
    terminal: Terminal,
    folder: PathBuf,
    opens: bool,
    /// The diagnostics of the last build, whose warnings need not be repeated at every save.
    shown: Mutex<Vec<Diagnostic>>,
}

impl Printer {
    fn print(&self, event: &Event) {
        let terminal = &self.terminal;
        terminal.event(event);
        match event {
            Event::Ready { url, .. } => {
                terminal.line(format_args!("{} at {}", good("Serving"), link(url)));
                terminal.note(faint("Press Ctrl-C to stop."));
                if self.opens {
                    let _ = open::that_detached(url);
                }
            }
            Event::Backend { ok: true, .. } => terminal.line(format_args!("{} the backend", good("Fixed"))),
            Event::Backend { diagnostics, log, .. } => {
                log.lines().for_each(|line| terminal.note(faint(line)));
                terminal.diagnostics(Some(&self.folder), diagnostics);
            }
            Event::Build { ok, changed, page, new_version, duration_ms, diagnostics } => {
                let before = std::mem::replace(
                    &mut *self.shown.lock().unwrap_or_else(PoisonError::into_inner),
                    diagnostics.clone(),
                );
                let is_known = |found: &Diagnostic| {
                    before.iter().any(|known| (&known.file, &known.message) == (&found.file, &found.message))
                };
                let news: Vec<Diagnostic> = diagnostics
                    .iter()
                    .filter(|found| found.is_error() || !is_known(found))
                    .cloned()
                    .collect();
                terminal.diagnostics(Some(&self.folder), &news);
                let verb = match page {
                    _ if !ok => return terminal.line(format_args!("{} waiting for a fix", bad("Failed:"))),
                    _ if changed.is_empty() => "Built",
                    PageUpdate::Hot => "Updated",
                    PageUpdate::Reload => "Reloaded",
                    PageUpdate::None if *new_version => "Loaded",
                    PageUpdate::None if before.iter().any(Diagnostic::is_error) => "Fixed",
                    PageUpdate::None => return,
                };
                terminal.line(format_args!(
                    "{} {} {}",
                    good(verb),
                    plain(names(changed)),
                    faint(format_args!("in {duration_ms:.0} ms"))
                ));
            }
            Event::PageError(error) => print_page_error(terminal, &self.folder, error),
            Event::Run { operation, status, error, log, .. } => {
                let heading = match status {
                    RunStatus::Completed if log.is_empty() => return,
                    RunStatus::Completed => good("completed"),
                    RunStatus::Failed => bad("failed"),
                    other => caution(other),
                };
                // A traceback ends with the error itself.
                let error = error.as_deref().filter(|error| !log.contains(error)).unwrap_or_default();
                let details: String =
                    log.lines().chain(error.lines()).map(|line| format!("\n  {}", plain(line))).collect();
                terminal.note(format_args!("{} {heading}{details}", strong(operation)));
            }
        }
    }
}

fn names(changed: &[String]) -> String {
    match changed {
        [] => "the app".into(),
        [only] => only.clone(),
        [first, others @ ..] => format!("{first} and {}", words::count(others.len(), "other file")),
    }
}

fn print_page_error(terminal: &Terminal, folder: &Path, error: &PageError) {
    terminal.diagnostics(Some(folder), &[error.diagnostic()]);
    // The frames of the runtime and of packages would bury the author's own.
    let is_authored = |frame: &&str| {
        frame.trim_start().starts_with("at ") && !frame.contains("packages") && !frame.contains("index-")
    };
    for frame in error.stack.lines().filter(is_authored) {
        terminal.note(faint(frame));
    }
}
