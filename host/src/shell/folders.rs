//! Completes the path that a person is typing, since a browser's own picker cannot name a folder.

use std::path::{Path, PathBuf};

use axum::Json;

use serde::{Deserialize, Serialize};

use crate::http::extract::Query;

const MOST_SHOWN: usize = 200;

#[derive(Deserialize)]
pub(super) struct Typed {
    path: String,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Listing {
    /// What was typed, with `~` spelled out.
    path: String,
    parent: Option<String>,
    folders: Vec<Folder>,
    /// Whether folders were left out.
    more: bool,
}

#[derive(Debug, Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Folder {
    name: String,
    path: String,
}

pub(super) async fn get(Query(typed): Query<Typed>) -> Json<Listing> {
    let user_home = std::env::home_dir().unwrap_or_else(|| "/".into());
    let listing = tokio::task::spawn_blocking(move || complete(typed.path.trim(), &user_home));
    Json(listing.await.unwrap_or_default())
}

/// The folders inside `typed` if it is a folder, and otherwise those whose names continue it.
fn complete(typed: &str, user_home: &Path) -> Listing {
    let path = match Path::new(typed).strip_prefix("~") {
        Ok(rest) => user_home.join(rest),
        Err(_) if typed.is_empty() => user_home.to_owned(),
        Err(_) => PathBuf::from(typed),
    };
    let mut listing = Listing { path: path.to_string_lossy().into_owned(), ..Listing::default() };
    if !path.is_absolute() {
        return listing;
    }
    let (folder, prefix) = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.is_dir() => (parent, name.to_string_lossy().to_lowercase()),
        _ => (path.as_path(), String::new()),
    };

    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    listing.folders = entries
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let hidden = name.starts_with('.') && prefix.is_empty();
            let wanted = !hidden && name.to_lowercase().starts_with(&prefix) && entry.path().is_dir();
            wanted.then(|| Folder { name, path: format!("{}/", entry.path().display()) })
        })
        .collect();
    listing.folders.sort();
    listing.more = listing.folders.len() > MOST_SHOWN;
    listing.folders.truncate(MOST_SHOWN);
    listing.parent = folder.parent().map(|parent| parent.join("").to_string_lossy().into_owned());
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_the_folders_that_continue_what_was_typed() {
        let home = tempfile::tempdir().unwrap();
        for folder in ["Papers/2026", "photos", "work", ".private"] {
            std::fs::create_dir_all(home.path().join(folder)).unwrap();
        }
        std::fs::write(home.path().join("plan.txt"), "").unwrap();
        let names = |typed| -> Vec<String> {
            complete(typed, home.path()).folders.into_iter().map(|folder| folder.name).collect()
        };

        assert_eq!(names(""), ["Papers", "photos", "work"]);
        assert_eq!(names("~/p"), ["Papers", "photos"]);
        assert_eq!(names("~/.p"), [".private"]);
        assert_eq!(names("~/Papers"), ["2026"]);
        assert!(names("~/missing/deeper").is_empty());
        assert_eq!(Path::new(&complete("~/work", home.path()).path), home.path().join("work"));
        assert_eq!(complete("git@example.org:a/b.git", home.path()).path, "git@example.org:a/b.git");
    }
}
