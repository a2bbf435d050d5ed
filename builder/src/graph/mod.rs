//! Everything that a page needs, compiled and resolved, starting from its HTML.

mod compiler;
mod generated;
mod glob;
mod key;
mod order;
mod report;
pub(crate) mod resolve;
mod wasm;

use std::sync::Arc;

pub(crate) use compiler::{ASSETS, Compiler, Module, name};
pub(crate) use generated::SHEET_TEXT;
pub(crate) use glob::Glob;
pub(crate) use key::{Key, Role};
use opkit_sdk_schema::{Diagnostic, Package};
pub(crate) use order::Order;
use rayon::prelude::*;
pub(crate) use report::package_name;
pub(crate) use resolve::{Edge, Resolver, Unresolved};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cache::Units;
use crate::page::{Content, Page};
use crate::reach::Trust;
use crate::script::Goal;
use crate::unit::{Import, ImportKind, Mode, Unit};

/// A module, and where each of its imports leads.
#[derive(Clone)]
pub(crate) struct Node {
    pub module: Arc<Module>,
    pub edges: Arc<[Edge]>,
}

impl Node {
    /// The imports that were resolved.
    pub fn targets(&self) -> impl Iterator<Item = (&Import, &Key)> {
        self.module
            .unit
            .imports
            .iter()
            .zip(&*self.edges)
            .filter_map(|(import, edge)| Some((import, edge.as_ref().ok()?)))
    }
}

impl std::ops::Deref for Node {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

#[derive(Clone)]
pub(crate) struct Graph {
    pub package: Arc<Package>,
    pub mode: Mode,
    pub trust: Trust,
    pub page: Arc<Page>,
    /// The page's node, which has one import for each of the page's parts.
    pub root: Key,
    pub nodes: FxHashMap<Key, Node>,
    /// The sheets and assets that packages import, in their order.
    pub package_files: Vec<Key>,
    /// Whether nothing of the app was cached when it was loaded.
    pub is_first_build: bool,
}

/// What a load may take over from the one before, when no file has come or gone since.
#[derive(Clone, Copy)]
pub(crate) struct Previous<'a> {
    pub graph: &'a Graph,
    /// Paths whose contents may differ.
    pub changed: &'a FxHashSet<&'a str>,
}

/// Loads a graph, on all cores.
pub(crate) struct Loader<'a> {
    pub resolver: &'a Resolver,
    pub cache: Option<&'a Units>,
    pub previous: Option<Previous<'a>>,
}

impl Loader<'_> {
    pub fn load(&self, package: &Arc<Package>, mode: Mode) -> Result<Graph, Diagnostic> {
        let entry = package.manifest.ui.source_entry();
        let root = Key::new(&package.root.join(&entry), Role::Page);
        let page = match self.previous.filter(|previous| !previous.changed.contains(&*root.path)) {
            Some(previous) => previous.graph.page.clone(),
            None => Arc::new(Page::parse(&package.read_file(&entry)?)),
        };
        let mut graph = Graph {
            package: package.clone(),
            mode,
            trust: self.resolver.reach.trust,
            page,
            root,
            nodes: FxHashMap::default(),
            package_files: Vec::new(),
            is_first_build: self.cache.is_some_and(Units::is_empty),
        };
        graph.nodes.reserve(self.previous.map_or(0, |previous| previous.graph.nodes.len()));
        let root = graph.root.clone();
        self.walk(&mut graph, vec![root]);
        Ok(graph)
    }

    /// Adds the sheets and assets that linking found in packages.
    pub fn add_package_files(&self, graph: &mut Graph, files: &[Key]) {
        graph.package_files = files.to_vec();
        self.walk(graph, files.to_vec());
    }

    fn walk(&self, graph: &mut Graph, mut pending: Vec<Key>) {
        let mut fresh = FxHashSet::default();
        loop {
            while let Some(key) = pending.pop() {
                if graph.nodes.contains_key(&key) {
                    continue;
                }
                match self.unchanged(&key) {
                    Some(node) => {
                        pending.extend(
                            node.targets()
                                .map(|(_, target)| target)
                                .filter(|target| !graph.nodes.contains_key(target))
                                .cloned(),
                        );
                        graph.nodes.insert(key, node.clone());
                    }
                    None => drop(fresh.insert(key)),
                }
            }
            if fresh.is_empty() {
                return;
            }
            let level: Vec<Key> = fresh.drain().collect();
            let nodes: Vec<Node> = level.par_iter().map(|key| self.node(graph, key)).collect();
            for node in nodes {
                pending.extend(node.targets().map(|(_, target)| target.clone()));
                graph.nodes.insert(node.key.clone(), node);
            }
        }
    }

    fn unchanged(&self, key: &Key) -> Option<&Node> {
        let previous = self.previous.filter(|previous| !previous.changed.contains(&*key.path))?;
        previous.graph.nodes.get(key)
    }

    fn node(&self, graph: &Graph, key: &Key) -> Node {
        let folder = self.resolver.folder(key);
        let compiler = Compiler {
            package: &graph.package,
            mode: graph.mode,
            page: Some(&graph.page),
            cache: self.cache,
        };
        let mut module = compiler.compile(key, &folder.dialect);
        if key.role == Role::Page {
            module.unit = page_unit(&graph.page);
        }
        let edge = |(index, import): (usize, &Import)| match key.role {
            Role::Page if import.specifier.is_empty() => {
                Ok(Key { path: key.path.clone(), role: Role::Inline(index) })
            }
            _ => self.resolver.resolve(key, &folder, import),
        };
        let is_followed = !module.is_foreign() && !module.is_classic();
        let edges = module.unit.imports.iter().filter(|_| is_followed).enumerate().map(edge).collect();
        Node { module: Arc::new(module), edges }
    }
}

/// An inline part is an import without a specifier.
fn page_unit(page: &Page) -> Unit {
    let imports = page.parts.iter().map(|part| match &part.content {
        Content::File(import) => import.clone(),
        Content::Script(Goal::Module, _) => Import::new("", ImportKind::ModuleScript, part.at),
        Content::Script(..) => Import::new("", ImportKind::ClassicScript, part.at),
        Content::Style(_) => Import::new("", ImportKind::Sheet(Vec::new()), part.at),
    });
    Unit { imports: imports.collect(), findings: page.findings.clone(), ..Unit::default() }
}

impl Graph {
    pub fn node(&self, key: &Key) -> &Node {
        &self.nodes[key]
    }

    /// The page's module scripts, in their order.
    pub fn entries(&self) -> impl Iterator<Item = &Key> {
        let targets = self.node(&self.root).targets();
        targets.filter(|(import, _)| import.kind == ImportKind::ModuleScript).map(|(_, key)| key)
    }
}
