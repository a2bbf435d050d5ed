//! Requests and replies, the same for every provider.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// `name` or `provider/name`; `None` is the host's default.
    pub model: Option<String>,
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// How hard a reasoning model thinks: `low`, `medium`, `high` and so on.
    pub effort: Option<String>,
    /// A JSON Schema that the reply must satisfy.
    pub response_format: Option<Value>,
    /// Replaces the configured total deadline.
    pub timeout: Option<Duration>,
}

impl Request {
    /// A request of one user message.
    pub fn prompt(text: impl Into<String>) -> Self {
        Self { messages: vec![Message::user(text)], ..Self::default() }
    }

    /// The last user message as text, for a run's record of its model calls.
    pub fn prompt_text(&self) -> String {
        let parts = self.messages.iter().rev().find_map(|message| match message {
            Message::User { parts } => Some(parts),
            _ => None,
        });
        let texts = parts.into_iter().flatten().map(|part| match part {
            Part::Text { text } => text.as_str(),
            Part::Image { .. } => "[image]",
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// One entry of a conversation's history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        parts: Vec<Part>,
    },
    Assistant {
        text: String,
        tool_calls: Vec<ToolCall>,
        /// As in [`Reply::reasoning`].
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        reasoning: Vec<Value>,
    },
    /// What the tool call with that id gave.
    Tool {
        call_id: String,
        content: String,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { parts: vec![Part::Text { text: text.into() }] }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text { text: String },
    Image { media_type: String, base64: String },
}

/// A function that the model may ask for. Any name will do: the client maps it to one that
/// providers accept, and back.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub input: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// A whole, successful reply: it has text or tool calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Reply {
    pub text: String,
    /// With a `response_format`, the value, which satisfies it. `text` is then its bare JSON.
    pub value: Option<Value>,
    /// With a `value`, the text as the model wrote it.
    #[serde(skip)]
    pub verbatim: Option<String>,
    pub tool_calls: Vec<ToolCall>,
    /// The model's thinking, opaque to us. Providers want it back along with the tools' results.
    #[serde(skip)]
    pub reasoning: Vec<Value>,
    /// `provider/name`, or `placeholder`.
    pub model: String,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub attempts: u32,
}

impl Reply {
    /// The reply as the next entry of the history.
    pub fn to_message(&self) -> Message {
        Message::Assistant {
            text: self.text.clone(),
            tool_calls: self.tool_calls.clone(),
            reasoning: self.reasoning.clone(),
        }
    }
}
