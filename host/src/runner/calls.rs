//! Checks each call of a run, passes it to the host, and words the reply for Python.
//!
//! The process runs the app's code, so nothing that it sends is taken on trust.

use std::sync::Arc;

use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Capability, Manifest, limits};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::wire::{self, Call};
use super::{Message, Refusal, Responder, seconds};
use crate::{Error, json, model};

/// A line from the process. What the app supplied stays unparsed until its size has been checked,
/// so that a bad argument fails its own call and not the channel.
#[derive(Deserialize)]
pub struct Incoming {
    #[serde(rename = "type")]
    pub kind: Call,
    pub id: Option<u64>,
    /// With a result or an error: whether the process has children.
    #[serde(default)]
    pub children: bool,
    #[serde(alias = "question")]
    value: Argument,
    #[serde(alias = "response_format")]
    schema: Argument,
    expected_version: Argument,
    parts: Argument,
    model: Argument,
    effort: Argument,
    timeout_s: Argument,
}

type Argument = Option<Box<RawValue>>;

impl Incoming {
    pub fn value(&self, what: &str, max_bytes: usize) -> Result<Value, String> {
        parsed(&self.value, what, max_bytes)
    }

    fn schema(&self, what: &str) -> Result<Option<Value>, String> {
        let schema =
            Some(parsed(&self.schema, what, limits::MESSAGE_BYTES)?).filter(|schema| !schema.is_null());
        match schema.as_ref().map(Validator::new) {
            Some(Err(mismatch)) => Err(format!("{what} is not a valid JSON Schema: {mismatch}")),
            _ => Ok(schema),
        }
    }

    fn model_request(&self, manifest: &Manifest) -> Result<model::Request, String> {
        let timeout: Option<f64> = typed(&self.timeout_s, "timeout_s must be a number")?;
        if timeout.is_some_and(|timeout| timeout <= 0.0) {
            return Err("timeout_s must be above 0".into());
        }
        let model: Option<String> = typed(&self.model, "model must be a string")?;
        Ok(model::Request {
            model: model.or_else(|| manifest.model.clone()),
            messages: vec![model::Message::User { parts: typed(&self.parts, "the prompt is ill-formed")? }],
            effort: typed(&self.effort, "effort must be a string")?,
            response_format: self.schema("response_format")?,
            timeout: timeout.map(seconds),
            ..model::Request::default()
        })
    }
}

fn text(argument: &Argument) -> &str {
    argument.as_deref().map_or("null", RawValue::get)
}

fn typed<'a, T: Deserialize<'a>>(argument: &'a Argument, complaint: &str) -> Result<T, String> {
    serde_json::from_str(text(argument)).map_err(|_| complaint.to_owned())
}

fn bounded(argument: &Argument, what: &str, max_bytes: usize) -> Result<Box<RawValue>, String> {
    let size = text(argument).len();
    if size > max_bytes {
        let limit = limits::size(max_bytes);
        return Err(format!(
            "{what} is {size} bytes of JSON, over the limit of {limit}; put it in context.files"
        ));
    }
    json::admit(argument.as_deref().unwrap_or(RawValue::NULL), what, max_bytes).map_err(|error| error.message)
}

fn parsed(argument: &Argument, what: &str, max_bytes: usize) -> Result<Value, String> {
    json::parse(bounded(argument, what, max_bytes)?.get()).map_err(|error| error.message)
}

#[derive(Serialize)]
struct Reply {
    id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    ok: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
}

pub struct Calls {
    pub manifest: Arc<Manifest>,
    pub host: mpsc::Sender<Message>,
}

impl Calls {
    /// Carries out one call, and gives the line that answers it if it has an id.
    pub async fn answer(&self, call: Incoming) -> Option<Vec<u8>> {
        let (ok, error) = match self.perform(&call).await {
            Ok(value) => (Some(value), None),
            Err(refusal) => (None, Some(describe(refusal))),
        };
        Some(wire::line(&Reply { id: call.id?, ok, error }))
    }

    async fn perform(&self, call: &Incoming) -> Result<Box<RawValue>, Refusal> {
        match call.kind {
            Call::Progress => {
                let value = bounded(&call.value, "the progress value", limits::MESSAGE_BYTES)
                    .map_err(Refusal::Invalid)?;
                self.host.send(Message::Progress(value)).await.map_err(|_| unanswered())?;
                Ok(json::raw(&()))
            }
            Call::Ask => {
                let question = call.value("the question", limits::MESSAGE_BYTES).map_err(Refusal::Invalid)?;
                let schema = call.schema("schema").map_err(Refusal::Invalid)?;
                self.ask_host(|reply| Message::Ask { question, schema, reply })
                    .await
                    .map(|answer| json::raw(&answer))
            }
            Call::Load => {
                self.require(Capability::StorageApp)?;
                self.ask_host(|reply| Message::Load { reply }).await.map(|document| json::raw(&document))
            }
            Call::Save => {
                self.require(Capability::StorageApp)?;
                let value =
                    bounded(&call.value, "the state", limits::STATE_BYTES).map_err(Refusal::Invalid)?;
                let expected_version =
                    typed(&call.expected_version, "expected_version must be a version from load()")
                        .map_err(Refusal::Invalid)?;
                self.ask_host(|reply| Message::Save { value, expected_version, reply })
                    .await
                    .map(|document| json::raw(&document))
            }
            Call::Write => self.require(Capability::ProjectWrite).map(|()| json::raw(&())),
            Call::Llm => {
                self.require(Capability::ModelInvoke)?;
                let request = call.model_request(&self.manifest).map_err(Refusal::Invalid)?;
                let reply = self.ask_host(|reply| Message::Llm { request, reply }).await?;
                Ok(json::raw(&reply.value.unwrap_or(Value::String(reply.text))))
            }
            Call::Result | Call::Error => Err(unanswered()),
        }
    }

    fn require(&self, capability: Capability) -> Result<(), Refusal> {
        if self.manifest.can(capability) {
            return Ok(());
        }
        Err(Refusal::Denied(format!("this needs \"{}\" in the manifest's capabilities", capability.as_str())))
    }

    async fn ask_host<T>(&self, message: impl FnOnce(Responder<T>) -> Message) -> Result<T, Refusal> {
        let (responder, answer) = Responder::new();
        self.host.send(message(responder)).await.map_err(|_| unanswered())?;
        answer.await.map_err(|_| unanswered())?
    }
}

fn unanswered() -> Refusal {
    Refusal::Failed("the host did not answer this call".into())
}

fn describe(refusal: Refusal) -> Value {
    let (kind, message) = match refusal {
        Refusal::Conflict => ("conflict", Error::conflict().message),
        Refusal::Invalid(message) => ("invalid", message),
        Refusal::Denied(message) => ("denied", message),
        Refusal::Failed(message) => ("failed", message),
        Refusal::Model(error) => {
            let mut described = json!(error);
            described["kind"] = "model".into();
            return described;
        }
    };
    json!({"kind": kind, "message": message})
}
