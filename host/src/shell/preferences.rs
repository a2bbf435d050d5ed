//! The launcher's tabs and theme. A browser's own storage would lose them with each new port.

use std::path::PathBuf;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};

use crate::db::{Durability, blocking};
use crate::http::extract::Body;
use crate::{Result, disk, json};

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

pub(super) async fn put(State(file): State<PathBuf>, Body(launcher): Body<Preferences>) -> Result<()> {
    let stored = json::raw(&Stored { format: FORMAT, launcher });
    blocking(move || disk::write_file(&file, stored.get().as_bytes(), Durability::ProcessDeath)).await
}
