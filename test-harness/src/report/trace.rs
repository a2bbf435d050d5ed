//! What a case left behind to explain itself.

use serde::Serialize;

use crate::browser::ConsoleEntry;

#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// What happened up to the failure, in order.
    pub events: Vec<TraceEvent>,
    pub screenshots: Vec<Screenshot>,
    /// Lines that begin with `-` for what should be stored and is not, and `+` for the reverse.
    pub diff: Vec<String>,
    /// The page's visible text at the failure, a line for each block.
    pub page: Vec<String>,
    pub console: Vec<ConsoleEntry>,
    pub python: Vec<RunLog>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// A fresh instance. A case that needs several plays them in turn.
    Begin,
    /// What the user did.
    Action,
    /// What the harness did to make things hard.
    Fault,
    Save,
    Run,
    Model,
    Refusal,
}

#[derive(Debug, Clone)]
pub struct TraceEvent {
    /// Since the case began.
    pub at_ms: u64,
    pub kind: EventKind,
    pub text: String,
}

#[derive(Debug, Clone)]
pub struct Screenshot {
    pub label: String,
    pub png: Vec<u8>,
}

/// What a run printed, and its traceback.
#[derive(Debug, Clone)]
pub struct RunLog {
    pub operation: String,
    pub log: String,
}

impl Trace {
    /// The actions and faults since the last fresh instance.
    pub fn done(&self) -> impl Iterator<Item = &str> {
        let begin = self.events.iter().rposition(|event| event.kind == EventKind::Begin).unwrap_or_default();
        let done = self.events[begin..]
            .iter()
            .filter(|event| matches!(event.kind, EventKind::Action | EventKind::Fault));
        done.map(|event| event.text.as_str())
    }
}
