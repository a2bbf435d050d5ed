//! Python environments in the cache: one folder for each resolution, shared by all who use it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::installer::{self, Install, Progress};
use super::{Backend, Python, Resolution, RunnerError};

const UNUSED_FOR: Duration = Duration::from_secs(30 * 86_400);

pub(super) fn declared(backend: &Backend) -> &[String] {
    backend.manifest.backend.as_ref().map_or(&[], |python| &python.dependencies)
}

pub(super) struct Environment {
    /// The folder to import from.
    pub site: PathBuf,
    pub resolution: Resolution,
}

pub(super) struct Environments(PathBuf);

impl Environments {
    pub fn new(cache_dir: &Path) -> Self {
        Self(cache_dir.join("environments-v1"))
    }

    /// Installs the recorded resolution if there is one, and otherwise resolves what is declared.
    pub async fn ensure(
        &self,
        python: &Python,
        backend: &Backend,
        progress: Progress<'_>,
    ) -> Result<Environment, RunnerError> {
        let recorded = backend.resolution.clone().filter(|resolution| !resolution.0.is_empty());
        let mut requirements =
            recorded.as_ref().map_or(declared(backend), |resolution| &resolution.0).to_vec();
        requirements.sort();
        // Remembers what a request resolved to, so that what was verified is what gets registered.
        let trust = if backend.trusted { "trusted" } else { "wheels" };
        let memo = self.0.join(format!("{}-{trust}.json", name(python, &requirements)));
        let known = || recorded.clone().or_else(|| serde_json::from_slice(&fs::read(&memo).ok()?).ok());
        if let Some(environment) = known().and_then(|resolution| self.installed(python, resolution)) {
            return Ok(environment);
        }

        fs::create_dir_all(&self.0)?;
        let _lock = lock(memo.with_extension("lock")).await?;
        if let Some(environment) = known().and_then(|resolution| self.installed(python, resolution)) {
            return Ok(environment);
        }
        let draft = tempfile::tempdir_in(&self.0)?;
        let target = draft.path().canonicalize()?;
        let install = Install {
            python,
            requirements: &requirements,
            resolve: recorded.is_none(),
            sources: backend.trusted,
        };
        installer::run(&install, &target, progress).await?;
        let resolution = match &recorded {
            Some(resolution) => resolution.clone(),
            None => resolution_of(&target)?,
        };
        flush(&target).await?;
        // This fails if an equal set is there already, which is as good.
        let moved = fs::rename(&target, self.0.join(name(python, &resolution.0)));
        fs::write(&memo, serde_json::to_vec(&resolution).map_err(io::Error::from)?)?;
        let missing = || moved.err().unwrap_or_else(|| io::ErrorKind::NotFound.into()).into();
        self.installed(python, resolution).ok_or_else(missing)
    }

    fn installed(&self, python: &Python, resolution: Resolution) -> Option<Environment> {
        let site = self.0.join(name(python, &resolution.0)).canonicalize().ok()?;
        let _ = File::open(&site).and_then(|folder| folder.set_modified(SystemTime::now()));
        Some(Environment { site, resolution })
    }

    pub fn prune(&self, keep: &[Resolution]) {
        let kept: Vec<String> = keep.iter().map(|resolution| hash(&resolution.0)).collect();
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let age = entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            let name = entry.file_name().to_string_lossy().into_owned();
            if age.is_some_and(|age| age > UNUSED_FOR) && !kept.iter().any(|hash| name.ends_with(hash)) {
                // Moved aside first, so that a half-removed environment is never taken for a whole one.
                let aside = self.0.join(format!(".pruned{name}"));
                if fs::rename(entry.path(), &aside).is_ok() {
                    let _ = fs::remove_dir_all(&aside).or_else(|_| fs::remove_file(&aside));
                }
            }
        }
    }
}

fn name(python: &Python, requirements: &[String]) -> String {
    let feature_release: Vec<&str> = python.version.split('.').take(2).collect();
    format!("python{}-{}", feature_release.join("."), hash(requirements))
}

fn hash(requirements: &[String]) -> String {
    hex::encode(&Sha256::digest(requirements.join("\n"))[..12])
}

/// Reads the names and versions off the `NAME-VERSION.dist-info` folders.
fn resolution_of(site: &Path) -> io::Result<Resolution> {
    let mut packages = Vec::new();
    for entry in fs::read_dir(site)? {
        let folder = entry?.file_name().to_string_lossy().into_owned();
        if let Some((name, version)) =
            folder.strip_suffix(".dist-info").and_then(|stem| stem.rsplit_once('-'))
        {
            packages.push(format!("{}=={version}", name.to_lowercase().replace(['_', '.'], "-")));
        }
    }
    packages.sort();
    Ok(Resolution(packages))
}

async fn lock(path: PathBuf) -> io::Result<File> {
    let file = File::create(path)?;
    tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
}

/// Puts the files on disk before the folder's name says that they are whole.
async fn flush(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    let flush = move || Ok(nix::unistd::syncfs(folder)?);
    #[cfg(not(target_os = "linux"))]
    let flush = move || folder.sync_all();
    tokio::task::spawn_blocking(flush).await?
}
