use nix::sys::signal::Signal;
use serde::Deserialize;

/// Why Python could not be brought to run something.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct RunnerError {
    /// `machine/python`, `machine/confinement`, `machine/runner`, `backend/import`,
    /// `backend/dependencies`, `backend/folder`, `backend/operation` or `backend/migration`.
    pub code: &'static str,
    /// For a Python exception, `ExceptionClass: message`.
    pub message: String,
    pub hint: Option<String>,
    /// What Python or the installer printed, the traceback included.
    pub log: String,
    /// The innermost place in the package: a relative path and a line.
    pub place: Option<(String, u32)>,
}

impl RunnerError {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, log: String::new(), place: None }
    }

    pub(super) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(super) fn log(mut self, log: String) -> Self {
        self.log = log;
        self
    }

    pub(super) fn cannot_confine(cause: &str) -> Self {
        Self::new("machine/confinement", format!("this system cannot confine Python: {cause}")).hint(
            "Use Linux 5.13 or later with Landlock enabled, or pass --trust to run this package unconfined.",
        )
    }

    /// How a process ended, from its exit code or negated signal.
    pub(super) fn ending(status: Option<i32>) -> String {
        match status.map(|status| (status, Signal::try_from(status.saturating_neg()))) {
            Some((_, Ok(signal))) => format!("was killed by {signal}"),
            Some((code, _)) => format!("exited with status {code}"),
            None => "ended".into(),
        }
    }

    /// The message and its hint, for a run's `error`.
    pub fn sentence(&self) -> String {
        crate::error::sentence(&self.message, self.hint.as_deref())
    }
}

impl From<std::io::Error> for RunnerError {
    fn from(error: std::io::Error) -> Self {
        Self::new("machine/runner", format!("cannot run Python: {error}"))
    }
}

/// An uncaught exception, as Python reports it.
#[derive(Deserialize)]
pub(super) struct Failure {
    message: String,
    hint: Option<String>,
    place: Option<(String, u32)>,
}

impl Failure {
    pub fn into_error(self, code: &'static str) -> RunnerError {
        RunnerError { code, message: self.message, hint: self.hint, log: String::new(), place: self.place }
    }
}
