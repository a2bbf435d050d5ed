//! A package: first a checked folder, then the immutable bytes that are verified and registered.

mod candidate;
mod listing;
mod named_files;
mod transfer;

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

pub use candidate::{Candidate, Files};
use listing::list_files;
pub use listing::{JUNIT_SUITES_NAME, REPORT_MARKER, check_size, is_environment, is_excluded_name};

use crate::manifest::rules;
use crate::scenario::is_scenario_path;
use crate::{Checked, Diagnostic, MANIFEST_FILE, Manifest, ScenarioFile, limits};

/// A folder whose manifest and scenarios have been read.
///
/// When reading found errors, a path in `manifest.ui` may be empty: see [`Package::has_ui`].
#[derive(Debug, Clone)]
pub struct Package {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    pub manifest: Manifest,
    pub scenarios: Vec<ScenarioFile>,
    /// The package's files when it was read: sorted, relative, with `/` between folders.
    pub files: Vec<String>,
    /// Their size together.
    pub bytes: u64,
}

impl Package {
    /// Checks everything but the page's sources, and runs none of the app's code.
    pub fn read(folder: &Path) -> Checked<Self> {
        let (root, manifest_bytes) = match open(folder) {
            Ok(opened) => opened,
            Err(finding) => return finding.into(),
        };
        let mut listing = None;
        let Checked { value: manifest, mut diagnostics } = rules::read(&manifest_bytes, |manifest, file| {
            let listed = listing.insert(list_files(&root, &manifest.ui.root));
            if let Some((files, _)) = &listed.value {
                named_files::check(file, manifest, &root, files);
            }
        });
        let listing = listing.unwrap_or_else(|| list_files(&root, "."));
        diagnostics.extend(listing.diagnostics);
        let Some((files, bytes)) = listing.value else { return Checked::failed(diagnostics) };

        let mut scenarios = Vec::new();
        for path in files.iter().filter(|path| is_scenario_path(path)) {
            let checked = match transfer::read(&root, path) {
                Ok(bytes) => ScenarioFile::parse(path, &bytes, manifest.as_ref()),
                Err(finding) => finding.into(),
            };
            diagnostics.extend(checked.diagnostics);
            scenarios.extend(checked.value);
        }
        Checked {
            value: manifest.map(|manifest| Self { root, manifest, scenarios, files, bytes }),
            diagnostics,
        }
    }

    /// Takes in the files that have come and gone since it was read.
    pub fn list_again(&mut self) -> Result<(), Vec<Diagnostic>> {
        (self.files, self.bytes) = list_files(&self.root, &self.manifest.ui.root).into_result()?.0;
        Ok(())
    }

    /// Whether the manifest's `ui` is sound and its entry exists, so that the page's sources can be checked.
    pub fn has_ui(&self) -> bool {
        named_files::has_sound_paths(&self.manifest.ui) && self.contains(&self.manifest.ui.source_entry())
    }

    /// The contents of the file at a package path, as they are now.
    pub fn read_file(&self, path: &str) -> Result<Vec<u8>, Diagnostic> {
        transfer::read(&self.root, path)
    }

    pub fn contains(&self, path: &str) -> bool {
        named_files::contains(&self.files, path)
    }
}

/// The real folder, and its manifest up to one byte past the limit.
fn open(folder: &Path) -> Result<(PathBuf, Vec<u8>), Diagnostic> {
    let read = || {
        let root = folder.canonicalize()?;
        let mut bytes = Vec::new();
        let manifest = root.join(MANIFEST_FILE);
        // Opening a pipe would wait for a writer.
        if !manifest.metadata()?.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        std::fs::File::open(manifest)?.take(limits::MANIFEST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok((root, bytes))
    };
    read().map_err(|error: std::io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            let place = if folder == Path::new(".") {
                "this folder".into()
            } else {
                format!("`{}`", folder.display())
            };
            let message = match folder.is_dir() {
                true => format!("{place} has no {MANIFEST_FILE}"),
                false => format!("{place} is not a folder"),
            };
            Diagnostic::error("package/no-manifest", message)
                .hint("Name an app's folder, or make one with `opkit new DIR`.")
        }
        _ => Diagnostic::io(format_args!("read {MANIFEST_FILE}"), &error).in_file(MANIFEST_FILE),
    })
}
