//! The catalog's instances: which app and project each belongs to.

use std::path::PathBuf;

use rusqlite::{OptionalExtension, Row};

use super::Catalog;
use crate::api::InstanceInfo;
use crate::{Home, Result, ids};

const SELECT: &str = "SELECT id, app_id, project FROM instances";

#[derive(Debug, Clone)]
pub struct InstanceRow {
    pub id: String,
    pub app_id: String,
    pub project: Option<PathBuf>,
}

impl InstanceRow {
    fn new(id: String, app_id: String, project: &str) -> Self {
        Self { id, app_id, project: (!project.is_empty()).then(|| project.into()) }
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self::new(row.get(0)?, row.get(1)?, row.get_ref(2)?.as_str()?))
    }

    pub fn info(self, home: &Home) -> InstanceInfo {
        InstanceInfo { data_dir: home.instance_dir(&self.id), id: self.id, project: self.project }
    }
}

impl Catalog {
    pub fn instance(&self, id: &str) -> Result<Option<InstanceRow>> {
        let mut select = self.0.prepare_cached(&format!("{SELECT} WHERE id = ?"))?;
        Ok(select.query_row([id], InstanceRow::from_row).optional()?)
    }

    /// An app's instances, the last opened first.
    pub fn instances(&self, app: &str) -> Result<Vec<InstanceRow>> {
        let query = format!("{SELECT} WHERE app_id = ? AND recency IS NOT NULL ORDER BY recency DESC");
        Ok(self
            .0
            .prepare_cached(&query)?
            .query_map([app], InstanceRow::from_row)?
            .collect::<Result<_, _>>()?)
    }

    /// Every app's instances that have a project.
    pub fn project_instances(&self) -> Result<Vec<InstanceRow>> {
        let mut select = self.0.prepare(&format!("{SELECT} WHERE project != '' AND recency IS NOT NULL"))?;
        Ok(select.query_map([], InstanceRow::from_row)?.collect::<Result<_, _>>()?)
    }

    /// Finds or makes the instance. Opening the same one again writes nothing.
    pub fn open_instance(&self, app: &str, project: &str) -> Result<InstanceRow> {
        let latest = "SELECT id, app_id, project FROM instances WHERE app_id = ? AND recency IS NOT NULL
            ORDER BY recency DESC LIMIT 1";
        let latest = self.0.prepare_cached(latest)?.query_row([app], InstanceRow::from_row).optional()?;
        if let Some(row) = latest.filter(|row| row.project.clone().unwrap_or_default().as_os_str() == project)
        {
            return Ok(row);
        }
        self.0.execute(
            "INSERT INTO instances VALUES (?1, ?2, ?3,
                (SELECT coalesce(max(recency), 0) + 1 FROM instances WHERE app_id = ?2 AND recency IS NOT NULL))
             ON CONFLICT (app_id, project) WHERE recency IS NOT NULL DO UPDATE SET recency = excluded.recency",
            [&ids::instance(), app, project],
        )?;
        let select = format!("{SELECT} WHERE app_id = ? AND project = ? AND recency IS NOT NULL");
        Ok(self.0.query_row(&select, [app, project], InstanceRow::from_row)?)
    }

    pub fn add_extra_instance(&self, id: &str, app: &str, project: &str) -> Result<()> {
        self.0.prepare_cached("INSERT INTO instances VALUES (?, ?, ?, NULL)")?.execute([id, app, project])?;
        Ok(())
    }

    /// Gives each instance its new project, in place of any instance that had it.
    pub fn rebind(&mut self, moves: &[(String, String)]) -> Result<()> {
        let transaction = self.0.transaction()?;
        // Out of the way first, since one's new path may be another's old one.
        for (id, _) in moves {
            transaction.execute("UPDATE instances SET project = id WHERE id = ?", [id])?;
        }
        for (id, project) in moves {
            transaction.execute("UPDATE OR REPLACE instances SET project = ? WHERE id = ?", [project, id])?;
        }
        Ok(transaction.commit()?)
    }
}
