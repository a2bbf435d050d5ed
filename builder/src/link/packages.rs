//! npm packages as the linker sees them, and the cache that lets them be linked once.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use opkit_sdk_schema::Package;
use oxc_resolver::{ResolveContext, ResolveError, ResolveOptions, Resolver};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::linker::{self, Chunk, Failure, Job, Loaded, Modules, Request, Resolved};
use crate::cache::{Cache, Inputs};
use crate::graph::{Compiler, Graph, Key, Role, resolve};
use crate::reach::Reach;
use crate::script::{self, Dialect, Goal};
use crate::text::{decode, extension, quote};
use crate::unit::{ImportKind, Mode};

/// Followed by a specifier, the id of a module that throws, as that import would in Node.
const MISSING: &str = "\0missing:";

/// Which packages to link. Together with the files that get read, this decides the result.
#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Order {
    /// Generated scripts by name; those in `entries` become chunks.
    pub scripts: Vec<(String, String)>,
    pub entries: Vec<String>,
    /// The modules that the scripts import, each by its id.
    pub imported: Vec<Key>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Linked {
    /// File names, code, and the other chunks that each imports.
    pub chunks: Vec<(String, String, Vec<String>)>,
    /// The sheets and assets that the packages import, in their order.
    pub files: Vec<Key>,
}

/// Links the packages, unless nothing that the last link read or looked for has changed.
pub(crate) fn link_cached(graph: &Graph, order: &Order) -> Result<Linked, Vec<Failure>> {
    let package = &graph.package;
    let cache = Cache::of(&package.root);
    let ui = &package.manifest.ui;
    let key = serde_json::json!([order, graph.mode, ui.entry, ui.source, graph.trust]).to_string();
    let save = |inputs: &Inputs, linked: &Linked| {
        serde_json::to_vec(&(inputs, linked)).ok().and_then(|bytes| cache.write(&key, &bytes))
    };
    if let Some((mut inputs, linked)) =
        cache.read(&key).and_then(|bytes| serde_json::from_slice::<(Inputs, Linked)>(&bytes).ok())
        && let Some(renewed) = inputs.confirm()
    {
        if renewed {
            save(&inputs, &linked);
        }
        return Ok(linked);
    }

    let started = SystemTime::now();
    let mut packages = Packages::new(graph);
    packages.scripts = order.scripts.iter().cloned().collect();
    order.imported.iter().for_each(|key| drop(packages.register(key)));
    let packages = Arc::new(packages);
    let entries = order.entries.iter().map(|name| (name.clone(), name.clone())).collect();
    let job = Job { entries, root: package.root.clone(), mode: graph.mode, split: true, maps: false };
    let chunks = linker::link(&job, packages.clone())?;
    let files = packages.files(&chunks);
    let linked = Linked {
        files,
        chunks: chunks.into_iter().map(|chunk| (chunk.name, chunk.code, chunk.imports)).collect(),
    };
    if let Some(inputs) = Inputs::record(packages.inputs(), started) {
        save(&inputs, &linked);
    }
    Ok(linked)
}

pub(crate) fn is_node_builtin(specifier: &str) -> bool {
    let resolver =
        Resolver::new(ResolveOptions { builtin_modules: true, modules: Vec::new(), ..Default::default() });
    !crate::url::is_path(specifier)
        && matches!(resolver.resolve("/", specifier), Err(ResolveError::Builtin { .. }))
}

/// A package such as d3 only gathers others, and declares no side effects although some of them have
/// one: without it, `selection.transition()` would work in development and be missing from the build.
fn reexports_packages(code: &str) -> bool {
    let mut sources = code.lines().filter_map(|line| line.strip_prefix("export * from "));
    sources.any(|source| !source.contains("./"))
}

pub(super) struct Packages {
    package: Arc<Package>,
    reach: Reach,
    imports: Resolver,
    requires: Resolver,
    scripts: FxHashMap<String, String>,
    keys: Mutex<FxHashMap<String, Key>>,
    consulted: Mutex<FxHashSet<PathBuf>>,
    loaded: Mutex<FxHashSet<Arc<str>>>,
}

impl Packages {
    pub fn new(graph: &Graph) -> Self {
        let Graph { package, mode, trust, .. } = graph;
        let imports = Resolver::new(resolve::options(*mode, "import"));
        let requires = imports.clone_with_options(resolve::options(*mode, "require"));
        Self {
            package: package.clone(),
            reach: Reach::new(&package.root, *trust),
            imports,
            requires,
            scripts: FxHashMap::default(),
            keys: Mutex::default(),
            consulted: Mutex::default(),
            loaded: Mutex::default(),
        }
    }

    /// Makes a module loadable by its id.
    pub fn register(&self, key: &Key) -> Resolved {
        self.keys.lock().insert(key.id(), key.clone());
        let manifest = match &key.role {
            Role::Package(Some(manifest)) => Some(manifest.to_string()),
            _ => None,
        };
        self.consulted.lock().extend(manifest.iter().map(PathBuf::from));
        Resolved::Module(key.id(), manifest)
    }

    /// The sheets and assets among the linked modules.
    pub fn files(&self, chunks: &[Chunk]) -> Vec<Key> {
        let mut modules: Vec<_> = chunks.iter().flat_map(|chunk| &chunk.modules).collect();
        modules.sort();
        let keys = self.keys.lock();
        modules
            .iter()
            .filter_map(|(_, id)| keys.get(id))
            .filter(|key| matches!(key.role, Role::Sheet | Role::Asset))
            .cloned()
            .collect()
    }

    /// What the result depends on. A module that was found and never needed, as most icons of a set are, has no say.
    fn inputs(&self) -> Vec<PathBuf> {
        let (keys, loaded) = (self.keys.lock(), self.loaded.lock());
        let is_unused = |path: &str| keys.contains_key(path) && !loaded.contains(path);
        self.consulted.lock().drain().filter(|path| !path.to_str().is_some_and(is_unused)).collect()
    }

    fn script(&self, key: &Key) -> Result<Loaded, String> {
        let bytes =
            std::fs::read(key.file()).map_err(|error| format!("cannot read {}: {error}", key.path))?;
        let code = decode(&bytes).into_owned();
        Ok(match extension(&key.path).as_str() {
            "ts" | "mts" | "cts" => Loaded::TypeScript(code),
            "jsx" | "tsx" => Loaded::Jsx(code),
            _ if reexports_packages(&code) => Loaded::Umbrella(code),
            _ => Loaded::Script(self.with_asset_urls(key, &code).unwrap_or(code)),
        })
    }

    /// Packages find their WebAssembly and images with `new URL("./file", import.meta.url)` too.
    fn with_asset_urls(&self, key: &Key, code: &str) -> Option<String> {
        if !code.contains("import.meta.url") || !code.contains("new URL(") {
            return None;
        }
        let options = script::Options {
            name: "package.js",
            goal: Goal::Module,
            mode: Some(Mode::Production),
            dialect: &Dialect::default(),
        };
        let unit = script::compile(code, options);
        let assets: Vec<PathBuf> = unit
            .imports
            .iter()
            .filter_map(|import| Some(key.folder().join(import.specifier.strip_suffix("?url")?)))
            .collect();
        let is_usable = !assets.is_empty() && !unit.is_broken() && assets.iter().all(|asset| asset.is_file());
        self.consulted.lock().extend(assets);
        is_usable.then_some(unit.code)
    }
}

impl Modules for Packages {
    fn resolve(&self, specifier: &str, importer: &str, request: Request) -> Result<Resolved, String> {
        let known = |id: &str| self.keys.lock().get(id).cloned();
        if self.scripts.contains_key(importer) {
            return Ok(known(specifier)
                .map_or_else(|| Resolved::Module(specifier.to_owned(), None), |key| self.register(&key)));
        }
        let importer = known(importer).ok_or("the importer is unknown")?;
        let (path, query) = specifier.split_once('?').unwrap_or((specifier, ""));
        let resolver = if request == Request::Require { &self.requires } else { &self.imports };
        let mut context = ResolveContext::default();
        let resolution = resolver.resolve_with_context(importer.folder(), path, None, &mut context);
        self.consulted
            .lock()
            .extend(context.file_dependencies.into_iter().chain(context.missing_dependencies));
        let cannot = || {
            format!(
                "{} imports `{specifier}`, which cannot be bundled",
                crate::graph::name(&self.package, &importer)
            )
        };
        match resolution {
            Ok(resolution) => {
                let key = resolve::key_of(&resolution, query, &ImportKind::Static).ok();
                key.filter(|key| self.reach.allows(&importer, key))
                    .map(|key| self.register(&key))
                    .ok_or_else(cannot)
            }
            Err(ResolveError::Ignored(path)) => Ok(self.register(&Key::new(&path, Role::Empty))),
            // Packages for both Node and browsers name Node's modules, and leave them unused.
            Err(_) if is_node_builtin(path) => Ok(self.register(&Key::new(Path::new(path), Role::Empty))),
            Err(_) if request != Request::Import => {
                Ok(Resolved::Module(format!("{MISSING}{specifier}"), None))
            }
            Err(_) => Err(format!("{}: it is not installed", cannot())),
        }
    }

    fn load(&self, id: &str) -> Result<Loaded, String> {
        if let Some(script) = self.scripts.get(id) {
            return Ok(Loaded::Script(script.clone()));
        }
        if let Some(specifier) = id.strip_prefix(MISSING) {
            let message = quote(&format!("Cannot find module '{specifier}'"));
            return Ok(Loaded::Script(format!("module.exports = {{}}; throw new Error({message});")));
        }
        let key = self.keys.lock().get(id).cloned().ok_or("the module is unknown")?;
        if key.role == Role::Empty {
            return Ok(Loaded::Script("module.exports = {};".into()));
        }
        self.consulted.lock().insert(key.file().to_owned());
        self.loaded.lock().insert(key.path.clone());
        if matches!(key.role, Role::Package(_) | Role::Script) {
            return self.script(&key);
        }
        let compiler = Compiler { package: &self.package, mode: Mode::Production, page: None, cache: None };
        let code = compiler.compile(&key, &Dialect::default()).unit.code;
        Ok(match key.role {
            Role::Json => Loaded::Json(code),
            Role::Sheet | Role::Asset => Loaded::Marker(code),
            _ => Loaded::Script(code),
        })
    }
}
