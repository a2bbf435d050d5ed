//! The event socket.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;

use crate::Host;
use crate::api::Caller;
use crate::events::{Filter, Subscription};

pub const PATH: &str = "/api/events";

const SIGN_IN_WITHIN: Duration = Duration::from_secs(30);
const UNAUTHORIZED: u16 = 4401;

pub fn routes() -> Router<Host> {
    Router::new().route(PATH, get(upgrade))
}

async fn upgrade(State(host): State<Host>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.read_buffer_size(4096).max_message_size(16 << 10).on_upgrade(async move |socket| {
        converse(host, socket).await;
    })
}

#[derive(Deserialize)]
struct SignIn {
    token: String,
    #[serde(flatten)]
    filter: Filter,
}

async fn sign_in(host: &Host, socket: &mut WebSocket) -> Option<Filter> {
    let message = tokio::time::timeout(SIGN_IN_WITHIN, socket.recv()).await.ok()??.ok()?;
    let SignIn { token, filter } = serde_json::from_str(message.to_text().ok()?).ok()?;
    if let Some(instance) = host.linked_instance(&token) {
        let only = ["state", "run", "closed", "agent", "grants"].map(String::from).into();
        return Some(Filter { instance: Some(instance.into()), only: Some(only) });
    }
    (host.tokens.caller(&token)? == Caller::Person).then_some(filter)
}

async fn converse(host: Host, mut socket: WebSocket) -> Option<()> {
    let Some(filter) = sign_in(&host, &mut socket).await else {
        let refusal = CloseFrame { code: UNAUTHORIZED, reason: "unauthorized".into() };
        return socket.send(Message::Close(Some(refusal))).await.ok();
    };
    let _busy = host.activity.enter()?;
    let mut events = host.subscribe(filter);
    socket.send(r#"{"type":"ready"}"#.into()).await.ok()?;
    loop {
        tokio::select! {
            event = events.next() => socket.send(Message::Text(event?)).await.ok()?,
            message = socket.recv() => if let Message::Text(text) = message?.ok()?
                && serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|message| message["type"] == "ping")
            {
                pong(&mut socket, &mut events).await?;
            },
        }
    }
}

/// Comes after every event that was published before the ping.
async fn pong(socket: &mut WebSocket, events: &mut Subscription) -> Option<()> {
    for _ in 0..events.waiting() {
        socket.send(Message::Text(events.next().await?)).await.ok()?;
    }
    socket.send(r#"{"type":"pong"}"#.into()).await.ok()
}
