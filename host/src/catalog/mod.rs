//! `catalog.db`: which apps there are, their versions and their instances.

mod instances;
mod versions;

use std::path::Path;

pub use instances::InstanceRow;
use rusqlite::{Connection, OptionalExtension, Row, params};
pub use versions::{Activation, VersionRow};

use crate::api::{ApplicationChange, VersionInfo};
use crate::db::{self, Durability, Formats, json_column};
use crate::store::Generation;
use crate::{Error, Result, ids};

const FORMATS: Formats = &[include_str!("format-1.sql")];

const SELECT_APPS: &str = "SELECT id, generation, source, read_token, title, installed, enabled, hidden, info
    FROM apps JOIN versions USING (digest)";

pub struct Catalog(Connection);

#[derive(Debug, Clone)]
pub struct App {
    pub id: String,
    pub generation: Generation,
    pub source: String,
    /// Lets a frame read the app's files. A new one revokes every URL.
    pub read_token: String,
    pub title: Option<String>,
    pub installed: bool,
    pub enabled: bool,
    pub hidden: bool,
    pub version: VersionInfo,
}

impl App {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let version: VersionInfo = json_column(row, 8)?;
        Ok(Self {
            id: row.get(0)?,
            generation: Generation { number: row.get(1)?, data_schema: version.data_schema },
            source: row.get(2)?,
            read_token: row.get(3)?,
            title: row.get(4)?,
            installed: row.get(5)?,
            enabled: row.get(6)?,
            hidden: row.get(7)?,
            version,
        })
    }

    pub fn check_installed(&self) -> Result<()> {
        if self.installed { Ok(()) } else { Err(Error::unknown_app(&self.id)) }
    }

    pub fn check_usable(&self) -> Result<()> {
        self.check_installed()?;
        if self.enabled {
            return Ok(());
        }
        Err(Error::new("disabled", format!("the application `{}` is disabled", self.id))
            .hint(format!("`opkit enable {}` turns it on again.", self.id)))
    }
}

impl Catalog {
    pub fn open(path: &Path, durability: Durability) -> Result<Self> {
        db::open(path, FORMATS, durability).map(Self)
    }

    pub fn open_to_read(path: &Path) -> Result<Option<Self>> {
        Ok(db::open_to_read(path, FORMATS)?.map(Self))
    }

    pub fn app(&self, id: &str) -> Result<Option<App>> {
        let mut select = self.0.prepare_cached(&format!("{SELECT_APPS} WHERE id = ?"))?;
        Ok(select.query_row([id], App::from_row).optional()?)
    }

    pub fn known_app(&self, id: &str) -> Result<App> {
        if let Some(app) = self.app(id)? {
            return Ok(app);
        }
        // People and agents give the folder's name for `local.NAME`.
        let apps = self.apps()?;
        let ids = || apps.iter().filter(|app| app.installed).map(|app| app.id.as_str());
        let meant = ids().find(|known| known.rsplit('.').next() == Some(id));
        Err(match meant.or_else(|| opkit_sdk_schema::words::nearest(id, ids())) {
            Some(meant) => Error::unknown_app(id).hint(format!("Did you mean `{meant}`?")),
            None => Error::unknown_app(id),
        })
    }

    pub fn app_with_read_token(&self, token: &str) -> Result<Option<App>> {
        let mut select = self.0.prepare_cached(&format!("{SELECT_APPS} WHERE read_token = ?"))?;
        Ok(select.query_row([token], App::from_row).optional()?)
    }

    /// In the launcher's order.
    pub fn apps(&self) -> Result<Vec<App>> {
        let mut select = self.0.prepare_cached(&format!("{SELECT_APPS} ORDER BY position"))?;
        Ok(select.query_map([], App::from_row)?.collect::<Result<_, _>>()?)
    }

    pub fn change(&self, id: &str, change: &ApplicationChange) -> Result<()> {
        let new_token = (change.enabled == Some(false)).then(ids::random);
        self.0.execute(
            "UPDATE apps SET title = nullif(coalesce(?, title), ''), hidden = coalesce(?, hidden),
                enabled = coalesce(?, enabled), read_token = coalesce(?, read_token) WHERE id = ?",
            params![change.title, change.hidden, change.enabled, new_token, id],
        )?;
        Ok(())
    }

    /// Puts these apps first, in this order.
    pub fn reorder(&mut self, ids: &[String]) -> Result<()> {
        let transaction = self.0.transaction()?;
        for id in ids.iter().rev() {
            let first = "UPDATE apps SET position = (SELECT min(position) - 1 FROM apps) WHERE id = ?";
            if transaction.prepare_cached(first)?.execute([id])? == 0 {
                return Err(Error::unknown_app(id));
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn uninstall(&self, id: &str) -> Result<()> {
        self.0.execute("UPDATE apps SET installed = 0, read_token = ? WHERE id = ?", [&ids::random(), id])?;
        Ok(())
    }

    pub fn forget(&mut self, id: &str) -> Result<()> {
        let transaction = self.0.transaction()?;
        transaction.execute("DELETE FROM instances WHERE app_id = ?", [id])?;
        transaction.execute("DELETE FROM versions WHERE app_id = ?", [id])?;
        transaction.execute("DELETE FROM apps WHERE id = ?", [id])?;
        Ok(transaction.commit()?)
    }
}
