//! Removing what no app needs any more. Stored data is never among it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::db::blocking;
use crate::error::Doing;
use crate::{Home, Host, Result, ids};

const KEPT_PASSES: usize = 500;
/// By then, whatever staged a folder has ended.
const STAGING_LIFE: Duration = Duration::from_secs(24 * 3600);

impl Host {
    /// Keeps `keep` versions of the app, and any that a run still uses. The caller has the catalog's turn.
    ///
    /// A failure is no reason to fail the change that came before: the next pruning makes up for it.
    pub(crate) async fn prune(&self, app_id: &str, keep: u32) {
        let app_id = app_id.to_owned();
        let kept = self
            .catalog
            .call(move |catalog| catalog.trim_versions(&app_id, keep).and_then(|()| catalog.kept_versions()));
        let Ok((mut digests, environments)) = kept.await else { return };
        self.release_unused_versions();
        digests.extend(self.versions.lock().keys().cloned());
        self.preparations.lock().retain(|digest, _| digests.contains(digest));
        let host = self.clone();
        let _ = blocking(move || {
            // A preview shares the user's cache, and knows nothing of the apps that need it.
            if host.mode.has_catalog() {
                host.runners.prune_environments(&environments);
            }
            prune_leftovers(&host.home);
            prune_versions(&host.home, &digests)
        })
        .await;
    }
}

fn prune_versions(home: &Home, kept: &HashSet<String>) -> Result<()> {
    for entry in std::fs::read_dir(home.versions_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(|name| ids::is_digest(name) && !kept.contains(name)) {
            // Moved out first, so that no half-removed folder stays under a digest.
            let bin = home.stage()?;
            std::fs::rename(entry.path(), bin.path().join("version")).doing("remove", &entry.path())?;
        }
    }
    Ok(())
}

fn prune_leftovers(home: &Home) {
    for (path, _) in newest_first(&home.passes_dir()).into_iter().skip(KEPT_PASSES) {
        let _ = std::fs::remove_file(path);
    }
    for (path, changed) in newest_first(&home.staging_dir()) {
        if changed.elapsed().is_ok_and(|age| age > STAGING_LIFE) {
            let _ = std::fs::remove_dir_all(path);
        }
    }
}

fn newest_first(folder: &Path) -> Vec<(PathBuf, SystemTime)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut dated: Vec<_> =
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?))).collect();
    dated.sort_by_key(|(_, changed)| Reverse(*changed));
    dated
}
