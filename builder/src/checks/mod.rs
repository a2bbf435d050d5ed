//! Turns what was seen in the sources into diagnostics.

mod judge;
pub(crate) mod served;
pub(crate) mod typescript;

pub(crate) use judge::Judge;
use opkit_sdk_schema::{Diagnostic, words};

use crate::unit::{Import, ImportKind};
use crate::url::relative;

/// In the order of files and lines, with each said once. A warning that recurs in a file says
/// nothing new the second time.
pub(crate) fn sorted(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort_by(|a, b| {
        (&a.file, a.line, a.column, &a.message).cmp(&(&b.file, b.line, b.column, &b.message))
    });
    diagnostics.dedup();
    let mut said = rustc_hash::FxHashSet::default();
    diagnostics.retain(|found| found.is_error() || said.insert((found.file.clone(), found.message.clone())));
    diagnostics
}

pub(crate) fn remote_import(import: &Import) -> Diagnostic {
    let url = words::shorten(&import.specifier, 100);
    let hint = match import.kind {
        ImportKind::Url => "Save the file in the app's folder, and name it by a relative path.",
        _ => {
            "Save the file in the app's folder; or, with `ui.source`, install the package and import it by name."
        }
    };
    Diagnostic::error(
        "source/remote-import",
        format!("the page cannot load `{url}`: it may only load its own files"),
    )
    .hint(hint)
}

/// Suggests the file among `files` that `wanted` most likely misspells.
pub(crate) fn missing_file_hint(importer: &str, wanted: Option<&str>, files: &[String]) -> String {
    let nearest = wanted.and_then(|wanted| {
        let (folder, name) = wanted.rsplit_once('/').unwrap_or(("", wanted));
        let siblings = files
            .iter()
            .map(|file| file.rsplit_once('/').unwrap_or(("", file)))
            .filter(|(parent, _)| *parent == folder);
        let stems = siblings
            .map(|(_, file)| if name.contains('.') { file } else { file.split('.').next().unwrap_or(file) });
        words::nearest(name, stems)
            .map(|nearest| format!("{}{nearest}", &wanted[..wanted.len() - name.len()]))
    });
    match nearest.filter(|nearest| Some(nearest.as_str()) != wanted) {
        Some(nearest) => format!("Did you mean `{}`?", relative(importer, &nearest)),
        None => "Create the file, or correct the path.".into(),
    }
}
