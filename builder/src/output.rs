//! Writes a build into `ui.root`, and removes only what an earlier build wrote there.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use opkit_sdk_schema::manifest::{join, normalize_path};
use opkit_sdk_schema::package::check_size;
use opkit_sdk_schema::{Diagnostic, Package};
use serde::{Deserialize, Serialize};

use crate::site::{GENERATOR, Site};

/// Hidden, and so no part of the package.
const RECORD_FILE: &str = ".opkit-build.json";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u32,
    files: BTreeSet<String>,
}

pub(crate) fn write(package: &Package, site: &Site) -> Result<(), Diagnostic> {
    let ui = &package.manifest.ui;
    let folder = package.root.join(&ui.root);
    let failed = |error: io::Error| Diagnostic::io(format_args!("write to {}", ui.root), &error);
    let record: Option<Record> =
        fs::read(folder.join(RECORD_FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    // A copy of a package has its built files and no record of them.
    let is_copy = record.is_none()
        && fs::read_to_string(folder.join(&ui.entry)).is_ok_and(|html| html.contains(GENERATOR));
    let earlier = record.unwrap_or_default().files;

    let mut changed = Vec::new();
    for (path, bytes) in site {
        match fs::read(folder.join(path)) {
            Ok(present) if present == *bytes => {}
            Ok(_) if !is_copy && !earlier.contains(path) => {
                let message =
                    format!("the build would replace `{}`, which opkit did not write", join(&ui.root, path));
                let hint = "Move or delete it. Files to be served as they are belong in public/, beside the page's source.";
                return Err(Diagnostic::error("build/foreign-file", message).hint(hint));
            }
            _ => changed.push((path, bytes)),
        }
    }
    let stale: Vec<&String> = earlier.iter().filter(|path| !site.contains_key(*path)).collect();
    check_room(package, &changed, &stale)?;
    let save_record = |files: BTreeSet<String>| {
        replace(&folder.join(RECORD_FILE), &serde_json::to_vec(&Record { format: 1, files })?)
    };
    // The record comes first, so that a build that is cut short leaves nothing that looks foreign.
    if site.keys().any(|path| !earlier.contains(path)) {
        save_record(site.keys().chain(stale.iter().copied()).cloned().collect()).map_err(failed)?;
    }
    changed.sort_by_key(|(path, _)| **path == ui.entry);
    changed.iter().try_for_each(|(path, bytes)| replace(&folder.join(path), bytes)).map_err(failed)?;
    if !stale.is_empty() {
        stale.iter().for_each(|path| remove(&folder, path));
        save_record(site.keys().cloned().collect()).map_err(failed)?;
    }
    Ok(())
}

/// Refuses a build that would take the package past a limit. Written, it would fail every later command too.
fn check_room(
    package: &Package,
    changed: &[(&String, &Vec<u8>)],
    stale: &[&String],
) -> Result<(), Diagnostic> {
    let root = &package.manifest.ui.root;
    let (mut files, mut bytes) = (package.files.len(), package.bytes);
    let replaced = changed.iter().map(|(path, _)| path).chain(stale).map(|path| join(root, path));
    for path in replaced.filter(|path| package.contains(path)) {
        files -= 1;
        bytes = bytes.saturating_sub(package.root.join(path).metadata().map_or(0, |present| present.len()));
    }
    changed.iter().try_for_each(|(path, contents)| {
        (files, bytes) = (files + 1, bytes + contents.len() as u64);
        check_size(files, bytes, &join(root, path))
    })
}

/// Nobody ever reads half a file.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut temporary =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.persist(path).map(drop).map_err(Into::into)
}

/// Removes a recorded file and the folders that this empties, provided that it is really in `folder`.
fn remove(folder: &Path, path: &str) {
    let Some(file) = normalize_path(path).map(|path| folder.join(path)) else { return };
    let is_inside =
        file.parent().and_then(|parent| parent.canonicalize().ok()).zip(folder.canonicalize().ok());
    if is_inside.is_some_and(|(parent, folder)| parent.starts_with(folder)) && fs::remove_file(&file).is_ok()
    {
        let _ = file.ancestors().skip(1).take_while(|parent| *parent != folder).try_for_each(fs::remove_dir);
    }
}
