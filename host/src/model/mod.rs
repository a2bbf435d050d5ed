//! The one model client, for OpenAI-compatible and Anthropic servers.
//!
//! `genai` speaks the wire formats. Deadlines, retries and what counts as a good reply are here.

mod attempt;
mod config;
mod error;
mod example;
mod failure;
mod reply;
mod request;
mod retry;
mod route;
mod types;

use std::sync::Arc;

use futures::future::BoxFuture;
use opkit_sdk_schema::schema::Validator;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::attempt::{Attempt, Clients, OnText};
pub use self::config::ModelConfig;
pub use self::error::{ModelError, Reason};
pub use self::example::example_value;
pub use self::request::wire_name;
use self::route::Route;
pub use self::types::{Message, Part, Reply, Request, Tool, ToolCall};
use crate::runner::seconds;

const PLACEHOLDER: &str = "[Placeholder reply: no model is configured. Set OPKIT_MODEL to get a real one.]";

/// What a call gets when no model is configured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unconfigured {
    /// A reply that says it is a placeholder.
    Placeholder,
    /// An error that says how to set a model.
    Fail,
}

/// Awaited at the start of each call, which it may delay or fail.
pub type Gate = Arc<dyn Fn() -> BoxFuture<'static, Result<(), ModelError>> + Send + Sync>;

/// Cheap to make and to clone: connections and TLS are set up by the first call that needs them.
#[derive(Clone)]
pub struct Models {
    config: Arc<ModelConfig>,
    unconfigured: Unconfigured,
    clients: Arc<Clients>,
    gate: Arc<Mutex<Option<Gate>>>,
}

impl Models {
    pub fn new(config: ModelConfig, unconfigured: Unconfigured) -> Self {
        Self { config: Arc::new(config), unconfigured, clients: Arc::default(), gate: Arc::default() }
    }

    /// Applies to every clone. It is how `dev` tries an app on a slow or failing model.
    pub fn set_gate(&self, gate: Gate) {
        *self.gate.lock() = Some(gate);
    }

    /// Gives a whole, good reply, or says why there is none. Dropping the future cancels the call.
    pub async fn complete(&self, request: Request) -> Result<Reply, ModelError> {
        self.call(&request, None).await
    }

    /// Like [`Self::complete`], and hands over the text as it arrives. Once any has, a failure is
    /// no longer retried, so no text comes twice.
    pub async fn stream(
        &self,
        request: Request,
        mut on_text: impl FnMut(&str) + Send,
    ) -> Result<Reply, ModelError> {
        self.call(&request, Some(&mut on_text)).await
    }

    async fn call(&self, request: &Request, on_text: Option<OnText<'_>>) -> Result<Reply, ModelError> {
        let gate = self.gate.lock().clone();
        if let Some(gate) = gate {
            gate().await?;
        }
        let validator =
            request.response_format.as_ref().map(Validator::new).transpose().map_err(|mismatch| {
                ModelError::new(
                    Reason::InvalidRequest,
                    format!("response_format is not a valid schema: {mismatch}"),
                )
            })?;
        let route = match Route::choose(&self.config, request.model.as_deref()) {
            Err(_) if self.config.name.is_none() && self.unconfigured == Unconfigured::Placeholder => {
                return Ok(placeholder(request, on_text));
            }
            route => route?,
        };
        let allowed = request.timeout.unwrap_or(seconds(self.config.timeout_s));
        let deadline = Instant::now() + allowed;
        let client = self.clients.get(&route, &self.config).await?;
        let attempt = Attempt::new(client, &self.config, &route, request, on_text);
        let late = |_| {
            let message = format!("{} gave no reply within {} s", route.label, allowed.as_secs_f64());
            Err(ModelError::new(Reason::Timeout, message))
        };
        let reply =
            tokio::time::timeout_at(deadline, retry::until_reply(attempt, &self.config, deadline)).await;
        let mut reply = reply.unwrap_or_else(late).map_err(|error| route.without_key(error))?;
        if let Some(validator) = validator.filter(|_| reply.tool_calls.is_empty()) {
            let value = reply::structured(&reply.text, &validator)?;
            reply.verbatim = Some(std::mem::replace(&mut reply.text, value.to_string()));
            reply.value = Some(value);
        }
        Ok(reply)
    }
}

fn placeholder(request: &Request, on_text: Option<OnText>) -> Reply {
    let value = request.response_format.as_ref().map(|schema| example_value(schema, PLACEHOLDER));
    let text = value.as_ref().map_or_else(|| PLACEHOLDER.into(), ToString::to_string);
    if let Some(on_text) = on_text {
        on_text(&text);
    }
    Reply { text, value, model: "placeholder".into(), ..Reply::default() }
}
