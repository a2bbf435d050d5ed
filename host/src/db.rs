//! SQLite files, used from async code.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, OpenFlags, Row, TransactionBehavior};
use serde_json::value::RawValue;
use tokio_util::task::TaskTracker;

use crate::{Error, Result, json};

/// What a commit survives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    PowerLoss,
    /// Enough for data that is thrown away after a verification.
    ProcessDeath,
}

/// Each script takes a database from one format to the next; its format is the number applied.
pub type Formats = &'static [&'static str];

pub fn open(path: &Path, formats: Formats, durability: Durability) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    let format = checked_format(&connection, path, formats)?;
    connection.execute_batch(match durability {
        Durability::PowerLoss => "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        Durability::ProcessDeath => "PRAGMA synchronous = OFF",
    })?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608")?;
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    connection.set_prepared_statement_cache_capacity(40);
    if format < formats.len() {
        let transaction = connection.transaction()?;
        for script in &formats[format..] {
            transaction.execute_batch(script)?;
        }
        transaction.pragma_update(None, "user_version", formats.len() as i64)?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// Opens a database that a host in another process may be writing. `None` if it has no tables yet.
pub fn open_to_read(path: &Path, formats: Formats) -> Result<Option<Connection>> {
    if !path.exists() {
        return Ok(None);
    }
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    Ok((checked_format(&connection, path, formats)? > 0).then_some(connection))
}

fn checked_format(connection: &Connection, path: &Path, formats: Formats) -> Result<usize> {
    connection.busy_timeout(Duration::from_secs(30))?;
    let format = connection.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0))? as usize;
    if format > formats.len() {
        return Err(Error::newer_format(path.display(), format, formats.len()));
    }
    Ok(format)
}

/// A column of JSON text; SQL's null reads as JSON's.
pub fn json_column<T: serde::de::DeserializeOwned>(row: &Row, index: usize) -> rusqlite::Result<T> {
    json::read(row.get_ref(index)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, Box::new(error)))
}

/// The same, left as text.
pub fn raw_column(row: &Row, index: usize) -> rusqlite::Result<Box<RawValue>> {
    RawValue::from_string(row.get::<_, Option<String>>(index)?.unwrap_or_else(|| "null".into()))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, Box::new(error)))
}

/// The databases of one host. Closing one writes to it, so the host must see that through before it leaves.
#[derive(Clone, Default)]
pub struct Databases {
    closing: TaskTracker,
}

impl Databases {
    pub fn add<T>(&self, open: impl Fn() -> Result<T> + Send + Sync + 'static) -> Db<T> {
        let closing = self.closing.clone();
        let open = move || if closing.is_closed() { Err(Error::stopping()) } else { open() };
        Db { opened: Arc::default(), open: Arc::new(open) }
    }

    /// Drops what holds databases, on another thread.
    pub fn close(&self, holder: impl Send + 'static) {
        self.closing.spawn_blocking(move || drop(holder));
    }

    pub fn open_no_more(&self) {
        self.closing.close();
    }

    pub async fn all_closed(&self) {
        self.closing.wait().await;
    }
}

/// A database that opens on first use and serves its callers in turn.
pub struct Db<T> {
    opened: Arc<tokio::sync::Mutex<Option<T>>>,
    open: Arc<dyn Fn() -> Result<T> + Send + Sync>,
}

impl<T: Send + 'static> Db<T> {
    /// Gives up the open database, after the calls that came first.
    pub async fn take(&self) -> Option<T> {
        self.opened.lock().await.take()
    }

    /// Once begun, `work` runs to its end even if the caller goes away.
    pub async fn call<R: Send + 'static>(
        &self,
        work: impl FnOnce(&mut T) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        // Callers queue here and not on threads, so a thousand of them cost little.
        let mut opened = self.opened.clone().lock_owned().await;
        let open = self.open.clone();
        blocking(move || match &mut *opened {
            Some(database) => work(database),
            None => work(opened.insert(open()?)),
        })
        .await
    }
}

pub async fn blocking<R: Send + 'static>(work: impl FnOnce() -> Result<R> + Send + 'static) -> Result<R> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_) => Err(Error::stopping()),
    }
}
