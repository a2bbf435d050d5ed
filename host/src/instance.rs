//! An app's data for one scope, while the host has it open.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::OwnedRwLockReadGuard;

use crate::api::RawDocument;
use crate::catalog::{App, InstanceRow};
use crate::db::{Databases, Db};
use crate::events::{Events, Notice};
use crate::runs::LiveRuns;
use crate::store::{Generation, Store};
use crate::version::Version;
use crate::{Error, Host, Result};

/// How many databases stay open beside those in use.
const IDLE_INSTANCES: usize = 16;

pub struct Instance {
    pub id: String,
    pub app_id: String,
    pub folder: PathBuf,
    pub live: LiveRuns,
    pub events: Events,
    store: Db<Store>,
}

impl Instance {
    /// Events that `work` publishes reach listeners in the order of their commits.
    pub async fn with_store<R: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>, &mut Store) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let instance = self.clone();
        self.store.call(move |store| work(&instance, store)).await
    }

    pub async fn load(self: &Arc<Self>, generation: Generation) -> Result<RawDocument> {
        self.with_store(move |_, store| store.load(generation)).await
    }

    pub async fn save(
        self: &Arc<Self>,
        generation: Generation,
        value: Box<RawValue>,
        version: u64,
    ) -> Result<RawDocument> {
        self.with_store(move |instance, store| {
            let saved = store.save(generation, value, version)?;
            instance.announce(&saved);
            Ok(saved)
        })
        .await
    }

    pub fn announce(&self, RawDocument { version, value }: &RawDocument) {
        self.events.publish(Notice::State { instance_id: &self.id, version: *version, value });
    }

    pub fn files_dir(&self) -> PathBuf {
        self.folder.join("files")
    }
}

/// At most one [`Instance`] for each id, the least recently used first. A run holds its instance, so
/// one that is made anew has no runs in this process.
#[derive(Default)]
pub struct Instances(Mutex<IndexMap<String, Arc<Instance>>>);

impl Instances {
    pub fn open(&self) -> Vec<Arc<Instance>> {
        self.0.lock().values().cloned().collect()
    }

    fn get(&self, id: &str) -> Option<Arc<Instance>> {
        let mut open = self.0.lock();
        let (index, last) = (open.get_index_of(id)?, open.len() - 1);
        open.move_index(index, last);
        Some(open[last].clone())
    }

    pub fn forget(&self, id: &str) {
        self.0.lock().shift_remove(id);
    }

    pub fn close_unused(&self, keep: usize, databases: &Databases) {
        let mut open = self.0.lock();
        let mut excess = open.len().saturating_sub(keep);
        let unused = open.extract_if(.., |_, instance| {
            let is_closed = excess > 0 && Arc::strong_count(instance) == 1;
            excess -= usize::from(is_closed);
            is_closed
        });
        let unused: Vec<_> = unused.collect();
        if !unused.is_empty() {
            databases.close(unused);
        }
    }

    pub async fn close_all(&self, databases: &Databases) {
        for instance in self.open() {
            databases.close(instance.store.take().await);
        }
    }
}

/// An instance, with what the catalog says about it at this moment.
pub struct Binding {
    pub instance: Arc<Instance>,
    pub project: Option<PathBuf>,
    pub app: App,
    pub version: Arc<Version>,
}

impl Binding {
    pub fn check_digest(&self, digest: Option<&str>) -> Result<()> {
        if digest.is_none_or(|digest| digest == self.version.digest()) { Ok(()) } else { Err(Error::stale()) }
    }
}

fn unknown_instance() -> Error {
    Error::new("not-found", "there is no such instance").hint("Open the application again.")
}

impl Host {
    pub(crate) fn instance_of(&self, row: &InstanceRow) -> Arc<Instance> {
        let make = || {
            let (folder, id, durability) =
                (self.home.instance_dir(&row.id), row.id.clone(), self.mode.durability());
            Arc::new(Instance {
                id: id.clone(),
                app_id: row.app_id.clone(),
                folder: folder.clone(),
                live: LiveRuns::new(self.settings.parallel_runs.get().into()),
                events: self.events.clone(),
                store: self.databases.add(move || Store::open(&folder, &id, durability)),
            })
        };
        let instance = self.instances.0.lock().entry(row.id.clone()).or_insert_with(make).clone();
        self.instances.close_unused(IDLE_INSTANCES, &self.databases);
        instance
    }

    /// Finds those of disabled and uninstalled apps too.
    pub(crate) async fn instance(&self, id: &str) -> Result<Arc<Instance>> {
        if let Some(instance) = self.instances.get(id) {
            return Ok(instance);
        }
        let id = id.to_owned();
        let row =
            self.catalog.call(move |catalog| catalog.instance(&id)?.ok_or_else(unknown_instance)).await?;
        Ok(self.instance_of(&row))
    }

    /// Refuses an instance of a disabled or uninstalled app.
    pub(crate) async fn bind(&self, id: &str) -> Result<Binding> {
        let id = id.to_owned();
        let (row, app) = self
            .catalog
            .call(move |catalog| {
                let row = catalog.instance(&id)?.ok_or_else(unknown_instance)?;
                let app = catalog.known_app(&row.app_id)?;
                Ok((row, app))
            })
            .await?;
        app.check_usable()?;
        let version = self.version(&app.version.digest).await?;
        Ok(Binding { instance: self.instance_of(&row), project: row.project, app, version })
    }

    /// The app stays as it is while the guard is held.
    pub(crate) async fn bind_to_write(&self, id: &str) -> Result<(Binding, OwnedRwLockReadGuard<()>)> {
        let guard = self.gate(&self.instance(id).await?.app_id).read_owned().await;
        Ok((self.bind(id).await?, guard))
    }
}
