//! Checks a page that is served as it is, by following what a browser would load.

use opkit_sdk_schema::{Diagnostic, Package, Severity, manifest};
use rustc_hash::FxHashSet;

use super::Judge;
use super::judge::absolute_url;
use crate::page::{Content, Page};
use crate::script::{self, Dialect, Goal};
use crate::style;
use crate::text::{decode, extension};
use crate::unit::{Import, ImportKind, Unit};
use crate::url::{Url, is_path, join};

pub(crate) fn check(package: &Package) -> Vec<Diagnostic> {
    let entry = &package.manifest.ui.entry;
    let html = match read(package, entry) {
        Ok(html) => html,
        Err(diagnostic) => return vec![diagnostic],
    };
    let page = Page::parse(html.as_bytes());
    let mut units = vec![(entry.clone(), Unit { findings: page.findings.clone(), ..Unit::default() })];
    for part in &page.parts {
        match &part.content {
            Content::File(import) => units[0].1.imports.push(import.clone()),
            Content::Script(goal, _) => {
                units.push((entry.clone(), part.place(inspect(&part.text_in_place(), entry, Some(*goal)))))
            }
            Content::Style(_) => units.push((entry.clone(), inspect(&part.text_in_place(), entry, None))),
        }
    }

    let name = |path: &str| manifest::join(&package.manifest.ui.root, path);
    let (mut diagnostics, mut seen, mut next) = (Vec::new(), FxHashSet::default(), 0);
    while let Some((path, unit)) = units.get(next) {
        let mut found = Vec::new();
        for import in &unit.imports {
            match follow(package, &page, path, import) {
                Err(diagnostic) => diagnostics.push(diagnostic.at(name(path), import.at)),
                Ok(target)
                    if import.kind == ImportKind::Url
                        || extension(&target) == "json"
                        || !seen.insert(target.clone()) => {}
                Ok(target) => match read(package, &target) {
                    Ok(text) => {
                        found.push((target.clone(), inspect(&text, &target, goal(&import.kind, &target))))
                    }
                    Err(diagnostic) => diagnostics.push(diagnostic),
                },
            }
        }
        units.extend(found);
        next += 1;
    }

    let globals = units.iter().flat_map(|(_, unit)| &unit.globals).map(String::as_str).collect();
    let judge = Judge { manifest: &package.manifest, globals };
    for (path, unit) in &units {
        diagnostics.extend(unit.findings.iter().filter_map(|finding| judge.judge(finding, &name(path))));
    }
    super::sorted(diagnostics)
}

fn read(package: &Package, path: &str) -> Result<String, Diagnostic> {
    Ok(decode(&package.read_file(&manifest::join(&package.manifest.ui.root, path))?).into_owned())
}

/// How the target of an import is loaded; `None` for a sheet.
fn goal(kind: &ImportKind, target: &str) -> Option<Goal> {
    match kind {
        ImportKind::ClassicScript => Some(Goal::Classic),
        ImportKind::Sheet(_) => None,
        _ if extension(target) == "css" => None,
        _ => Some(Goal::Module),
    }
}

fn inspect(text: &str, name: &str, goal: Option<Goal>) -> Unit {
    match goal {
        Some(goal) => {
            script::compile(text, script::Options { name, goal, mode: None, dialect: &Dialect::default() })
        }
        None => style::compile(text, name, false).unit,
    }
}

/// The path under `ui.root` that an import in the file at `importer` loads.
fn follow(package: &Package, page: &Page, importer: &str, import: &Import) -> Result<String, Diagnostic> {
    const NEEDS_BUILD: &str = "Move the page into a folder such as `web`, and set `\"ui\": {\"source\": \"web\", \"root\": \"web/dist\"}`: opkit then builds it.";
    let manifest = &package.manifest;
    let mapped = page.mapped(&import.specifier).filter(|_| !import.kind.is_url());
    let (from, url) = mapped.as_ref().map_or((importer, &import.specifier), |url| (&manifest.ui.entry, url));
    let path = match Url::parse(url) {
        Url::Remote | Url::Other => {
            return Err(super::remote_import(&Import { specifier: url.clone(), ..import.clone() }));
        }
        Url::Absolute(_) => return Err(absolute_url(url, severity(page, import))),
        Url::Relative(_) if !import.kind.is_url() && !is_path(url) => {
            let message = format!("a browser cannot resolve `{url}`, and this page is not built");
            return Err(Diagnostic::error("source/unresolved-import", message).hint(NEEDS_BUILD));
        }
        Url::Relative(path) => join(from, &path),
    };
    let packaged = path.as_deref().and_then(|path| manifest.ui_path(path));
    let (Some(path), true) = (path, packaged.as_ref().is_some_and(|packaged| package.contains(packaged)))
    else {
        let importer = manifest::join(&manifest.ui.root, from);
        let hint = match &packaged {
            None => "Only files under `ui.root` are served, and never Python, the manifest or hidden files."
                .into(),
            Some(packaged) if package.root.join(packaged).is_file() => {
                "The file is left out of the package: see .gitignore.".into()
            }
            Some(packaged) => super::missing_file_hint(&importer, Some(packaged), &package.files),
        };
        return Err(Diagnostic::new(
            severity(page, import),
            "source/missing-file",
            format!("`{url}` is not among the page's files"),
        )
        .hint(hint));
    };
    if import.kind != ImportKind::Url && matches!(extension(&path).as_str(), "ts" | "tsx" | "jsx" | "mts") {
        return Err(Diagnostic::error(
            "source/needs-build",
            format!("a browser cannot run `{url}` as it is"),
        )
        .hint(NEEDS_BUILD));
    }
    Ok(path)
}

/// A frame never loads its icon, and a `url()` in a sheet loads only if its rule applies.
fn severity(page: &Page, import: &Import) -> Severity {
    let is_shown = |part: &crate::page::Part| part.at == import.at && page.tags[part.tag].name != "link";
    if import.kind != ImportKind::Url || page.parts.iter().any(is_shown) {
        Severity::Error
    } else {
        Severity::Warning
    }
}
