//! Results go to stdout; problems and progress go to stderr.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use opkit_sdk_schema::Diagnostic;
use serde::Serialize;

use super::{Outcome, excerpt};

/// A closed pipe ends no command: what cannot be printed is dropped.
#[derive(Debug, Clone, Copy)]
pub struct Terminal {
    json: bool,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// A line for people on stdout; nothing under `--json`.
    pub fn line(&self, text: impl Display) {
        if !self.json {
            let _ = writeln!(anstream::stdout().lock(), "{text}");
        }
    }

    /// A line for people on stderr; nothing under `--json`.
    pub fn note(&self, text: impl Display) {
        if !self.json {
            let _ = writeln!(anstream::stderr().lock(), "{text}");
        }
    }

    /// A line of JSON on stdout; nothing without `--json`.
    pub fn event(&self, event: &impl Serialize) {
        if self.json {
            let _ = writeln!(std::io::stdout().lock(), "{}", opkit_host::json::raw(event));
        }
    }

    /// Each diagnostic with its excerpt from the package in `folder`; nothing under `--json`.
    pub fn diagnostics(&self, folder: Option<&Path>, diagnostics: &[Diagnostic]) {
        if !self.json {
            excerpt::render(folder, diagnostics).for_each(|text| self.note(format_args!("{text}\n")));
        }
    }

    /// A spinner that becomes a bar once it has a length. It shows on a terminal only, and goes when dropped.
    pub fn progress(&self, message: impl Into<String>) -> ProgressBar {
        let progress = if self.json { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let style =
            ProgressStyle::with_template("{spinner:.cyan} {count}{wide_msg}").expect("the template is valid");
        let style =
            style.with_key("count", |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
                if let Some(length) = state.len() {
                    let filled = (state.fraction() * 20.0) as usize;
                    let _ = write!(
                        out,
                        "{}{} {}/{length} ",
                        "━".repeat(filled),
                        "┄".repeat(20 - filled),
                        state.pos()
                    );
                }
            });
        let progress =
            progress.with_style(style).with_message(message.into()).with_finish(ProgressFinish::AndClear);
        if !progress.is_hidden() {
            progress.enable_steady_tick(Duration::from_millis(100));
        }
        progress
    }

    pub fn finish(&self, outcome: Outcome) -> ExitCode {
        let status = outcome.exit_status();
        self.diagnostics(outcome.folder.as_deref(), &outcome.diagnostics);
        if !outcome.text.is_empty() {
            self.line(outcome.text.trim_end_matches('\n'));
        }
        if self.json && !outcome.is_streamed {
            self.event(&outcome);
        }
        ExitCode::from(status as u8)
    }
}
