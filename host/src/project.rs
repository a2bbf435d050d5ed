//! Project folders: naming one, and following one that moved.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::api::{Rebind, Rebound};
use crate::error::Doing;
use crate::events::Notice;
use crate::{Error, Home, Host, Result};

/// The one name of a project folder, however it was reached.
pub(crate) fn resolve(path: &Path, home: &Home) -> Result<String> {
    let given = absolute(path)?;
    check_exists(&given)?;
    let real = given.canonicalize().doing("find", path)?;
    if home.root().canonicalize().is_ok_and(|home| real.starts_with(home)) {
        return Err(Error::new("invalid-project", format!("{} is inside opkit's own data", path.display())));
    }
    text(real)
}

pub(crate) fn check_exists(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    Err(Error::new("project-missing", format!("there is no folder {}", path.display()))
        .hint("If the project has moved, `opkit rebind OLD_PATH NEW_PATH` keeps its data."))
}

/// A path as a person types it. The host's own working folder means nothing to them.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => Ok(home.join(rest)),
        None if path.is_absolute() => Ok(path.to_owned()),
        None => Err(Error::new("invalid-path", format!("`{}` is not an absolute path", path.display()))),
    }
}

pub(crate) fn text(path: PathBuf) -> Result<String> {
    path.into_os_string()
        .into_string()
        .map_err(|path| Error::new("invalid-path", format!("the path {} is not UTF-8", path.display())))
}

/// What [`resolve`] gave while the folder was there. Its last part is not followed: a link may have
/// taken the folder's place.
fn former_name(path: &Path) -> PathBuf {
    let mut name = PathBuf::new();
    for part in path.components() {
        name = name.canonicalize().unwrap_or(name);
        match part {
            Component::ParentDir => drop(name.pop()),
            part => name.push(part),
        }
    }
    name
}

impl Host {
    /// Points the instances of a project, and of those inside it, at its new place.
    pub async fn rebind(&self, Rebind { from, to }: Rebind) -> Result<Vec<Rebound>> {
        let (from, to) = (former_name(&absolute(&from)?), PathBuf::from(resolve(&to, &self.home)?));
        let _turn = self.catalog_turn.lock().await;
        let new_place = |project: &Option<PathBuf>| {
            let inner = project.as_deref()?.strip_prefix(&from).ok()?;
            Some(to.components().chain(inner.components()).collect::<PathBuf>())
        };
        let rows = self.catalog.call(|catalog| catalog.project_instances()).await?;
        let apps: BTreeSet<_> =
            rows.into_iter().filter(|row| new_place(&row.project).is_some()).map(|row| row.app_id).collect();
        if apps.is_empty() {
            return Err(Error::new("not-found", format!("no application has data for {}", from.display()))
                .hint("`opkit list --json` shows each application's projects."));
        }
        let mut guards = Vec::new();
        for app in &apps {
            guards.push(self.gate(app).write_owned().await);
        }

        let rows = self.catalog.call(|catalog| catalog.project_instances()).await?;
        let (mut rebound, mut displaced) = (Vec::new(), Vec::new());
        for row in rows.iter().filter(|row| apps.contains(&row.app_id)) {
            let Some(project) = new_place(&row.project) else { continue };
            self.instance_of(row).live.check_none(&row.app_id, "its project cannot be rebound")?;
            // Opening the new folder before rebinding makes an instance, which may give way while it is unused.
            let occupant = rows.iter().find(|other| {
                other.app_id == row.app_id
                    && other.project.as_ref() == Some(&project)
                    && new_place(&other.project).is_none()
            });
            if let Some(occupant) = occupant {
                if !self.instance_of(occupant).with_store(|_, store| store.is_unused()).await? {
                    let message =
                        format!("`{}` already has other data for {}", row.app_id, project.display());
                    return Err(Error::new("project-in-use", message)
                        .hint("Nothing was changed. Rebind that data to another folder first."));
                }
                displaced.push(&occupant.id);
            }
            rebound.push(Rebound {
                application_id: row.app_id.clone(),
                instance_id: row.id.clone(),
                project,
            });
        }
        let moves = rebound.iter().map(|moved| Ok((moved.instance_id.clone(), text(moved.project.clone())?)));
        let moves = moves.collect::<Result<Vec<_>>>()?;
        self.catalog.call(move |catalog| catalog.rebind(&moves)).await?;
        for instance_id in displaced {
            self.events.publish(Notice::Closed { instance_id, reason: "replaced" });
            self.delete_instance_data(instance_id).await?;
        }
        self.events.publish(Notice::Catalog);
        Ok(rebound)
    }
}
