//! Finding a home's host, starting one, and talking to it.

use std::process::Stdio;
use std::time::{Duration, Instant};

use opkit_sdk_schema::Diagnostic;
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};

use crate::api::Caller;
use crate::db::Durability;
use crate::error::Doing;
use crate::home::{Address, Tokens};
use crate::{Error, Home, Result, json};

/// Only so that a host that is stuck does not hang its callers for good.
const PATIENCE: Duration = Duration::from_secs(60);
const LOOK_AGAIN: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Connection {
    pub address: Address,
    pub tokens: Tokens,
    http: reqwest::Client,
}

pub enum Failure {
    /// The host was gone or going, and did nothing.
    Unheard,
    /// The host went away, and may have done it.
    Unanswered,
    Refused(Error),
}

impl Connection {
    pub fn find(home: &Home) -> Result<Option<Self>> {
        let Some(address) = home.address() else { return Ok(None) };
        // The client insists on a TLS provider, though it never uses one here.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build();
        let http =
            http.map_err(|error| Error::new("machine/host", format!("cannot reach the host: {error}")))?;
        Ok(Some(Self { address, tokens: home.tokens(Durability::PowerLoss)?, http }))
    }

    /// An idle host that an earlier command started with other settings makes way, and is not found.
    pub async fn find_current(home: &Home) -> Result<Option<Self>> {
        let Some(found) = Self::find(home)? else { return Ok(None) };
        let is_outdated = found.address.detached && found.address.settings != home.settings_fingerprint();
        let has_left = is_outdated && found.stop(home, true).await?;
        Ok((!has_left).then_some(found))
    }

    pub async fn find_or_start(home: &Home) -> Result<Self> {
        if let Some(found) = Self::find_current(home).await? {
            return Ok(found);
        }
        let (started, mut child) = (Instant::now(), spawn_detached(home)?);
        while started.elapsed() < PATIENCE {
            if let Some(found) = Self::find(home)? {
                return Ok(found);
            }
            if !matches!(child.try_wait(), Ok(None)) {
                let printed = child.wait_with_output().await.map(|output| output.stdout).unwrap_or_default();
                let verdict: Value = serde_json::from_slice(&printed).unwrap_or_default();
                match serde_json::from_value::<Vec<Diagnostic>>(verdict["diagnostics"].clone()) {
                    Err(_) => return Err(trouble(home, "the host did not start")),
                    // Another host was starting or stopping at the same moment.
                    Ok(found) if found.iter().all(|finding| finding.code == "host-running") => {
                        child = spawn_detached(home)?
                    }
                    Ok(found) => return Err(Error::first_of(found)),
                }
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Err(trouble(home, "the host did not start"))
    }

    pub async fn send(
        &self,
        caller: Caller,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response, Failure> {
        let token = if caller == Caller::Person { &self.tokens.person } else { &self.tokens.agent };
        let mut request = self
            .http
            .request(method, format!("http://127.0.0.1:{}{path}", self.address.port))
            .bearer_auth(token);
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request
            .send()
            .await
            .map_err(|error| if error.is_connect() { Failure::Unheard } else { Failure::Unanswered })?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::SERVICE_UNAVAILABLE => Err(Failure::Unheard),
            _ => {
                let text = response.text().await.map_err(|_| Failure::Unanswered)?;
                Err(Failure::Refused(json::read(&text).unwrap_or_else(|_| Error::new("machine/host", text))))
            }
        }
    }

    /// Returns once the host has let go of the home; false if it stays because it is busy.
    pub async fn stop(&self, home: &Home, if_idle: bool) -> Result<bool> {
        let body = json!({ "if_idle": if_idle });
        let request = self.send(Caller::Person, Method::POST, "/api/host/stop", Some(&body));
        match tokio::time::timeout(PATIENCE, request).await {
            Ok(Err(Failure::Refused(error))) if error.code == "busy" => Ok(false),
            Ok(Err(Failure::Refused(error))) => Err(error),
            Ok(_) => self.gone(home).await.map(|()| true),
            Err(_) => Err(self.stuck(home)),
        }
    }

    pub async fn gone(&self, home: &Home) -> Result<()> {
        let started = Instant::now();
        while home.address().is_some_and(|address| address.pid == self.address.pid) {
            if started.elapsed() > PATIENCE {
                return Err(self.stuck(home));
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Ok(())
    }

    fn stuck(&self, home: &Home) -> Error {
        trouble(home, &format!("the host (process {}) does not answer", self.address.pid))
    }
}

pub fn trouble(home: &Home, problem: &str) -> Error {
    Error::new("machine/host", problem).hint(format!("{} may say why.", home.log_file().display()))
}

fn spawn_detached(home: &Home) -> Result<tokio::process::Child> {
    home.create(Durability::PowerLoss)?;
    let log = std::fs::File::options()
        .create(true)
        .append(true)
        .open(home.log_file())
        .doing("write", &home.log_file())?;
    let spawn = || {
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        command.args(["host", "--json", "--home"]).arg(home.root());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
        // SAFETY: `setsid` is async-signal-safe. It keeps the terminal's signals from the host.
        unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
        command.spawn()
    };
    spawn().map_err(|error| Error::new("machine/host", format!("cannot start the host: {error}")))
}
