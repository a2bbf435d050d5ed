//! What a run says to the host, and how the host answers.

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use crate::api::RawDocument;

use crate::model::{self, ModelError};

/// One message of a run. Capabilities and size limits have been checked already.
///
/// An operation's threads may have several calls open at once.
#[derive(Debug)]
pub enum Message {
    Progress(Box<RawValue>),
    /// The run's clock stands still until `reply` is used.
    Ask {
        question: Value,
        schema: Option<Value>,
        reply: Responder<Value>,
    },
    Load {
        reply: Responder<RawDocument>,
    },
    Save {
        value: Box<RawValue>,
        expected_version: u64,
        reply: Responder<RawDocument>,
    },
    Llm {
        request: model::Request,
        reply: Responder<model::Reply>,
    },
    /// The last message: the result, or the run's `error` text. Whatever the run started is gone.
    Finished(Result<Value, String>),
}

/// The way back to one blocked call. Dropping it makes the call raise `RuntimeError`.
#[derive(Debug)]
pub struct Responder<T>(oneshot::Sender<Result<T, Refusal>>);

impl<T> Responder<T> {
    pub(super) fn new() -> (Self, oneshot::Receiver<Result<T, Refusal>>) {
        let (sender, receiver) = oneshot::channel();
        (Self(sender), receiver)
    }

    /// Answers the call; does nothing once the run has ended.
    pub fn send(self, answer: Result<T, Refusal>) {
        let _ = self.0.send(answer);
    }
}

/// Why a call failed, by the exception that it raises in Python.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    /// A stale save: `ValueError`, on which `context.update` tries again.
    Conflict,
    /// `ValueError`.
    Invalid(String),
    /// `PermissionError`.
    Denied(String),
    /// `RuntimeError`: the host could not do it, say on a full disk.
    Failed(String),
    /// `LLMError`.
    Model(ModelError),
}

impl From<ModelError> for Refusal {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
    }
}
