//! The catalog's versions, and the switch between them.

use std::collections::HashSet;
use std::sync::Arc;

use opkit_sdk_schema::Manifest;
use rusqlite::{OptionalExtension, params};

use super::Catalog;
use crate::api::VersionInfo;
use crate::db::json_column;
use crate::runner::Resolution;
use crate::{Result, ids, json};

#[derive(Debug, Clone)]
pub struct VersionRow {
    pub info: VersionInfo,
    pub manifest: Arc<Manifest>,
    pub resolution: Option<Resolution>,
}

/// Why a version becomes the active one.
#[derive(Debug, Clone)]
pub enum Activation {
    Registered { row: Box<VersionRow>, source: String },
    RolledBack,
}

impl Catalog {
    pub fn version(&self, digest: &str) -> Result<Option<VersionRow>> {
        let mut select =
            self.0.prepare_cached("SELECT info, manifest, resolution FROM versions WHERE digest = ?")?;
        let row = select.query_row([digest], |row| {
            let (info, manifest, resolution) =
                (json_column(row, 0)?, json_column(row, 1)?, json_column(row, 2)?);
            Ok(VersionRow { info, manifest, resolution })
        });
        Ok(row.optional()?)
    }

    /// The most recently active first.
    pub fn versions(&self, app: &str) -> Result<Vec<VersionInfo>> {
        let mut select =
            self.0.prepare_cached("SELECT info FROM versions WHERE app_id = ? ORDER BY recency DESC")?;
        Ok(select.query_map([app], |row| json_column(row, 0))?.collect::<Result<_, _>>()?)
    }

    /// The version that this one replaced, if it is still kept.
    pub fn predecessor(&self, digest: &str) -> Result<Option<String>> {
        let select =
            "SELECT digest FROM versions WHERE digest = (SELECT replaced FROM versions WHERE digest = ?)";
        Ok(self.0.query_row(select, [digest], |row| row.get(0)).optional()?)
    }

    /// The one commit that changes an app's version and, with `generation`, all of its instances' data.
    pub fn activate(
        &mut self,
        app: &str,
        digest: &str,
        generation: i64,
        activation: &Activation,
    ) -> Result<()> {
        let transaction = self.0.transaction()?;
        if let Activation::Registered { row, source } = activation {
            transaction.execute(
                "INSERT INTO versions VALUES (?1, ?2, 0, (SELECT digest FROM apps WHERE id = ?2 AND digest != ?1), ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET replaced = coalesce(excluded.replaced, replaced), info = ?3, resolution = ?4",
                [digest, app, json::raw(&row.info).get(), json::raw(&row.resolution).get(), json::raw(&row.manifest).get()],
            )?;
            transaction.execute(
                "INSERT INTO apps (id, digest, generation, source, read_token, position)
                 VALUES (?1, ?2, 0, ?3, ?4, (SELECT coalesce(max(position), 0) + 1 FROM apps))
                 ON CONFLICT (id) DO UPDATE SET source = ?3, enabled = enabled OR NOT installed, installed = 1",
                [app, digest, source, &ids::random()],
            )?;
        }
        transaction.execute(
            "UPDATE apps SET digest = ?, generation = ? WHERE id = ?",
            params![digest, generation, app],
        )?;
        transaction.execute(
            "UPDATE versions SET recency = (SELECT max(recency) + 1 FROM versions WHERE app_id = ?) WHERE digest = ?",
            [app, digest],
        )?;
        Ok(transaction.commit()?)
    }

    pub fn set_generation(&self, app: &str, generation: i64) -> Result<()> {
        self.0.execute("UPDATE apps SET generation = ? WHERE id = ?", params![generation, app])?;
        Ok(())
    }

    /// Forgets all but the `keep` most recently active versions of an app.
    pub fn trim_versions(&self, app: &str, keep: u32) -> Result<()> {
        self.0.execute(
            "DELETE FROM versions WHERE digest IN
                (SELECT digest FROM versions WHERE app_id = ? ORDER BY recency DESC LIMIT -1 OFFSET ?)",
            params![app, keep],
        )?;
        Ok(())
    }

    /// The digests of every app's versions, and the environments that they need.
    pub fn kept_versions(&self) -> Result<(HashSet<String>, Vec<Resolution>)> {
        let mut select = self.0.prepare("SELECT digest, resolution FROM versions")?;
        let rows = select.query_map([], |row| Ok((row.get(0)?, json_column(row, 1)?)))?;
        let (digests, resolutions): (_, Vec<Option<Resolution>>) = rows.collect::<Result<_, _>>()?;
        Ok((digests, resolutions.into_iter().flatten().collect()))
    }
}
