//! The shell's embedded scripts, styles and glyphs.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use include_dir::{Dir, DirEntry, include_dir};
use opkit_sdk_schema::icons;
use sha2::{Digest, Sha256};

use super::policy::{FOREVER, content_type};

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/web");

/// Stands in for a glyph that Lucide does not have.
const DEFAULT_ICON: &str = "app-window";

/// A first path segment that changes with the files, under which browsers may keep them for good.
static EDITION: LazyLock<String> = LazyLock::new(|| {
    fn absorb(dir: &Dir, hash: &mut Sha256) {
        for entry in dir.entries() {
            match entry {
                DirEntry::Dir(dir) => absorb(dir, hash),
                DirEntry::File(file) => hash.update(file.contents()),
            }
        }
    }
    let mut hash = Sha256::new();
    absorb(&WEB, &mut hash);
    format!("{}/", hex::encode(&hash.finalize()[..6]))
});

/// One of the shell's own pages, pointing at this edition of its files.
pub(super) fn page_source(path: &str) -> Bytes {
    let html = WEB.get_file(path).and_then(|file| file.contents_utf8());
    let html = html.expect("the shell's pages are embedded");
    html.replace("\"/shell/", &format!("\"/shell/{}", *EDITION)).into()
}

pub(super) async fn file(Path(path): Path<String>) -> Response {
    match path.strip_prefix(EDITION.as_str()) {
        Some(path) => respond(&WEB, path, FOREVER),
        None => file_of(&WEB, &path),
    }
}

/// A script, style or image from an embedded folder, for a page of the shell or one built on it.
pub fn file_of(folder: &'static Dir, path: &str) -> Response {
    respond(folder, path, "no-cache")
}

fn respond(folder: &'static Dir, path: &str, caching: &str) -> Response {
    // Pages are served by their routes alone, which give them their policy.
    match folder.get_file(path).filter(|_| !path.ends_with(".html")) {
        Some(file) => {
            let headers = [
                (CONTENT_TYPE, content_type(path)),
                (CACHE_CONTROL, caching.into()),
                (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
            ];
            (headers, file.contents()).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

pub(super) async fn icon(Path(file): Path<String>) -> Response {
    let name = file.trim_end_matches(".svg");
    let svg = icons::svg(name).or_else(|| icons::svg(DEFAULT_ICON));
    let headers = [(CONTENT_TYPE, "image/svg+xml"), (CACHE_CONTROL, "max-age=86400")];
    (headers, svg.unwrap_or_default()).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_glyph_that_the_pages_name_exists() {
        let scripts = WEB.dirs().flat_map(Dir::files).filter_map(|file| file.contents_utf8());
        let named: Vec<&str> = scripts
            .flat_map(|script| ["icon(\"", "icon: \""].map(|lead| script.split(lead).skip(1)))
            .flatten()
            .filter_map(|rest| rest.split('"').next())
            .chain([DEFAULT_ICON])
            .collect();
        assert!(named.len() > 5, "{named:?}");
        let unknown: Vec<_> = named.iter().filter(|name| !icons::exists(name)).collect();
        assert!(unknown.is_empty(), "{unknown:?}");
    }
}
