//! Making a version the active one: by registering it, or by going back to it.

use std::sync::Arc;

use opkit_sdk_schema::{Candidate, Manifest};

use crate::api::{Registration, Rollback, Switched, VersionInfo};
use crate::catalog::{Activation, App, VersionRow};
use crate::db::blocking;
use crate::error::Doing;
use crate::events::Notice;
use crate::runner::Backend;
use crate::version::Version;
use crate::{Error, Host, Result, Verified, disk, ids};

/// How many versions of an app are kept, the active one included.
const KEPT_VERSIONS: u32 = 5;

pub(crate) fn describe_version(manifest: Manifest, digest: &str, trusted: bool) -> VersionRow {
    let info = VersionInfo {
        digest: digest.into(),
        title: manifest.title.clone(),
        version: manifest.version.clone(),
        description: manifest.description.clone(),
        icon: manifest.icon.clone(),
        scope: manifest.scope,
        data_schema: manifest.data_schema,
        capabilities: manifest.capabilities.clone(),
        added_capabilities: Vec::new(),
        waivers: Vec::new(),
        waived_cases: Vec::new(),
        trusted,
        registered_at: ids::now(),
    };
    VersionRow { info, manifest: Arc::new(manifest), resolution: None }
}

impl Host {
    /// Takes nothing on trust: the staged bytes are hashed again, and must have a pass record.
    pub(crate) async fn register(&self, Registration { staged, options }: Registration) -> Result<Switched> {
        if !staged.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') || staged.is_empty() {
            return Err(Error::new(
                "invalid-request",
                "`staged` names a folder in the home's staging folder",
            ));
        }
        let (home, staged) = (self.home.clone(), self.home.staging_dir().join(staged));
        let folder = staged.clone();
        let mut row = blocking(move || {
            let (candidate, _) = Candidate::read(&folder).into_result().map_err(Error::first_of)?;
            let verified = Verified::from_record(&home, candidate)?;
            let (candidate, pass) = (verified.candidate(), verified.record().clone());
            disk::sync_package(&folder, candidate)?;
            let mut row = describe_version(candidate.manifest().clone(), candidate.digest(), options.trusted);
            (row.info.waivers, row.info.waived_cases) = (pass.allow, pass.waived);
            Ok(row)
        })
        .await?;
        let (id, digest) = (row.manifest.id.clone(), row.info.digest.clone());
        if super::prepare::has_dependencies(&row.manifest) {
            let (manifest, trusted) = (row.manifest.clone(), options.trusted);
            let backend =
                Backend { digest: digest.clone(), root: staged.clone(), manifest, trusted, resolution: None };
            row.resolution = Some(self.runners.prepare(&backend, &|_| ()).await?);
        }

        let _turn = self.catalog_turn.lock().await;
        let (home, app_id, root) = (self.home.clone(), id.clone(), self.home.versions_dir().join(&digest));
        let version = Arc::new(Version::in_folder(&row, root.clone()));
        let source = blocking(move || {
            let mut source = options.source;
            if let Some(installed) = home.installed(&app_id)?.filter(|_| !options.replace) {
                installed.admits(&source, &digest)?;
                // The same bytes from elsewhere are no reason to take updates from there.
                if !crate::Source::same(&source, &installed.source) {
                    source = installed.source;
                }
            }
            // A version's folder only ever appears whole, by this rename.
            if !root.exists() {
                disk::make_folder(&home.versions_dir())?;
                std::fs::rename(&staged, &root).doing("write", &root)?;
            }
            root.ancestors().skip(1).take(2).try_for_each(disk::sync)?;
            Ok(source)
        })
        .await?;
        let switched = self.switch(version, Activation::Registered { row: row.into(), source }, false).await;
        self.prune(&id, KEPT_VERSIONS).await;
        switched
    }

    pub async fn rollback(&self, id: &str, Rollback { digest, restore_data }: Rollback) -> Result<Switched> {
        let _turn = self.catalog_turn.lock().await;
        self.app(id).await?.check_installed()?;
        let details = self.application(id).await?;
        let target = match &digest {
            Some(start) => {
                let mut kept = details.versions.into_iter().map(|version| version.info.digest);
                kept.find(|kept| start.len() >= 4 && kept.starts_with(start)).ok_or_else(|| {
                    Error::new("not-found", format!("no kept version of `{id}` has the digest {start}"))
                        .hint(format!("`opkit info {id}` lists them."))
                })?
            }
            None => details.rollback_to.ok_or_else(|| {
                Error::new("no-earlier-version", format!("`{id}` has no earlier version to go back to"))
            })?,
        };
        self.switch(self.version(&target).await?, Activation::RolledBack, restore_data).await
    }

    /// Either the version and all of its instances' data change, or nothing does. The caller has the
    /// catalog's turn.
    pub(crate) async fn switch(
        &self,
        version: Arc<Version>,
        mut activation: Activation,
        restore_data: bool,
    ) -> Result<Switched> {
        let (id, digest) = (version.manifest().id.clone(), version.digest().to_owned());
        let _guard = self.gate(&id).write_owned().await;
        let app_id = id.clone();
        let before = self.catalog.call(move |catalog| catalog.app(&app_id)).await?;
        let is_replacing = before.as_ref().is_some_and(|app| app.version.digest != digest);

        let mut added_capabilities = Vec::new();
        let (mut generation, mut migrated) = (0, 0);
        if let Some(app) = &before {
            self.check_switch(app, version.manifest(), &activation, restore_data)?;
            added_capabilities = app.version.lacks(&version.manifest().capabilities);
            (generation, migrated) = self.stage_data(app, &version).await?;
            if let Activation::Registered { row, .. } = &mut activation {
                row.info.added_capabilities =
                    if is_replacing { &added_capabilities } else { &app.version.added_capabilities }.clone();
            }
        }
        let (host, app_id) = (self.clone(), id.clone());
        let active = version.clone();
        self.catalog
            .call(move |catalog| {
                catalog.activate(&app_id, &digest, generation, &activation)?;
                let earlier = host.versions.lock().insert(digest, active.clone());
                active.succeed(earlier);
                Ok(())
            })
            .await?;

        if let Some(app) = &before {
            if is_replacing || app.version.trusted != version.is_trusted() {
                self.runners.retire(&app.version.digest);
            }
            if is_replacing && self.mode.has_catalog() {
                self.close_views(&id, "replaced").await?;
            }
        }
        let app = self.app(&id).await?;
        if migrated > 0 && self.mode.is_preview() {
            self.announce_data(&app).await?;
        }
        self.events.publish(Notice::Catalog);
        let previous = before.filter(|app| app.installed).map(|app| app.version.digest);
        Ok(Switched {
            application: self.describe_in_full(app).await?,
            previous,
            added_capabilities,
            migrated,
        })
    }

    fn check_switch(
        &self,
        app: &App,
        next: &Manifest,
        activation: &Activation,
        restore_data: bool,
    ) -> Result<()> {
        let (id, from, to) = (&app.id, app.version.data_schema, next.data_schema);
        if next.scope != app.version.scope && !self.mode.is_preview() {
            return Err(Error::new(
                "scope-changed",
                format!("this version changes the `scope` of `{id}`, which would strand its data"),
            )
            .hint(format!(
                "Keep the scope, use a new id, or start afresh with `opkit uninstall {id} --purge`."
            )));
        }
        if to >= from || restore_data {
            return Ok(());
        }
        let message = format!("the data of `{id}` has schema {from}, and this version reads schema {to}");
        Err(match activation {
            Activation::RolledBack => Error::new("needs-restore-data", message).hint(
                format!("`opkit rollback {id} --restore-data` brings back the data from before the migration, and keeps today's aside."),
            ),
            Activation::Registered { .. } => Error::new("schema-lowered", message).hint(format!(
                "Raise `dataSchema`, or go back first with `opkit rollback {id} --restore-data`."
            )),
        })
    }
}
