//! Moves the agent's turns along. A turn has no Python: it stands still while its model call is unanswered.

use std::collections::VecDeque;
use std::time::Duration;

use opkit_sdk_schema::{Run, RunStatus};
use reqwest::Method;
use serde_json::Value;
use tokio::time::Instant;

use super::host::granted;
use super::runs::Phase;
use super::{Boundary, Session};
use crate::finding::Verdict;
use crate::provider::ModelCall;

/// What stands for a turn's operation in messages.
pub(crate) const TURN: &str = "the agent's turn";

pub(super) struct Conversing {
    session: String,
    prompt: String,
    calls: VecDeque<ModelCall>,
    /// The earlier turn of its session, or the operation that it has called.
    pub waits_for: Option<usize>,
    /// Whether its next call is the host's retry of a failed one.
    is_retrying: bool,
}

impl Session {
    /// Follows the turn that `agent.run` answered with.
    pub(super) fn follow_turn(&mut self, turn: &Value, prompt: &str, by_timer: bool) {
        let text = |member: &str| turn[member].as_str().unwrap_or_default().to_owned();
        let session = text("sessionId");
        let followed = &self.take.runs.followed;
        let waits_for = followed
            .iter()
            .rposition(|other| other.turn.as_ref().is_some_and(|other| other.session == session));
        let run = Run {
            id: text("turnId"),
            instance_id: self.take.instance.clone(),
            operation: TURN.into(),
            status: RunStatus::Running,
            result: Value::Null,
            error: None,
            question: None,
            input: prompt.into(),
            request_key: String::new(),
            created_at: String::new(),
            progress: Value::Null,
        };
        let index = self.follow(run, by_timer);
        let turn = Conversing {
            session,
            prompt: prompt.to_owned(),
            calls: VecDeque::new(),
            waits_for,
            is_retrying: false,
        };
        self.take.runs.followed[index].turn.get_or_insert(turn);
    }

    /// Takes in that the page has cancelled a turn.
    pub(super) fn turn_cancelled(&mut self, id: &str) {
        let turn = self.take.runs.all().find(|run| run.id == id).cloned();
        if let Some(turn) = turn {
            self.intervened(Run { status: RunStatus::Cancelled, ..turn });
        }
    }

    /// Keeps a call of the model for the turn that made it, and answers any other.
    pub(super) fn route_model_call(&mut self, call: ModelCall) {
        let runs = &mut self.take.runs;
        let is_caller = |index: &usize| {
            let followed = &runs.followed[*index];
            let is_live = followed.phase != Phase::Ended && !runs.is_waiting(followed);
            is_live && followed.turn.as_ref().is_some_and(|turn| call.prompt.contains(turn.prompt.trim()))
        };
        match (0..runs.followed.len()).find(is_caller).and_then(|index| runs.followed[index].turn.as_mut()) {
            Some(turn) => turn.calls.push_back(call),
            None if call.is_abandoned() => {}
            None => self.answer_model(call, false),
        }
    }

    /// Lets a turn go on until it ends, is held, or waits for an operation.
    pub(super) async fn drive_turn(&mut self, index: usize) -> Verdict {
        let id = self.take.runs.followed[index].run.id.clone();
        let deadline = Instant::now() + self.app.patience();
        while Instant::now() < deadline {
            let Some(turn) = &self.take.runs.followed[index].turn else { break };
            let is_retry = turn.is_retrying && self.take.model_failure.is_some();
            let is_new_call = !turn.calls.is_empty() && !is_retry;
            if is_new_call && self.is_held_at(Boundary::Model) {
                self.take.runs.followed[index].phase = Phase::Held;
                return Ok(());
            }
            let called = self.follow_called_operation().await?;
            let Some(turn) = &mut self.take.runs.followed[index].turn else { break };
            if called.is_some() {
                turn.waits_for = called;
                return Ok(());
            }
            if let Some(call) = turn.calls.pop_front() {
                turn.is_retrying = self.take.model_failure.is_some();
                self.take.effects.boundaries.extend(is_new_call.then_some(Boundary::Model));
                self.take.effects.model_calls += usize::from(is_new_call);
                self.answer_model(call, true);
                continue;
            }
            tokio::select! {
                heard = self.wires.next() => self.hear(heard),
                run = self.host.run(&self.take.instance, &id, Duration::from_secs(1)) => {
                    let run = run?;
                    if run.status.is_final() {
                        let input = self.take.runs.followed[index].run.input.clone();
                        self.ended(index, Run { operation: TURN.into(), input, ..run });
                        return Ok(());
                    }
                }
            }
        }
        self.endless(index, false).fail()
    }

    /// A run that neither the page nor the scenario started is a turn's.
    async fn follow_called_operation(&mut self) -> Verdict<Option<usize>> {
        while let Some(id) = self.take.runs.unknown() {
            let path = format!("application-runs/{id}?instance={}", self.take.instance);
            match self.host.ask(Method::GET, &path, None).await? {
                Ok(run) => return Ok(Some(self.follow(granted(Ok(run))?, false))),
                // Left over from an earlier instance.
                Err(_) => self.take.runs.discard(&id),
            }
        }
        Ok(None)
    }
}
