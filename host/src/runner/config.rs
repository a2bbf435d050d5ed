//! What the host tells the runners.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use opkit_sdk_schema::Manifest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Debug, Clone)]
pub struct RunnerConfig {
    /// Holds the runner's bytecode and the dependency environments. Many hosts may share it, and
    /// preview hosts should: a cold one costs compile and install time.
    pub cache_dir: PathBuf,
    /// Homes, which no backend may reach even when they lie inside its project.
    pub private_dirs: Vec<PathBuf>,
    pub limits: RunLimits,
}

/// The `[limits]` table of `config.toml`. Each bound covers one run with all that it starts.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunLimits {
    pub memory_mb: u64,
    pub processes: usize,
    /// Printed text and progress events together.
    pub output_mb: u64,
    /// By how much its files may grow, on any one disk.
    pub disk_mb: u64,
    /// Waiting for a person's answer does not count.
    pub time_s: f64,
    /// How long importing the backend may take.
    pub import_s: f64,
    /// How long an app's Python stays loaded after its last run.
    pub idle_s: f64,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self {
            memory_mb: 4096,
            processes: 256,
            output_mb: 256,
            disk_mb: 10_240,
            time_s: 4.0 * 3600.0,
            import_s: 120.0,
            idle_s: 60.0,
        }
    }
}

/// A configured time. Nonsense counts as none, and anything above a year as a year.
pub(crate) fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(365.0 * 86_400.0)).unwrap_or_default()
}

/// One version's Python.
#[derive(Debug, Clone)]
pub struct Backend {
    pub digest: String,
    /// The version's folder. Its files must not change.
    pub root: PathBuf,
    pub manifest: Arc<Manifest>,
    /// A person gave `--trust`: run unconfined, and allow source distributions.
    pub trusted: bool,
    /// What [`Runners::prepare`](super::Runners::prepare) gave for this version, if it was recorded.
    pub resolution: Option<Resolution>,
}

/// Every package of an environment, direct or not, as sorted `name==version` strings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Resolution(pub Vec<String>);

/// The folders of one instance. A backend reaches each only with the matching capability.
#[derive(Debug, Clone, Default)]
pub struct Folders {
    /// `None` in global scope.
    pub project: Option<PathBuf>,
    /// `context.files`; made on first use.
    pub files: PathBuf,
}

#[derive(Debug, Clone)]
pub struct RunSpec {
    pub backend: Backend,
    pub folders: Folders,
    pub instance_id: String,
    pub run_id: String,
    pub operation: String,
    pub input: Box<RawValue>,
}
