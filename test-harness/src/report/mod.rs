//! What a verification found. The terminal, JSON, JUnit and HTML are views of this.

mod causes;
mod coverage;
mod explain;
mod folder;
mod found;
mod html;
mod junit;
mod trace;

use std::time::Duration;

use opkit_sdk_schema::{Diagnostic, has_errors};
use serde::Serialize;

pub(crate) use causes::{Place, group};
pub use coverage::{Coverage, UnreachedControl};
pub(crate) use explain::{Explained, explain};
pub use found::FoundScenario;
pub use trace::{EventKind, RunLog, Screenshot, Trace, TraceEvent};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    /// It failed, and a person has waived that.
    Allowed,
    /// It could not be played as planned.
    Error,
}

impl Status {
    /// The worst first.
    pub const ALL: [Self; 5] = [Self::Failed, Self::Error, Self::Passed, Self::Allowed, Self::Skipped];

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Allowed => "allowed",
            Self::Error => "not played",
        }
    }
}

/// Such as "2 failed, 40 passed".
pub fn tally<'c>(cases: impl IntoIterator<Item = &'c CaseResult> + Clone) -> String {
    let counted = Status::ALL.into_iter().filter_map(|status| {
        let number = cases.clone().into_iter().filter(|case| case.status == status).count();
        (number > 0).then(|| format!("{number} {}", status.in_words()))
    });
    counted.collect::<Vec<_>>().join(", ")
}

#[derive(Debug, Clone, Serialize)]
pub struct CaseResult {
    pub id: String,
    pub suite: String,
    pub status: Status,
    pub duration_ms: u64,
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Kept for a case with diagnostics.
    #[serde(skip)]
    pub trace: Option<Trace>,
    /// One for each diagnostic.
    #[serde(skip)]
    pub(crate) places: Vec<Place>,
}

impl CaseResult {
    pub(crate) fn new(id: String, status: Status) -> Self {
        let suite = id.split('/').next().unwrap_or_default().to_owned();
        let (diagnostics, places) = Default::default();
        Self {
            id,
            suite,
            status,
            duration_ms: 0,
            diagnostics,
            scenario: None,
            reason: None,
            trace: None,
            places,
        }
    }

    pub(crate) fn skipped(id: String, reason: &str) -> Self {
        Self { reason: Some(reason.to_owned()), ..Self::new(id, Status::Skipped) }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Error)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Report {
    /// The app's title and version.
    pub title: String,
    pub digest: String,
    /// One for each cause, however many cases it fails.
    pub diagnostics: Vec<Diagnostic>,
    pub cases: Vec<CaseResult>,
    pub coverage: Coverage,
    pub found: Vec<FoundScenario>,
    /// Whether every case was asked for, as a pass must be to count for `register`.
    pub is_complete: bool,
    pub duration: Duration,
}

impl Report {
    pub fn ok(&self) -> bool {
        !has_errors(&self.diagnostics)
    }

    pub fn count(&self, status: Status) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }
}
