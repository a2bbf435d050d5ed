//! What a view does: open an app, read its files, load and save its document.

use std::path::Path;

use opkit_sdk_schema::{Capability, Scope, limits};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;

use crate::api::{KeptState, Opened, RawDocument};
use crate::db::blocking;
use crate::instance::Binding;
use crate::shell::AppFile;
use crate::{Error, Host, Result, json, project};

const URL_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Host {
    /// Finds or makes the app's instance. Runs none of its code.
    pub async fn open_instance(&self, app_id: &str, project: Option<&Path>) -> Result<Opened> {
        let _guard = self.gate(app_id).read_owned().await;
        let (app_id, project, home) = (app_id.to_owned(), project.map(Path::to_owned), self.home.clone());
        let row = self
            .catalog
            .call(move |catalog| {
                let app = catalog.known_app(&app_id)?;
                app.check_usable()?;
                let project = match (app.version.scope, project.filter(|path| !path.as_os_str().is_empty())) {
                    (Scope::Global, _) => String::new(),
                    (Scope::Project, Some(path)) => project::resolve(&path, &home)?,
                    (Scope::Project, None) => {
                        return Err(Error::new(
                            "project-required",
                            format!("`{app_id}` works on a project folder"),
                        )
                        .hint("Name one, as with --project DIR."));
                    }
                };
                catalog.open_instance(&app_id, &project)
            })
            .await?;
        self.describe_instance(&row.id).await
    }

    pub async fn describe_instance(&self, instance_id: &str) -> Result<Opened> {
        let Binding { instance, project, app, version } = self.bind(instance_id).await?;
        self.prepare_once(&version);
        let entry = utf8_percent_encode(&version.manifest().ui.entry, URL_PATH);
        let ui_url = format!("/apps/{}/{}/{entry}", app.read_token, version.digest());
        let application = self.describe_in_full(app).await?;
        Ok(Opened { instance_id: instance.id.clone(), application, ui_url, project })
    }

    pub async fn load(&self, instance_id: &str) -> Result<RawDocument> {
        let Binding { instance, app, version, .. } = self.bind(instance_id).await?;
        version.require(Capability::StorageApp)?;
        instance.load(app.generation).await
    }

    /// With a `digest`, a replaced version is refused.
    pub async fn save(
        &self,
        instance_id: &str,
        value: &RawValue,
        version: u64,
        digest: Option<&str>,
    ) -> Result<RawDocument> {
        let value = json::admit(value, "the state", limits::STATE_BYTES)?;
        let (binding, _guard) = self.bind_to_write(instance_id).await?;
        binding.check_digest(digest)?;
        binding.version.require(Capability::StorageApp)?;
        binding.instance.save(binding.app.generation, value, version).await
    }

    pub async fn kept_states(&self, instance_id: &str) -> Result<Vec<KeptState>> {
        let Binding { instance, app, .. } = self.bind(instance_id).await?;
        instance.with_store(move |_, store| store.kept(app.generation)).await
    }

    /// A view of a replaced version still gets that version's files, while they are kept.
    pub(crate) async fn ui_file(&self, read_token: &str, digest: &str, path: &str) -> Option<AppFile> {
        let token = read_token.to_owned();
        let app = self.catalog.call(move |catalog| catalog.app_with_read_token(&token)).await.ok()??;
        app.check_usable().ok()?;
        // A preview keeps only its latest files, and a page may outlive several versions.
        let served = if self.mode.is_preview() { &app.version.digest } else { digest };
        let version = self.version(served).await.ok().filter(|version| version.manifest().id == app.id)?;
        let content = match self.preview.ui_source() {
            Some(source) => {
                let path = path.to_owned();
                blocking(move || Ok(source(&path))).await.ok()??
            }
            None => version.ui_file(path).await?,
        };
        Some(AppFile { content, of_surface: !version.manifest().permissions.is_empty() })
    }
}
