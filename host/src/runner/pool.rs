//! Which parents are loaded, each with its spare, and when they are let go.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;
use std::{fs, io};

use opkit_sdk_schema::Capability;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::config::seconds;
use super::parent::Parent;
use super::process::Process;
use super::supervisor::Supervisors;
use super::{Backend, Folders, RunnerConfig, RunnerError};

/// Past this many, the family that has been idle longest is unloaded early.
const MAX_IDLE_FAMILIES: usize = 8;

pub(super) struct Pool {
    pub config: Arc<RunnerConfig>,
    pub supervisors: Arc<Supervisors>,
    families: Mutex<HashMap<Key, Arc<Family>>>,
}

/// Confinement can only narrow after a fork, so runs share a parent only if they reach the same
/// folders. Those are told apart by inode too, since that is what Landlock holds on to.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    digest: String,
    trusted: bool,
    folders: Vec<(PathBuf, u64)>,
    /// A project that holds a home is granted entry by entry, which a new entry makes out of date.
    entries_changed: Vec<SystemTime>,
}

/// The runs that can be forked from one parent.
pub(super) struct Family {
    source: Arc<Source>,
    spare: Mutex<Option<AbortOnDropHandle<Result<Process, RunnerError>>>>,
    last_used: Mutex<Instant>,
}

struct Source {
    config: Arc<RunnerConfig>,
    supervisors: Arc<Supervisors>,
    backend: Backend,
    folders: Folders,
    parent: tokio::sync::Mutex<Option<Arc<Parent>>>,
}

impl Pool {
    pub fn new(config: RunnerConfig) -> Self {
        let supervisors = Arc::new(Supervisors::new(config.cache_dir.clone()));
        Self { config: Arc::new(config), supervisors, families: Mutex::default() }
    }

    /// The family stays loaded for as long as the caller holds it.
    pub fn family(
        self: &Arc<Self>,
        backend: &Backend,
        folders: &Folders,
    ) -> Result<Arc<Family>, RunnerError> {
        if backend.manifest.backend.is_none() {
            return Err(RunnerError::new("backend/import", "the manifest has no backend"));
        }
        let folders = granted(backend, folders)?;
        let paths = [Some(&backend.root), folders.project.as_ref(), Some(&folders.files)];
        let paths = paths.into_iter().flatten().filter(|path| !path.as_os_str().is_empty());
        let identities = paths.map(|path| identity(path)).collect::<Result<_, _>>()?;
        let key = Key {
            digest: backend.digest.clone(),
            trusted: backend.trusted,
            folders: identities,
            entries_changed: self.changes_above_homes(folders.project.as_deref()),
        };

        let mut families = self.families.lock();
        if let Some(family) = families.get(&key) {
            family.touch();
            return Ok(family.clone());
        }
        let idle = || families.iter().filter(|(_, family)| is_idle(family));
        let oldest = idle().min_by_key(|(_, family)| *family.last_used.lock()).map(|(key, _)| key.clone());
        if let Some(oldest) = oldest.filter(|_| idle().count() >= MAX_IDLE_FAMILIES) {
            families.remove(&oldest);
        }
        let source = Source {
            config: self.config.clone(),
            supervisors: self.supervisors.clone(),
            backend: backend.clone(),
            folders,
            parent: tokio::sync::Mutex::default(),
        };
        let last_used = Mutex::new(Instant::now());
        let family = Arc::new(Family { source: Arc::new(source), spare: Mutex::default(), last_used });
        families.insert(key.clone(), family.clone());
        tokio::spawn(unload_when_idle(Arc::downgrade(self), key));
        Ok(family)
    }

    /// When each folder on the way from the project down to a home last changed.
    fn changes_above_homes(&self, project: Option<&Path>) -> Vec<SystemTime> {
        let Some(project) = project else { return Vec::new() };
        let above_homes = self.config.private_dirs.iter().flat_map(|home| home.ancestors().skip(1));
        let within = above_homes.filter(|folder| folder.starts_with(project));
        within.filter_map(|folder| folder.metadata().ok()?.modified().ok()).collect()
    }

    pub fn retire(&self, digest: &str) {
        self.families.lock().retain(|key, _| key.digest != digest);
    }

    pub async fn shutdown(&self) {
        self.families.lock().clear();
        self.supervisors.shutdown().await;
    }

    /// Unloads the family if its time has come; otherwise says when to look again.
    fn unload_if_idle(&self, key: &Key) -> Option<Instant> {
        let mut families = self.families.lock();
        let family = families.get(key)?;
        let since = if is_idle(family) { *family.last_used.lock() } else { Instant::now() };
        let due = since + seconds(self.config.limits.idle_s.max(0.05));
        if due > Instant::now() {
            return Some(due);
        }
        families.remove(key);
        None
    }
}

async fn unload_when_idle(pool: Weak<Pool>, key: Key) {
    while let Some(due) = pool.upgrade().and_then(|pool| pool.unload_if_idle(&key)) {
        tokio::time::sleep_until(due).await;
    }
}

fn is_idle(family: &Arc<Family>) -> bool {
    Arc::strong_count(family) == 1
}

/// Leaves out the folders that no capability opens, so that more instances can share a parent.
fn granted(backend: &Backend, folders: &Folders) -> io::Result<Folders> {
    let has = |capability| backend.manifest.can(capability);
    let project =
        folders.project.clone().filter(|_| has(Capability::ProjectRead) || has(Capability::ProjectWrite));
    let files = if has(Capability::StorageFiles) { folders.files.clone() } else { PathBuf::new() };
    fs::create_dir_all(&files)?;
    Ok(Folders { project, files })
}

fn identity(folder: &Path) -> Result<(PathBuf, u64), RunnerError> {
    let metadata = fs::metadata(folder).map_err(|error| {
        RunnerError::new("backend/folder", format!("cannot open {}: {error}", folder.display()))
            .hint("If a project has moved, follow it with `opkit rebind OLD_PATH NEW_PATH`.")
    })?;
    Ok((folder.to_owned(), metadata.ino()))
}

impl Family {
    /// A process that waits for its run: the spare, if there is one.
    pub async fn take(&self) -> Result<Process, RunnerError> {
        let spare = self.spare.lock().take();
        let spare = match spare {
            Some(forking) => forking.await.ok().transpose()?.filter(Process::is_waiting),
            None => None,
        };
        match spare {
            Some(process) => Ok(process),
            None => self.source.fork().await,
        }
    }

    pub fn keep_spare(&self) {
        self.spare.lock().get_or_insert_with(|| {
            let source = self.source.clone();
            AbortOnDropHandle::new(tokio::spawn(async move { source.fork().await }))
        });
    }

    pub async fn operations(&self) -> Result<Vec<String>, RunnerError> {
        Ok(self.source.parent().await?.operations.clone())
    }

    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }
}

impl Source {
    async fn parent(&self) -> Result<Arc<Parent>, RunnerError> {
        let mut loaded = self.parent.lock().await;
        if let Some(parent) = loaded.as_ref().filter(|parent| parent.link.is_open()) {
            return Ok(parent.clone());
        }
        let supervisor = self.supervisors.get().await?;
        let parent = Arc::new(Parent::start(supervisor, &self.config, &self.backend, &self.folders).await?);
        *loaded = parent.forkable.then(|| parent.clone());
        Ok(parent)
    }

    async fn fork(&self) -> Result<Process, RunnerError> {
        let parent = self.parent().await?;
        match Process::fork(parent.clone()).await {
            // Killed from outside since its last run, which is no fault of this one.
            Err(_) if !parent.link.is_open() => Ok(Process::fork(self.parent().await?).await?),
            forked => Ok(forked?),
        }
    }
}
