//! The event socket, from the other end.

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::Client;
use super::connection::{Connection, trouble};
use crate::{Filter, Home, Result};

/// Keeps its host from leaving, as a view does.
pub struct Events(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Events {
    /// Listens to the home's host; `None` if it has none. It starts no host, so `opkit stop` stays in force.
    pub async fn of_running_host(home: &Home, filter: &Filter) -> Option<Self> {
        Self::open(&Connection::find(home).ok()??, filter).await
    }

    async fn open(connection: &Connection, filter: &Filter) -> Option<Self> {
        let url = format!("ws://127.0.0.1:{}/api/events", connection.address.port);
        let (mut socket, _) = tokio_tungstenite::connect_async(url).await.ok()?;
        let sign_in =
            json!({ "token": connection.tokens.person, "instance": filter.instance, "only": filter.only });
        socket.send(Message::text(sign_in.to_string())).await.ok()?;
        let mut events = Self(socket);
        (events.next().await?["type"] == "ready").then_some(events)
    }

    /// `None` once the host is gone. Dropping the future loses no event.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            if let Message::Text(text) = self.0.next().await?.ok()? {
                return crate::json::read(&text).ok();
            }
        }
    }
}

impl Client {
    pub async fn events(&self, filter: &Filter) -> Result<Events> {
        // Finds the next host if this one has gone.
        let _host = self.hold().await?;
        let connection = self.connection.lock().clone();
        Events::open(&connection, filter).await.ok_or_else(|| trouble(&self.home, "the host sends no events"))
    }
}
