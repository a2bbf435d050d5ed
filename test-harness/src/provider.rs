//! An OpenAI-compatible server on loopback that hands each call to the harness to answer.

use std::ffi::OsString;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use opkit_host::model::wire_name;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

const UNFINISHED: &str = "The reply begins here, but";
const PROSE: &str = "Certainly! Here is what you asked for, in my own words.";

pub struct Provider {
    url: String,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

/// One request, which waits until it is answered. Dropping it answers with a 500.
///
/// The host tries a 500, a 429 and a cut stream three times in all, each a call of its own.
#[derive(Debug)]
pub struct ModelCall {
    /// The text of the last user message.
    pub prompt: String,
    /// The JSON Schema that the reply must satisfy.
    pub response_format: Option<Value>,
    /// The tools on offer, under the names that `opkit_host::model::wire_name` gives them.
    pub tools: Vec<String>,
    pub body: Value,
    reply: oneshot::Sender<Answer>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Text(String),
    Json(Value),
    /// Each tool's name, as the app knows it, and its arguments.
    ToolCalls(Vec<(String, Value)>),
    Fail(Failure),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Failure {
    ServerError,
    RateLimit,
    /// Nothing is sent, until the host hangs up.
    Silence,
    CutStream,
    LengthStop,
    Empty,
    /// Words where JSON was asked for.
    Prose,
}

impl Failure {
    pub const ALL: [Self; 7] = [
        Self::ServerError,
        Self::RateLimit,
        Self::Silence,
        Self::CutStream,
        Self::LengthStop,
        Self::Empty,
        Self::Prose,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ServerError => "500",
            Self::RateLimit => "429",
            Self::Silence => "silence",
            Self::CutStream => "cut-stream",
            Self::LengthStop => "length-stop",
            Self::Empty => "empty",
            Self::Prose => "prose",
        }
    }
}

impl ModelCall {
    pub fn answer(self, answer: Answer) {
        let _ = self.reply.send(answer);
    }

    /// Whether the host has hung up.
    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }
}

impl Provider {
    pub async fn start() -> io::Result<(Self, mpsc::UnboundedReceiver<ModelCall>)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let (calls, receiver) = mpsc::unbounded_channel();
        let routes =
            Router::new().route("/v1/chat/completions", post(complete)).layer(DefaultBodyLimit::disable());
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let serving = tokio::spawn(axum::serve(listener, routes.with_state(calls)).into_future());
        Ok((Self { url, _serving: AbortOnDropHandle::new(serving) }, receiver))
    }

    /// What to add to the host's environment. Every model then leads here, retries do not wait,
    /// and a held call does not time out.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        let variables = [
            ("OPKIT_MODEL", "openai/scripted"),
            ("OPKIT_MODEL_URL", &self.url),
            ("OPENAI_API_KEY", "no-key-needed"),
            ("OPKIT_MODEL_RETRY_DELAY_S", "0"),
            ("OPKIT_MODEL_TIMEOUT_S", "3600"),
            ("OPKIT_MODEL_IDLE_TIMEOUT_S", "3600"),
        ];
        variables.map(|(name, value)| (name, value.into())).into()
    }
}

async fn complete(
    State(calls): State<mpsc::UnboundedSender<ModelCall>>,
    Json(body): Json<Value>,
) -> Response {
    let streamed = body["stream"] == true;
    let tools = body["tools"].as_array().into_iter().flatten();
    let (reply, answer) = oneshot::channel();
    drop(calls.send(ModelCall {
        prompt: prompt(&body),
        response_format: body["response_format"]["json_schema"].get("schema").cloned(),
        tools: tools.filter_map(|tool| tool["function"]["name"].as_str()).map(String::from).collect(),
        body,
        reply,
    }));
    let text = |text: &str, finish| respond(streamed, json!({"role": "assistant", "content": text}), finish);
    match answer.await.unwrap_or(Answer::Fail(Failure::ServerError)) {
        Answer::Text(reply) => text(&reply, "stop"),
        Answer::Json(value) => text(&value.to_string(), "stop"),
        Answer::ToolCalls(calls) => respond(streamed, tool_calls(&calls), "tool_calls"),
        Answer::Fail(Failure::ServerError) => {
            refuse(StatusCode::INTERNAL_SERVER_ERROR, "server_error", "The server had an error.")
        }
        Answer::Fail(Failure::RateLimit) => {
            refuse(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded", "Too many requests.")
        }
        Answer::Fail(Failure::Silence) => std::future::pending().await,
        Answer::Fail(Failure::CutStream) => cut(streamed),
        Answer::Fail(Failure::LengthStop) => text(UNFINISHED, "length"),
        Answer::Fail(Failure::Empty) => text("", "stop"),
        Answer::Fail(Failure::Prose) => text(PROSE, "stop"),
    }
}

fn prompt(body: &Value) -> String {
    let messages = body["messages"].as_array().into_iter().flatten();
    match messages.rev().find(|message| message["role"] == "user").map(|message| &message["content"]) {
        Some(Value::Array(parts)) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n")
        }
        content => content.and_then(Value::as_str).unwrap_or_default().into(),
    }
}

fn tool_calls(calls: &[(String, Value)]) -> Value {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let id = format!("call_{}", LAST_ID.fetch_add(1, Ordering::Relaxed));
        let function = json!({"name": wire_name(name), "arguments": arguments.to_string()});
        json!({"index": index, "id": id, "type": "function", "function": function})
    });
    json!({"role": "assistant", "content": null, "tool_calls": calls.collect::<Vec<_>>()})
}

fn respond(streamed: bool, message: Value, finish: &str) -> Response {
    if !streamed {
        let choice = json!({"index": 0, "message": message, "finish_reason": finish});
        return Json(json!({"object": "chat.completion", "model": "scripted", "choices": [choice]}))
            .into_response();
    }
    // Text comes in two pieces, so that a page which shows only one of them is noticed.
    let mut data = match message["content"].as_str() {
        Some(text) => {
            let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
            [first, second].map(|piece| chunk(&json!({"content": piece}), None)).into()
        }
        None => vec![chunk(&message, None)],
    };
    data.extend([chunk(&json!({}), Some(finish)), "[DONE]".into()]);
    events(data)
}

fn cut(streamed: bool) -> Response {
    if streamed {
        return events(vec![chunk(&json!({"content": UNFINISHED}), None)]);
    }
    let start =
        format!(r#"{{"choices": [{{"index": 0, "message": {{"role": "assistant", "content": "{UNFINISHED}"#);
    let broken = stream::once(async {
        // Lets the first part go out before the connection breaks.
        tokio::task::yield_now().await;
        Err(io::Error::other("cut on purpose"))
    });
    let body = Body::from_stream(stream::iter([Ok(start)]).chain(broken));
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

fn chunk(delta: &Value, finish: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
    json!({"object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}).to_string()
}

fn events(data: Vec<String>) -> Response {
    Sse::new(stream::iter(data).map(|data| Ok::<_, io::Error>(Event::default().data(data)))).into_response()
}

fn refuse(status: StatusCode, code: &str, message: &str) -> Response {
    (status, Json(json!({"error": {"message": message, "type": code, "code": code}}))).into_response()
}
