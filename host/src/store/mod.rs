//! An instance's `data.db`. State, runs, keys and events share the file, so that they commit together.

mod grants;
mod history;
mod runs;
mod sessions;
mod state;

use std::path::Path;

pub use runs::{Ending, NewRun, RunRecord};
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};
pub use sessions::Session;
pub use state::{Generation, Stored};

use crate::db::{self, Durability, Formats};
use crate::{Error, Result, disk};

const FORMATS: Formats = &[include_str!("format-1.sql"), include_str!("format-2.sql")];
const FILE: &str = "data.db";

pub struct Store {
    connection: Connection,
    instance_id: String,
}

impl Store {
    /// Only for an instance with no run in this process: those that read as live were a dead host's.
    pub fn open(folder: &Path, instance_id: &str, durability: Durability) -> Result<Self> {
        if !folder.exists() {
            disk::make_folder(folder)?;
            if durability == Durability::PowerLoss {
                folder.ancestors().skip(1).take(2).try_for_each(disk::sync)?;
            }
        }
        let connection = db::open(&folder.join(FILE), FORMATS, durability)?;
        let mut store = Self { connection, instance_id: instance_id.into() };
        store.interrupt_live_runs()?;
        Ok(store)
    }

    /// Copies one moment of a store that a host may be writing.
    pub fn copy(from: &Path, to: &Path) -> Result<()> {
        disk::make_folder(to)?;
        let Some(source) = db::open_to_read(&from.join(FILE), FORMATS)? else { return Ok(()) };
        let mut copy = Connection::open(to.join(FILE))?;
        copy.execute_batch("PRAGMA synchronous = OFF")?;
        match Backup::new(&source, &mut copy)?.step(-1)? {
            StepResult::Done => Ok(()),
            _ => Err(Error::new("busy", format!("the data in {} is locked", from.display()))),
        }
    }

    pub fn is_unused(&self) -> Result<bool> {
        let select =
            "SELECT NOT EXISTS (SELECT 1 FROM state WHERE version > 0) AND NOT EXISTS (SELECT 1 FROM runs)";
        Ok(self.connection.query_row(select, [], |row| row.get(0))?)
    }
}
