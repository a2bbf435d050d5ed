//! The DevTools protocol over a pair of pipes: JSON messages, each ended by a zero byte.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Error, Result};

/// Hears a session's events in order, each before any later reply.
pub(super) type Listener = Arc<dyn Fn(&str, &RawValue) + Send + Sync>;

struct Waiting {
    session: String,
    reply: oneshot::Sender<Result<Value>>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    waiting: HashMap<u64, Waiting>,
    listeners: HashMap<String, Listener>,
    closed: CancellationToken,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
    #[serde(default)]
    session_id: &'a str,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Clone)]
pub(super) struct Connection {
    routes: Arc<Mutex<Routes>>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
}

impl Connection {
    pub fn new(mut to_browser: pipe::Sender, from_browser: pipe::Receiver) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await
                && to_browser.write_all(&message).await.is_ok()
            {}
        });
        let routes = Arc::<Mutex<Routes>>::default();
        tokio::spawn(read(from_browser, routes.clone()));
        Self { routes, outgoing }
    }

    /// Sends at once, so that commands sent together keep their order. An empty session is the browser's.
    pub fn send(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let (reply, replied) = oneshot::channel();
        let mut routes = self.routes.lock();
        if !routes.closed.is_cancelled() {
            routes.last_id += 1;
            let id = routes.last_id;
            routes.waiting.insert(id, Waiting { session: session.to_owned(), reply });
            let mut message = json!({ "id": id, "method": method, "params": params });
            if !session.is_empty() {
                message["sessionId"] = session.into();
            }
            let mut bytes = message.to_string().into_bytes();
            bytes.push(0);
            self.outgoing.send(bytes).ok();
        }
        async { replied.await.unwrap_or(Err(Error::Closed)) }
    }

    pub fn listen(&self, session: &str, listener: Listener) {
        self.routes.lock().listeners.insert(session.to_owned(), listener);
    }

    pub fn forget(&self, session: &str) {
        let mut routes = self.routes.lock();
        routes.listeners.remove(session);
        routes.waiting.retain(|_, waiting| waiting.session != session);
    }

    pub fn is_closed(&self) -> bool {
        self.routes.lock().closed.is_cancelled()
    }

    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        self.routes.lock().closed.clone().cancelled_owned()
    }
}

async fn read(from_browser: pipe::Receiver, routes: Arc<Mutex<Routes>>) {
    let mut messages = BufReader::with_capacity(1 << 16, from_browser).split(0);
    while let Ok(Some(bytes)) = messages.next_segment().await {
        if let Ok(message) = serde_json::from_slice(&bytes) {
            route(message, &routes);
        }
    }
    let mut routes = routes.lock();
    routes.closed.cancel();
    routes.waiting.clear();
}

fn route(message: Incoming, routes: &Mutex<Routes>) {
    let mut routes = routes.lock();
    if let Some(waiting) = message.id.and_then(|id| routes.waiting.remove(&id)) {
        let outcome = match message.error {
            Some(error) => Err(Error::Protocol(error["message"].as_str().unwrap_or_default().to_owned())),
            None => Ok(message.result),
        };
        waiting.reply.send(outcome).ok();
    } else if message.method == Some("Inspector.targetCrashed") {
        for (_, waiting) in routes.waiting.extract_if(|_, waiting| waiting.session == message.session_id) {
            waiting.reply.send(Err(Error::Crashed)).ok();
        }
    } else if let (Some(method), Some(params)) = (message.method, message.params)
        && let Some(listener) = routes.listeners.get(message.session_id).cloned()
    {
        drop(routes);
        listener(method, params);
    }
}
