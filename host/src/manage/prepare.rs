//! Having an app's Python dependencies ready by the time it is used, after a cache was cleared.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use opkit_sdk_schema::Manifest;

use crate::api::Preparation;
use crate::events::Notice;
use crate::version::Version;
use crate::{Host, Result};

pub(super) fn has_dependencies(manifest: &Manifest) -> bool {
    manifest.backend.as_ref().is_some_and(|backend| !backend.dependencies.is_empty())
}

impl Host {
    /// Works in the background, and shows only if there is something to install.
    pub(crate) fn prepare_once(&self, version: &Arc<Version>) {
        if !has_dependencies(version.manifest()) {
            return;
        }
        match self.preparations.lock().entry(version.digest().into()) {
            Entry::Occupied(_) => return,
            Entry::Vacant(entry) => entry.insert(None),
        };
        let (host, version, busy) = (self.clone(), version.clone(), self.activity.extend());
        tokio::spawn(async move {
            let show = |preparation: Option<Preparation>| {
                let before = host.preparations.lock().insert(version.digest().into(), preparation.clone());
                if before.flatten() != preparation {
                    host.events.publish(Notice::Catalog);
                }
            };
            let progress = |line: &str| show(Some(Preparation::Preparing { message: line.into() }));
            let prepared: Result<_> =
                async { Ok(host.runners.prepare(&version.backend().await?, &progress).await?) }.await;
            show(prepared.err().map(|error| Preparation::Failed { message: error.sentence() }));
            drop(busy);
        });
    }

    /// Tries again after a failure.
    pub async fn prepare(&self, app_id: &str) -> Result<()> {
        let app = self.app(app_id).await?;
        app.check_usable()?;
        let digest = &app.version.digest;
        let is_failed =
            |preparation: &Option<Preparation>| matches!(preparation, Some(Preparation::Failed { .. }));
        self.preparations.lock().retain(|known, preparation| known != digest || !is_failed(preparation));
        self.prepare_once(&self.version(digest).await?);
        self.events.publish(Notice::Catalog);
        Ok(())
    }
}
