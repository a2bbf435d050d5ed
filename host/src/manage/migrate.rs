//! Carrying an app's data to another `dataSchema`.
//!
//! Commits are not atomic across files. So each instance's new value goes in beside its old one, as the
//! next generation, and the catalog then makes that generation count for all of them at once. Until it
//! does, nothing has changed; afterwards the old values are the backup.

use opkit_sdk_schema::limits;

use crate::api::RawDocument;
use crate::catalog::{App, InstanceRow};
use crate::store::{Generation, Stored};
use crate::version::Version;
use crate::{Error, Host, Result, json};

impl Host {
    /// Gives the generation that `next` must use, and how many instances had data to carry.
    /// The caller holds the app's gate alone.
    pub(super) async fn stage_data(&self, app: &App, next: &Version) -> Result<(i64, usize)> {
        let (current, data_schema) = (app.generation, next.manifest().data_schema);
        if data_schema == current.data_schema {
            return Ok((current.number, 0));
        }
        if self.mode.is_preview() {
            self.cancel_runs_of(&app.id).await?;
        }
        for instance in self.instances.open().iter().filter(|instance| instance.app_id == app.id) {
            instance.live.check_none(&app.id, "its data cannot be migrated")?;
        }
        let staged = Generation { number: current.number + 1, data_schema };
        let rows = self.instance_rows(app).await?;
        let mut carried = 0;
        for (done, row) in rows.iter().enumerate() {
            match self.stage_instance(row, current, staged, next).await {
                Ok(had_data) => carried += usize::from(had_data),
                Err(mut error) => {
                    for row in &rows[..done] {
                        // What stays behind is never read, and the next save removes it.
                        let _ = self
                            .instance_of(row)
                            .with_store(move |_, store| store.discard_after(current))
                            .await;
                    }
                    let project = row
                        .project
                        .as_ref()
                        .map(|path| format!(" for {}", path.display()))
                        .unwrap_or_default();
                    error.message = format!(
                        "cannot migrate the data{project}, so nothing was changed: {}",
                        error.message
                    );
                    return Err(error);
                }
            }
        }
        Ok((staged.number, carried))
    }

    /// Going back is the same as going on: take the latest value that `next` can start from.
    async fn stage_instance(
        &self,
        row: &InstanceRow,
        current: Generation,
        staged: Generation,
        next: &Version,
    ) -> Result<bool> {
        let instance = self.instance_of(row);
        let limit = Generation { number: current.number, data_schema: staged.data_schema };
        let (start, version) = instance
            .with_store(move |_, store| Ok((store.latest_within(limit)?, store.state_version(current)?)))
            .await?;
        let document = match start.filter(|start| start.document.version > 0) {
            // One higher, so that a save prepared against the old value is refused.
            Some(start) => RawDocument { version: version + 1, ..self.migrate(next, start).await? },
            None => RawDocument::default(),
        };
        let has_data = document.version > 0;
        instance.with_store(move |_, store| store.put(staged, &document)).await?;
        Ok(has_data)
    }

    /// Brings a copy of a document up to the version's schema.
    pub(crate) async fn migrate(
        &self,
        version: &Version,
        Stored { data_schema, document }: Stored,
    ) -> Result<RawDocument> {
        let manifest = version.manifest();
        if data_schema > manifest.data_schema {
            let message = format!(
                "the data has schema {data_schema}, and this version reads schema {}",
                manifest.data_schema
            );
            return Err(Error::new("schema-lowered", message));
        }
        if data_schema == manifest.data_schema || document.version == 0 {
            return Ok(document);
        }
        let value = json::parse(document.value.get())?;
        let value = self.runners.migrate(&version.backend().await?, data_schema, value).await?;
        Ok(RawDocument {
            value: json::admit_value(&value, "the migrated state", limits::STATE_BYTES)?,
            ..document
        })
    }

    /// Empties an app's documents, and keeps their values aside.
    pub async fn reset_data(&self, app_id: &str) -> Result<()> {
        let _guard = self.gate(app_id).write_owned().await;
        let mut app = self.app(app_id).await?;
        self.cancel_runs_of(app_id).await?;
        app.generation.number += 1;
        let (id, next) = (app.id.clone(), app.generation);
        for row in self.instance_rows(&app).await? {
            self.instance_of(&row)
                .with_store(move |_, store| store.put(next, &RawDocument::default()))
                .await?;
        }
        self.catalog.call(move |catalog| catalog.set_generation(&id, next.number)).await?;
        self.announce_data(&app).await
    }

    /// For views that stay open across a new generation.
    pub(super) async fn announce_data(&self, app: &App) -> Result<()> {
        for row in self.instance_rows(app).await? {
            let instance = self.instance_of(&row);
            instance.announce(&instance.load(app.generation).await?);
        }
        Ok(())
    }

    async fn instance_rows(&self, app: &App) -> Result<Vec<InstanceRow>> {
        let id = app.id.clone();
        self.catalog.call(move |catalog| catalog.instances(&id)).await
    }
}
