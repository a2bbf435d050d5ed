//! Serving one package that no catalog vouches for: while it is written, verified, or exported.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use opkit_sdk_schema::{Candidate, MANIFEST_FILE, Manifest, Scope, limits};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::api::{Opened, RawDocument};
use crate::catalog::{Activation, VersionRow};
use crate::db::blocking;
use crate::error::Doing;
use crate::manage::describe_version;
use crate::runner::RunnerError;
use crate::store::{Generation, Store, Stored};
use crate::version::Version;
use crate::{Error, Host, Result, disk, files, ids, json, project};

/// Gives the file for a path under `ui.root`.
pub type UiSource = Arc<dyn Fn(&str) -> Option<Bytes> + Send + Sync>;

pub(crate) struct Preview {
    trusted: bool,
    version: Mutex<Option<Arc<Version>>>,
    ui_source: Mutex<Option<UiSource>>,
}

impl Preview {
    pub fn new(trusted: bool) -> Self {
        Self { trusted, version: Mutex::default(), ui_source: Mutex::default() }
    }

    pub fn ui_source(&self) -> Option<UiSource> {
        self.ui_source.lock().clone()
    }

    /// An app whose id was edited leaves its old entry behind, with the data.
    pub fn shows(&self, app_id: &str) -> bool {
        self.version.lock().as_ref().is_none_or(|version| version.manifest().id == app_id)
    }

    fn version(&self) -> Result<Arc<Version>> {
        self.version
            .lock()
            .clone()
            .ok_or_else(|| Error::new("not-found", "no package is being previewed yet"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExtraInstance {
    project: Option<PathBuf>,
    /// Another instance's data folder.
    copy_of: Option<PathBuf>,
    start: Option<Start>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    data_schema: u32,
    value: Box<RawValue>,
}

impl Host {
    /// Makes `candidate` the version that is served, and carries the data over. After an error, the
    /// version before stays.
    pub async fn preview(&self, candidate: Candidate) -> Result<()> {
        let row = describe_version(candidate.manifest().clone(), candidate.digest(), self.preview.trusted);
        let version = Version::in_memory(&row, candidate, &self.home);
        self.show(row, version).await
    }

    /// The same for a folder that a candidate with this digest was written to. Only its manifest is read.
    pub async fn preview_written(&self, folder: &Path, digest: &str) -> Result<()> {
        let folder = folder.canonicalize().doing("find", folder)?;
        let path = folder.join(MANIFEST_FILE);
        let manifest = Manifest::parse(&std::fs::read(&path).doing("read", &path)?)
            .into_result()
            .map_err(Error::first_of)?
            .0;
        let row = describe_version(manifest, digest, self.preview.trusted);
        let version = Version::in_folder(&row, folder);
        self.show(row, version).await
    }

    /// From now on the page's files come from `source`, whatever digest their URL holds.
    pub fn preview_ui(&self, source: UiSource) {
        *self.preview.ui_source.lock() = Some(source);
    }

    pub(crate) async fn show(&self, row: VersionRow, version: Version) -> Result<()> {
        if self.mode.has_catalog() {
            return Err(Error::new("not-verified", "this host serves only verified packages"));
        }
        let _turn = self.catalog_turn.lock().await;
        let (id, version) = (row.manifest.id.clone(), Arc::new(version));
        let activation = Activation::Registered { row: row.into(), source: String::new() };
        self.switch(version.clone(), activation, self.mode.is_preview()).await?;
        *self.preview.version.lock() = Some(version);
        self.prune(&id, 1).await;
        Ok(())
    }

    /// An instance beside the one that `open` finds: empty, a copy, or with a given document.
    pub(crate) async fn make_extra_instance(&self, request: ExtraInstance) -> Result<(Opened, PathBuf)> {
        let version = self.preview.version()?;
        let app = self.app(&version.manifest().id).await?;
        let id = ids::instance();
        let (home, folder, scope) =
            (self.home.clone(), self.home.instance_dir(&id), version.manifest().scope);
        let (app_id, instance_id, target) = (app.id.clone(), id.clone(), folder.clone());
        let (source, given_project) = (request.copy_of.clone(), request.project);
        let project = blocking(move || {
            if let Some(source) = source {
                Store::copy(&source, &target)?;
                files::copy(&source.join("files"), &target.join("files"))?;
            }
            match (scope, given_project) {
                (Scope::Global, _) => Ok(String::new()),
                (Scope::Project, Some(path)) => {
                    project::check_exists(&path)?;
                    project::text(path.canonicalize().doing("find", &path)?)
                }
                (Scope::Project, None) => {
                    let empty = home.root().join("projects").join(target.file_name().unwrap_or_default());
                    disk::make_folder(&empty)?;
                    project::text(empty)
                }
            }
        })
        .await?;
        self.catalog.call(move |catalog| catalog.add_extra_instance(&instance_id, &app_id, &project)).await?;

        let instance = self.instance(&id).await?;
        let start = match request.start {
            Some(Start { data_schema, value }) => {
                let value = json::admit(&value, "the state", limits::STATE_BYTES)?;
                Some(Stored { data_schema, document: RawDocument { version: 1, value } })
            }
            None if request.copy_of.is_some() => {
                let any = Generation { number: i64::MAX, data_schema: u32::MAX };
                instance.with_store(move |_, store| store.latest_within(any)).await?
            }
            None => None,
        };
        if let Some(start) = start {
            let document = self.migrate(&version, start).await?;
            instance.with_store(move |_, store| store.put(app.generation, &document)).await?;
        }
        Ok((self.describe_instance(&id).await?, folder))
    }

    /// Imports the previewed backend, and gives the names of its operations.
    pub async fn inspect_backend(&self) -> Result<Result<Vec<String>, RunnerError>> {
        let version = self.preview.version()?;
        if version.manifest().backend.is_none() {
            return Ok(Ok(Vec::new()));
        }
        Ok(self.runners.inspect(&version.backend().await?).await)
    }
}
