//! `methods.db`: the installed methods, and the tools that the person allows each.

use std::path::PathBuf;

use opkit_hns::Sources;
use opkit_sdk_schema::words;
use rusqlite::{Connection, OptionalExtension, params};

use super::{Allowance, MethodSummary};
use crate::db::{self, Durability, Formats, json_column};
use crate::{Error, Home, Result, json, project};

const FORMATS: Formats = &[include_str!("format-1.sql")];

/// Opens the file for each use, since the hosts of previews read it too.
#[derive(Clone)]
pub struct Library(PathBuf);

impl Library {
    pub fn of(home: &Home) -> Self {
        Self(home.root().join("methods.db"))
    }

    fn open_to_write(&self) -> Result<Connection> {
        db::open(&self.0, FORMATS, Durability::PowerLoss)
    }

    pub fn list(&self) -> Result<Vec<MethodSummary>> {
        let Some(connection) = db::open_to_read(&self.0, FORMATS)? else { return Ok(Vec::new()) };
        let mut select = connection.prepare("SELECT summary FROM methods ORDER BY id, rowid")?;
        select
            .query_map([], |row| json_column(row, 0))?
            .map(|summary| with_allowances(&connection, summary?))
            .collect()
    }

    /// `ID@VERSION`, or an id of which one version is installed.
    pub fn find(&self, name: &str) -> Result<(MethodSummary, Sources)> {
        if let Some(connection) = db::open_to_read(&self.0, FORMATS)? {
            let select = "SELECT summary, sources FROM methods
                WHERE reference = ?1 OR (id = ?1 AND (SELECT count(*) FROM methods WHERE id = ?1) = 1)
                ORDER BY reference = ?1 DESC";
            let found =
                connection.query_row(select, [name], |row| Ok((json_column(row, 0)?, json_column(row, 1)?)));
            if let Some((summary, sources)) = found.optional()? {
                return Ok((with_allowances(&connection, summary)?, sources));
            }
        }
        let installed = self.list()?;
        let references = |id: Option<&str>| -> Vec<String> {
            installed
                .iter()
                .filter(|method| id.is_none_or(|id| method.id == id))
                .map(MethodSummary::reference)
                .collect()
        };
        let (versions, name) = (references(Some(name)), words::shorten(name, 100));
        if !versions.is_empty() {
            return Err(Error::new(
                "version-required",
                format!("several versions of `{name}` are installed"),
            )
            .hint(format!("Name one: {}.", versions.join(", "))));
        }
        let hint = match references(None) {
            _ if name.trim_end_matches('/').ends_with(".hns") => {
                "Install the package first, then name it as ID@VERSION.".into()
            }
            all if all.is_empty() => "`opkit method install PACKAGE.hns` adds one.".into(),
            all => words::suggest(&name, all.iter().map(String::as_str)),
        };
        Err(Error::new("not-found", format!("the method `{name}` is not installed")).hint(hint))
    }

    /// False if it is there already.
    pub fn install(&self, summary: &MethodSummary, sources: &Sources) -> Result<bool> {
        let (mut connection, reference) = (self.open_to_write()?, summary.reference());
        let transaction = connection.transaction()?;
        let select = "SELECT hash FROM methods WHERE reference = ?";
        match transaction.query_row(select, [&reference], |row| row.get::<_, String>(0)).optional()? {
            Some(hash) if hash == summary.hash => return Ok(false),
            Some(hash) => {
                let message = format!(
                    "`{reference}` is installed with other content ({hash}; this is {})",
                    summary.hash
                );
                return Err(Error::new("method-immutable", message)
                    .hint("A version never changes. Give this one a new `(version …)` in its manifest."));
            }
            None => {}
        }
        transaction.execute(
            "INSERT INTO methods VALUES (?, ?, ?, ?, ?)",
            params![reference, summary.id, summary.hash, json::raw(summary).get(), json::raw(sources).get()],
        )?;
        transaction.commit()?;
        Ok(true)
    }

    pub fn uninstall(&self, reference: &str) -> Result<()> {
        let mut connection = self.open_to_write()?;
        let transaction = connection.transaction()?;
        transaction.execute("DELETE FROM methods WHERE reference = ?", [reference])?;
        transaction.execute("DELETE FROM allowances WHERE reference = ?", [reference])?;
        Ok(transaction.commit()?)
    }

    pub fn set_allowances(&self, reference: &str, allowances: &[Allowance], allowed: bool) -> Result<()> {
        let statement = match allowed {
            true => "INSERT OR IGNORE INTO allowances SELECT ?1, ?2, ?3 FROM methods WHERE reference = ?1",
            false => {
                "DELETE FROM allowances WHERE reference = ?1 AND tool = ?2 AND (?3 = '' OR project IN (?3, ''))"
            }
        };
        let mut connection = self.open_to_write()?;
        let transaction = connection.transaction()?;
        for Allowance { tool, project } in allowances {
            transaction.execute(
                statement,
                [reference, tool, &project::text(project.clone().unwrap_or_default())?],
            )?;
        }
        Ok(transaction.commit()?)
    }

    /// None once another package has taken the reference.
    pub fn allowances(&self, reference: &str, hash: &str) -> Result<Vec<Allowance>> {
        db::open_to_read(&self.0, FORMATS)?
            .map_or(Ok(Vec::new()), |connection| allowances(&connection, reference, hash))
    }
}

fn with_allowances(connection: &Connection, summary: MethodSummary) -> Result<MethodSummary> {
    Ok(MethodSummary { allowed: allowances(connection, &summary.reference(), &summary.hash)?, ..summary })
}

fn allowances(connection: &Connection, reference: &str, hash: &str) -> Result<Vec<Allowance>> {
    let mut select = connection.prepare_cached(
        "SELECT tool, nullif(project, '') FROM allowances JOIN methods USING (reference)
         WHERE reference = ? AND hash = ? ORDER BY tool, project",
    )?;
    let rows = select.query_map([reference, hash], |row| {
        Ok(Allowance { tool: row.get(0)?, project: row.get::<_, Option<String>>(1)?.map(Into::into) })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}
