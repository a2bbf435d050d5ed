//! A tool, a call of it and its reply.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use opkit_sdk_schema::{Diagnostic, words};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::server::Server;
use super::{findings, hints};

/// Most clients give up on a call after 60 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(45);
/// A model's context is the scarce thing. The structured result stays whole.
const MOST_TEXT_CHARS: usize = 60_000;

/// What a tool does to the world, which clients use to decide when to ask the person.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Adds,
    Changes,
}

type Handler = Box<dyn Fn(Call, Value) -> Pin<Box<dyn Future<Output = Reply> + Send>> + Send + Sync>;

pub struct Tool {
    /// As `tools/list` gives it.
    pub definition: Value,
    handler: Handler,
}

impl Tool {
    /// The comments on `A` and on its fields are what the model reads.
    pub fn new<A, F>(
        name: &str,
        effect: Effect,
        handler: impl Fn(Call, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        F: Future<Output = Result<Reply, Diagnostic>> + Send + 'static,
    {
        let (description, input_schema) = describe::<A>();
        let definition = json!({
            "name": name,
            "description": description,
            "inputSchema": input_schema,
            "annotations": {
                "readOnlyHint": effect == Effect::Reads,
                "destructiveHint": effect == Effect::Changes,
                "openWorldHint": false,
            },
            // By default a view may call every tool, and the page in a view is not trusted.
            "_meta": { "ui": { "visibility": ["model"] } },
        });
        let handler: Handler = Box::new(move |call, arguments| {
            let handling =
                serde_path_to_error::deserialize(arguments).map(|arguments| handler(call, arguments));
            Box::pin(async move {
                match handling {
                    Ok(handling) => handling.await.unwrap_or_else(Reply::from),
                    Err(error) => Diagnostic::error("usage/arguments", error.to_string()).into(),
                }
            })
        });
        Self { definition, handler }
    }

    pub fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }

    pub async fn call(&self, call: Call, arguments: Value) -> Reply {
        (self.handler)(call, arguments).await
    }
}

/// Once for each type, since a thousand tools may take the same arguments.
fn describe<A: JsonSchema + 'static>() -> (Value, Value) {
    static KNOWN: Mutex<BTreeMap<TypeId, (Value, Value)>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(TypeId::of::<A>()).or_insert_with(description_and_schema::<A>).clone()
}

fn description_and_schema<A: JsonSchema>() -> (Value, Value) {
    // Some model APIs refuse a list of types, and leaving an argument out says the same as null.
    let without_null = RecursiveTransform(|schema: &mut Schema| {
        if let Some([only, null]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice)
            && null == "null"
        {
            schema.insert("type".into(), only.clone());
        }
        schema.remove("format");
    });
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.with_transform(without_null).into_generator().into_root_schema_for::<A>();
    schema.remove("title");
    schema.ensure_object().entry("properties").or_insert(json!({}));
    (schema.remove("description").unwrap_or_default(), schema.into())
}

#[derive(Clone)]
pub struct Call {
    pub server: Arc<Server>,
    /// What is going on, for a client that asked to be told.
    pub progress: watch::Sender<String>,
}

/// How long a call may wait for work that goes on after it.
pub fn patience(seconds: Option<u32>) -> Duration {
    seconds.map_or(LONGEST_WAIT, |seconds| Duration::from_secs(seconds.into()).min(LONGEST_WAIT))
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    /// An object.
    pub structured: Option<Value>,
    pub png: Option<Vec<u8>>,
    /// For the view that the call opens, and not for the model.
    pub meta: Option<Value>,
    pub is_error: bool,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn new(text: impl Into<String>, structured: Value) -> Self {
        Self { structured: Some(structured), ..Self::text(text) }
    }

    /// An object that is its own explanation.
    pub fn json(structured: Value) -> Self {
        Self::new(words::shorten(&structured.to_string(), MOST_TEXT_CHARS), structured)
    }
}

impl From<Diagnostic> for Reply {
    fn from(problem: Diagnostic) -> Self {
        let problem = Diagnostic { hint: hints::for_tools(&problem), ..problem };
        Self { is_error: true, ..Self::text(findings::describe(&problem, None)) }
    }
}
