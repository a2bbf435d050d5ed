//! The routes of the management page and the catalog commands. Only a person's token reaches them.

use std::time::Duration;

use axum::extract::State;
use axum::routing::{get, patch, post, put};
use axum::{Extension, Json, Router};
use futures::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::{Body, Path, Query};
use super::server::Listeners;
use crate::api::{
    Application, ApplicationChange, ApplicationDetails, Install, InstallRequest, Rebind, Registration,
    Rollback, Switched,
};
use crate::{Error, Host, Result};

/// Those that every host has.
pub fn routes() -> Router<Host> {
    Router::new()
        .route("/api/applications/{id}", get(details))
        .route("/api/applications/{id}/prepare", post(prepare))
        .route("/api/application-instances/{instance}/kept-states", get(kept_states))
        .route("/api/projects/rebind", post(rebind))
        .route("/api/installs", get(installs))
        .route("/api/host/hold", get(hold))
        .route("/api/host/listen", post(listen))
        .route("/api/host/stop", post(stop))
}

/// Those that change the catalog of a home's own host.
pub fn catalog_routes() -> Router<Host> {
    Router::new()
        .route("/api/applications", post(register))
        .route("/api/applications/{id}", patch(change).delete(uninstall))
        .route("/api/applications/{id}/rollback", post(rollback))
        .route("/api/application-order", put(reorder))
        .route("/api/installs", post(start_install))
        .route("/api/installs/{id}/confirm", post(confirm_install))
        .route("/api/installs/{id}/cancel", post(cancel_install))
}

fn done<T>(_: T) -> Json<Value> {
    Json(json!({}))
}

async fn details(State(host): State<Host>, Path(id): Path<String>) -> Result<Json<ApplicationDetails>> {
    host.application(&id).await.map(Json)
}

async fn prepare(State(host): State<Host>, Path(id): Path<String>) -> Result<Json<Value>> {
    host.prepare(&id).await.map(done)
}

async fn kept_states(State(host): State<Host>, Path(instance): Path<String>) -> Result<Json<Value>> {
    Ok(Json(json!({ "kept": host.kept_states(&instance).await? })))
}

async fn register(
    State(host): State<Host>,
    Body(registration): Body<Registration>,
) -> Result<Json<Switched>> {
    host.register(registration).await.map(Json)
}

async fn change(
    State(host): State<Host>,
    Path(id): Path<String>,
    Body(change): Body<ApplicationChange>,
) -> Result<Json<Application>> {
    host.change(&id, change).await.map(Json)
}

#[derive(Deserialize)]
struct Uninstall {
    #[serde(default)]
    purge: bool,
}

async fn uninstall(
    State(host): State<Host>,
    Path(id): Path<String>,
    Query(query): Query<Uninstall>,
) -> Result<Json<Value>> {
    host.uninstall(&id, query.purge).await.map(done)
}

async fn rollback(
    State(host): State<Host>,
    Path(id): Path<String>,
    Body(rollback): Body<Rollback>,
) -> Result<Json<Switched>> {
    host.rollback(&id, rollback).await.map(Json)
}

#[derive(Deserialize)]
struct Order {
    ids: Vec<String>,
}

async fn reorder(State(host): State<Host>, Body(order): Body<Order>) -> Result<Json<Value>> {
    host.reorder(order.ids).await.map(done)
}

async fn rebind(State(host): State<Host>, Body(rebind): Body<Rebind>) -> Result<Json<Value>> {
    Ok(Json(json!({ "instances": host.rebind(rebind).await? })))
}

async fn installs(State(host): State<Host>) -> Json<Value> {
    Json(json!({ "installs": host.installs() }))
}

async fn start_install(
    State(host): State<Host>,
    Body(request): Body<InstallRequest>,
) -> Result<Json<Install>> {
    host.start_install(request).map(Json)
}

async fn confirm_install(State(host): State<Host>, Path(id): Path<String>) -> Result<Json<Install>> {
    host.decide_install(&id, true).map(Json)
}

async fn cancel_install(State(host): State<Host>, Path(id): Path<String>) -> Result<Json<Install>> {
    host.decide_install(&id, false).map(Json)
}

/// A reply that ends when the host does, and keeps it from leaving while the client listens.
async fn hold(State(host): State<Host>) -> axum::body::Body {
    let busy = host.activity.extend();
    let end = host.stopping.clone().cancelled_owned().map(move |()| drop(busy)).into_stream();
    axum::body::Body::from_stream(futures::stream::once(async {}).chain(end).map(|()| Ok::<_, Error>("\n")))
}

#[derive(Deserialize)]
struct Listen {
    port: u16,
}

async fn listen(
    Extension(listeners): Extension<Listeners>,
    Body(listen): Body<Listen>,
) -> Result<Json<Value>> {
    Ok(Json(json!({ "port": listeners.listen(listen.port).await? })))
}

#[derive(Deserialize)]
struct Stop {
    #[serde(default)]
    if_idle: bool,
}

async fn stop(State(host): State<Host>, Body(stop): Body<Stop>) -> Result<Json<Value>> {
    if stop.if_idle && !host.activity.close_if_idle(1, Duration::ZERO) {
        return Err(Error::new("busy", "the host has views or runs"));
    }
    host.activity.close();
    host.stopping.cancel();
    Ok(done(()))
}
