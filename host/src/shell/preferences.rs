//! The launcher's tabs and theme. A browser's own storage would lose them with each new port.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Preferences {
    theme: Option<String>,
    tabs: Vec<Tab>,
    front: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Tab {
    app: String,
    instance: String,
    project: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    launcher: Preferences,
}

/// A file that is missing, damaged or of another format means a launcher without tabs.
pub(super) async fn get(State(file): State<PathBuf>) -> Json<Preferences> {
    let bytes = tokio::fs::read(file).await.unwrap_or_default();
    let stored = serde_json::from_slice::<Stored>(&bytes).ok().filter(|stored| stored.format == FORMAT);
    Json(stored.map(|stored| stored.launcher).unwrap_or_default())
}

pub(super) async fn put(
    State(file): State<PathBuf>,
    Json(launcher): Json<Preferences>,
) -> Result<Json<Value>, (StatusCode, String)> {
    let stored = Stored { format: FORMAT, launcher };
    let written = tokio::task::spawn_blocking(move || replace(&file, &stored)).await;
    written
        .map_err(io::Error::from)
        .flatten()
        .map_err(|e| (StatusCode::INTERNAL_SERVER_ERROR, e.to_string()))?;
    Ok(Json(json!({})))
}

fn replace(file: &Path, stored: &Stored) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    draft.write_all(&serde_json::to_vec(stored)?)?;
    draft.persist(file)?;
    Ok(())
}
