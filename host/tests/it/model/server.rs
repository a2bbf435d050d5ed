//! Plays a script of responses in either wire format. The last one repeats.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, Response, Uri};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    OpenAi,
    Anthropic,
}

#[derive(Debug, Clone)]
pub enum Scripted {
    /// Text, with OpenAI's and Anthropic's stop reason.
    Stop(&'static str, [&'static str; 2]),
    /// Thinks, then calls the first tool on offer once for each of these arguments.
    Tools(Vec<Value>),
    /// OpenAI's `refusal` field, or Anthropic's stop reason.
    Refusal,
    Status(u16, &'static [(&'static str, &'static str)], String),
    /// An error of this type under status 200.
    ErrorInside(&'static str),
    /// Ends cleanly at the HTTP level, after this text and before the reply's own end.
    Cut(&'static str),
    /// Sends no headers.
    Silence,
    /// Sends headers and then nothing.
    Stall,
}

pub fn text(text: &'static str) -> Scripted {
    Scripted::Stop(text, ["stop", "end_turn"])
}

#[derive(Clone)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Server {
    pub async fn start(format: Format, script: Vec<Scripted>) -> Self {
        let seen: Arc<Mutex<Vec<Seen>>> = Arc::default();
        let record = seen.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| {
            let nth = record.lock().len().min(script.len() - 1);
            record.lock().push(Seen { path: uri.path().into(), headers, body: body.clone() });
            play(format, &script[nth], &body).await
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
        let serving = tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, seen, _serving: AbortOnDropHandle::new(serving) }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

async fn play(format: Format, scripted: &Scripted, request: &Value) -> Response<Body> {
    let streamed = request["stream"] == true;
    let response = Response::builder()
        .header("content-type", if streamed { "text/event-stream" } else { "application/json" });
    let (whole, events) = match scripted {
        Scripted::Silence => std::future::pending().await,
        Scripted::Stall => {
            return response.body(Body::from_stream(stream::pending::<std::io::Result<String>>())).unwrap();
        }
        Scripted::Status(status, headers, body) => {
            let response = headers
                .iter()
                .fold(Response::builder(), |response, &(name, value)| response.header(name, value));
            return response.status(*status).body(body.clone().into()).unwrap();
        }
        Scripted::ErrorInside(kind) => {
            let error = json!({"type": "error", "error": {"type": kind, "message": "It broke."}});
            (error.clone(), vec![error])
        }
        _ if format == Format::OpenAi => openai(scripted, request),
        _ => anthropic(scripted, request),
    };
    let mut body = if streamed { events.iter().map(frame).collect() } else { whole.to_string() };
    if matches!(scripted, Scripted::Cut(_)) && !streamed {
        body.truncate(body.len() / 2);
    }
    // Three bytes at a time split lines and characters alike.
    let chunks: Vec<Vec<u8>> = body.as_bytes().chunks(3).map(Vec::from).collect();
    response.body(Body::from_stream(stream::iter(chunks).map(Ok::<_, std::io::Error>))).unwrap()
}

/// With a comment, and the data spread over several lines.
fn frame(event: &Value) -> String {
    let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    let data = event.as_str().map_or_else(|| format!("{event:#}"), String::from);
    format!(": keep-alive\n\n{name}data: {}\n\n", data.replace('\n', "\ndata: "))
}

fn openai(scripted: &Scripted, request: &Value) -> (Value, Vec<Value>) {
    let words = |text: &str| text.split_inclusive(' ').map(|word| json!({"content": word})).collect();
    let (message, deltas, finish): (_, Vec<Value>, _) = match scripted {
        Scripted::Stop(text, [finish, _]) => (json!({"content": text}), words(text), *finish),
        Scripted::Cut(text) => (json!({"content": text}), words(text), ""),
        Scripted::Tools(arguments) => {
            let call = |index: usize, name: &Value, arguments: &str| {
                let function = json!({"name": name, "arguments": arguments});
                json!({"index": index, "id": format!("id{index}"), "type": "function", "function": function})
            };
            let name = &request["tools"][0]["function"]["name"];
            let texts = || arguments.iter().map(Value::to_string).enumerate();
            let calls: Vec<_> = texts().map(|(index, text)| call(index, name, &text)).collect();
            let halves = texts().flat_map(|(index, text)| {
                [call(index, name, &text[..1]), json!({"index": index, "function": {"arguments": text[1..]}})]
            });
            let deltas = halves.map(|call| json!({"tool_calls": [call]})).collect();
            (json!({"content": null, "tool_calls": calls}), deltas, "tool_calls")
        }
        _ => (json!({"content": null, "refusal": "No."}), vec![json!({"refusal": "No."})], "stop"),
    };
    let usage = json!({"prompt_tokens": 3, "completion_tokens": 5});
    let mut events: Vec<_> = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    if !finish.is_empty() {
        events.push(json!({"choices": [{"delta": {}, "finish_reason": finish}]}));
        events.extend([json!({"choices": [], "usage": usage}), json!("[DONE]")]);
    }
    (
        json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage, "took": 0.25}),
        events,
    )
}

fn anthropic(scripted: &Scripted, request: &Value) -> (Value, Vec<Value>) {
    let thinking = json!({"type": "thinking", "thinking": "Hmm.", "signature": "signed"});
    let (blocks, stop) = match scripted {
        Scripted::Stop(text, [_, stop]) => (vec![json!({"type": "text", "text": text})], *stop),
        Scripted::Cut(text) => (vec![json!({"type": "text", "text": text})], ""),
        Scripted::Tools(arguments) => {
            let name = &request["tools"][0]["name"];
            let call = |(index, input)| json!({"type": "tool_use", "id": format!("id{index}"), "name": name, "input": input});
            (arguments.iter().enumerate().map(call).collect(), "tool_use")
        }
        _ => (Vec::new(), "refusal"),
    };
    let blocks = [vec![thinking], blocks].concat();
    let usage = json!({"input_tokens": 3, "output_tokens": 5});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    events.extend([json!({"type": "ping"}), json!({"type": "not_invented_yet"})]);
    for block in &blocks {
        let deltas: Vec<Value> = match block["text"].as_str() {
            Some(text) => text.split_inclusive(' ').map(|word| json!({"text": word})).collect(),
            None => block
                .get("input")
                .map(|input| json!({"partial_json": input.to_string()}))
                .into_iter()
                .collect(),
        };
        events.push(json!({"type": "content_block_start", "content_block": block}));
        events.extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "delta": delta})));
        events.push(json!({"type": "content_block_stop"}));
    }
    if !stop.is_empty() {
        events.extend([
            json!({"type": "message_delta", "delta": {"stop_reason": stop}}),
            json!({"type": "message_stop"}),
        ]);
    }
    (json!({"type": "message", "content": blocks, "stop_reason": stop, "usage": usage}), events)
}
