//! The routes that views, agents and scripts use.

use std::time::Duration;

use axum::extract::State;

use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::extract::{Authority, Body, Path, Query};
use crate::api::{Caller, Opened, RawDocument, RawRun, RunLog, RunWithEvents, Runs, Submission};
use crate::error::Doing;
use crate::{Error, Host, Result, RunRef, json, shell};

pub fn routes() -> Router<Host> {
    Router::new()
        .route("/api/applications", get(applications))
        .route("/api/applications/{id}/open", post(open))
        .route("/api/application-instances/{instance}", get(instance))
        .route("/api/application-instances/{instance}/state", get(load).put(save))
        .route("/api/application-instances/{instance}/operations/{name}", post(submit))
        .route("/api/application-instances/{instance}/runs", get(runs))
        .route("/api/application-instances/{instance}/files", get(files))
        .route("/api/application-instances/{instance}/files/{*path}", get(file))
        .route("/api/application-runs/{run}", get(status))
        .route("/api/application-runs/{run}/log", get(log))
        .route("/api/application-runs/{run}/cancel", post(cancel))
        .route("/api/application-runs/{run}/answer", post(answer))
        .route("/apps/{token}/{digest}/{*path}", get(app_file))
}

type Who = Extension<Caller>;

#[derive(Deserialize)]
struct Listing {
    #[serde(default)]
    all: bool,
    #[serde(default)]
    operations: bool,
}

async fn applications(
    State(host): State<Host>,
    Extension(caller): Who,
    Query(listing): Query<Listing>,
) -> Result<Response> {
    #[derive(serde::Serialize)]
    struct Reply {
        applications: Vec<crate::api::Application>,
    }
    let mut applications = host.applications(listing.all, listing.operations).await?;
    applications
        .retain(|application| caller == Caller::Person || (application.installed && application.enabled));
    Ok(Json(Reply { applications }).into_response())
}

#[derive(Deserialize)]
struct Open {
    project: Option<std::path::PathBuf>,
}

async fn open(
    State(host): State<Host>,
    Path(id): Path<String>,
    Body(open): Body<Open>,
) -> Result<Json<Opened>> {
    host.open_instance(&id, open.project.as_deref()).await.map(Json)
}

async fn instance(State(host): State<Host>, Path(instance): Path<String>) -> Result<Json<Opened>> {
    host.describe_instance(&instance).await.map(Json)
}

async fn load(State(host): State<Host>, Path(instance): Path<String>) -> Result<Json<RawDocument>> {
    host.load(&instance).await.map(Json)
}

#[derive(Deserialize)]
struct Save {
    value: Box<RawValue>,
    version: u64,
    digest: Option<String>,
}

async fn save(
    State(host): State<Host>,
    Extension(caller): Who,
    Path(instance): Path<String>,
    Body(save): Body<Save>,
) -> Result<Json<RawDocument>> {
    // An agent changes the data only through the operations that the app offers it.
    caller.require_person()?;
    host.save(&instance, &save.value, save.version, save.digest.as_deref()).await.map(Json)
}

#[derive(Deserialize)]
struct Submit {
    #[serde(default = "json::empty_object")]
    input: Box<RawValue>,
    request_key: Option<String>,
    digest: Option<String>,
}

#[derive(Deserialize)]
struct RunQuery {
    instance: Option<String>,
    #[serde(default)]
    after: u64,
    #[serde(default)]
    wait_ms: u64,
}

impl RunQuery {
    fn run(&self, id: String) -> RunRef {
        RunRef { id, instance: self.instance.clone() }
    }

    fn wait(&self) -> Duration {
        Duration::from_millis(self.wait_ms)
    }
}

async fn submit(
    State(host): State<Host>,
    Extension(caller): Who,
    Path((instance, operation)): Path<(String, String)>,
    Query(query): Query<RunQuery>,
    Body(Submit { input, request_key, digest }): Body<Submit>,
) -> Result<Json<RawRun>> {
    let submission =
        Submission { operation, input: json::parse_message(input.get(), "the input")?, request_key, digest };
    let run = host.submit(&instance, caller, submission).await?;
    if query.wait_ms == 0 {
        return Ok(Json(run));
    }
    let run = RunRef { id: run.id, instance: Some(instance) };
    Ok(Json(host.status(run, caller, u64::MAX, query.wait()).await?.run))
}

#[derive(Deserialize)]
struct Page {
    before: Option<String>,
    limit: Option<u32>,
}

async fn runs(
    State(host): State<Host>,
    Extension(caller): Who,
    Path(instance): Path<String>,
    Query(page): Query<Page>,
) -> Result<Json<Runs>> {
    Ok(Json(Runs { runs: host.runs(&instance, caller, page.before, page.limit).await? }))
}

async fn status(
    State(host): State<Host>,
    Extension(caller): Who,
    Path(run): Path<String>,
    Query(query): Query<RunQuery>,
) -> Result<Json<RunWithEvents>> {
    host.status(query.run(run), caller, query.after, query.wait()).await.map(Json)
}

async fn log(
    State(host): State<Host>,
    Extension(caller): Who,
    Path(run): Path<String>,
    Query(query): Query<RunQuery>,
) -> Result<Json<RunLog>> {
    host.run_log(query.run(run), caller).await.map(Json)
}

async fn cancel(
    State(host): State<Host>,
    Extension(caller): Who,
    Path(run): Path<String>,
    Query(query): Query<RunQuery>,
) -> Result<Json<RawRun>> {
    host.cancel(query.run(run), caller).await.map(Json)
}

#[derive(Deserialize)]
struct Answer {
    request_id: String,
    answer: Box<RawValue>,
}

async fn answer(
    State(host): State<Host>,
    Extension(caller): Who,
    Path(run): Path<String>,
    Query(query): Query<RunQuery>,
    Body(body): Body<Answer>,
) -> Result<Json<RawRun>> {
    host.answer(
        query.run(run),
        caller,
        body.request_id,
        json::parse_message(body.answer.get(), "the answer")?,
    )
    .await
    .map(Json)
}

async fn files(State(host): State<Host>, Path(instance): Path<String>) -> Result<Json<Value>> {
    Ok(Json(json!({ "files": host.files(&instance).await? })))
}

async fn file(State(host): State<Host>, Path((instance, path)): Path<(String, String)>) -> Result<Response> {
    let file = tokio::fs::File::from_std(host.open_file(&instance, &path).await?);
    let length = file.metadata().await.doing("read", path.as_ref())?.len();
    let headers = [
        (CONTENT_TYPE, mime_guess::from_path(&path).first_or_octet_stream().to_string()),
        (CONTENT_LENGTH, length.to_string()),
        (CONTENT_DISPOSITION, "attachment".into()),
    ];
    let chunks = ReaderStream::with_capacity(tokio::io::AsyncReadExt::take(file, length), 256 << 10);
    Ok((headers, axum::body::Body::from_stream(chunks)).into_response())
}

async fn app_file(
    State(host): State<Host>,
    Authority(authority): Authority,
    Path((token, digest, path)): Path<(String, String, String)>,
) -> Response {
    let Some(file) = host.ui_file(&token, &digest, &path).await else {
        // With the header, the page sees a missing file and not a refused origin.
        let missing = Error::new("not-found", "the application has no such file");
        return ([(ACCESS_CONTROL_ALLOW_ORIGIN, "*")], missing).into_response();
    };

    shell::app_file(&authority, &token, &path, file)
}
