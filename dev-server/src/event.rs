//! What `dev` has to tell: one line of `--json` each.

use opkit_builder::Location;
use opkit_sdk_schema::{Diagnostic, RunStatus};
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// Always the first. `url` opens signed in.
    Ready {
        url: String,
        api: String,
        token: String,
        agent_token: String,
    },
    /// The app was looked at again; at the start, `changed` is empty.
    Build {
        ok: bool,
        changed: Vec<String>,
        page: PageUpdate,
        /// Whether the next run gets a new version.
        new_version: bool,
        duration_ms: f64,
        diagnostics: Vec<Diagnostic>,
    },
    /// The newest version's backend cannot be imported, or now can again. `log` holds the traceback.
    Backend {
        ok: bool,
        diagnostics: Vec<Diagnostic>,
        log: String,
    },
    PageError(PageError),
    /// A run has ended. `log` holds what it printed, and its traceback.
    Run {
        run: String,
        operation: String,
        status: RunStatus,
        error: Option<String>,
        log: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PageUpdate {
    None,
    Hot,
    Reload,
}

/// An error in the running page, in terms of the author's files.
#[derive(Debug, Clone, Serialize)]
pub struct PageError {
    /// `error`, `rejection`, `resource` or `csp`.
    pub kind: String,
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stack: String,
    #[serde(flatten)]
    pub location: Option<Location>,
}

impl PageError {
    pub fn diagnostic(&self) -> Diagnostic {
        let diagnostic = Diagnostic::error(format!("page/{}", self.kind), &self.message);
        match &self.location {
            Some(location) => diagnostic.at(&location.file, location.position()),
            None => diagnostic,
        }
    }
}
