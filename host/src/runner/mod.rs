//! Runs apps' Python.
//!
//! A [`supervisor`] forks a confined [`parent`] for each version in use, which imports the backend
//! once and forks a [`process`] for each run. The [`pool`] keeps one forked ahead. Nothing here
//! is durable, and nothing starts before the first run.

mod bounds;
mod calls;
mod config;
#[cfg_attr(not(target_os = "linux"), path = "confine/unsupported.rs")]
mod confine;
mod conversation;
mod dependencies;
mod error;
mod installer;
mod link;
mod log;
mod message;
mod parent;
mod pool;
mod process;
mod python;
mod scratch;
mod supervisor;
pub mod tree;
pub mod wire;
mod worker;

use std::sync::Arc;

use serde_json::{Value, json};

#[doc(hidden)]
pub use self::calls::{Calls, Incoming};
pub(crate) use self::config::seconds;
pub use self::config::{Backend, Folders, Resolution, RunLimits, RunSpec, RunnerConfig};
pub use self::confine::confinement;
pub use self::error::RunnerError;
pub use self::installer::Progress;
pub use self::log::Log;
pub use self::message::{Message, Refusal, Responder};
use self::pool::Pool;
pub use self::python::Python;
pub use self::worker::Worker;

/// Every Python process of one host. Cheap to clone.
#[derive(Clone)]
pub struct Runners(Arc<Pool>);

impl Runners {
    pub fn new(config: RunnerConfig) -> Self {
        Self(Arc::new(Pool::new(config)))
    }

    /// Starts a run without waiting for Python. Any failure arrives as [`Message::Finished`].
    pub fn start(&self, spec: RunSpec) -> Worker {
        Worker::spawn(self.0.clone(), spec)
    }

    /// Imports the backend and gives the names of its operations.
    pub async fn inspect(&self, backend: &Backend) -> Result<Vec<String>, RunnerError> {
        self.0.family(backend, &Folders::default())?.operations().await
    }

    /// Takes a stored value of `from_schema` through each migration up to the manifest's schema.
    pub async fn migrate(
        &self,
        backend: &Backend,
        from_schema: u32,
        value: Value,
    ) -> Result<Value, RunnerError> {
        let step = |schema: u32| {
            let migrations = backend.manifest.backend.as_ref().map(|python| &python.migrations);
            migrations.and_then(|migrations| migrations.get(&schema.to_string())).ok_or_else(|| {
                RunnerError::new(
                    "backend/migration",
                    format!("there is no migration to data schema {schema}"),
                )
                .hint(format!(r#"Add "{schema}": "module:function" to backend.migrations."#))
            })
        };
        let schemas = from_schema.saturating_add(1)..=backend.manifest.data_schema;
        let steps = schemas.map(step).collect::<Result<Vec<_>, _>>()?;
        if steps.is_empty() {
            return Ok(value);
        }
        worker::migrate(
            &self.0,
            backend,
            wire::line(&json!({"type": "migrate", "steps": steps, "value": value})),
        )
        .await
    }

    /// Installs the backend's dependencies unless an equal set is there already. `progress` gets
    /// the installer's lines. Runs install what they lack, so this only moves the wait forward.
    pub async fn prepare(
        &self,
        backend: &Backend,
        progress: Progress<'_>,
    ) -> Result<Resolution, RunnerError> {
        if dependencies::declared(backend).is_empty() {
            return Ok(Resolution::default());
        }
        let supervisor = self.0.supervisors.get().await?;
        let environments = dependencies::Environments::new(&self.0.config.cache_dir);
        Ok(environments.ensure(&supervisor.python, backend, progress).await?.resolution)
    }

    /// Unloads a version's Python; its live runs finish first.
    pub fn retire(&self, digest: &str) {
        self.0.retire(digest);
    }

    /// Kills every Python process, and returns once they are gone.
    pub async fn shutdown(&self) {
        self.0.shutdown().await;
    }

    /// Removes the environments that are not in `keep` and were last used over 30 days ago. Blocks.
    pub fn prune_environments(&self, keep: &[Resolution]) {
        dependencies::Environments::new(&self.0.config.cache_dir).prune(keep);
    }
}
