//! The routes that only a preview has.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::extract::Body;
use crate::preview::ExtraInstance;
use crate::runner::RunnerError;
use crate::{Host, Result};

pub fn routes() -> Router<Host> {
    Router::new()
        .route("/api/preview/instances", post(instances))
        .route("/api/preview/backend", post(backend))
}

async fn instances(State(host): State<Host>, Body(request): Body<ExtraInstance>) -> Result<Json<Value>> {
    let (opened, data_dir) = host.make_extra_instance(request).await?;
    let mut reply = json!(opened);
    reply["data_dir"] = data_dir.to_string_lossy().into();
    Ok(Json(reply))
}

async fn backend(State(host): State<Host>) -> Result<Response> {
    Ok(match host.inspect_backend().await? {
        Ok(operations) => Json(json!({ "operations": operations })).into_response(),
        Err(RunnerError { code, message, hint, log, place }) => {
            let (file, line) = place.unzip();
            let reply = json!({ "error": message, "code": code, "hint": hint, "log": log, "file": file, "line": line });
            (StatusCode::UNPROCESSABLE_ENTITY, Json(reply)).into_response()
        }
    })
}
