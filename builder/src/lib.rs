//! Checks an app's sources and builds them into a static UI.
//!
//! Each file is compiled by itself into a `unit`; a `graph` of units is loaded from the page's HTML;
//! `checks` judges what they hold. For production the graph is linked (`link`) and written out as a
//! `site`. For development it stays in memory, and only its changes are sent to the page ([`Live`]).
//!
//! Every function here blocks, and none runs the app's code.

mod cache;
mod checks;
mod graph;
mod install;
mod link;
mod live;
mod locate;
mod nesting;
mod output;
mod pack;
mod page;
mod pipeline;
mod position;
mod reach;
mod script;
mod single_file;
mod site;
mod style;
mod text;
mod unit;
mod url;

use std::path::Path;
use std::sync::Arc;

pub use live::{Live, LiveFiles, Update};
pub use locate::{Locate, Location, SourceMaps, Trace};
use opkit_sdk_schema::{Candidate, Checked, Diagnostic, Package, editor, has_errors};
pub use pack::pack;
use pipeline::{check_page, on_compiler_thread};
pub use reach::Trust;
pub use single_file::single_file;
use site::Site;

/// Reports every mistake in the app in `folder`: those that would fail a build, and the type errors
/// that the project's own `tsc` finds.
pub fn check(folder: &Path) -> Checked<Package> {
    check_as(folder, Trust::Author)
}

pub fn check_as(folder: &Path, trust: Trust) -> Checked<Package> {
    let Checked { value, mut diagnostics } = read_and_build(folder, trust);
    let package = value.map(|(package, _)| Arc::unwrap_or_clone(package));
    if let Some(package) = package
        .as_ref()
        .filter(|package| trust == Trust::Author && package.has_ui() && package.manifest.ui.source.is_some())
    {
        // `tsc` would say again, in its own words, what is already known of a line.
        let is_new = |found: &Diagnostic| {
            !diagnostics
                .iter()
                .any(|known| known.is_error() && (&known.file, known.line) == (&found.file, found.line))
        };
        let type_errors: Vec<_> = checks::typescript::check(package).into_iter().filter(is_new).collect();
        diagnostics.extend(type_errors);
    }
    Checked { value: package, diagnostics }
}

/// Checks the app in `folder`, builds `ui.source` into `ui.root`, and takes the package's snapshot.
/// After an error there is no value, and `ui.root` is as it was.
pub fn build(folder: &Path) -> Checked<Candidate> {
    build_as(folder, Trust::Author)
}

pub fn build_as(folder: &Path, trust: Trust) -> Checked<Candidate> {
    let Checked { value, mut diagnostics } = read_and_build(folder, trust);
    let Some((package, site)) = value.filter(|_| !has_errors(&diagnostics)) else {
        return Checked::failed(diagnostics);
    };
    let mut package = Arc::unwrap_or_clone(package);
    let written = site.map_or(Ok(()), |site| {
        output::write(&package, &site).map_err(|error| vec![error])?;
        package.list_again()
    });
    let candidate = written
        .and_then(|()| Candidate::snapshot(&package))
        .map_err(|errors| diagnostics.extend(errors))
        .ok();
    Checked { value: candidate, diagnostics }
}

/// Checks the sources of a page that is served as it is, without `ui.source`.
pub fn check_served_page(package: &Package) -> Vec<Diagnostic> {
    on_compiler_thread(|| checks::served::check(package))
}

fn read_and_build(folder: &Path, trust: Trust) -> Checked<(Arc<Package>, Option<Site>)> {
    let Checked { value, mut diagnostics } = Package::read(folder);
    let Some(package) = value.map(Arc::new) else { return Checked::failed(diagnostics) };
    // Only editors and `tsc` read these files, so a read-only folder can still be checked.
    let _ = editor::write(&package);
    let page = on_compiler_thread(|| check_page(&package, trust));
    diagnostics.extend(page.diagnostics);
    Checked::new((package, page.value), diagnostics)
}
