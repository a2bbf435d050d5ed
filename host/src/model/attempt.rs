//! One request to the server, whole or streamed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::StreamExt;
use genai::chat::{ChatOptions, ChatStreamEvent};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::failure::Failure;
use super::reply::Received;
use super::route::Route;
use super::{ModelConfig, ModelError, Reason, Reply, Request, request};
use crate::outbound;
use crate::runner::seconds;

pub(super) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

/// HTTP clients, by whether the server is on this machine and whether it needs TLS.
#[derive(Default)]
pub(super) struct Clients([[OnceCell<genai::Client>; 2]; 2]);

impl Clients {
    pub async fn get(&self, route: &Route, config: &ModelConfig) -> Result<&genai::Client, ModelError> {
        let (local, tls) = (outbound::is_loopback(&route.base), route.base.scheme() == "https");
        let build = async || {
            let builder =
                outbound::client_for(&route.base).connect_timeout(seconds(config.connect_timeout_s));
            let http = outbound::build(builder).await?;
            genai::Client::builder().with_reqwest(http).build().map_err(|error| error.to_string())
        };
        let client = self.0[usize::from(local)][usize::from(tls)].get_or_try_init(build).await;
        client.map_err(|error| ModelError::new(Reason::Connection, format!("cannot set up HTTP: {error}")))
    }
}

pub(super) struct Attempt<'a, 'b> {
    client: &'a genai::Client,
    config: &'a ModelConfig,
    route: &'a Route,
    request: &'a Request,
    on_text: Option<OnText<'b>>,
    /// Whether the server is asked to enforce the `response_format`.
    pub enforce_format: bool,
    /// Whether any text has been handed over.
    pub spoke: bool,
}

impl<'a, 'b> Attempt<'a, 'b> {
    pub fn new(
        client: &'a genai::Client,
        config: &'a ModelConfig,
        route: &'a Route,
        request: &'a Request,
        on_text: Option<OnText<'b>>,
    ) -> Self {
        let enforce_format = request.response_format.is_some();
        Self { client, config, route, request, on_text, enforce_format, spoke: false }
    }

    pub async fn send(&mut self) -> Result<Reply, Failure> {
        let options = request::options(self.config, self.route, self.request, self.enforce_format)?;
        let received =
            if self.on_text.is_some() { self.streamed(options).await? } else { self.whole(options).await? };
        Ok(received.judge(self.route, self.request)?)
    }

    async fn whole(&mut self, options: ChatOptions) -> Result<Received, Failure> {
        let call =
            self.client.exec_chat(request::target(self.route), request::chat(self.request), Some(&options));
        let response = call.await.map_err(|error| Failure::from_genai(self.route, &error))?;
        let body = response.captured_raw_body.unwrap_or_default();
        if let Some(failure) = Failure::within_success(self.route, &body) {
            return Err(failure);
        }
        Ok(Received {
            content: response.content,
            stop: response.stop_reason,
            usage: response.usage,
            refused: has_refusal(&body["choices"][0]["message"]),
        })
    }

    async fn streamed(&mut self, options: ChatOptions) -> Result<Received, Failure> {
        let route = self.route;
        let refused = Arc::new(AtomicBool::new(false));
        let noticed = refused.clone();
        let options = options.with_raw_frame_fn(move |_, frame| {
            // `genai` drops this field.
            if frame.data.contains("\"refusal\":")
                && frame.json().is_some_and(|data| has_refusal(&data["choices"][0]["delta"]))
            {
                noticed.store(true, Ordering::Relaxed);
            }
        });
        let call =
            self.client.exec_chat_stream(request::target(route), request::chat(self.request), Some(&options));
        let mut events = call.await.map_err(|error| Failure::from_genai(route, &error))?.stream;
        while let Some(event) = events.next().await {
            match event.map_err(|error| Failure::from_genai(route, &error))? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    self.spoke = true;
                    if let Some(on_text) = &mut self.on_text {
                        on_text(&chunk.content);
                    }
                }
                ChatStreamEvent::End(end) if end.captured_stop_reason.is_some() => {
                    return Ok(Received {
                        content: end.captured_content.unwrap_or_default(),
                        stop: end.captured_stop_reason,
                        usage: end.captured_usage.unwrap_or_default(),
                        refused: refused.load(Ordering::Relaxed),
                    });
                }
                _ => {}
            }
        }
        Err(Failure::cut(route))
    }
}

fn has_refusal(message: &Value) -> bool {
    message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty())
}
