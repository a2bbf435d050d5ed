//! A package's bytes, fixed under their digest.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Package, transfer};
use crate::scenario::is_scenario_path;
use crate::{Checked, Diagnostic, MANIFEST_FILE, Manifest, ScenarioFile, json};

/// Contents by package path.
pub type Files = BTreeMap<String, Arc<[u8]>>;

/// What `verify` tests and `register` activates. Later edits of the folder do not reach it.
#[derive(Clone)]
pub struct Candidate {
    manifest: Manifest,
    scenarios: Vec<ScenarioFile>,
    files: Files,
    digest: String,
}

impl Candidate {
    /// Reads the files that the package lists, as they are now.
    pub fn snapshot(package: &Package) -> Result<Self, Vec<Diagnostic>> {
        Self::from_files(transfer::read_all(&package.root, &package.files).map_err(|finding| vec![finding])?)
    }

    /// Checks a folder that needs no build, and takes its snapshot.
    pub fn read(folder: &Path) -> Checked<Self> {
        let checked = Package::read(folder).into_result();
        checked
            .and_then(|(package, warnings)| Ok(Checked::new(Self::snapshot(&package)?, warnings)))
            .unwrap_or_else(Checked::failed)
    }

    /// The manifest and scenarios are read from these very bytes, which then become strict JSON.
    pub fn from_files(mut files: Files) -> Result<Self, Vec<Diagnostic>> {
        let manifest_bytes = files.get(MANIFEST_FILE).map_or(&[][..], |bytes| bytes);
        let (manifest, _) = Manifest::parse(manifest_bytes).into_result()?;
        let mut scenarios = Vec::new();
        for (path, bytes) in
            files.iter_mut().filter(|(path, _)| *path == MANIFEST_FILE || is_scenario_path(path))
        {
            if path != MANIFEST_FILE {
                scenarios.push(ScenarioFile::parse(path, bytes, Some(&manifest)).into_result()?.0);
            }
            *bytes = json::strict(path, bytes).map_err(|finding| vec![finding])?.into();
        }
        let digest = digest(&files);
        Ok(Self { manifest, scenarios, files, digest })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn scenarios(&self) -> &[ScenarioFile] {
        &self.scenarios
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// 64 hex digits, the same on every machine.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// What a page gets for `path`: see [`Manifest::ui_path`].
    pub fn ui_file(&self, path: &str) -> Option<&Arc<[u8]>> {
        self.files.get(&self.manifest.ui_path(path)?)
    }

    /// Writes every file under `folder`, making folders as needed.
    pub fn write_to(&self, folder: &Path) -> std::io::Result<()> {
        transfer::write_all(folder, &self.files)
    }
}

impl std::fmt::Debug for Candidate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Candidate")
            .field("id", &self.manifest.id)
            .field("digest", &self.digest)
            .finish_non_exhaustive()
    }
}

/// Each part follows its length, so that no two packages feed the hash the same bytes.
fn digest(files: &Files) -> String {
    let mut hash = Sha256::new();
    for part in files.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]) {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(hash.finalize())
}
