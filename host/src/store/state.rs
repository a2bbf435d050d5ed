//! The stored document, in all its generations.

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::value::RawValue;

use super::Store;
use crate::api::{KeptState, RawDocument};
use crate::db::{json_column, raw_column};
use crate::{Error, Result, json};

/// One era of an app's data. Each migration or restore begins the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Generation {
    pub number: i64,
    pub data_schema: u32,
}

/// A document, and the schema that it follows.
pub struct Stored {
    pub data_schema: u32,
    pub document: RawDocument,
}

impl Default for RawDocument {
    fn default() -> Self {
        Self { version: 0, value: json::empty_object() }
    }
}

fn stored(row: &Row) -> rusqlite::Result<Stored> {
    let value = raw_column(row, 2)?;
    Ok(Stored {
        data_schema: row.get(0)?,
        document: RawDocument { version: row.get::<_, i64>(1)? as u64, value },
    })
}

fn write(connection: &Connection, generation: Generation, document: &RawDocument) -> Result<()> {
    let Generation { number, data_schema } = generation;
    connection.prepare_cached("DELETE FROM state WHERE generation >= ?")?.execute([number])?;
    let mut insert = connection.prepare_cached("INSERT INTO state VALUES (?, ?, ?, ?)")?;
    insert.execute(params![number, data_schema, document.version as i64, document.value.get()])?;
    Ok(())
}

impl Store {
    pub fn load(&self, generation: Generation) -> Result<RawDocument> {
        let select = "SELECT data_schema, version, value FROM state WHERE generation = ?";
        let found =
            self.connection.prepare_cached(select)?.query_row([generation.number], stored).optional()?;
        Ok(found.map(|stored| stored.document).unwrap_or_default())
    }

    pub fn state_version(&self, generation: Generation) -> Result<u64> {
        let mut select = self.connection.prepare_cached("SELECT version FROM state WHERE generation = ?")?;
        Ok(select.query_row([generation.number], |row| row.get::<_, i64>(0)).optional()?.unwrap_or(0) as u64)
    }

    pub fn save(
        &mut self,
        generation: Generation,
        value: Box<RawValue>,
        expected_version: u64,
    ) -> Result<RawDocument> {
        if self.state_version(generation)? != expected_version {
            return Err(Error::conflict());
        }
        let document = RawDocument { version: expected_version + 1, value };
        self.put(generation, &document)?;
        Ok(document)
    }

    /// Sets a generation's document, and drops any later, uncommitted one.
    pub fn put(&mut self, generation: Generation, document: &RawDocument) -> Result<()> {
        let transaction = self.connection.transaction()?;
        write(&transaction, generation, document)?;
        Ok(transaction.commit()?)
    }

    pub fn discard_after(&self, generation: Generation) -> Result<()> {
        self.connection.execute("DELETE FROM state WHERE generation > ?", [generation.number])?;
        Ok(())
    }

    /// The latest document up to `limit`'s number that is no newer than its schema.
    pub fn latest_within(&self, limit: Generation) -> Result<Option<Stored>> {
        let select =
            "SELECT data_schema, version, value FROM state WHERE generation <= ? AND data_schema <= ?
            ORDER BY generation DESC LIMIT 1";
        Ok(self.connection.query_row(select, params![limit.number, limit.data_schema], stored).optional()?)
    }

    /// What earlier generations held, the newest first.
    pub fn kept(&self, current: Generation) -> Result<Vec<KeptState>> {
        let mut select = self.connection.prepare(
            "SELECT data_schema, version, value FROM state WHERE generation < ? AND version > 0 ORDER BY generation DESC",
        )?;
        let kept = select.query_map([current.number], |row| {
            Ok(KeptState {
                data_schema: row.get(0)?,
                version: row.get::<_, i64>(1)? as u64,
                value: json_column(row, 2)?,
            })
        })?;
        Ok(kept.collect::<Result<_, _>>()?)
    }
}
