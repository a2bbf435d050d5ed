//! Runs, their events and the stored document, as pages, agents and scripts see them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// An instance's stored state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub version: u64,
    pub value: Value,
}

impl Default for Document {
    fn default() -> Self {
        Self { version: 0, value: Value::Object(Map::new()) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Running,
    Cancelling,
    Completed,
    Failed,
    Cancelled,
    Interrupted,
}

impl RunStatus {
    /// Whether the run has ended, for good.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Running | Self::Cancelling)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Cancelling => "cancelling",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
        }
    }
}

impl std::fmt::Display for RunStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

impl std::str::FromStr for RunStatus {
    type Err = serde_json::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(name.into())
    }
}

/// What a run waits to be told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "question")]
pub struct Question {
    pub request_id: String,
    pub question: Value,
    /// The JSON Schema that the answer must fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

/// One call of an operation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub instance_id: String,
    pub operation: String,
    pub status: RunStatus,
    pub result: Value,
    pub error: Option<String>,
    pub question: Option<Question>,
    pub input: Value,
    pub request_key: String,
    /// RFC 3339, in UTC.
    pub created_at: String,
    /// The latest progress value.
    pub progress: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub sequence: u64,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum EventKind {
    Accepted,
    Progress {
        value: Value,
    },
    Question {
        request_id: String,
        question: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        schema: Option<Value>,
    },
    Result {
        value: Value,
    },
    Error {
        message: String,
    },
    Status {
        status: RunStatus,
    },
}
