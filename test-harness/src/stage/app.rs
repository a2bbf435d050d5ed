//! The package under test, and what every case needs in order to run it.

use std::path::PathBuf;
use std::time::Duration;

use opkit_host::runner::Python;
use opkit_sdk_schema::{Candidate, Capability, Diagnostic, Manifest};
use tempfile::TempDir;

use crate::Options;
use crate::finding::scratch_failure;
use crate::options::StackTracer;

pub(crate) struct App {
    pub candidate: Candidate,
    /// The candidate's files, as hosts read them.
    pub folder: PathBuf,
    pub python: Option<Python>,
    pub program: PathBuf,
    pub is_trusted: bool,
    /// When every case begins, by the page's clock, in milliseconds since 1970.
    pub epoch: f64,
    /// Whether the page loads code in a way that only the network shows.
    pub loads_lazily: bool,
    /// Whether a person watches.
    pub is_headed: bool,
    pub trace_stack: Option<StackTracer>,
    patience: Duration,
    _scratch: TempDir,
}

impl App {
    pub fn new(candidate: &Candidate, options: &Options) -> Result<Self, Diagnostic> {
        let python = candidate.manifest().backend.as_ref().map(|_| Python::find()).transpose();
        let python = python.map_err(|error| Diagnostic {
            hint: error.hint,
            ..Diagnostic::error(error.code, error.message)
        })?;
        let scratch = crate::scratch::folder("opkit-package-").map_err(|error| scratch_failure(&error))?;
        let folder = scratch.path().join("package");
        candidate.write_to(&folder).map_err(|error| scratch_failure(&error))?;
        let loading = regex::bytes::Regex::new(r"import\s*\(|createElement\(.(script|link)");
        let loading = loading.expect("the pattern is valid");
        let is_page = |path: &str| ["js", "html", "htm"].iter().any(|end| path.ends_with(end));
        Ok(Self {
            loads_lazily: candidate
                .files()
                .iter()
                .any(|(path, bytes)| is_page(path) && loading.is_match(bytes)),
            candidate: candidate.clone(),
            folder,
            python,
            program: options.program.clone(),
            is_trusted: options.trusted,
            epoch: jiff::Timestamp::now().as_millisecond() as f64,
            is_headed: options.headed,
            trace_stack: options.trace_stack.clone(),
            patience: options.patience,
            _scratch: scratch,
        })
    }

    pub fn manifest(&self) -> &Manifest {
        self.candidate.manifest()
    }

    pub fn stores(&self) -> bool {
        self.manifest().can(Capability::StorageApp)
    }

    /// Whether there is anything that the app could lose.
    pub fn has_effects(&self) -> bool {
        self.stores() || !self.manifest().operations.is_empty() || !self.manifest().permissions.is_empty()
    }

    /// How long the app may go silent before it counts as hung. A busy machine gets longer.
    pub fn patience(&self) -> Duration {
        let mut load = 0.0;
        // SAFETY: it writes at most the one number that it is given room for.
        unsafe { nix::libc::getloadavg(&raw mut load, 1) };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.patience.mul_f64((load / cores as f64).clamp(1.0, 6.0))
    }
}
