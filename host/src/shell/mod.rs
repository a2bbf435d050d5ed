//! The pages around an app, and the terms on which a browser gets the app's own files.
//!
//! The pages are the files in `web/`. They hold no secret, so they need no token; they sign in to
//! the API like any other client.

mod assets;
mod bridge;
mod folders;
mod policy;
mod preferences;

use std::path::PathBuf;

use axum::Router;

use axum::routing::{MethodRouter, get};

pub use assets::file_of;
pub use bridge::with_transport;
pub use policy::{AppFile, app_file, page};

use crate::http::extract::Authority;

/// The launcher, the view page and the files that they load.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/", page_route("launcher/index.html"))
        .route("/manage", page_route("launcher/index.html"))
        .route("/app/{id}", page_route("launcher/single.html"))
        .route("/view/{instance}", page_route("view/index.html"))
        .route("/shell/icons/{file}", get(assets::icon))
        .route("/shell/{*path}", get(assets::file))
}

/// What the launcher needs beyond the catalog's API. Only a person's token may reach these.
pub fn api<S: Clone + Send + Sync + 'static>(home: PathBuf) -> Router<S> {
    Router::new()
        .route("/api/shell/folders", get(folders::get))
        .route("/api/shell/preferences", get(preferences::get).put(preferences::put))
        .with_state(home.join("launcher.json"))
}

fn page_route<S: Clone + Send + Sync + 'static>(path: &str) -> MethodRouter<S> {
    let html = assets::page_source(path);
    get(async move |Authority(authority)| page(&authority, html))
}
