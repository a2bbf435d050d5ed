//! The host over HTTP, on the loopback interface.

mod contract;
pub(crate) mod extract;
mod guard;
mod management;
mod methods;
mod preview;
mod server;
mod socket;
mod surfaces;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, middleware};
pub use server::{DEFAULT_PORT, Server, serve};

use crate::{Error, Host, shell};

fn router(host: &Host, extra: Router) -> Router {
    let mut for_people =
        management::routes().merge(surfaces::routes()).merge(shell::api(host.home.root().to_owned()));
    if host.mode.has_catalog() {
        for_people = for_people.merge(management::catalog_routes()).merge(methods::routes_for_people());
    }
    if host.mode.is_preview() {
        for_people = for_people.merge(preview::routes());
    }
    let for_people = for_people
        .with_state(host.clone())
        .merge(extra)
        .route_layer(middleware::from_fn(guard::refuse_agents));
    let no_route = async || Error::new("not-found", "there is no such route");
    contract::routes()
        .merge(surfaces::link_routes())
        .merge(methods::routes())
        .merge(socket::routes())
        .merge(shell::routes())
        .with_state(host.clone())
        .merge(for_people)
        .fallback(no_route)
        .method_not_allowed_fallback(async || {
            Error::new("wrong-method", "this route does not take that method")
        })
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.code.as_str() {
            "unauthorized" => StatusCode::UNAUTHORIZED,
            "forbidden" | "not-declared" | "not-granted" => StatusCode::FORBIDDEN,
            "not-found" => StatusCode::NOT_FOUND,
            "wrong-method" => StatusCode::METHOD_NOT_ALLOWED,
            "conflict" | "method-immutable" | "stale" | "disabled" | "key-reused" | "not-waiting"
            | "runs-live" | "other-source" | "needs-restore-data" | "no-earlier-version"
            | "schema-lowered" | "scope-changed" | "project-in-use" => StatusCode::CONFLICT,
            "too-large" => StatusCode::PAYLOAD_TOO_LARGE,
            "tool-failed" | "tool-unavailable" | "fetch-failed" => StatusCode::FAILED_DEPENDENCY,
            "busy" | "rate-limited" => StatusCode::TOO_MANY_REQUESTS,
            "stopping" => StatusCode::SERVICE_UNAVAILABLE,
            "machine/disk-full" => StatusCode::INSUFFICIENT_STORAGE,
            "machine/port" => StatusCode::CONFLICT,
            code if code.starts_with("machine/") => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(self)).into_response()
    }
}
