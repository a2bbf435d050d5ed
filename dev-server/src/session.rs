//! Decides what a change to the app's folder means, and does the least that brings it to the page.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use opkit_builder::{Live, LiveFiles, Update, check_served_page};
use opkit_sdk_schema::manifest::{is_within, join};
use opkit_sdk_schema::scenario::is_scenario_path;
use opkit_sdk_schema::{Candidate, Checked, Diagnostic, Package, editor, has_errors};
use serde_json::Value;

/// The outcome of one round of changes.
pub(crate) struct Rebuilt {
    /// Paths within the package.
    pub changed: Vec<String>,
    /// A version for the host to run, if it differs from the last.
    pub version: Option<Candidate>,
    pub page: PageChange,
    /// Everything that is wrong with the app now, whenever it was found.
    pub diagnostics: Vec<Diagnostic>,
    pub duration: Duration,
}

pub(crate) enum PageChange {
    None,
    Hot(Value),
    /// Only the sheets of a page that is served as it is have changed.
    Restyle,
    Reload,
}

pub(crate) struct Session {
    root: PathBuf,
    /// As last read, unless that left no page to check.
    package: Option<Arc<Package>>,
    version: Option<Candidate>,
    live: Live,
    package_diagnostics: Vec<Diagnostic>,
    page_diagnostics: Vec<Diagnostic>,
}

impl Session {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            package: None,
            version: None,
            live: Live::default(),
            package_diagnostics: Vec::new(),
            page_diagnostics: Vec::new(),
        }
    }

    pub fn files(&self) -> LiveFiles {
        self.live.files()
    }

    /// The folders of the page's sources that are neither in the app nor installed.
    pub fn outside_folders(&self) -> impl Iterator<Item = &Path> {
        let root = self.root.to_string_lossy().into_owned() + "/";
        let outside = self.live.sources().filter(move |path| {
            path.starts_with('/') && !path.starts_with(&root) && !path.contains("/node_modules/")
        });
        outside.filter_map(|path| Path::new(path).parent())
    }

    pub fn start(&mut self) -> Rebuilt {
        self.rebuild(vec![self.root.clone()])
    }

    /// `None` if none of the paths has anything to do with the app.
    pub fn changed(&mut self, mut paths: Vec<PathBuf>) -> Option<Rebuilt> {
        paths.retain(|path| self.matters(path));
        (!paths.is_empty()).then(|| self.rebuild(paths))
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn built_package(&self) -> Option<&Arc<Package>> {
        self.package.as_ref().filter(|package| package.manifest.ui.source.is_some())
    }

    fn matters(&self, path: &Path) -> bool {
        let (Some(package), name) = (&self.package, self.name(path)) else { return true };
        let is_output = package.manifest.ui.source.is_some() && is_within(&name, &package.manifest.ui.root);
        let was_there =
            || package.files.iter().any(|file| is_within(file, &name)) || name.ends_with(".gitignore");
        self.live.is_source(path) || !is_output && (path.exists() || was_there())
    }

    fn rebuild(&mut self, paths: Vec<PathBuf>) -> Rebuilt {
        let started = Instant::now();
        let changed: Vec<String> =
            paths.iter().map(|path| self.name(path)).filter(|name| !name.is_empty()).collect();
        let for_page_alone = |package: &&Arc<Package>| {
            paths.iter().all(|path| {
                self.live.is_source(path)
                    && path.is_file()
                    && (package.manifest.backend.is_none() || is_page_code(path))
            })
        };
        let (version, mut page) = match self.built_package().filter(for_page_alone).cloned() {
            Some(package) => {
                let update = self.live.edit(&package, &paths);
                (None, self.page_change(update))
            }
            None => self.read_again(&changed),
        };
        if let Some(source) = self.built_package().and_then(|package| package.manifest.ui.source.as_deref())
            && changed.iter().any(|name| is_within(name, &join(source, "public")))
            && !has_errors(&self.page_diagnostics)
        {
            page = PageChange::Reload;
        }
        let diagnostics = [&self.package_diagnostics[..], &self.page_diagnostics].concat();
        Rebuilt { changed, version, page, diagnostics, duration: started.elapsed() }
    }

    fn page_change(&mut self, update: Checked<Update>) -> PageChange {
        self.page_diagnostics = update.diagnostics;
        match update.value {
            None | Some(Update::Nothing) => PageChange::None,
            Some(Update::Hot(message)) => PageChange::Hot(message),
            Some(Update::Reload) => PageChange::Reload,
        }
    }

    fn read_again(&mut self, changed: &[String]) -> (Option<Candidate>, PageChange) {
        let read = Package::read(&self.root);
        self.package_diagnostics = read.diagnostics;
        let before = std::mem::replace(&mut self.package, read.value.filter(Package::has_ui).map(Arc::new));
        let Some(package) = self.package.clone() else {
            self.page_diagnostics.clear();
            return (None, PageChange::None);
        };
        let is_same_manifest = before.is_some_and(|before| before.manifest == package.manifest);
        if !is_same_manifest {
            // Only editors read these files.
            let _ = editor::write(&package);
        }

        let is_built = package.manifest.ui.source.is_some();
        let spares_page = is_same_manifest
            && !changed.is_empty()
            && changed.iter().all(|name| {
                (name.ends_with(".py") || is_scenario_path(name))
                    && !self.live.is_source(&self.root.join(name))
            });
        let mut page = PageChange::None;
        if !is_built {
            self.page_diagnostics = check_served_page(&package);
        } else if !spares_page {
            let update = self.live.load(&package);
            page = self.page_change(update);
        }

        // A page that is served as it is comes from the version, so its errors hold that back too.
        if has_errors(&self.package_diagnostics) || !is_built && has_errors(&self.page_diagnostics) {
            return (None, page);
        }
        let version = match Candidate::snapshot(&package) {
            Ok(version) if self.version.as_ref().is_some_and(|last| last.digest() == version.digest()) => {
                return (None, page);
            }
            Ok(version) => version,
            Err(errors) => {
                self.package_diagnostics.extend(errors);
                return (None, page);
            }
        };
        let page = match self
            .version
            .replace(version.clone())
            .filter(|last| last.manifest() == version.manifest())
        {
            Some(_) if is_built => page,
            Some(last) => served_change(&last, &version),
            None => PageChange::Reload,
        };
        (Some(version), page)
    }
}

/// Data that the page imports, such as JSON, may be read by the backend as well.
fn is_page_code(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    matches!(extension, Some("ts" | "tsx" | "mts" | "js" | "jsx" | "mjs" | "css" | "html"))
}

/// What a page that is served as it is must do to go from one version to the next.
fn served_change(before: &Candidate, after: &Candidate) -> PageChange {
    let prefix = join(&after.manifest().ui.root, "");
    let paths =
        before.files().keys().chain(after.files().keys()).filter_map(|file| file.strip_prefix(&prefix));
    let changed: Vec<&str> = paths.filter(|path| before.ui_file(path) != after.ui_file(path)).collect();
    match changed.iter().all(|path| path.ends_with(".css")) {
        _ if changed.is_empty() => PageChange::None,
        true => PageChange::Restyle,
        false => PageChange::Reload,
    }
}
