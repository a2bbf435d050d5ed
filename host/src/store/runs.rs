//! Runs and their events. A run's row changes only by the events appended to it.

use opkit_sdk_schema::{Event, EventKind, Question, RunStatus, limits};
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Store, history};
use crate::api::RawRun;
use crate::db::raw_column;
use crate::{Result, ids, json};

/// How many of one run's events are kept: the newest.
const KEPT_EVENTS: i64 = 10_000;

pub struct NewRun {
    /// Which executor carries it out.
    pub kind: &'static str,
    pub operation: String,
    pub request_key: String,
    pub input: Box<RawValue>,
    /// Whether an agent's token may see and steer it.
    pub for_agents: bool,
}

pub struct RunRecord {
    /// Counts the instance's runs from 1.
    pub number: i64,
    pub for_agents: bool,
    pub run: RawRun,
}

/// How a run's executor ended.
#[derive(Debug, Clone)]
pub enum Ending {
    Completed(Value),
    Failed(String),
    Cancelled,
    Interrupted,
}

impl Ending {
    pub fn status(&self) -> RunStatus {
        match self {
            Self::Completed(_) => RunStatus::Completed,
            Self::Failed(_) => RunStatus::Failed,
            Self::Cancelled => RunStatus::Cancelled,
            Self::Interrupted => RunStatus::Interrupted,
        }
    }

    fn events(self) -> Vec<EventKind> {
        let status = EventKind::Status { status: self.status() };
        match self {
            Self::Completed(value) => vec![EventKind::Result { value }, status],
            Self::Failed(message) => vec![EventKind::Error { message }, status],
            Self::Cancelled | Self::Interrupted => vec![status],
        }
    }
}

impl Store {
    pub fn run(&self, id: &str) -> Result<Option<RunRecord>> {
        Ok(self.select_runs("id = ?", [id])?.pop())
    }

    pub fn run_with_key(&self, request_key: &str) -> Result<Option<RunRecord>> {
        Ok(self.select_runs("request_key = ?", [request_key])?.pop())
    }

    /// The newest first.
    pub fn runs(
        &self,
        kind: &str,
        only_for_agents: bool,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<RunRecord>> {
        let condition = "number < coalesce((SELECT number FROM runs WHERE id = ?), 1 << 62)
            AND kind = ? AND for_agents >= ? ORDER BY number DESC LIMIT ?";
        self.select_runs(condition, params![before, kind, only_for_agents, limit])
    }

    pub(super) fn select_runs(&self, condition: &str, parameters: impl Params) -> Result<Vec<RunRecord>> {
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT number, for_agents, id, operation, status, result, error, question, input, request_key,
                created_at, progress
             FROM runs CROSS JOIN inputs ON run = number WHERE {condition}"
        ))?;
        let records = select.query_map(parameters, |row| {
            let run = RawRun {
                id: row.get(2)?,
                instance_id: self.instance_id.clone(),
                operation: row.get(3)?,
                status: status_column(row, 4)?,
                result: raw_column(row, 5)?,
                error: row.get(6)?,
                question: Some(raw_column(row, 7)?).filter(|question| question.get() != "null"),
                input: raw_column(row, 8)?,
                request_key: row.get(9)?,
                created_at: row.get(10)?,
                progress: raw_column(row, 11)?,
            };
            Ok(RunRecord { number: row.get(0)?, for_agents: row.get(1)?, run })
        })?;
        Ok(records.collect::<Result<_, _>>()?)
    }

    pub fn input(&self, number: i64) -> Result<Box<RawValue>> {
        let mut select = self.connection.prepare_cached("SELECT input FROM inputs WHERE run = ?")?;
        Ok(select.query_row([number], |row| raw_column(row, 0))?)
    }

    pub fn events(&self, number: i64, after: u64) -> Result<Vec<Box<RawValue>>> {
        let select = "SELECT event FROM events WHERE run = ? AND sequence > ? ORDER BY sequence LIMIT ?";
        let mut select = self.connection.prepare_cached(select)?;
        let parameters = [number, after.try_into().unwrap_or(i64::MAX), limits::LISTED_EVENTS as i64];
        Ok(select.query_map(parameters, |row| raw_column(row, 0))?.collect::<Result<_, _>>()?)
    }

    pub fn last_sequence(&self, number: i64) -> Result<u64> {
        Ok(last_sequence(&self.connection, number)? as u64)
    }

    /// Commits the input, the key and `accepted` together.
    pub fn accept(&mut self, new: NewRun) -> Result<(RunRecord, Vec<Event>)> {
        let NewRun { kind, operation, request_key, input, for_agents } = new;
        let (id, created_at) = (ids::run(&self.instance_id), ids::now());
        let transaction = self.connection.transaction()?;
        transaction
            .prepare_cached(
                "INSERT INTO runs (id, request_key, kind, operation, for_agents, created_at) VALUES (?, ?, ?, ?, ?, ?)",
            )?
            .execute(params![id, request_key, kind, operation, for_agents, created_at])?;
        let number = transaction.last_insert_rowid();
        transaction
            .prepare_cached("INSERT INTO inputs VALUES (?, ?)")?
            .execute(params![number, input.get()])?;
        let events = append(&transaction, number, vec![EventKind::Accepted])?;
        history::prune(&transaction, number)?;
        transaction.commit()?;
        let run = RawRun {
            id,
            instance_id: self.instance_id.clone(),
            operation,
            status: RunStatus::Running,
            result: RawValue::NULL.to_owned(),
            error: None,
            question: None,
            input,
            request_key,
            created_at,
            progress: RawValue::NULL.to_owned(),
        };
        Ok((RunRecord { number, for_agents, run }, events))
    }

    /// Adds nothing to a run that is cancelling or has ended.
    pub fn report(&mut self, number: i64, events: Vec<EventKind>) -> Result<Vec<Event>> {
        let transaction = self.connection.transaction()?;
        if status(&transaction, number)? != Some(RunStatus::Running) {
            return Ok(Vec::new());
        }
        let events = append(&transaction, number, events)?;
        transaction.commit()?;
        Ok(events)
    }

    pub fn finish(&mut self, number: i64, ending: Ending, log: &str) -> Result<Vec<Event>> {
        let transaction = self.connection.transaction()?;
        let events = finish(&transaction, number, ending)?;
        history::write_log(&transaction, number, log)?;
        transaction.commit()?;
        Ok(events)
    }

    pub(super) fn interrupt_live_runs(&mut self) -> Result<()> {
        let transaction = self.connection.transaction()?;
        let live: Vec<i64> = transaction
            .prepare("SELECT number FROM runs WHERE status IN ('running', 'cancelling')")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        for number in live {
            finish(&transaction, number, Ending::Interrupted)?;
        }
        Ok(transaction.commit()?)
    }
}

fn status_column(row: &rusqlite::Row, index: usize) -> rusqlite::Result<RunStatus> {
    row.get_ref(index)?.as_str()?.parse().map_err(|error| rusqlite::types::FromSqlError::other(error).into())
}

fn status(connection: &Connection, number: i64) -> Result<Option<RunStatus>> {
    let mut select = connection.prepare_cached("SELECT status FROM runs WHERE number = ?")?;
    Ok(select.query_row([number], |row| status_column(row, 0)).optional()?)
}

/// An acknowledged cancel wins over whatever the run went on to do.
fn finish(connection: &Connection, number: i64, ending: Ending) -> Result<Vec<Event>> {
    match status(connection, number)? {
        Some(RunStatus::Running) => append(connection, number, ending.events()),
        Some(RunStatus::Cancelling) => append(connection, number, Ending::Cancelled.events()),
        _ => Ok(Vec::new()),
    }
}

fn last_sequence(connection: &Connection, number: i64) -> Result<i64> {
    let mut select = connection.prepare_cached("SELECT last_sequence FROM runs WHERE number = ?")?;
    Ok(select.query_row([number], |row| row.get(0))?)
}

fn append(connection: &Connection, number: i64, kinds: Vec<EventKind>) -> Result<Vec<Event>> {
    let mut sequence = last_sequence(connection, number)?;
    let mut insert = connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?;
    let mut events = Vec::with_capacity(kinds.len());
    let mut kinds = kinds.into_iter().peekable();
    while let Some(kind) = kinds.next() {
        let is_outdated =
            matches!((&kind, kinds.peek()), (EventKind::Progress { .. }, Some(EventKind::Progress { .. })));
        sequence += 1;
        let event = Event { sequence: sequence as u64, kind };
        insert.execute(params![number, sequence, json::raw(&event).get()])?;
        if !is_outdated && let Some((assignment, value)) = effect(&event.kind) {
            let update = format!("UPDATE runs SET {assignment} WHERE number = ?");
            connection.prepare_cached(&update)?.execute(params![value, number])?;
        }
        events.push(event);
    }
    connection
        .prepare_cached("UPDATE runs SET last_sequence = ? WHERE number = ?")?
        .execute([sequence, number])?;
    if sequence > KEPT_EVENTS {
        let mut delete = connection.prepare_cached("DELETE FROM events WHERE run = ? AND sequence <= ?")?;
        delete.execute([number, sequence - KEPT_EVENTS])?;
    }
    Ok(events)
}

/// What an event sets in its run's row, and to what.
fn effect(kind: &EventKind) -> Option<(&'static str, String)> {
    Some(match kind {
        EventKind::Accepted => return None,
        EventKind::Progress { value } => ("progress = ?", value.to_string()),
        EventKind::Question { request_id, question, schema } => {
            let question = Question {
                request_id: request_id.clone(),
                question: question.clone(),
                schema: schema.clone(),
            };
            ("question = ?", json::raw(&question).get().into())
        }
        EventKind::Result { value } => ("result = ?", value.to_string()),
        EventKind::Error { message } => ("error = ?", message.clone()),
        EventKind::Status { status } => ("status = ?, question = NULL", status.to_string()),
    })
}
