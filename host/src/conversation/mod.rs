//! Sessions that an instance owns, and their turns.
//!
//! A turn is a run: accepted, recorded, cancelled and interrupted by the same code as an operation's.

mod method;
mod toolbox;
mod transcript;
mod turn;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use opkit_hns::Method;
use opkit_sdk_schema::json::typed;
use opkit_sdk_schema::manifest::AgentPermission;
use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{limits, words};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use self::toolbox::{as_tool, takes_object};
pub(crate) use self::transcript::announce_run_event;
use self::transcript::{Transcript, Turn};
use self::turn::TurnRun;
pub(crate) use self::turn::shortened;
use crate::api::Caller;
use crate::instance::{Binding, Instance};
use crate::store::{NewRun, RunRecord, Session, Store};
use crate::{Error, Host, Result, RunRef, ids, json};

/// No operation's name has a colon, so a run with such an operation is a turn.
const SESSION_PREFIX: &str = "session:";
const DEFAULT_WORKSPACE: &str = "default";
const NAME_CHARS: usize = 160;
const MAX_SESSIONS: u32 = 1000;
const MAX_UNFINISHED_TURNS: u32 = 32;
const LISTED_TURNS: u32 = 50;

pub(crate) fn is_turn(record: &RunRecord) -> bool {
    record.run.operation.starts_with(SESSION_PREFIX)
}

#[derive(Default)]
pub(crate) struct Conversations {
    /// The turns in progress, by instance and run number.
    live: Mutex<HashMap<(String, i64), Arc<Transcript>>>,
    /// Held from counting an instance's turns to accepting one more.
    admitting: tokio::sync::Mutex<()>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SessionRequest {
    session_name: Option<String>,
    app_data_workspace: Option<String>,
    session_id: Option<String>,
    digest: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ensured {
    session_id: String,
    created: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TurnRequest {
    prompt: String,
    display_text: Option<String>,
    method: Option<String>,
    response_format: Option<Box<RawValue>>,
    session_id: Option<String>,
    request_key: Option<String>,
    digest: Option<String>,
}

/// A turn's input, as its run stores it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Prompt {
    prompt: String,
    display_text: Option<String>,
    method: Option<String>,
    response_format: Option<Value>,
}

fn agent_permission(binding: &Binding) -> Result<&AgentPermission> {
    binding.version.manifest().permissions.agent.as_ref().ok_or_else(|| {
        Error::new("not-declared", "the application does not declare `permissions.agent`")
            .hint(r#"Add `"permissions": {"agent": {}}` to application.json."#)
    })
}

/// Another instance's session is in another database, so it is unknown here.
fn known_session(store: &Store, id: &str) -> Result<Session> {
    let unknown =
        || Error::new("not-found", format!("this instance has no session `{}`", words::shorten(id, 60)));
    store.session(id)?.ok_or_else(unknown)
}

fn ensure(store: &Store, request: SessionRequest) -> Result<Ensured> {
    if let Some(id) = request.session_id.filter(|id| !id.is_empty()) {
        return Ok(Ensured { session_id: known_session(store, &id)?.session_id, created: false });
    }
    let workspace = request.app_data_workspace.unwrap_or_else(|| DEFAULT_WORKSPACE.into());
    if let Some(session) = store.session_of(&workspace)? {
        return Ok(Ensured { session_id: session.session_id, created: false });
    }
    if workspace.chars().count() > NAME_CHARS {
        return Err(Error::new(
            "too-large",
            format!("a workspace's name has at most {NAME_CHARS} characters"),
        ));
    }
    if store.count_sessions()? >= MAX_SESSIONS {
        return Err(Error::new("busy", format!("the limit of {MAX_SESSIONS} sessions is reached"))
            .hint("Use the same `appDataWorkspace` again to go on with its session."));
    }
    let session_id = format!("{SESSION_PREFIX}{}", ids::random());
    let name = words::shorten(request.session_name.as_deref().unwrap_or(&workspace), NAME_CHARS);
    store.add_session(&session_id, &workspace, &name)?;
    Ok(Ensured { session_id, created: true })
}

fn find_turn(store: &Store, session_id: &str, turn_id: &str) -> Result<RunRecord> {
    known_session(store, session_id)?;
    let unknown =
        || Error::new("not-found", format!("this session has no turn `{}`", words::shorten(turn_id, 60)));
    store.run(turn_id)?.filter(|record| record.run.operation == session_id).ok_or_else(unknown)
}

impl Host {
    pub(crate) async fn ensure_session(&self, instance_id: &str, request: SessionRequest) -> Result<Ensured> {
        let (binding, _guard) = self.bind_to_write(instance_id).await?;
        binding.check_digest(request.digest.as_deref())?;
        agent_permission(&binding)?;
        binding.instance.with_store(move |_, store| ensure(store, request)).await
    }

    pub(crate) async fn sessions(&self, instance_id: &str) -> Result<Vec<Session>> {
        self.instance(instance_id).await?.with_store(|_, store| store.sessions()).await
    }

    /// Accepts a turn, which begins once the session's earlier ones have ended.
    pub(crate) async fn submit_turn(&self, instance_id: &str, request: TurnRequest) -> Result<Turn> {
        let TurnRequest { prompt, display_text, method, response_format, session_id, request_key, digest } =
            request;
        let response_format = response_format
            .map(|format| json::parse_message(format.get(), "`responseFormat`"))
            .transpose()?;
        let prompt = Prompt { prompt, display_text, method, response_format };
        let input = json::admit(&json::raw(&prompt), "the prompt", limits::MESSAGE_BYTES)?;
        let (binding, _guard) = self.bind_to_write(instance_id).await?;
        let per_minute = agent_permission(&binding)?.per_minute;
        let method = self.check_prompt(&binding, &prompt).await?;

        let _admitting = self.conversations.admitting.lock().await;
        let session = SessionRequest { session_id, ..SessionRequest::default() };
        let counted = binding.instance.with_store(move |_, store| {
            let since = format!("{:.3}", Timestamp::now() - SignedDuration::from_mins(1));
            Ok((ensure(store, session)?.session_id, store.count_turns(&since, &ids::now())?))
        });
        let (session_id, (recent, unfinished)) = counted.await?;
        let admission = binding
            .check_digest(digest.as_deref())
            .and_then(|()| self.admit_turn(per_minute, recent, unfinished));
        let request_key = request_key.unwrap_or_else(ids::random);
        let new =
            NewRun { kind: "turn", operation: session_id.clone(), request_key, input, for_agents: false };
        let executor = TurnRun { version: binding.version.clone(), session_id: session_id.clone(), method };
        let run = self.start_run(&binding, new, admission, executor).await?;
        self.turn(instance_id, session_id, run.id).await
    }

    /// Gives the prompt's method.
    async fn check_prompt(&self, binding: &Binding, prompt: &Prompt) -> Result<Option<Arc<Method>>> {
        if prompt.prompt.trim().is_empty() {
            return Err(Error::new("invalid-input", "the prompt is empty"));
        }
        if let Some(Err(mismatch)) = prompt.response_format.as_ref().map(Validator::new) {
            return Err(Error::new(
                "invalid-schema",
                format!("`responseFormat` is not a valid schema: {mismatch}"),
            ));
        }
        let Some(method) = &prompt.method else { return Ok(None) };
        if !binding.version.manifest().permissions.methods.contains(method) {
            let message =
                format!("the application does not declare the method `{}`", words::shorten(method, 100));
            return Err(Error::new("not-declared", message)
                .hint("Add it to `permissions.methods` in application.json."));
        }
        self.methods.load(method).await.map(Some)
    }

    fn admit_turn(&self, per_minute: u32, recent: u32, unfinished: u32) -> Result<()> {
        // Waiting turns count among the started runs, and must leave room for the operations they call.
        let most = MAX_UNFINISHED_TURNS.min(4 * u32::from(self.settings.parallel_runs.get()));
        if recent >= per_minute {
            Err(Error::new("rate-limited", format!("the limit of {per_minute} turns a minute is reached"))
                .hint("Try again in a moment."))
        } else if unfinished >= most {
            Err(Error::new("busy", format!("the limit of {most} unfinished turns is reached"))
                .hint("Try again when some have ended."))
        } else {
            Ok(())
        }
    }

    /// The latest turns before `before`, the oldest first.
    pub(crate) async fn turns(
        &self,
        instance_id: &str,
        session_id: String,
        before: Option<String>,
    ) -> Result<Vec<Turn>> {
        let host = self.clone();
        let list = move |instance: &Arc<Instance>, store: &mut Store| {
            known_session(store, &session_id)?;
            let records = store.turns(&session_id, before.as_deref(), LISTED_TURNS)?;
            records.into_iter().rev().map(|record| host.describe_turn(instance, store, record)).collect()
        };
        self.instance(instance_id).await?.with_store(list).await
    }

    pub(crate) async fn turn(&self, instance_id: &str, session_id: String, turn_id: String) -> Result<Turn> {
        let host = self.clone();
        let describe = move |instance: &Arc<Instance>, store: &mut Store| {
            host.describe_turn(instance, store, find_turn(store, &session_id, &turn_id)?)
        };
        self.instance(instance_id).await?.with_store(describe).await
    }

    /// Returns once the turn has ended, and any operation that it was running.
    pub(crate) async fn cancel_turn(
        &self,
        instance_id: &str,
        session_id: String,
        turn_id: String,
    ) -> Result<Turn> {
        self.turn(instance_id, session_id.clone(), turn_id.clone()).await?;
        self.cancel(RunRef { id: turn_id.clone(), instance: Some(instance_id.into()) }, Caller::Person)
            .await?;
        self.turn(instance_id, session_id, turn_id).await
    }

    fn describe_turn(&self, instance: &Instance, store: &Store, record: RunRecord) -> Result<Turn> {
        let live = self.conversations.live.lock().get(&(instance.id.clone(), record.number)).cloned();
        let parts = match live {
            Some(transcript) => transcript.parts(),
            None => typed(&store.transcript_parts(record.number)?.unwrap_or_default()).unwrap_or_default(),
        };
        Ok(Turn::new(instance.live.with_unrecorded_ending(record).run.parse()?, parts))
    }
}
