//! What people see of a turn: its text and tool calls, and the events that tell of them.

use std::sync::Arc;

use opkit_sdk_schema::{EventKind, Run, RunStatus};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::grants::Grant;
use crate::instance::Instance;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Part {
    Text { text: String },
    Tool(Box<ToolUse>),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolUse {
    pub name: String,
    pub arguments: Value,
    pub status: ToolStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// Of one of the app's own operations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ToolStatus {
    #[default]
    Running,
    AwaitingGrant,
    Completed,
    Failed,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Turn {
    session_id: String,
    turn_id: String,
    status: RunStatus,
    display_text: String,
    created_at: String,
    error: Option<String>,
    /// The reply after the last tool call.
    text: String,
    parts: Vec<Part>,
}

const INTERRUPTED: &str = "The turn was interrupted because the host stopped.";

impl Turn {
    pub(super) fn new(run: Run, mut parts: Vec<Part>) -> Self {
        for part in parts.iter_mut().filter(|_| run.status.is_final()) {
            if let Part::Tool(tool) = part
                && matches!(tool.status, ToolStatus::Running | ToolStatus::AwaitingGrant)
            {
                (tool.status, tool.grant) = (ToolStatus::Failed, None);
                tool.error = Some("the turn ended first".into());
            }
        }
        let text = match (run.result.as_str(), parts.last()) {
            (Some(text), _) => text.into(),
            (None, Some(Part::Text { text })) => text.clone(),
            (None, _) => String::new(),
        };
        Self {
            display_text: display_text(&run).into(),
            error: failure(&run).map(String::from),
            session_id: run.operation,
            turn_id: run.id,
            status: run.status,
            created_at: run.created_at,
            text,
            parts,
        }
    }
}

fn display_text(run: &Run) -> &str {
    run.input["displayText"].as_str().or(run.input["prompt"].as_str()).unwrap_or_default()
}

fn failure(run: &Run) -> Option<&str> {
    run.error.as_deref().or((run.status == RunStatus::Interrupted).then_some(INTERRUPTED))
}

fn announce(instance: &Instance, session_id: &str, turn_id: &str, mut event: Value) {
    (event["sessionId"], event["turnId"]) = (session_id.into(), turn_id.into());
    let notice = json!({"type": "agent", "instance_id": instance.id, "event": event});
    instance.events.send("agent", Some(&instance.id), &notice);
}

/// Tells the instance's views that a turn's run was accepted or has ended, once that is on disk.
pub(crate) fn announce_run_event(instance: &Instance, run: &Run, event: &EventKind) {
    let event = match event {
        EventKind::Accepted => json!({"type": "turn-queued", "displayText": display_text(run)}),
        EventKind::Status { status: RunStatus::Completed } => {
            json!({"type": "turn-completed", "text": run.result})
        }
        EventKind::Status { status: RunStatus::Cancelled } => json!({"type": "turn-cancelled"}),
        EventKind::Status { status } if status.is_final() => {
            json!({"type": "turn-failed", "error": failure(run)})
        }
        _ => return,
    };
    announce(instance, &run.operation, &run.id, event);
}

/// A turn in progress. Its text is pushed as it comes and stored at tool calls and at its end.
pub(super) struct Transcript {
    instance: Arc<Instance>,
    session_id: String,
    turn_id: String,
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    parts: Vec<Part>,
    /// The length of the last part's text as a page counts it, in UTF-16.
    offset: usize,
}

impl Transcript {
    pub fn start(instance: Arc<Instance>, session_id: String, turn_id: String) -> Self {
        let transcript = Self { instance, session_id, turn_id, shown: Mutex::default() };
        transcript.announce(json!({"type": "turn-started"}));
        transcript
    }

    pub fn parts(&self) -> Vec<Part> {
        self.shown.lock().parts.clone()
    }

    pub fn add_text(&self, chunk: &str) {
        let mut shown = self.shown.lock();
        if let Some(Part::Text { text }) = shown.parts.last_mut() {
            text.push_str(chunk);
        } else {
            shown.parts.push(Part::Text { text: chunk.into() });
            shown.offset = 0;
        }
        let part = shown.parts.len() - 1;
        self.announce(json!({"type": "text-chunk", "text": chunk, "part": part, "offset": shown.offset}));
        shown.offset += chunk.encode_utf16().count();
    }

    pub fn add_tool(&self, name: &str, arguments: &Value) {
        let tool = ToolUse { name: name.into(), arguments: arguments.clone(), ..ToolUse::default() };
        self.shown.lock().parts.push(Part::Tool(tool.into()));
        self.update_tool(|_| ());
    }

    /// Changes the tool call that was added last.
    pub fn update_tool(&self, change: impl FnOnce(&mut ToolUse)) {
        let mut shown = self.shown.lock();
        let part = shown.parts.len().saturating_sub(1);
        if let Some(Part::Tool(tool)) = shown.parts.last_mut() {
            change(tool);
            let mut event = json!(tool);
            (event["type"], event["part"]) = ("tool-event".into(), part.into());
            self.announce(event);
        }
    }

    fn announce(&self, event: Value) {
        announce(&self.instance, &self.session_id, &self.turn_id, event);
    }
}
