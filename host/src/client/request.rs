//! Sending a request and reading its reply, across hosts that come and go.

use reqwest::{Method, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Client;
use super::connection::{Connection, Failure, trouble};
use crate::{Error, Result, json};

/// How many hosts in a row may go away under one request.
pub(super) const ATTEMPTS: usize = 8;

/// Whether a request that may have been carried out can be sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    Harmless,
    Never,
}

impl Client {
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        json::read(&self.get_text(path).await?)
    }

    pub(super) async fn get_text(&self, path: &str) -> Result<String> {
        self.text(self.send(Method::GET, path, None, Repeat::Harmless).await?).await
    }

    pub(super) async fn get_member<T: DeserializeOwned>(&self, path: &str, name: &str) -> Result<T> {
        member(self.get(path).await?, name)
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Value,
        repeat: Repeat,
    ) -> Result<T> {
        json::read(&self.text(self.send(method, path, Some(&body), repeat).await?).await?)
    }

    async fn text(&self, response: Response) -> Result<String> {
        response.text().await.map_err(|_| trouble(&self.home, "the host stopped while it answered"))
    }

    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        repeat: Repeat,
    ) -> Result<Response> {
        for _ in 0..ATTEMPTS {
            let connection = self.connection.lock().clone();
            match connection.send(self.caller, method.clone(), path, body).await {
                Ok(response) => return Ok(response),
                Err(Failure::Refused(error)) => return Err(error),
                Err(Failure::Unanswered) if repeat == Repeat::Never => {
                    return Err(Error::new("machine/host", "the host stopped before it answered")
                        .hint("The change was made in full or not at all; `opkit list` shows which."));
                }
                Err(Failure::Unheard | Failure::Unanswered) => connection.gone(&self.home).await?,
            }
            *self.connection.lock() = Connection::find_or_start(&self.home).await?;
        }
        Err(trouble(&self.home, "the host keeps stopping"))
    }
}

/// For a type that leaves an app's JSON as text.
pub(super) fn from_text<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(json::invalid)
}

pub(super) fn member<T: DeserializeOwned>(mut reply: Value, name: &str) -> Result<T> {
    serde_json::from_value(reply[name].take()).map_err(|error| {
        Error::new("machine/host", format!("cannot read the host's reply: {error}"))
            .hint("Run `opkit stop` and try again.")
    })
}
