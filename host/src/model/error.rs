use serde::Serialize;

/// A failed model call; `LLMError` in Python.
#[derive(Debug, Clone, PartialEq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub reason: Reason,
    pub message: String,
    /// Whether the same call may succeed later. The client's own retries are already spent.
    pub retryable: bool,
    pub http_status: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NotConfigured,
    InvalidRequest,
    Authentication,
    /// Credit or a spending limit is used up.
    Quota,
    RateLimit,
    Overloaded,
    Server,
    Connection,
    Timeout,
    Refused,
    /// The reply hit a length limit, or its stream ended early.
    CutOff,
    Empty,
    /// The reply is not what the wire format or the `response_format` requires.
    Malformed,
}

impl ModelError {
    /// `retryable` follows from the reason.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        use Reason::{Connection, Empty, Malformed, Overloaded, RateLimit, Server, Timeout};
        let retryable =
            matches!(reason, RateLimit | Overloaded | Server | Connection | Timeout | Empty | Malformed);
        Self { reason, message: message.into(), retryable, http_status: None }
    }
}
