//! How a command ended, before it is printed one way or the other.

use std::path::{Path, PathBuf};

use opkit_host::json;
use opkit_sdk_schema::{Diagnostic, has_errors};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ExitStatus {
    Done = 0,
    AppAtFault = 1,
    WrongUsage = 2,
    MachineLacks = 3,
}

/// An error among the diagnostics makes it a failure; the codes `machine/…` and `usage/…` pick the exit status.
#[must_use]
#[derive(Debug, Default)]
pub struct Outcome {
    pub(super) diagnostics: Vec<Diagnostic>,
    /// For people, on stdout.
    pub(super) text: String,
    /// The folder that the diagnostics' files are relative to.
    pub(super) folder: Option<PathBuf>,
    pub(super) is_streamed: bool,
    fields: Vec<(String, Box<RawValue>)>,
    has_failed: bool,
}

impl Outcome {
    /// A success, with what to tell a person.
    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A failure that `text` and the fields explain, such as a failed run.
    pub fn failed(text: impl Into<String>) -> Self {
        Self { has_failed: true, ..Self::done(text) }
    }

    /// The end of a command that has printed its own stream, such as `serve`.
    pub fn streamed() -> Self {
        Self { is_streamed: true, ..Self::default() }
    }

    /// Adds a member to the `--json` object.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.fields.retain(|(earlier, _)| earlier != name);
        self.fields.push((name.to_owned(), json::raw(&value)));
        self
    }

    pub fn with_diagnostics(mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        self.diagnostics.extend(diagnostics);
        self
    }

    /// Names the package that the diagnostics are about, so that they get source excerpts.
    pub fn about(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    pub fn has_diagnostics(&self) -> bool {
        !self.diagnostics.is_empty()
    }

    pub(super) fn exit_status(&self) -> ExitStatus {
        let errors = || self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        if errors().any(|error| error.code.starts_with("usage/")) {
            ExitStatus::WrongUsage
        } else if errors().any(Diagnostic::blames_machine) {
            ExitStatus::MachineLacks
        } else if self.has_failed || has_errors(&self.diagnostics) {
            ExitStatus::AppAtFault
        } else {
            ExitStatus::Done
        }
    }
}

/// The `--json` object.
impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let verdict = [
            ("ok".to_owned(), json::raw(&(self.exit_status() == ExitStatus::Done))),
            ("diagnostics".to_owned(), json::raw(&self.diagnostics)),
        ];
        serializer.collect_map(verdict.iter().chain(&self.fields).map(|(name, value)| (name, value)))
    }
}

impl From<Diagnostic> for Outcome {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic].into()
    }
}

impl From<Vec<Diagnostic>> for Outcome {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self::failed("").with_diagnostics(diagnostics)
    }
}

impl<E: Into<Outcome>> From<Result<Outcome, E>> for Outcome {
    fn from(result: Result<Outcome, E>) -> Self {
        result.unwrap_or_else(Into::into)
    }
}
