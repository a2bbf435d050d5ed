//! What a run leaves behind for people to read, and for how long.

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;

use super::Store;
use crate::Result;
use crate::api::RunLog;
use crate::db::json_column;

/// How many of an instance's runs keep their events, logs and model calls. The runs themselves stay
/// for good, since their request keys must.
const RUNS_WITH_HISTORY: i64 = 1000;

impl Store {
    pub fn log(&self, number: i64) -> Result<RunLog> {
        let log = self.connection.query_row("SELECT log FROM logs WHERE run = ?", [number], |row| row.get(0));
        let mut calls =
            self.connection.prepare("SELECT call FROM model_calls WHERE run = ? ORDER BY rowid")?;
        let model_calls = calls.query_map([number], |row| json_column(row, 0))?.collect::<Result<_, _>>()?;
        Ok(RunLog { log: log.optional()?.unwrap_or_default(), model_calls })
    }

    pub fn save_log(&self, number: i64, log: &str) -> Result<()> {
        write_log(&self.connection, number, log)
    }

    pub fn record_model_call(&self, number: i64, call: &Value) -> Result<()> {
        let mut insert = self.connection.prepare_cached("INSERT INTO model_calls VALUES (?, ?)")?;
        insert.execute(params![number, call.to_string()])?;
        Ok(())
    }
}

pub(super) fn write_log(connection: &Connection, number: i64, log: &str) -> Result<()> {
    if !log.is_empty() {
        connection
            .prepare_cached("INSERT OR REPLACE INTO logs VALUES (?, ?)")?
            .execute(params![number, log])?;
    }
    Ok(())
}

/// Drops the history that the run `newest` pushes out. It stops short of the oldest live run, and so
/// never walks over rows that it must leave.
pub(super) fn prune(connection: &Connection, newest: i64) -> Result<()> {
    if newest <= RUNS_WITH_HISTORY {
        return Ok(());
    }
    let oldest_live = "SELECT min(number) FROM runs WHERE status IN ('running', 'cancelling')";
    let oldest_live: i64 = connection.prepare_cached(oldest_live)?.query_row([], |row| row.get(0))?;
    let first_kept = oldest_live.min(newest - RUNS_WITH_HISTORY + 1);
    for table in ["events", "logs", "model_calls"] {
        connection.prepare_cached(&format!("DELETE FROM {table} WHERE run < ?"))?.execute([first_kept])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use opkit_sdk_schema::EventKind;

    use super::*;
    use crate::db::Durability;
    use crate::store::{Ending, NewRun};

    fn accept(store: &mut Store, key: i64) -> i64 {
        let (operation, request_key) = ("work".into(), key.to_string());
        let new = NewRun {
            kind: "operation",
            operation,
            request_key,
            input: crate::json::empty_object(),
            for_agents: true,
        };
        store.accept(new).unwrap().0.number
    }

    #[test]
    fn old_runs_lose_their_history_but_keep_their_key_and_result() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path(), "1", Durability::ProcessDeath).unwrap();
        for key in 1..=RUNS_WITH_HISTORY + 5 {
            let number = accept(&mut store, key);
            if key != 3 {
                store.finish(number, Ending::Completed(key.into()), "printed").unwrap();
            }
        }
        assert_eq!(store.run_with_key("1").unwrap().unwrap().run.result.get(), "1");
        assert_eq!((store.events(2, 0).unwrap().len(), store.log(2).unwrap().log.as_str()), (0, ""));
        assert_eq!(store.events(3, 0).unwrap().len(), 1, "a live run keeps its events");
        assert_eq!((store.events(6, 0).unwrap().len(), store.log(6).unwrap().log.as_str()), (3, "printed"));
    }

    #[test]
    fn a_run_keeps_its_newest_events() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path(), "1", Durability::ProcessDeath).unwrap();
        let number = accept(&mut store, 1);
        store
            .report(number, (0..10_050).map(|step| EventKind::Progress { value: step.into() }).collect())
            .unwrap();
        assert_eq!(
            store.events(number, 0).unwrap()[0].get(),
            r#"{"sequence":52,"type":"progress","value":50}"#
        );
        assert_eq!(store.run_with_key("1").unwrap().unwrap().run.progress.get(), "10049");
    }
}
