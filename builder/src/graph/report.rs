//! The mistakes in a graph.

use opkit_sdk_schema::{Diagnostic, words};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Graph, Key, Node, Role, Unresolved};
use crate::checks::{self, Judge};
use crate::unit::{Finding, Import, ImportKind};
use crate::url::{Url, is_path};

impl Graph {
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let globals = self.nodes.values().flat_map(|node| &node.unit.globals).map(String::as_str).collect();
        let judge = Judge { manifest: &self.package.manifest, globals };
        let mut exports = Exports { graph: self, of_barrels: FxHashMap::default() };
        let mut diagnostics = Vec::new();
        for node in self.nodes.values() {
            if node.key.role != Role::Sdk || node.unit.is_broken() {
                diagnostics
                    .extend(node.unit.findings.iter().filter_map(|finding| judge.judge(finding, &node.name)));
            }
            if node.is_classic() {
                diagnostics.extend(
                    node.unit.imports.iter().map(|import| classic_import(import).at(&node.name, import.at)),
                );
            }
            for (import, edge) in node.unit.imports.iter().zip(&*node.edges) {
                match edge {
                    Ok(target) => diagnostics.extend(
                        exports
                            .missing(import, self.node(target))
                            .map(|found| found.at(&node.name, import.at)),
                    ),
                    Err(Unresolved::Refused(kind)) => {
                        diagnostics.extend(
                            judge.judge(&Finding::new(kind.clone(), import.at), &node.name).map(as_error),
                        );
                    }
                    Err(why) => {
                        diagnostics.push(self.unresolved(node, import, why).at(&node.name, import.at))
                    }
                }
            }
        }
        checks::sorted(diagnostics)
    }

    /// The names of the packages that are imported and cannot be found.
    pub fn missing_packages(&self) -> impl Iterator<Item = &str> {
        let edges = self.nodes.values().flat_map(|node| node.module.unit.imports.iter().zip(&*node.edges));
        edges
            .filter(|(_, edge)| **edge == Err(Unresolved::NotFound))
            .filter_map(|(import, _)| package_name(&import.specifier))
    }

    fn unresolved(&self, importer: &Node, import: &Import, why: &Unresolved) -> Diagnostic {
        let specifier = &import.specifier;
        let cannot = |because: &str| {
            Diagnostic::error("source/unresolved-import", format!("cannot resolve `{specifier}`{because}"))
        };
        match why {
            Unresolved::Remote => checks::remote_import(import),
            Unresolved::Private => Diagnostic::error(
                "source/outside-package",
                format!("`{specifier}` is hidden or outside the package"),
            )
            .hint("Copy the file into the app's folder, if the page is meant to show it."),
            Unresolved::Invalid(reason) => cannot(&format!(": {reason}"))
                .hint("Import one of the entry points that the package documents."),
            _ if crate::link::is_node_builtin(specifier) => {
                cannot(": it is part of Node.js, and the page runs in a browser")
                    .hint("Do that work in a Python operation.")
            }
            _ => match package_name(specifier).filter(|_| !import.kind.is_url()) {
                Some(name) => cannot("").hint(crate::install::advice(&self.package, name)),
                None => cannot("").hint(self.nearest_file(importer, specifier)),
            },
        }
    }

    fn nearest_file(&self, importer: &Node, specifier: &str) -> String {
        if !is_path(specifier) && specifier.starts_with(['@', '~', '#']) {
            return "Check the path, and `compilerOptions.paths` in tsconfig.json.".into();
        }
        let wanted = match Url::parse(specifier) {
            Url::Relative(path) => crate::url::join(&importer.name, &path),
            _ => None,
        };
        checks::missing_file_hint(&importer.name, wanted.as_deref(), &self.package.files)
    }
}

fn as_error(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { severity: opkit_sdk_schema::Severity::Error, ..diagnostic }
}

fn classic_import(import: &Import) -> Diagnostic {
    if Url::parse(&import.specifier) == Url::Remote {
        return checks::remote_import(import);
    }
    Diagnostic::error(
        "source/unresolved-import",
        format!("`{}` is imported by a script that is not bundled", import.specifier),
    )
    .hint("Give the script `type=\"module\"`.")
}

/// `@scope/name` or `name`, if the specifier can name a package.
pub(crate) fn package_name(specifier: &str) -> Option<&str> {
    let segments = if specifier.starts_with('@') { 2 } else { 1 };
    let end = specifier.match_indices('/').nth(segments - 1).map_or(specifier.len(), |(at, _)| at);
    let name = &specifier[..end];
    name.trim_start_matches('@').starts_with(|first: char| first.is_ascii_alphanumeric()).then_some(name)
}

struct Exports<'a> {
    graph: &'a Graph,
    /// What modules with `export *` export; `None` where that cannot be known.
    of_barrels: FxHashMap<&'a Key, Option<FxHashSet<&'a str>>>,
}

impl<'a> Exports<'a> {
    fn missing(&mut self, import: &Import, target: &'a Node) -> Option<Diagnostic> {
        let mut doubtful = import.names.iter().filter(|name| !target.unit.exports.contains(name)).peekable();
        doubtful.peek()?;
        let graph = self.graph;
        let all = self
            .of_barrels
            .entry(&target.module.key)
            .or_insert_with(|| all_exports(graph, target))
            .as_ref()?;
        let name = doubtful.find(|name| !all.contains(name.as_str()))?;
        let mut choices: Vec<&str> = all.iter().copied().collect();
        choices.sort_unstable();
        let hint = match words::nearest(name, choices.iter().copied()) {
            _ if target.key.role == Role::Sheet && choices.is_empty() => {
                "Name the file `*.module.css` for class names, or add `?inline` for its text.".into()
            }
            None if name != "default" && target.name.contains(".ts") => {
                "Export it, or use `import type` or `export type` if it is a type.".into()
            }
            _ => words::suggest(name, choices),
        };
        Some(
            Diagnostic::error(
                "source/missing-export",
                format!("`{}` does not export `{name}`", import.specifier),
            )
            .hint(hint),
        )
    }
}

fn all_exports<'a>(graph: &'a Graph, module: &'a Node) -> Option<FxHashSet<&'a str>> {
    let mut names = FxHashSet::default();
    let mut seen = FxHashSet::from_iter([&module.module.key]);
    let mut pending = vec![module];
    while let Some(node) = pending.pop() {
        let is_unknown = node.is_foreign() || node.unit.is_broken() || node.edges.iter().any(Result::is_err);
        if is_unknown {
            return None;
        }
        let own = node.module.unit.exports.iter().map(String::as_str);
        names.extend(own.filter(|name| *name != "default" || node.key == module.key));
        let reexported =
            node.targets().filter(|(import, key)| import.kind == ImportKind::ExportAll && seen.insert(key));
        pending.extend(reexported.map(|(_, key)| graph.node(key)));
    }
    Some(names)
}
