//! Links a graph's scripts into the chunks of a production build.

mod facades;
pub(crate) mod linker;
pub(crate) mod packages;

use std::sync::Arc;
use std::thread::JoinHandle;

use facades::Facades;
use linker::{Chunk, Failure, Job, Loaded, Modules, Request, Resolved};
use opkit_sdk_schema::Diagnostic;
pub(crate) use packages::is_node_builtin;
use packages::{Linked, Order, Packages};
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Key, Node, Role};
use crate::nesting::STACK_BYTES;
use crate::text::quote;
use crate::unit::Mode;
use crate::{script, site};

/// The name of the chunk that the page loads.
pub(crate) const ENTRY_CHUNK: &str = "index.js";
const ENTRY: &str = "\0index";

#[derive(Default)]
pub(crate) struct Scripts {
    /// Their names and their imports are paths from the folder of assets.
    pub chunks: Vec<Chunk>,
    pub package_files: Vec<Key>,
}

/// Only the app's own modules are linked each time, wherever its packages can be linked apart.
pub(crate) fn link(graph: &Arc<Graph>, maps: bool) -> Result<Scripts, Vec<Diagnostic>> {
    if graph.entries().next().is_none() {
        return Ok(Scripts::default());
    }
    let job = Job {
        entries: vec![("index".into(), ENTRY.into())],
        root: graph.package.root.clone(),
        mode: Mode::Production,
        split: true,
        maps,
    };
    // A failure here is met again below, where it can be traced to the author's line.
    if let Some(scripts) = Facades::plan(&graph.order()).and_then(|facades| link_apart(graph, &job, facades))
    {
        return Ok(scripts);
    }
    let app = Arc::new(App::new(graph, None));
    match linker::link(&job, app.clone()) {
        Ok(chunks) => Ok(Scripts { package_files: app.packages.files(&chunks), chunks }),
        Err(failures) => Err(failures.iter().map(|failure| diagnostic(graph, failure)).collect()),
    }
}

fn link_apart(graph: &Arc<Graph>, job: &Job, facades: Facades) -> Option<Scripts> {
    let ahead = graph.is_first_build.then(|| link_ahead(graph, facades.likely_order())).flatten();
    let app = Arc::new(App::new(graph, Some(facades)));
    let mut chunks = linker::link(job, app.clone()).ok()?;
    let order = app.facades.as_ref()?.order(&chunks);
    if order.entries.is_empty() {
        return Some(Scripts { chunks, package_files: Vec::new() });
    }
    let linked = match ahead {
        Some((likely, linking)) if likely == order => linking.join().ok()?,
        _ => packages::link_cached(graph, &order).ok(),
    }?;
    for import in chunks.iter_mut().flat_map(|chunk| &mut chunk.imports) {
        *import = import.trim_start_matches("./").to_owned();
    }
    let in_folder = |name: &String| format!("{}/{name}", facades::FOLDER);
    chunks.extend(linked.chunks.into_iter().map(|(name, code, imports)| Chunk {
        name: in_folder(&name),
        code,
        imports: imports.iter().map(in_folder).collect(),
        modules: Vec::new(),
        map: None,
    }));
    Some(Scripts { chunks, package_files: linked.files })
}

/// Both links end on one core, so with nothing cached they run side by side. After a wrong guess, nobody waits for this one.
fn link_ahead(graph: &Arc<Graph>, likely: Order) -> Option<(Order, JoinHandle<Option<Linked>>)> {
    let (graph, order) = (graph.clone(), Some(likely.clone()).filter(|order| !order.entries.is_empty())?);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    Some((likely, thread.spawn(move || packages::link_cached(&graph, &order).ok()).ok()?))
}

pub(crate) fn diagnostic(graph: &Graph, failure: &Failure) -> Diagnostic {
    let diagnostic = Diagnostic::error("source/link", &failure.message)
        .hint("Check the import against the installed version of the package.");
    let place = failure.place.as_ref().and_then(|(id, line, column)| {
        let node = graph.nodes.values().find(|node| node.is_authored_script() && node.key.id() == *id)?;
        Some((&node.name, script::original(&node.mappings(), *line, *column)?))
    });
    match place {
        Some((file, at)) => diagnostic.at(file, at),
        None => diagnostic,
    }
}

/// The graph as the linker sees it, with either facades for its packages or the packages themselves.
struct App {
    graph: Arc<Graph>,
    by_id: FxHashMap<String, Node>,
    facades: Option<Facades>,
    packages: Packages,
}

impl App {
    fn new(graph: &Arc<Graph>, facades: Option<Facades>) -> Self {
        let by_id = graph.nodes.values().map(|node| (node.key.id(), node.clone())).collect();
        Self { graph: graph.clone(), by_id, facades, packages: Packages::new(graph) }
    }

    fn module(&self, key: &Key) -> Resolved {
        match self.facades.is_none() && self.graph.node(key).is_foreign() {
            true => self.packages.register(key),
            false => Resolved::Module(key.id(), None),
        }
    }
}

impl Modules for App {
    fn resolve(&self, specifier: &str, importer: &str, request: Request) -> Result<Resolved, String> {
        if importer == ENTRY {
            return Ok(self.module(&self.by_id[specifier].key));
        }
        match self.by_id.get(importer) {
            Some(node) if !node.is_foreign() => match node
                .targets()
                .find(|(import, _)| import.specifier == specifier && !import.kind.is_url())
            {
                Some((_, key)) => Ok(self.module(key)),
                None => {
                    Err(format!("{} is an ES module, and must import `{specifier}` with `import`", node.name))
                }
            },
            Some(_) if self.facades.is_some() => Ok(Resolved::External(specifier.to_owned())),
            _ => self.packages.resolve(specifier, importer, request),
        }
    }

    fn load(&self, id: &str) -> Result<Loaded, String> {
        if id == ENTRY {
            return Ok(Loaded::Script(
                self.graph.entries().map(|key| format!("import {};", quote(&key.id()))).collect(),
            ));
        }
        match self.by_id.get(id) {
            Some(node) if node.key.role == Role::Json => Ok(Loaded::Json(node.unit.code.clone())),
            Some(node) if !node.is_foreign() => {
                Ok(Loaded::Script(site::script(&self.graph, node).into_owned()))
            }
            node => match node.and_then(|node| self.facades.as_ref()?.script(&node.key)) {
                Some(facade) => Ok(Loaded::Script(facade)),
                None => self.packages.load(id),
            },
        }
    }
}
