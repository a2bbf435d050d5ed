//! Why a case ends before its last line.

use std::fmt::Display;

use opkit_sdk_schema::{Diagnostic, Severity};

use crate::browser;

pub(crate) type Verdict<T = ()> = Result<T, Stop>;

#[derive(Debug)]
pub(crate) enum Stop {
    /// The app broke a rule.
    Failed(Box<Finding>),
    /// The case turned out not to apply, and why.
    Skipped(String),
    /// The case could not be played, which says nothing about the app.
    Broken(Diagnostic),
}

impl Stop {
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::Skipped(reason.into())
    }

    pub fn broken(reason: impl Display) -> Self {
        let hint = "Nothing is known about this case. Try again; an app that acts at random can cause this.";
        Self::Broken(Diagnostic::error("verify/not-played", reason.to_string()).hint(hint))
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Failed(Box::new(finding))
    }
}

impl From<browser::Error> for Stop {
    fn from(error: browser::Error) -> Self {
        Self::Broken(error.diagnostic(false))
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Broken(scratch_failure(&error))
    }
}

pub(crate) fn scratch_failure(error: &std::io::Error) -> Diagnostic {
    Diagnostic::error("machine/scratch", format!("cannot set up a case: {error}"))
        .hint("Check that the temporary folder (TMPDIR) is writable and has room.")
}

/// Separates a rule's failure, which a case may want to weigh, from everything that must end it.
pub(crate) fn failure_of<T>(verdict: Verdict<T>) -> Verdict<Option<Finding>> {
    match verdict {
        Ok(_) => Ok(None),
        Err(Stop::Failed(finding)) if !finding.is_hang => Ok(Some(*finding)),
        Err(stop) => Err(stop),
    }
}

/// One broken rule.
#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub expected: Option<String>,
    pub seen: Option<String>,
    /// Lines of a difference between two states.
    pub diff: Vec<String>,
    pub fix: &'static str,
    /// The scenario step to point at, if not the case's own.
    pub step: Option<usize>,
    /// A better place than any step: a file of the package, and a line.
    pub source: Option<(String, Option<u32>)>,
    /// Findings with one code and cause are reported together. By default the cause is the step.
    pub cause: Option<String>,
    /// Whether this is a fault whatever the scenario meant. Only such findings fail a discovered one.
    pub is_certain: bool,
    /// Whether it took a deadline to find.
    pub is_hang: bool,
}

impl Finding {
    pub fn new(code: &'static str, message: impl Into<String>, fix: &'static str) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            expected: None,
            seen: None,
            diff: Vec::new(),
            fix,
            step: None,
            source: None,
            cause: None,
            is_certain: false,
            is_hang: false,
        }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn expected(self, expected: impl Into<String>) -> Self {
        Self { expected: Some(expected.into()), ..self }
    }

    pub fn seen(self, seen: impl Into<String>) -> Self {
        Self { seen: Some(seen.into()), ..self }
    }

    pub fn diff(self, diff: Vec<String>) -> Self {
        Self { diff, ..self }
    }

    pub fn at_step(self, step: usize) -> Self {
        Self { step: Some(step), ..self }
    }

    pub fn in_source(self, source: Option<(String, Option<u32>)>) -> Self {
        Self { source, ..self }
    }

    /// For a finding that is the same wherever it shows.
    pub fn standalone(self) -> Self {
        Self { cause: Some(self.message.clone()), ..self }
    }

    pub fn certain(self) -> Self {
        self.certain_if(true)
    }

    pub fn certain_if(self, is_certain: bool) -> Self {
        Self { is_certain, ..self }
    }

    pub fn hang(self) -> Self {
        Self { is_hang: true, ..self.certain() }
    }

    /// Keeps the evidence, and says what it means in this case.
    pub fn recast(self, code: &'static str, message: impl Into<String>, fix: &'static str) -> Self {
        Self { code, message: message.into(), fix, seen: self.seen.or(Some(self.message)), ..self }
    }

    pub fn fail<T>(self) -> Verdict<T> {
        Err(self.into())
    }
}
