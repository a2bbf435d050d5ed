//! A page in development: compiled into memory, and kept up to date one file at a time.

mod build;
mod bundle;
mod files;

use std::path::PathBuf;
use std::sync::Arc;

use build::{Build, LinkedPackages};
pub use files::LiveFiles;
use opkit_sdk_schema::{Checked, Diagnostic, Package, has_errors};
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::graph::{Graph, Loader, Previous, Resolver};
use crate::pipeline::{self, on_compiler_thread};
use crate::reach::Trust;
use crate::unit::Mode;

/// What open pages must do to show the newest build.
#[derive(Debug, Clone, PartialEq)]
pub enum Update {
    Nothing,
    /// The members of a message for the page's runtime, which applies it or asks for a reload.
    Hot(Value),
    Reload,
}

/// The development build of a page that has a `ui.source`.
#[derive(Default)]
pub struct Live {
    /// The newest graph, mistakes and all.
    latest: Option<(Arc<Graph>, Resolver)>,
    /// The real paths of its files.
    paths: FxHashSet<Arc<str>>,
    /// Whether its packages must be looked at again before it can be served.
    packages_in_doubt: bool,
    files: LiveFiles,
}

impl Live {
    /// What to serve. It stays at the last build that had no errors.
    pub fn files(&self) -> LiveFiles {
        self.files.clone()
    }

    /// The files that the page is made of, some of which may lie outside the package.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(|path| &**path)
    }

    pub fn is_source(&self, path: &std::path::Path) -> bool {
        path.to_str().is_some_and(|path| self.paths.contains(path))
    }

    /// Looks at every file again. This is for when files, settings or packages come and go.
    pub fn load(&mut self, package: &Arc<Package>) -> Checked<Update> {
        on_compiler_thread(|| {
            self.latest = None;
            self.packages_in_doubt = true;
            match pipeline::load(package, Mode::Development, Trust::Author) {
                Ok((graph, resolver)) => self.publish(graph, resolver),
                Err(diagnostic) => diagnostic.into(),
            }
        })
    }

    /// Compiles only the sources whose contents have changed.
    pub fn edit(&mut self, package: &Arc<Package>, changed: &[PathBuf]) -> Checked<Update> {
        let changed: FxHashSet<&str> = changed.iter().filter_map(|path| path.to_str()).collect();
        let edited = on_compiler_thread(|| {
            let (previous, resolver) = self.latest.take()?;
            let previous = Some(Previous { graph: &previous, changed: &changed });
            let graph = Loader { resolver: &resolver, cache: None, previous }
                .load(package, Mode::Development)
                .ok()?;
            // The resolver may remember the absence of a file that is there by now.
            let is_in_doubt = |node: &crate::graph::Node| {
                node.edges.iter().any(Result::is_err)
                    || node.is_foreign() && changed.contains(&*node.key.path)
            };
            (!graph.nodes.values().any(is_in_doubt)).then(|| self.publish(graph, resolver))
        });
        edited.unwrap_or_else(|| self.load(package))
    }

    fn publish(&mut self, mut graph: Graph, resolver: Resolver) -> Checked<Update> {
        let mut diagnostics = pipeline::diagnose(&graph, &resolver);
        let served = self.files.current();
        let packages = match has_errors(&diagnostics) {
            true => None,
            false => {
                self.packages(&graph, served.as_deref()).map_err(|errors| diagnostics.extend(errors)).ok()
            }
        };
        if let Some(packages) = packages.as_ref().filter(|packages| !packages.files.is_empty()) {
            let nothing = FxHashSet::default();
            let previous = served.as_ref().filter(|served| Arc::ptr_eq(&served.packages, packages));
            let previous = previous.map(|served| Previous { graph: &served.graph, changed: &nothing });
            Loader { resolver: &resolver, cache: None, previous }
                .add_package_files(&mut graph, &packages.files);
            diagnostics = pipeline::diagnose(&graph, &resolver);
        }
        let graph = Arc::new(graph);
        self.paths = graph.nodes.keys().map(|key| key.path.clone()).collect();
        self.latest = Some((graph.clone(), resolver));
        let Some(packages) = packages.filter(|_| !has_errors(&diagnostics)) else {
            return Checked::failed(diagnostics);
        };
        Checked::new(self.files.advance(Build::new(graph, packages)), diagnostics)
    }

    fn packages(
        &mut self,
        graph: &Graph,
        served: Option<&Build>,
    ) -> Result<Arc<LinkedPackages>, Vec<Diagnostic>> {
        let sufficient = served.map(|served| &served.packages).filter(|linked| linked.covers(graph));
        let linked = match sufficient {
            Some(linked) if !self.packages_in_doubt => return Ok(linked.clone()),
            Some(linked) => LinkedPackages::link(graph, linked.keys.clone())
                .or_else(|_| LinkedPackages::link(graph, LinkedPackages::needed(graph)))?,
            None => LinkedPackages::link(graph, LinkedPackages::needed(graph))?,
        };
        self.packages_in_doubt = false;
        Ok(sufficient.filter(|before| ***before == linked).cloned().unwrap_or_else(|| Arc::new(linked)))
    }
}
