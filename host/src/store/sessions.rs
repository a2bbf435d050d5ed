//! Sessions, and what their turns add to the record of a run.

use rusqlite::{OptionalExtension, Params, params};
use serde::Serialize;
use serde_json::Value;

use super::{RunRecord, Store};
use crate::db::json_column;
use crate::{Result, ids};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: String,
    pub session_name: String,
    pub app_data_workspace: String,
    pub created_at: String,
}

impl Store {
    /// The oldest first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        self.select_sessions("true ORDER BY rowid", [])
    }

    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        Ok(self.select_sessions("id = ?", [id])?.pop())
    }

    pub fn session_of(&self, workspace: &str) -> Result<Option<Session>> {
        Ok(self.select_sessions("workspace = ?", [workspace])?.pop())
    }

    fn select_sessions(&self, condition: &str, parameters: impl Params) -> Result<Vec<Session>> {
        let select = format!("SELECT id, name, workspace, created_at FROM sessions WHERE {condition}");
        let mut select = self.connection.prepare_cached(&select)?;
        let sessions = select.query_map(parameters, |row| {
            Ok(Session {
                session_id: row.get(0)?,
                session_name: row.get(1)?,
                app_data_workspace: row.get(2)?,
                created_at: row.get(3)?,
            })
        })?;
        Ok(sessions.collect::<Result<_, _>>()?)
    }

    pub fn count_sessions(&self) -> Result<u32> {
        Ok(self.connection.query_row("SELECT count(*) FROM sessions", [], |row| row.get(0))?)
    }

    pub fn add_session(&self, id: &str, workspace: &str, name: &str) -> Result<()> {
        self.connection
            .execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", params![id, workspace, name, ids::now()])?;
        Ok(())
    }

    /// The newest first.
    pub fn turns(&self, session: &str, before: Option<&str>, limit: u32) -> Result<Vec<RunRecord>> {
        let condition = "kind = 'turn' AND operation = ?
            AND number < coalesce((SELECT number FROM runs WHERE id = ?), 1 << 62) ORDER BY number DESC LIMIT ?";
        self.select_runs(condition, params![session, before, limit])
    }

    /// The unfinished turns of the session that came before the run `number`.
    pub fn turns_ahead(&self, session: &str, number: i64) -> Result<Vec<String>> {
        let mut select = self.connection.prepare_cached(
            "SELECT id FROM runs INDEXED BY live_runs
             WHERE status IN ('running', 'cancelling') AND operation = ? AND number < ?",
        )?;
        Ok(select.query_map(params![session, number], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// How many turns were accepted between the two times, and how many are unfinished.
    pub fn count_turns(&self, since: &str, until: &str) -> Result<(u32, u32)> {
        let mut select = self.connection.prepare_cached(
            "SELECT (SELECT count(*) FROM runs WHERE kind = 'turn' AND created_at > ? AND created_at <= ?),
                (SELECT count(*) FROM runs INDEXED BY live_runs WHERE status IN ('running', 'cancelling') AND kind = 'turn')",
        )?;
        Ok(select.query_row([since, until], |row| Ok((row.get(0)?, row.get(1)?)))?)
    }

    pub fn put_transcript(&self, run: i64, parts: &str, messages: &str) -> Result<()> {
        let mut insert =
            self.connection.prepare_cached("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?)")?;
        insert.execute(params![run, parts, messages])?;
        Ok(())
    }

    pub fn transcript_parts(&self, run: i64) -> Result<Option<Value>> {
        let mut select = self.connection.prepare_cached("SELECT parts FROM transcripts WHERE run = ?")?;
        Ok(select.query_row([run], |row| json_column(row, 0)).optional()?)
    }

    /// The messages of the turns before the run `number`, the newest first: as many as fit
    /// `max_bytes`, and always the last.
    pub fn history(&self, session: &str, number: i64, max_bytes: usize) -> Result<Vec<Value>> {
        let mut select = self.connection.prepare_cached(
            "SELECT messages FROM runs CROSS JOIN transcripts ON run = number
             WHERE kind = 'turn' AND operation = ? AND number < ? AND messages != '[]' ORDER BY number DESC",
        )?;
        let mut rows = select.query(params![session, number])?;
        let (mut turns, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.next()? {
            bytes += row.get_ref(0)?.as_bytes().map_or(0, <[u8]>::len);
            if bytes > max_bytes && !turns.is_empty() {
                break;
            }
            turns.push(json_column(row, 0)?);
        }
        Ok(turns)
    }
}
