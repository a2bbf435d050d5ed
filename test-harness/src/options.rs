//! What a verification is asked to do.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use opkit_sdk_schema::{Candidate, Position};
use tokio_util::sync::CancellationToken;

use crate::{Globs, Selection};

pub type StackTracer = Arc<dyn Fn(&str) -> TracedStack + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    /// The `opkit` binary, which is the host of every case.
    pub program: PathBuf,
    pub selection: Selection,
    /// Cases whose failure a person has waived.
    pub allow: Globs,
    /// Looks for scenarios even if the app has some.
    pub discovers: bool,
    /// Whether warnings fail.
    pub strict: bool,
    /// The version whose data the candidate must be able to open.
    pub earlier: Option<Earlier>,
    /// Whether the backend may run unconfined.
    pub trusted: bool,
    /// Plays one case at a time, slowly, in a window.
    pub headed: bool,
    /// How many cases are played at once; by default, about one for each core.
    pub jobs: Option<usize>,
    /// How long a page or an operation may go silent before it counts as hung.
    pub patience: Duration,
    /// The command that `--case ID` is added to in order to replay a case.
    pub replay: String,
    /// Puts a stack trace of the built page in terms of its sources.
    pub trace_stack: Option<StackTracer>,
    /// Ends the verification early, leaving no process or folder behind.
    pub cancel: CancellationToken,
}

impl Options {
    pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(20);

    pub fn new(program: PathBuf) -> Self {
        Self {
            program,
            selection: Selection::default(),
            allow: Globs::default(),
            discovers: false,
            strict: false,
            earlier: None,
            trusted: false,
            headed: false,
            jobs: None,
            patience: Self::DEFAULT_PATIENCE,
            replay: "opkit verify".into(),
            trace_stack: None,
            cancel: CancellationToken::new(),
        }
    }
}

#[derive(Clone)]
pub struct Earlier {
    pub candidate: Candidate,
    pub trusted: bool,
    /// Only copies of these are ever opened.
    pub instances: Vec<RealInstance>,
}

#[derive(Debug, Clone)]
pub struct RealInstance {
    pub data_dir: PathBuf,
    pub project: Option<PathBuf>,
}

#[derive(Debug, Clone, Default)]
pub struct TracedStack {
    pub text: String,
    /// The innermost place that the author wrote.
    pub origin: Option<(String, Position)>,
}
