//! The steps that `check`, `build` and `dev` share.

use std::sync::{Arc, Once};

use opkit_sdk_schema::{Checked, Diagnostic, Package, has_errors};
use oxc_resolver::ResolveError;

use crate::cache::{Cache, Units};
use crate::graph::{Graph, Loader, Resolver};
use crate::link::{self, Scripts};
use crate::nesting::STACK_BYTES;
use crate::reach::Trust;
use crate::site::{self, Site};
use crate::unit::Mode;
use crate::{checks, install};

/// Runs `work` where compilers may recurse as deep as the source nests. It gets a plain thread of
/// its own: the linker starts a runtime, and waits for rayon in a way that a worker of rayon must not.
pub(crate) fn on_compiler_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: Once = Once::new();
    // If the program has started the pool already, that one serves.
    POOL.call_once(|| drop(rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global()));
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread
            .expect("the system can start a thread")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Loads a page's graph anew, after installing the packages that it lacks.
pub(crate) fn load(
    package: &Arc<Package>,
    mode: Mode,
    trust: Trust,
) -> Result<(Graph, Resolver), Diagnostic> {
    let cache = Units::open(&Cache::of(&package.root), mode);
    let attempt = |package: &Arc<Package>| {
        let resolver = Resolver::new(package, mode, trust);
        Loader { resolver: &resolver, cache: Some(&cache), previous: None }
            .load(package, mode)
            .map(|graph| (graph, resolver))
    };
    let (mut graph, mut resolver) = attempt(package)?;
    let extended = match resolver.tsconfig_error() {
        Some(ResolveError::TsconfigNotFound(path)) => Some(path.to_string_lossy().into_owned()),
        Some(ResolveError::NotFound(specifier)) => Some(specifier),
        _ => None,
    };
    let missing = graph.missing_packages().chain(extended.as_deref().and_then(crate::graph::package_name));
    if install::install_missing(package, missing, trust)? {
        (graph, resolver) = attempt(package)?;
    }
    cache.save(&graph);
    Ok((graph, resolver))
}

/// Everything that is wrong with a loaded graph.
pub(crate) fn diagnose(graph: &Graph, resolver: &Resolver) -> Vec<Diagnostic> {
    let tsconfig = resolver.tsconfig_error().map(|error| {
        let diagnostic =
            Diagnostic::error("source/tsconfig", "").hint("Correct the file, or what it extends.");
        match error {
            ResolveError::Json(json) => {
                let file = json
                    .path
                    .strip_prefix(&graph.package.root)
                    .unwrap_or(&json.path)
                    .to_string_lossy()
                    .into_owned();
                let at = opkit_sdk_schema::Position {
                    line: json.line.max(1) as u32,
                    column: json.column.max(1) as u32,
                };
                Diagnostic { message: format!("cannot read the tsconfig: {}", json.message), ..diagnostic }
                    .at(file, at)
            }
            other => Diagnostic { message: format!("cannot read the tsconfig: {other}"), ..diagnostic }
                .in_file("tsconfig.json"),
        }
    });
    tsconfig.into_iter().chain(graph.diagnostics()).collect()
}

/// Checks a page that opkit builds, and links its scripts.
pub(crate) fn link_page(package: &Arc<Package>, trust: Trust, maps: bool) -> Checked<(Graph, Scripts)> {
    let (graph, resolver) = match load(package, Mode::Production, trust) {
        Ok(loaded) => loaded,
        Err(diagnostic) => return diagnostic.into(),
    };
    let mut diagnostics = diagnose(&graph, &resolver);
    if has_errors(&diagnostics) {
        return Checked::failed(diagnostics);
    }
    let graph = Arc::new(graph);
    let scripts = match link::link(&graph, maps) {
        Ok(scripts) => scripts,
        Err(failures) => return Checked::failed(checks::sorted([diagnostics, failures].concat())),
    };
    let mut graph = Arc::unwrap_or_clone(graph);
    if !scripts.package_files.is_empty() {
        Loader { resolver: &resolver, cache: None, previous: None }
            .add_package_files(&mut graph, &scripts.package_files);
        diagnostics = diagnose(&graph, &resolver);
    }
    Checked::new((graph, scripts), diagnostics)
}

/// Checks the page's sources. For a page that opkit builds, the value is the build.
pub(crate) fn check_page(package: &Arc<Package>, trust: Trust) -> Checked<Site> {
    if !package.has_ui() {
        return Checked::failed(Vec::new());
    }
    if package.manifest.ui.source.is_none() {
        return Checked::failed(checks::served::check(package));
    }
    let Checked { value, mut diagnostics } = link_page(package, trust, false);
    let site = value.and_then(|(graph, scripts)| {
        site::render(&graph, scripts).map_err(|error| diagnostics.push(error)).ok()
    });
    Checked { value: site, diagnostics }
}
