//! The host's one error type, as pages, agents and the command line see it.

use std::fmt::Display;
use std::io::ErrorKind;

use opkit_sdk_schema::{Capability, Diagnostic, limits, words};
use serde::{Deserialize, Serialize};

use crate::runner::RunnerError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Serialises as the body of an HTTP error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    #[serde(rename = "error")]
    pub message: String,
    /// Stable. One that starts `machine/` blames the machine instead of the request.
    pub code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Error {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), hint: None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The message and its hint, for places that hold one string.
    pub fn sentence(&self) -> String {
        sentence(&self.message, self.hint.as_deref())
    }

    /// A failed read or write. `doing` completes "cannot …".
    pub(crate) fn io(doing: impl Display, error: &std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::disk_full(doing),
            _ => Self::new("machine/storage", format!("cannot {doing}: {error}")),
        }
    }

    fn disk_full(doing: impl Display) -> Self {
        Self::new("machine/disk-full", format!("cannot {doing}: the disk is full"))
            .hint("Free some disk space and try again. What was stored before is safe.")
    }

    /// Existing apps match on this message.
    pub(crate) fn conflict() -> Self {
        Self::new("conflict", "application state changed; reload before saving")
    }

    pub(crate) fn stale() -> Self {
        Self::new("stale", "the application was updated; reopen it to go on")
    }

    pub(crate) fn stopping() -> Self {
        Self::new("stopping", "the host is stopping")
    }

    pub(crate) fn unknown_app(id: &str) -> Self {
        Self::new("not-found", format!("no application `{}` is registered", words::shorten(id, 100)))
            .hint("`opkit list` shows what is; `opkit register DIR` adds one.")
    }

    pub(crate) fn not_declared(capability: Capability) -> Self {
        Self::new("not-declared", format!("the application does not declare the capability `{capability}`"))
            .hint("Add it to `capabilities` in application.json.")
    }

    pub fn too_large(what: &str, limit: usize) -> Self {
        Self::new("too-large", format!("{what} is larger than the limit of {}", limits::size(limit)))
    }

    pub(crate) fn newer_format(what: impl Display, found: impl Display, known: impl Display) -> Self {
        let message = format!("{what} was written by a newer opkit (format {found}; this one reads {known})");
        Self::new("machine/newer-home", message)
            .hint("Update opkit, or set OPKIT_HOME to another folder. Nothing was changed.")
    }

    /// The first error of a failed check.
    pub fn first_of(diagnostics: Vec<Diagnostic>) -> Self {
        let first = diagnostics.into_iter().find(Diagnostic::is_error);
        first.map_or_else(|| Self::new("package/invalid", "the package is not valid"), Self::from)
    }
}

pub(crate) fn sentence(message: &str, hint: Option<&str>) -> String {
    hint.map_or_else(|| message.into(), |hint| format!("{}. {hint}", message.trim_end_matches('.')))
}

/// Names what a failed file operation was for.
pub(crate) trait Doing<T> {
    /// `doing` and `path` complete "cannot …".
    fn doing(self, doing: &str, path: &std::path::Path) -> Result<T>;
}

impl<T> Doing<T> for std::io::Result<T> {
    fn doing(self, doing: &str, path: &std::path::Path) -> Result<T> {
        self.map_err(|error| Error::io(format_args!("{doing} {}", path.display()), &error))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error() {
            // SQLite reports a full disk under its own code, except when it grows the WAL's index.
            Some(cause)
                if cause.code == rusqlite::ErrorCode::DiskFull
                    || cause.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE =>
            {
                Self::disk_full("store data")
            }
            _ => Self::new("machine/storage", format!("cannot use the stored data: {error}")),
        }
    }
}

impl From<RunnerError> for Error {
    fn from(error: RunnerError) -> Self {
        let place = error.place.map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
        Self { code: error.code.into(), message: error.message + &place, hint: error.hint }
    }
}

impl From<Diagnostic> for Error {
    fn from(Diagnostic { code, message, hint, file, line, .. }: Diagnostic) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = file.map(|file| format!("{file}{line}: ")).unwrap_or_default();
        Self { message: place + &message, code, hint }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self { hint: error.hint, ..Self::error(error.code, error.message) }
    }
}
