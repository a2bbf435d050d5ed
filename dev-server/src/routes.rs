//! The dev page, and the two requests that it makes.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::HOST;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use include_dir::{Dir, include_dir};
use opkit_sdk_schema::words::shorten;
use serde::Deserialize;
use serde_json::Value;

use crate::Listener;
use crate::event::{Event, PageError};
use crate::stage::Stage;

pub(crate) const PAGE_PATH: &str = "/dev";
const PAGE: &str = include_str!("../web/page/index.html");
static PAGE_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/web/page");
/// The page is the app's code, and may say anything at any length.
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_STACK: usize = 8000;

type Shared = (Arc<Stage>, Listener);

pub(crate) fn routes(stage: Arc<Stage>, listener: Listener) -> Router {
    Router::new()
        .route(PAGE_PATH, get(page))
        .route(
            "/dev/page/{file}",
            get(async |Path(file): Path<String>| opkit_host::shell::file_of(&PAGE_FILES, &file)),
        )
        .route("/api/dev/status", get(async |State((stage, _)): State<Shared>| Json(stage.status())))
        .route("/api/dev/page-errors", post(page_error))
        .with_state((stage, listener))
}

async fn page(headers: HeaderMap) -> Response {
    opkit_host::shell::page(headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default(), PAGE)
}

/// An error as the view reports it, with places in the scripts that the browser ran.
#[derive(Deserialize)]
struct Reported {
    kind: String,
    message: String,
    stack: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
}

/// Traces the error to the author's line, tells the terminal, and answers with what the overlay shows.
async fn page_error(
    State((stage, listener)): State<Shared>,
    Json(reported): Json<Reported>,
) -> Result<Json<Value>, StatusCode> {
    let trace = move || {
        let locator = stage.locator();
        let trace = locator.trace(&printable(&reported.stack.unwrap_or_default(), LONGEST_STACK));
        let place =
            || locator.locate(reported.file.as_deref()?, reported.line?, reported.column.unwrap_or(1));
        let location = trace.origin.or_else(|| place().filter(|_| trace.text.is_empty()));
        let kind = ["rejection", "resource", "csp"]
            .into_iter()
            .find(|kind| *kind == reported.kind)
            .unwrap_or("error");
        let error = PageError {
            kind: kind.into(),
            message: printable(&reported.message, LONGEST_MESSAGE),
            stack: trace.text,
            location,
        };
        let mut shown = stage.with_excerpt(&error.diagnostic());
        shown["stack"] = error.stack.as_str().into();
        listener(Event::PageError(error));
        Json(shown)
    };
    tokio::task::spawn_blocking(trace).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// Text that cannot steer a terminal.
fn printable(text: &str, most: usize) -> String {
    shorten(text, most).chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}
