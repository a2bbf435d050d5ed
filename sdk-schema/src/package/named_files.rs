//! Checks that the files which a manifest names are in the package.

use std::path::Path;

use crate::json::{JsonFile, pointer};
use crate::manifest::is_within;
use crate::manifest::rules::python_module;
use crate::{Diagnostic, Manifest, Severity, Ui, words};

pub(super) fn check(file: &mut JsonFile<'_>, manifest: &Manifest, root: &Path, files: &[String]) {
    let absence = |path: &str, ending: &str, otherwise: &str| {
        let is_built = |file: &str| manifest.ui.source.is_some() && is_within(file, &manifest.ui.root);
        let alike = files.iter().map(String::as_str).filter(|file| file.ends_with(ending) && !is_built(file));
        let same_name =
            alike.clone().find(|candidate| candidate.rsplit('/').next() == path.rsplit('/').next());
        match same_name.or_else(|| words::nearest(path, alike)) {
            _ if root.join(path).is_file() => {
                "The file exists, but is left out of the package: see .gitignore.".into()
            }
            Some(nearest) => format!("The package has `{nearest}`. Is that the one?"),
            None => otherwise.to_owned(),
        }
    };
    let entry = manifest.ui.source_entry();
    if has_sound_paths(&manifest.ui) && !contains(files, &entry) {
        let ending = format!("/{entry}");
        let hint = match files.iter().find_map(|path| path.strip_suffix(&ending)) {
            // With no `ui`, the usual mistake of a manifest that is written from nothing.
            Some(folder) if manifest.ui.source.is_none() && manifest.ui.root == "." => format!(
                r#"To build the page in `{folder}`, set "ui": {{"source": "{folder}", "root": "{folder}/dist"}}. To serve it as it is, set "ui": {{"root": "{folder}"}}."#
            ),
            _ => absence(
                &entry,
                ".html",
                "Create it or correct `ui`. If another tool builds the page, run that first.",
            ),
        };
        let finding =
            Diagnostic::error("manifest/missing-file", format!("the page `{entry}` is not in the package"));
        file.report("/ui/entry", finding.hint(hint));
    }

    let Some(backend) = &manifest.backend else { return };
    let migrations = backend
        .migrations
        .iter()
        .map(|(schema, function)| (pointer("/backend/migrations", schema), function));
    for (at, reference) in [("/backend/entry".to_owned(), &backend.entry)].into_iter().chain(migrations) {
        let Some(module) = python_module(reference) else { continue };
        let stem = module.replace('.', "/");
        let path = format!("{stem}.py");
        if !contains(files, &path) && !contains(files, &format!("{stem}/__init__.py")) {
            // A dependency could provide the module.
            let severity = if backend.dependencies.is_empty() { Severity::Error } else { Severity::Warning };
            let finding = Diagnostic::new(
                severity,
                "manifest/missing-file",
                format!("the module `{module}` is not in the package"),
            );
            file.report(&at, finding.hint(absence(&path, ".py", &format!("Create `{path}`."))));
        }
    }
}

pub(super) fn has_sound_paths(ui: &Ui) -> bool {
    !ui.root.is_empty() && !ui.entry.is_empty() && ui.source.as_deref() != Some("")
}

pub(super) fn contains(sorted_files: &[String], path: &str) -> bool {
    sorted_files.binary_search_by(|file| file.as_str().cmp(path)).is_ok()
}
