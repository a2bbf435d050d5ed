//! Stands in for every MCP server and HTTPS site, and hands each call to the harness to answer.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{any, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

pub struct Peers {
    origin: String,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

/// One call, which waits until it is answered. Dropping it makes it fail.
#[derive(Debug)]
pub struct PeerCall {
    pub request: PeerRequest,
    pub headers: HeaderMap,
    reply: oneshot::Sender<PeerAnswer>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PeerRequest {
    /// `name` is `SERVER.TOOL`.
    Tool {
        name: String,
        arguments: Value,
    },
    Https {
        method: String,
        url: String,
        body: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum PeerAnswer {
    /// A tool's result, or a 200 whose body is the string itself or the JSON.
    Value(Value),
    Http {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// A tool's own error, or a broken connection.
    Fail,
}

impl PeerCall {
    pub fn answer(self, answer: PeerAnswer) {
        let _ = self.reply.send(answer);
    }

    /// Whether the host has hung up.
    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }
}

struct Shared {
    tools: Vec<String>,
    calls: mpsc::UnboundedSender<PeerCall>,
}

impl Shared {
    async fn hand_over(&self, request: PeerRequest, headers: HeaderMap) -> PeerAnswer {
        let (reply, answer) = oneshot::channel();
        drop(self.calls.send(PeerCall { request, headers, reply }));
        answer.await.unwrap_or(PeerAnswer::Fail)
    }
}

impl Peers {
    /// `tools` are the names, as `SERVER.TOOL`, that the servers say they have.
    pub async fn start(tools: Vec<String>) -> io::Result<(Self, mpsc::UnboundedReceiver<PeerCall>)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let (calls, receiver) = mpsc::unbounded_channel();
        let routes = Router::new()
            .route("/mcp/{server}", post(mcp))
            .route("/https/{*address}", any(https))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::new(Shared { tools, calls }));
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let serving = tokio::spawn(axum::serve(listener, routes).into_future());
        Ok((Self { origin, _serving: AbortOnDropHandle::new(serving) }, receiver))
    }

    /// What to add to the host's environment, so that no real server is reached.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        let at = |path| format!("{}/{path}", self.origin).into();
        vec![("OPKIT_MCP_URL", at("mcp")), ("OPKIT_HTTPS_URL", at("https"))]
    }
}

/// MCP over HTTP, without sessions or streams.
async fn mcp(
    State(shared): State<Arc<Shared>>,
    Path(server): Path<String>,
    headers: HeaderMap,
    Json(message): Json<Value>,
) -> Response {
    let Some(id) = message.get("id") else { return StatusCode::ACCEPTED.into_response() };
    let params = &message["params"];
    let result = match message["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": server, "version": "scripted"},
        }),
        Some("tools/list") => {
            let names = shared.tools.iter().filter_map(|name| name.strip_prefix(&server)?.strip_prefix('.'));
            json!({"tools": names.map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect::<Vec<_>>()})
        }
        Some("tools/call") => {
            let name = format!("{server}.{}", params["name"].as_str().unwrap_or_default());
            let request = PeerRequest::Tool { name, arguments: params["arguments"].clone() };
            let text = |text: String| json!([{"type": "text", "text": text}]);
            match shared.hand_over(request, headers).await {
                PeerAnswer::Value(value) => json!({"content": text(value.to_string())}),
                _ => json!({"content": text("The tool had an error.".into()), "isError": true}),
            }
        }
        _ => {
            let error = json!({"code": -32601, "message": "Method not found"});
            return Json(json!({"jsonrpc": "2.0", "id": id, "error": error})).into_response();
        }
    };
    Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
}

async fn https(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let url = uri.to_string().replacen("/https/", "https://", 1);
    match shared.hand_over(PeerRequest::Https { method: method.to_string(), url, body }, headers).await {
        PeerAnswer::Value(Value::String(text)) => text.into_response(),
        PeerAnswer::Value(value) => Json(value).into_response(),
        PeerAnswer::Http { status, headers, body } => {
            let mut response = (AppendHeaders(headers), Body::from(body)).into_response();
            *response.status_mut() =
                StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            response
        }
        PeerAnswer::Fail => Body::from_stream(futures::stream::iter([Err::<String, _>(io::Error::other(
            "broken on purpose",
        ))]))
        .into_response(),
    }
}
