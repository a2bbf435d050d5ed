//! The form that modules take in development, where each must be replaceable in a running page.
//!
//! A module becomes a generator function for `web/registry.js`. Its first step declares the exports,
//! so that modules in a cycle see each other's functions; its second runs the body. Imported names
//! are read from namespace objects at each use, which keeps them live.

use swc_core::common::util::take::Take;
use swc_core::common::{DUMMY_SP, Span};
use swc_core::ecma::ast::{
    ClassDecl, DefaultDecl, ExportSpecifier, Expr, FnDecl, Ident, IdentName, Module, ModuleDecl,
    ModuleExportName, ModuleItem, ObjectLit, Stmt, VarDeclKind, YieldExpr,
};
use swc_core::ecma::utils::{ExprFactory, is_valid_prop_ident, private_ident};

use super::bindings::{declared, exported_names};
use super::rewrite::key_value;
use super::{Goal, Source};
use crate::unit::{Mode, Unit};

const HANDLE: &str = "__module";

pub(super) fn is_registered(source: &Source) -> bool {
    source.options.mode == Some(Mode::Development) && source.options.goal == Goal::Module
}

/// The line that opens a module's function.
pub(super) fn header(unit: &Unit, awaits: bool) -> String {
    let namespaces: String = (0..unit.imports.len()).map(|index| format!(", __import{index}")).collect();
    let keyword = if awaits { "async function" } else { "function" };
    format!("{keyword}* ({HANDLE}, $RefreshReg$, $RefreshSig${namespaces}) {{")
}

/// A member of the handle that the registry passes to the module.
pub(super) fn member(source: &Source, name: &str) -> Expr {
    let handle = Ident::new(HANDLE.into(), DUMMY_SP, source.global_scope());
    handle.make_member(IdentName::new(name.into(), DUMMY_SP)).into()
}

/// An export of the unit's import at `index`, or its namespace.
pub(super) fn reference(source: &Source, index: usize, export: Option<&str>, span: Span) -> Expr {
    let namespace = Ident::new(format!("__import{index}").into(), span, source.global_scope());
    match export {
        Some(name) if is_valid_prop_ident(name) => {
            namespace.make_member(IdentName::new(name.into(), span)).into()
        }
        Some(name) => namespace.computed_member(Expr::from(name)).into(),
        None => namespace.into(),
    }
}

/// Replaces `import` and `export` declarations, counting imports as `bindings::collect` does.
pub(super) fn replace_declarations(module: &mut Module, source: &Source) {
    let mut exports: Vec<(String, Expr)> = Vec::new();
    let mut prologue: Vec<Stmt> = Vec::new();
    let mut body: Vec<Stmt> = Vec::new();
    let mut index = 0;
    let call =
        |name, argument: Expr| member(source, name).as_call(DUMMY_SP, vec![argument.as_arg()]).into_stmt();
    for item in module.body.take() {
        let declaration = match item {
            ModuleItem::ModuleDecl(declaration) => declaration,
            ModuleItem::Stmt(statement) => {
                body.push(statement);
                continue;
            }
        };
        match declaration {
            ModuleDecl::Import(_) => index += 1,
            ModuleDecl::ExportAll(_) => {
                prologue.push(call("exportAll", reference(source, index, None, DUMMY_SP)));
                index += 1;
            }
            ModuleDecl::ExportNamed(export) if export.src.is_some() => {
                for (given, taken) in export.specifiers.iter().map(exported_names) {
                    exports.push((given, reference(source, index, taken.as_deref(), DUMMY_SP)));
                }
                index += 1;
            }
            ModuleDecl::ExportNamed(export) => {
                for specifier in &export.specifiers {
                    if let ExportSpecifier::Named(named) = specifier
                        && let ModuleExportName::Ident(local) = &named.orig
                    {
                        exports.push((exported_names(specifier).0, local.clone().into()));
                    }
                }
            }
            ModuleDecl::ExportDecl(export) => {
                exports.extend(
                    declared(&export.decl).into_iter().map(|name| (name.sym.to_string(), name.into())),
                );
                body.push(export.decl.into());
            }
            ModuleDecl::ExportDefaultDecl(export) => {
                let named = |name: Option<Ident>| name.unwrap_or_else(|| private_ident!("_default"));
                let (ident, statement) = match export.decl {
                    DefaultDecl::Fn(function) => {
                        let ident = named(function.ident);
                        (ident.clone(), FnDecl { ident, declare: false, function: function.function }.into())
                    }
                    DefaultDecl::Class(class) => {
                        let ident = named(class.ident);
                        (ident.clone(), ClassDecl { ident, declare: false, class: class.class }.into())
                    }
                    DefaultDecl::TsInterfaceDecl(_) => continue,
                };
                exports.push(("default".into(), ident.into()));
                body.push(statement);
            }
            ModuleDecl::ExportDefaultExpr(export) => {
                let ident = private_ident!("_default");
                body.push(export.expr.into_var_decl(VarDeclKind::Const, ident.clone().into()).into());
                exports.push(("default".into(), ident.into()));
            }
            _ => {}
        }
    }
    let getter =
        |(name, value): (String, Expr)| key_value(&name, value.into_lazy_arrow(Vec::new()).into()).into();
    let getters = ObjectLit { span: DUMMY_SP, props: exports.into_iter().map(getter).collect() };
    prologue.push(call("export", getters.into()));
    prologue.push(YieldExpr { span: DUMMY_SP, arg: None, delegate: false }.into_stmt());
    module.body = prologue.into_iter().chain(body).map(ModuleItem::Stmt).collect();
}
