//! A home's host, as other processes use it.

mod connection;
mod events;
mod methods;
mod request;
mod start;
mod view;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use connection::Connection;
pub use events::Events;
use opkit_sdk_schema::Run;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use request::{Repeat, from_text, member};
use reqwest::{Method, Response};
use serde::Deserialize;

use serde_json::value::RawValue;
use serde_json::{Value, json};
pub use start::{Serving, serve_home};

use crate::api::{
    Application, ApplicationChange, ApplicationDetails, Caller, FileEntry, KeptState, Link, Opened,
    RawDocument, RawRun, Rebind, Rebound, RegisterOptions, Registration, Rollback, RunLog, RunWithEvents,
    Runs, Submission, Switched,
};
use crate::db::blocking;
use crate::error::Doing;
use crate::{Home, Result, Verified, ids, project};

/// Carries on with the next host when one goes away. Cheap to clone.
#[derive(Clone)]
pub struct Client {
    home: Home,
    caller: Caller,
    connection: Arc<Mutex<Connection>>,
}

/// Keeps the host from leaving.
pub struct Hold(Response);

impl Hold {
    /// Resolves when the host has stopped.
    pub async fn ended(mut self) {
        while let Ok(Some(_)) = self.0.chunk().await {}
    }
}

fn segment(name: &str) -> String {
    // A URL cannot carry these two, and nothing is named so.
    let name = if matches!(name, "" | "." | "..") { "?" } else { name };
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

fn app_path(id: &str) -> String {
    format!("/api/applications/{}", segment(id))
}

fn instance_path(id: &str) -> String {
    format!("/api/application-instances/{}", segment(id))
}

fn run_path(id: &str) -> String {
    format!("/api/application-runs/{}", segment(id))
}

/// The host does not share this process's working folder.
fn absolute(path: &Path) -> Result<String> {
    project::text(std::path::absolute(path).doing("find", path)?)
}

impl Client {
    /// Acts as the person. Starts this program's `host` command, detached, if the home has no host.
    pub async fn connect(home: Home) -> Result<Self> {
        Ok(Self::over(Connection::find_or_start(&home).await?, home))
    }

    fn over(connection: Connection, home: Home) -> Self {
        Self { home, caller: Caller::Person, connection: Arc::new(connection.into()) }
    }

    /// Ends the home's host; false if there was none.
    pub async fn stop(home: &Home) -> Result<bool> {
        match Connection::find(home)? {
            Some(connection) => connection.stop(home, false).await,
            None => Ok(false),
        }
    }

    /// Ends an idle background host whose settings are not this process's, and starts none.
    pub async fn dismiss_outdated_host(home: &Home) -> Result<()> {
        Connection::find_current(home).await.map(drop)
    }

    /// The same host, with no more rights than an agent has.
    pub fn as_agent(&self) -> Self {
        Self { caller: Caller::Agent, ..self.clone() }
    }

    pub async fn hold(&self) -> Result<Hold> {
        let person = Self { caller: Caller::Person, ..self.clone() };
        person.send(Method::GET, "/api/host/hold", None, Repeat::Harmless).await.map(Hold)
    }

    pub async fn applications(&self, with_uninstalled: bool) -> Result<Vec<Application>> {
        self.get_member(&format!("/api/applications?all={with_uninstalled}"), "applications").await
    }

    /// The installed ones, each with its operations.
    pub async fn applications_in_full(&self) -> Result<Vec<Application>> {
        self.get_member("/api/applications?operations=true", "applications").await
    }

    pub async fn application(&self, id: &str) -> Result<ApplicationDetails> {
        self.get(&app_path(id)).await
    }

    pub async fn open(&self, id: &str, project: Option<&Path>) -> Result<Opened> {
        let body = json!({ "project": project.map(absolute).transpose()? });
        self.call(Method::POST, &format!("{}/open", app_path(id)), body, Repeat::Harmless).await
    }

    pub async fn link(&self, instance: &str) -> Result<Link> {
        self.call(Method::POST, &format!("{}/link", instance_path(instance)), json!({}), Repeat::Harmless)
            .await
    }

    pub async fn state(&self, instance: &str) -> Result<RawDocument> {
        from_text(&self.get_text(&format!("{}/state", instance_path(instance))).await?)
    }

    /// The same, but an app that cannot store has the empty document.
    pub async fn state_or_empty(&self, instance: &str) -> Result<RawDocument> {
        match self.state(instance).await {
            Err(error) if error.code == "not-declared" => Ok(RawDocument::default()),
            loaded => loaded,
        }
    }

    pub async fn kept_states(&self, instance: &str) -> Result<Vec<KeptState>> {
        self.get_member(&format!("{}/kept-states", instance_path(instance)), "kept").await
    }

    /// Gives the run once it has ended or asked, or `wait` is over.
    pub async fn submit(&self, instance: &str, submission: Submission, wait: Duration) -> Result<Run> {
        let Submission { operation, input, request_key, digest } = submission;
        let path = format!(
            "{}/operations/{}?wait_ms={}",
            instance_path(instance),
            segment(&operation),
            wait.as_millis()
        );
        // The key is what makes a repeat harmless.
        let body = json!({ "input": input, "request_key": request_key.unwrap_or_else(ids::random), "digest": digest });
        self.call(Method::POST, &path, body, Repeat::Harmless).await
    }

    pub async fn runs(&self, instance: &str) -> Result<Vec<RawRun>> {
        Ok(from_text::<Runs>(&self.get_text(&format!("{}/runs", instance_path(instance))).await?)?.runs)
    }

    /// Gives the run once it has ended or asked, or `wait` is over.
    pub async fn run(&self, run: &str, wait: Duration) -> Result<Run> {
        self.get(&format!("{}?after={}&wait_ms={}", run_path(run), u64::MAX, wait.as_millis())).await
    }

    /// The run as it is now, with its events past `after`.
    pub async fn status(&self, run: &str, after: u64) -> Result<RunWithEvents> {
        #[derive(Deserialize)]
        struct Listed {
            events: Vec<Box<RawValue>>,
        }
        let text = self.get_text(&format!("{}?after={after}", run_path(run))).await?;
        Ok(RunWithEvents { run: from_text(&text)?, events: from_text::<Listed>(&text)?.events })
    }

    pub async fn run_log(&self, run: &str) -> Result<RunLog> {
        self.get(&format!("{}/log", run_path(run))).await
    }

    pub async fn cancel(&self, run: &str) -> Result<Run> {
        self.call(Method::POST, &format!("{}/cancel", run_path(run)), json!({}), Repeat::Harmless).await
    }

    pub async fn answer(&self, run: &str, request_id: &str, answer: Value) -> Result<Run> {
        let body = json!({ "request_id": request_id, "answer": answer });
        self.call(Method::POST, &format!("{}/answer", run_path(run)), body, Repeat::Harmless).await
    }

    pub async fn files(&self, instance: &str) -> Result<Vec<FileEntry>> {
        self.get_member(&format!("{}/files", instance_path(instance)), "files").await
    }

    /// The reply's body is the file.
    pub async fn file(&self, instance: &str, path: &str) -> Result<Response> {
        self.send(
            Method::GET,
            &format!("{}/files/{}", instance_path(instance), segment(path)),
            None,
            Repeat::Harmless,
        )
        .await
    }

    /// Makes exactly the verified bytes the active version, or changes nothing.
    pub async fn register(&self, verified: &Verified, options: RegisterOptions) -> Result<Switched> {
        let (home, candidate) = (self.home.clone(), verified.candidate().clone());
        let staged = blocking(move || {
            let staged = home.stage()?;
            candidate.write_to(staged.path()).doing("write", staged.path())?;
            Ok(staged)
        })
        .await?;
        let name = staged.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.call(
            Method::POST,
            "/api/applications",
            json!(Registration { staged: name, options }),
            Repeat::Never,
        )
        .await
    }

    pub async fn change(&self, id: &str, change: ApplicationChange) -> Result<Application> {
        self.call(Method::PATCH, &app_path(id), json!(change), Repeat::Harmless).await
    }

    pub async fn reorder(&self, ids: &[String]) -> Result<()> {
        self.call::<Value>(Method::PUT, "/api/application-order", json!({ "ids": ids }), Repeat::Harmless)
            .await
            .map(drop)
    }

    pub async fn rollback(&self, id: &str, rollback: Rollback) -> Result<Switched> {
        self.call(Method::POST, &format!("{}/rollback", app_path(id)), json!(rollback), Repeat::Never).await
    }

    pub async fn uninstall(&self, id: &str, purge: bool) -> Result<()> {
        self.send(Method::DELETE, &format!("{}?purge={purge}", app_path(id)), None, Repeat::Never)
            .await
            .map(drop)
    }

    pub async fn rebind(&self, from: &Path, to: &Path) -> Result<Vec<Rebound>> {
        let body = json!(Rebind { from: absolute(from)?.into(), to: absolute(to)?.into() });
        member(self.call(Method::POST, "/api/projects/rebind", body, Repeat::Never).await?, "instances")
    }
}
