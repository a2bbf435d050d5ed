//! The routes for methods. An agent may list, read and run them; the rest is the person's.

use std::time::Duration;

use axum::extract::State;
use axum::routing::{delete, get, post, put};
use axum::{Extension, Json, Router};
use opkit_hns::Sources;

use opkit_sdk_schema::limits;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::extract::{Body, Path, Query, invalid};
use crate::api::{Caller, RawRun};
use crate::methods::{AllowanceChange, Installation, MethodDetails, MethodRun, MethodSummary};
use crate::{Host, Result, RunRef, json};

pub fn routes() -> Router<Host> {
    Router::new()
        .route("/api/methods", get(list))
        .route("/api/methods/{reference}", get(details))
        .route("/api/methods/{reference}/runs", post(run))
}

pub fn routes_for_people() -> Router<Host> {
    Router::new()
        .route("/api/methods", post(install))
        .route("/api/methods/{reference}", delete(uninstall))
        .route("/api/methods/{reference}/allowances", put(change_allowances))
}

async fn list(State(host): State<Host>) -> Result<Json<Value>> {
    Ok(Json(json!({ "methods": host.list_methods().await? })))
}

#[derive(Deserialize)]
struct Extent {
    #[serde(default)]
    runs: u8,
}

async fn details(
    State(host): State<Host>,
    Extension(caller): Extension<Caller>,
    Path(reference): Path<String>,
    Query(Extent { runs }): Query<Extent>,
) -> Result<Json<MethodDetails>> {
    host.method(&reference, caller, runs).await.map(Json)
}

#[derive(Deserialize)]
struct Wait {
    #[serde(default)]
    wait_ms: u32,
}

async fn run(
    State(host): State<Host>,
    Extension(caller): Extension<Caller>,
    Path(reference): Path<String>,
    Query(Wait { wait_ms }): Query<Wait>,
    Body(request): Body<Box<RawValue>>,
) -> Result<Json<RawRun>> {
    // Measured as text first: parsed, an oversized one would take a hundred times the room.
    let request = json::admit(&request, "the input", limits::MESSAGE_BYTES)?;
    let request: MethodRun = serde_json::from_str(request.get()).map_err(invalid)?;
    let run = RunRef::new(host.run_method(&reference, caller, request).await?);
    Ok(Json(host.status(run, caller, u64::MAX, Duration::from_millis(wait_ms.into())).await?.run))
}

async fn install(State(host): State<Host>, Body(sources): Body<Sources>) -> Result<Json<Installation>> {
    host.install_method(sources).await.map(Json)
}

async fn uninstall(State(host): State<Host>, Path(reference): Path<String>) -> Result<Json<MethodSummary>> {
    host.uninstall_method(reference).await.map(Json)
}

async fn change_allowances(
    State(host): State<Host>,
    Path(reference): Path<String>,
    Body(change): Body<AllowanceChange>,
) -> Result<Json<MethodSummary>> {
    host.change_allowances(reference, change).await.map(Json)
}
