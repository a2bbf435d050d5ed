//! The folder that holds the catalog, versions, data and caches.

mod address;
mod config;
mod passes;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub(crate) use address::{Address, Tokens};
pub use config::{Config, HostSettings};
use etcetera::BaseStrategy;
pub use passes::{PassRecord, Verified};

use crate::api::InstanceInfo;
use crate::catalog::Catalog;
use crate::db::Durability;
use crate::error::Doing;
use crate::source::Source;
use crate::{Error, Result, disk};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// `OPKIT_HOME`, or the platform's folder for application data.
    pub fn from_env() -> Result<Self> {
        if let Some(root) = std::env::var_os("OPKIT_HOME").filter(|root| !root.is_empty()) {
            return Self::at(root);
        }
        let platform = etcetera::base_strategy::choose_native_strategy().map_err(|error| {
            Error::new("machine/home", error.to_string()).hint("Set OPKIT_HOME to a folder for opkit's data.")
        })?;
        Self::at(platform.data_dir().join("opkit"))
    }

    /// Writes nothing, and refuses a home of a newer format.
    pub fn at(root: impl AsRef<Path>) -> Result<Self> {
        let home = Self { root: std::path::absolute(&root).doing("find", root.as_ref())? };
        let path = home.format_file();
        match std::fs::read_to_string(&path) {
            Ok(format) if format.trim().parse().is_ok_and(|format: u32| format <= FORMAT) => Ok(home),
            Ok(format) => Err(Error::newer_format(home.root.display(), format.trim(), FORMAT)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(home),
            Err(error) => Err(error).doing("read", &path),
        }
    }

    pub(crate) fn create(&self, durability: Durability) -> Result<()> {
        if self.format_file().exists() {
            return Ok(());
        }
        disk::make_folder(&self.root)?;
        disk::write_file(&self.format_file(), format!("{FORMAT}\n").as_bytes(), durability)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config_file(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    /// Whatever is in it can be made again.
    pub fn cache_dir(&self) -> PathBuf {
        self.root.join("cache")
    }

    pub fn reports_dir(&self) -> PathBuf {
        self.root.join("reports")
    }

    /// What a detached host prints.
    pub fn log_file(&self) -> PathBuf {
        self.root.join("host.log")
    }

    fn format_file(&self) -> PathBuf {
        self.root.join("format")
    }

    pub(crate) fn catalog_file(&self) -> PathBuf {
        self.root.join("catalog.db")
    }

    pub(crate) fn versions_dir(&self) -> PathBuf {
        self.root.join("versions")
    }

    pub(crate) fn instance_dir(&self, id: &str) -> PathBuf {
        self.root.join("instances").join(id)
    }

    pub(crate) fn staging_dir(&self) -> PathBuf {
        self.root.join("staging")
    }

    /// A temporary folder from which a rename reaches the rest of the home.
    pub(crate) fn stage(&self) -> Result<tempfile::TempDir> {
        self.create(Durability::PowerLoss)?;
        let staging = self.staging_dir();
        disk::make_folder(&staging)?;
        tempfile::Builder::new().prefix("package-").tempdir_in(&staging).doing("write to", &staging)
    }

    /// What the catalog holds under an id. Needs no host, and disturbs none.
    pub fn installed(&self, id: &str) -> Result<Option<Installed>> {
        let Some(catalog) = Catalog::open_to_read(&self.catalog_file())? else { return Ok(None) };
        let Some(app) = catalog.app(id)? else { return Ok(None) };
        let instances = catalog.instances(id)?.into_iter().map(|instance| instance.info(self)).collect();
        Ok(Some(Installed {
            dir: self.versions_dir().join(&app.version.digest),
            id: app.id,
            digest: app.version.digest,
            source: app.source,
            trusted: app.version.trusted,
            active: app.installed,
            instances,
        }))
    }
}

/// An app's active version, and where its data is.
#[derive(Debug, Clone)]
pub struct Installed {
    pub id: String,
    pub digest: String,
    /// The version's files.
    pub dir: PathBuf,
    pub source: String,
    pub trusted: bool,
    /// False once uninstalled, while its data is kept.
    pub active: bool,
    pub instances: Vec<InstanceInfo>,
}

impl Installed {
    /// Refuses other bytes from another source, which would inherit the app's data.
    pub fn admits(&self, source: &str, digest: &str) -> Result<()> {
        if digest == self.digest || Source::same(source, &self.source) {
            return Ok(());
        }
        Err(Error::new(
            "other-source",
            format!("the id `{}` belongs to the application from {}", self.id, self.source),
        )
        .hint("Give this one an id of its own, or pass --replace to take over the id and its data."))
    }
}
