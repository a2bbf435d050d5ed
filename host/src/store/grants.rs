//! What the user has granted, and until when.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::Store;
use crate::Result;

impl Store {
    pub fn grant_expiry(&self, declaration: &str) -> Result<Option<Timestamp>> {
        let mut select =
            self.connection.prepare_cached("SELECT expires_ms FROM grants WHERE declaration = ?")?;
        let expiry = select.query_row([declaration], |row| row.get(0)).optional()?;
        Ok(expiry.and_then(|expiry| Timestamp::from_millisecond(expiry).ok()))
    }

    /// `None` revokes.
    pub fn set_grant_expiry(&self, declaration: &str, expiry: Option<Timestamp>) -> Result<()> {
        match expiry.map(Timestamp::as_millisecond) {
            Some(expiry) => self
                .connection
                .execute("INSERT OR REPLACE INTO grants VALUES (?, ?)", params![declaration, expiry])?,
            None => self.connection.execute("DELETE FROM grants WHERE declaration = ?", [declaration])?,
        };
        Ok(())
    }
}
