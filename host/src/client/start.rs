//! Serving a home that may have a host already.

use axum::Router;
use reqwest::Method;
use serde_json::json;

use super::connection::trouble;
use super::request::{ATTEMPTS, Repeat, member};
use super::{Client, Connection, Hold};
use crate::api::Endpoint;
use crate::http::DEFAULT_PORT;
use crate::{Home, Host, HostConfig, Mode, Result, Server, serve};

pub enum Serving {
    /// This process is the host.
    Here(Host, Server),
    /// Another process is, and has views or runs that must not be interrupted.
    Elsewhere { client: Client, endpoint: Endpoint, hold: Hold, has_other_settings: bool },
}

/// Without a `port`, takes the usual one if it is free, and else any.
pub async fn serve_home(home: Home, port: Option<u16>) -> Result<Serving> {
    for _ in 0..ATTEMPTS {
        if let Some(found) = Connection::find(&home)?
            && !(found.address.detached && found.stop(&home, true).await?)
        {
            return join(found, home, port).await;
        }
        match Host::open(HostConfig { home: home.clone(), mode: Mode::Serve, trusted: false }).await {
            Ok(host) => return Ok(Serving::Here(host.clone(), host.serve_on(port).await?)),
            Err(error) if error.code == "host-running" => {}
            Err(error) => return Err(error),
        }
    }
    Err(trouble(&home, "another host holds the home, and does not answer"))
}

impl Host {
    pub(crate) async fn serve_on(self, port: Option<u16>) -> Result<Server> {
        match serve(self.clone(), port.unwrap_or(DEFAULT_PORT), Router::new()).await {
            Err(error) if port.is_none() && error.code == "machine/port" => {
                serve(self, 0, Router::new()).await
            }
            served => served,
        }
    }
}

async fn join(found: Connection, home: Home, port: Option<u16>) -> Result<Serving> {
    let has_other_settings = found.address.settings != home.settings_fingerprint();
    let client = Client::over(found, home);
    let hold = client.hold().await?;
    let Connection { address, tokens, .. } = client.connection.lock().clone();
    let listen = async |port: u16| {
        member(
            client.call(Method::POST, "/api/host/listen", json!({ "port": port }), Repeat::Harmless).await?,
            "port",
        )
    };
    let port = match port {
        None if address.detached => listen(DEFAULT_PORT).await.unwrap_or(address.port),
        None | Some(0) => address.port,
        Some(port) => listen(port).await?,
    };
    Ok(Serving::Elsewhere { client, endpoint: Endpoint::new(port, &tokens), hold, has_other_settings })
}
