//! The imports and exports that a module declares.

use rustc_hash::FxHashMap;
use swc_core::ecma::ast::{
    Decl, ExportSpecifier, Id, Ident, ImportSpecifier, Module, ModuleDecl, ModuleExportName, Str,
};
use swc_core::ecma::utils::find_pat_ids;

use super::Source;
use crate::unit::{Import, ImportKind, Unit};

/// What a local name stands for: an index into the unit's imports, and an export of that module or
/// its namespace object.
pub(super) type Imported = FxHashMap<Id, (usize, Option<String>)>;

pub(super) fn text(literal: &Str) -> String {
    literal.value.to_atom_lossy().to_string()
}

pub(super) fn export_name(name: &ModuleExportName) -> String {
    name.atom().to_string()
}

/// The export that an import specifier asks for; `None` for the namespace.
pub(super) fn imported_name(specifier: &ImportSpecifier) -> Option<String> {
    match specifier {
        ImportSpecifier::Named(named) => {
            Some(named.imported.as_ref().map_or_else(|| named.local.sym.to_string(), export_name))
        }
        ImportSpecifier::Default(_) => Some("default".to_owned()),
        ImportSpecifier::Namespace(_) => None,
    }
}

/// The name that an export specifier gives, and the one it takes; `None` for a namespace.
pub(super) fn exported_names(specifier: &ExportSpecifier) -> (String, Option<String>) {
    match specifier {
        ExportSpecifier::Named(named) => {
            (export_name(named.exported.as_ref().unwrap_or(&named.orig)), Some(export_name(&named.orig)))
        }
        ExportSpecifier::Default(default) => (default.exported.sym.to_string(), Some("default".to_owned())),
        ExportSpecifier::Namespace(namespace) => (export_name(&namespace.name), None),
    }
}

pub(super) fn declared(declaration: &Decl) -> Vec<Ident> {
    match declaration {
        Decl::Class(class) => vec![class.ident.clone()],
        Decl::Fn(function) => vec![function.ident.clone()],
        Decl::Var(variables) => find_pat_ids(&variables.decls),
        _ => Vec::new(),
    }
}

/// Adds one import to the unit for each declaration that names a module, in their order.
pub(super) fn collect(module: &Module, source: &Source, unit: &mut Unit) -> Imported {
    let mut imported = Imported::default();
    let import = |from: &Str, kind| Import::new(text(from), kind, source.position(from.span));
    for declaration in module.body.iter().filter_map(|item| item.as_module_decl()) {
        match declaration {
            ModuleDecl::Import(declaration) => {
                let mut import = import(&declaration.src, ImportKind::Static);
                for specifier in &declaration.specifiers {
                    let name = imported_name(specifier);
                    import.names.extend(name.clone());
                    imported.insert(specifier.local().to_id(), (unit.imports.len(), name));
                }
                unit.imports.push(import);
            }
            ModuleDecl::ExportNamed(export) => {
                let (given, taken): (Vec<_>, Vec<_>) = export.specifiers.iter().map(exported_names).unzip();
                unit.exports.extend(given);
                if let Some(from) = &export.src {
                    let mut import = import(from, ImportKind::Static);
                    import.whole = taken.contains(&None);
                    import.names.extend(taken.into_iter().flatten());
                    unit.imports.push(import);
                }
            }
            ModuleDecl::ExportAll(export) => unit.imports.push(import(&export.src, ImportKind::ExportAll)),
            ModuleDecl::ExportDecl(export) => {
                unit.exports.extend(declared(&export.decl).iter().map(|name| name.sym.to_string()));
            }
            ModuleDecl::ExportDefaultDecl(_) | ModuleDecl::ExportDefaultExpr(_) => {
                unit.exports.push("default".to_owned());
            }
            _ => {}
        }
    }
    imported
}
