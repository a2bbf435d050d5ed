//! Looking after the catalog: listing, naming, disabling and removing apps.

mod install;
mod migrate;
mod prepare;
mod prune;
mod switch;

pub(crate) use install::Installs;
use opkit_sdk_schema::Manifest;
pub(crate) use switch::describe_version;

use crate::api::{Application, ApplicationChange, ApplicationDetails, VersionEntry};
use crate::catalog::{App, Catalog};
use crate::db::blocking;
use crate::events::Notice;
use crate::{Error, Host, Result, disk};

const TITLE_CHARS: usize = 160;

impl Host {
    /// In the launcher's order. Reads no instance, and manifests only `with_operations`.
    pub async fn applications(
        &self,
        with_uninstalled: bool,
        with_operations: bool,
    ) -> Result<Vec<Application>> {
        let host = self.clone();
        let list = self.catalog.call(move |catalog| {
            let apps = catalog.apps()?.into_iter().filter(|app| app.installed || with_uninstalled);
            let describe = |app: App| {
                let row = if with_operations { catalog.version(&app.version.digest)? } else { None };
                host.describe(catalog, app, row.as_ref().map(|row| &*row.manifest))
            };
            apps.filter(|app| host.preview.shows(&app.id)).map(describe).collect()
        });
        list.await
    }

    pub async fn application(&self, id: &str) -> Result<ApplicationDetails> {
        let app = self.app(id).await?;
        let (id, active) = (app.id.clone(), app.version.digest.clone());
        let (application, home) = (self.describe_in_full(app).await?, self.home.clone());
        self.catalog
            .call(move |catalog| {
                let versions = catalog.versions(&id)?.into_iter();
                Ok(ApplicationDetails {
                    application,
                    versions: versions
                        .map(|info| VersionEntry { active: info.digest == active, info })
                        .collect(),
                    rollback_to: catalog.predecessor(&active)?,
                    instances: catalog.instances(&id)?.into_iter().map(|row| row.info(&home)).collect(),
                })
            })
            .await
    }

    /// Disabling cancels the app's runs, and revokes its views and file URLs.
    pub async fn change(&self, id: &str, mut change: ApplicationChange) -> Result<Application> {
        change.title = change.title.map(|title| title.trim().to_owned());
        if change
            .title
            .as_ref()
            .is_some_and(|title| title.chars().count() > TITLE_CHARS || title.contains(char::is_control))
        {
            return Err(Error::new(
                "invalid-title",
                format!("a title is one line of at most {TITLE_CHARS} characters"),
            ));
        }
        let _guard = self.gate(id).write_owned().await;
        self.app(id).await?.check_installed()?;
        let (app_id, is_disabling) = (id.to_owned(), change.enabled == Some(false));
        self.catalog.call(move |catalog| catalog.change(&app_id, &change)).await?;
        let app = self.app(id).await?;
        if is_disabling {
            self.revoke(&app, "disabled").await?;
        }
        self.events.publish(Notice::Catalog);
        self.describe_in_full(app).await
    }

    /// Puts these apps first in the launcher, in this order.
    pub async fn reorder(&self, ids: Vec<String>) -> Result<()> {
        self.catalog.call(move |catalog| catalog.reorder(&ids)).await?;
        self.events.publish(Notice::Catalog);
        Ok(())
    }

    /// The data stays for a later reinstall, unless it is purged.
    pub async fn uninstall(&self, id: &str, purge: bool) -> Result<()> {
        let _turn = self.catalog_turn.lock().await;
        let _guard = self.gate(id).write_owned().await;
        let app = self.app(id).await?;
        if !purge {
            app.check_installed()?;
        }
        let app_id = app.id.clone();
        let instances = self
            .catalog
            .call(move |catalog| catalog.uninstall(&app_id).and_then(|()| catalog.instances(&app_id)))
            .await?;
        self.revoke(&app, "uninstalled").await?;
        if purge {
            // The rows go last, so that a purge cut short can be repeated.
            for instance in instances {
                self.delete_instance_data(&instance.id).await?;
            }
            let app_id = app.id.clone();
            self.catalog.call(move |catalog| catalog.forget(&app_id)).await?;
        }
        self.events.publish(Notice::Catalog);
        // The last version stays, for a reinstall to check the data against.
        self.prune(id, 1).await;
        Ok(())
    }

    pub(crate) async fn delete_instance_data(&self, instance_id: &str) -> Result<()> {
        self.instances.forget(instance_id);
        let folder = self.home.instance_dir(instance_id);
        blocking(move || disk::remove_folder(&folder)).await
    }

    async fn revoke(&self, app: &App, reason: &str) -> Result<()> {
        self.cancel_runs_of(&app.id).await?;
        self.runners.retire(&app.version.digest);
        self.close_views(&app.id, reason).await
    }

    async fn close_views(&self, app_id: &str, reason: &str) -> Result<()> {
        let app_id = app_id.to_owned();
        for instance in self.catalog.call(move |catalog| catalog.instances(&app_id)).await? {
            self.events.publish(Notice::Closed { instance_id: &instance.id, reason });
        }
        Ok(())
    }

    pub(crate) async fn app(&self, id: &str) -> Result<App> {
        let id = id.to_owned();
        self.catalog.call(move |catalog| catalog.known_app(&id)).await
    }

    pub(crate) async fn describe_in_full(&self, app: App) -> Result<Application> {
        let (host, version) = (self.clone(), self.version(&app.version.digest).await?);
        self.catalog.call(move |catalog| host.describe(catalog, app, Some(version.manifest()))).await
    }

    fn describe(&self, catalog: &Catalog, app: App, manifest: Option<&Manifest>) -> Result<Application> {
        let App { id, source, title, installed, enabled, hidden, version, .. } = app;
        Ok(Application {
            projects: catalog.instances(&id)?.into_iter().filter_map(|instance| instance.project).collect(),
            preparation: self.preparations.lock().get(&version.digest).cloned().flatten(),
            id,
            title: title.unwrap_or_else(|| version.title.clone()),
            manifest_title: version.title,
            version: version.version,
            digest: version.digest,
            description: version.description,
            icon: version.icon,
            scope: version.scope,
            data_schema: version.data_schema,
            capabilities: version.capabilities,
            enabled,
            hidden,
            installed,
            source,
            trusted: version.trusted,
            waivers: version.waivers,
            operations: manifest.map(|manifest| manifest.operations.clone()),
            permissions: manifest.map(|manifest| manifest.permissions.clone()),
        })
    }
}
