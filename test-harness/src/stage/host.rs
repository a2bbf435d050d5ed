//! A real `opkit host` process, with the harness at the far end of its wires to Python and the model.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use opkit_sdk_schema::{Diagnostic, Run};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::unbounded_channel;

use super::App;
use super::outside::Wires;
use crate::finding::{Stop, Verdict};
use crate::peers::Peers;
use crate::provider::Provider;
use crate::relay::Relay;

/// Long enough to install a backend's packages.
const LONGEST_REQUEST: Duration = Duration::from_secs(900);

#[derive(Default, Deserialize)]
struct Ready {
    api: String,
    token: String,
}

pub(super) struct Host {
    process: Option<Child>,
    ready: Ready,
    client: reqwest::Client,
    relay: Option<Relay>,
    provider: Provider,
    peers: Peers,
    scratch: TempDir,
}

impl Host {
    pub async fn new(app: &App) -> Verdict<(Self, Wires)> {
        let (relay, runs) = app.python.as_ref().map(Relay::start).transpose()?.unzip();
        let (provider, model) = Provider::start().await?;
        let tools = app.manifest().permissions.tools.iter().map(|tool| tool.name.clone());
        let (peers, peer_calls) = Peers::start(tools.collect()).await?;
        let host = Self {
            process: None,
            ready: Ready::default(),
            client: client()?,
            relay,
            provider,
            peers,
            scratch: crate::scratch::folder("opkit-host-")?,
        };
        Ok((host, Wires { runs: runs.unwrap_or_else(|| unbounded_channel().1), model, peers: peer_calls }))
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Starts the process, on the port that it had before, unless it is running.
    pub async fn start(&mut self, app: &App) -> Verdict {
        if self.process.is_some() {
            return Ok(());
        }
        let port = self.ready.api.rsplit_once(':').map_or("0", |(_, port)| port);
        let log = self.scratch().join("stderr");
        let wires: Vec<(&str, OsString)> = self
            .relay
            .iter()
            .flat_map(Relay::env)
            .chain(self.provider.env())
            .chain(self.peers.env())
            .collect();
        let mut command = Command::new(&app.program);
        command.args(["host", "--json", "--port", port, "--digest", app.candidate.digest()]);
        command.arg("--preview").arg(&app.folder).arg("--home").arg(self.scratch().join("home"));
        command.args(app.is_trusted.then_some("--trust")).envs(wires).env("TMPDIR", self.scratch());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(std::fs::File::create(&log)?);
        let mut process = command.process_group(0).kill_on_drop(true).spawn()?;
        let mut line = String::new();
        if let Some(output) = &mut process.stdout {
            tokio::time::timeout(LONGEST_REQUEST, BufReader::new(output).read_line(&mut line)).await.ok();
        }
        self.ready = serde_json::from_str(&line).map_err(|_| {
            let said = line + &std::fs::read_to_string(log).unwrap_or_default();
            Stop::Broken(Diagnostic::error(
                "machine/host",
                format!("the host did not start: {}", said.trim()),
            ))
        })?;
        self.process = Some(process);
        Ok(())
    }

    /// Sends SIGKILL, and gives the ids of the processes that outlive the host.
    pub async fn kill(&mut self, patience: Duration) -> Verdict<Vec<u32>> {
        let Some(mut process) = self.process.take() else { return Ok(Vec::new()) };
        process.kill().await?;
        // Its pooled connections are dead.
        self.client = client()?;
        Ok(match &self.relay {
            Some(relay) => relay.leftovers(patience).await,
            None => Vec::new(),
        })
    }

    pub fn view_url(&self, instance: &str) -> String {
        format!("{}/view/{instance}#token={}", self.ready.api, self.ready.token)
    }

    /// The reply, or the body of the host's refusal.
    pub async fn ask(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Verdict<Result<Value, Value>> {
        let mut request = self.client.request(method, format!("{}/api/{path}", self.ready.api));
        request = request.bearer_auth(&self.ready.token).timeout(LONGEST_REQUEST);
        if let Some(body) = &body {
            request = request.json(body);
        }
        let unreachable = |error| Stop::broken(format_args!("the host did not answer: {error}"));
        let response = request.send().await.map_err(unreachable)?;
        let succeeded = response.status().is_success();
        let reply: Value = response.json().await.map_err(unreachable)?;
        match reply["code"].as_str() {
            Some(code) if !succeeded && code.starts_with("machine/") => {
                let lack = Diagnostic::error(code, reason(&reply));
                Err(Stop::Broken(Diagnostic { hint: reply["hint"].as_str().map(Into::into), ..lack }))
            }
            _ => Ok(if succeeded { Ok(reply) } else { Err(reply) }),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Verdict<T> {
        granted(self.ask(Method::GET, path, None).await?)
    }

    pub async fn post(&self, path: &str, body: Value) -> Verdict<Result<Value, Value>> {
        self.ask(Method::POST, path, Some(body)).await
    }

    /// The run, once it has ended or asks, or after `wait`.
    pub async fn run(&self, instance: &str, run: &str, wait: Duration) -> Verdict<Run> {
        self.get(&format!("application-runs/{run}?instance={instance}&wait_ms={}", wait.as_millis())).await
    }

    pub async fn cancel(&self, instance: &str, run: &str) -> Verdict<Run> {
        granted(self.post(&format!("application-runs/{run}/cancel?instance={instance}"), json!({})).await?)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.process.take());
        crate::scratch::remove(self.scratch());
    }
}

fn client() -> Verdict<reqwest::Client> {
    // reqwest wants a TLS provider even for plain HTTP.
    #[allow(deprecated, reason = "no TLS connection is ever made")]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().map_err(Stop::broken)
}

/// The words of a refusal.
pub(crate) fn reason(refusal: &Value) -> &str {
    refusal["error"].as_str().unwrap_or("no reason was given")
}

/// The reply to a request that the host has no cause to refuse.
pub(super) fn granted<T: DeserializeOwned>(reply: Result<Value, Value>) -> Verdict<T> {
    let reply =
        reply.map_err(|refusal| Stop::broken(format_args!("the host refused: {}", reason(&refusal))))?;
    serde_json::from_value(reply)
        .map_err(|error| Stop::broken(format_args!("the host's reply is odd: {error}")))
}
