//! Finds the imports inside expressions, and rewrites what a browser would not understand.

use swc_core::common::util::take::Take;
use swc_core::common::{DUMMY_SP, Span, Spanned};
use swc_core::ecma::ast::{
    ArrowExpr, AwaitExpr, CallExpr, Callee, ExportNamedSpecifier, Expr, ForOfStmt, Function, Ident,
    IdentName, ImportDecl, ImportDefaultSpecifier, KeyValueProp, MetaPropKind, ModuleExportName, NewExpr,
    ObjectLit, Program, Prop, PropName, TaggedTpl,
};
use swc_core::ecma::utils::{ExprFactory, IntoIndirectCall, private_ident};
use swc_core::ecma::visit::{VisitMut, VisitMutWith};

use super::bindings::{self, Imported};
use super::origin::{bare, beginning, literal, property};
use super::registry::{self, is_registered};
use super::{Goal, Source, glob};
use crate::text::extension;
use crate::unit::{Finding, Import, ImportKind, Kind, Mode, Unit};
use crate::url::Url;

/// Returns whether the module awaits at its top level.
pub(super) fn rewrite(program: &mut Program, source: &Source, unit: &mut Unit) -> bool {
    let mut imported = Imported::default();
    if let Program::Module(module) = program {
        imported = bindings::collect(module, source, unit);
        if is_registered(source) {
            registry::replace_declarations(module, source);
        }
    }
    let mut rewriter = Rewriter { source, unit, imported, added: Vec::new(), depth: 0, awaits: false };
    program.visit_mut_with(&mut rewriter);
    if let Program::Module(module) = program {
        module.body.extend(rewriter.added.into_iter().map(Into::into));
    }
    rewriter.awaits
}

struct Rewriter<'a> {
    source: &'a Source<'a>,
    unit: &'a mut Unit,
    imported: Imported,
    added: Vec<ImportDecl>,
    /// How many functions enclose the node.
    depth: usize,
    awaits: bool,
}

impl Rewriter<'_> {
    fn note(&mut self, kind: Kind, span: Span) {
        self.unit.findings.push(Finding::new(kind, self.source.position(span)));
    }

    /// The mode, for a file whose imports the builder resolves.
    fn bundled(&self) -> Option<Mode> {
        self.source.options.mode.filter(|_| self.source.options.goal == Goal::Module)
    }

    /// Adds an import, and returns an expression for its default export.
    fn import_default(&mut self, specifier: String, span: Span) -> Expr {
        let mut import = Import::new(&specifier, ImportKind::Static, self.source.position(span));
        import.names.push("default".into());
        self.unit.imports.push(import);
        if is_registered(self.source) {
            return registry::reference(self.source, self.unit.imports.len() - 1, Some("default"), span);
        }
        let local = private_ident!("imported");
        let specifiers = vec![ImportDefaultSpecifier { span: DUMMY_SP, local: local.clone() }.into()];
        self.added.push(ImportDecl { specifiers, src: Box::new(specifier.into()), ..ImportDecl::dummy() });
        local.into()
    }

    /// The value of `import.meta.env`, its members and the like.
    fn constant(&mut self, expression: &Expr, mode: Mode) -> Option<Expr> {
        let is_development = mode == Mode::Development;
        let mode_name = if is_development { "development" } else { "production" };
        let env = || -> [(&str, Expr); 5] {
            [
                ("DEV", is_development.into()),
                ("PROD", (!is_development).into()),
                ("SSR", false.into()),
                ("MODE", mode_name.into()),
                ("BASE_URL", "./".into()),
            ]
        };
        let member = expression.as_member()?;
        let name = property(member)?;
        if is_import_meta(&member.obj) {
            let entry = |(name, value): (&str, Expr)| key_value(name, value).into();
            return match name {
                "env" => Some(ObjectLit { span: DUMMY_SP, props: env().map(entry).into() }.into()),
                "hot" if !is_development => Some(*Expr::undefined(member.span)),
                _ => None,
            };
        }
        let owner = bare(&member.obj).as_member().filter(|owner| property(owner) == Some("env"))?;
        if is_import_meta(&owner.obj) {
            let known = env().into_iter().find(|(known, _)| *known == name);
            if known.is_none() {
                self.note(Kind::UnknownEnv(name.to_owned()), member.span);
            }
            return Some(known.map_or_else(|| *Expr::undefined(member.span), |(_, value)| value));
        }
        (name == "NODE_ENV" && self.is_global(&owner.obj, "process")).then(|| mode_name.into())
    }

    fn is_global(&self, expression: &Expr, name: &str) -> bool {
        expression
            .as_ident()
            .is_some_and(|ident| ident.sym == name && ident.ctxt == self.source.global_scope())
    }

    /// Handles `import(…)` and `import.meta.glob(…)`, and returns what replaces the call, if anything.
    fn import_call(&mut self, call: &mut CallExpr) -> Option<Expr> {
        if let Callee::Expr(callee) = &call.callee {
            let member = callee.as_member().filter(|member| is_import_meta(&member.obj))?;
            self.bundled().filter(|_| property(member) == Some("glob"))?;
            return match glob::from_arguments(&call.args) {
                Ok(glob) => Some(self.import_default(glob.specifier(), call.span)),
                Err(kind) => {
                    self.note(kind, call.span);
                    None
                }
            };
        }
        let argument = &mut call.args.first_mut().filter(|_| call.callee.is_import())?.expr;
        if let Some(specifier) = literal(argument) {
            self.unit.imports.push(Import::new(
                specifier,
                ImportKind::Lazy,
                self.source.position(argument.span()),
            ));
            if is_registered(self.source) {
                let index = (self.unit.imports.len() - 1) as f64;
                return Some(
                    registry::member(self.source, "import").as_call(call.span, vec![index.as_arg()]),
                );
            }
            if self.bundled().is_some() {
                // Attributes such as `with { type: "json" }` do not describe the chunk that is loaded.
                call.args.truncate(1);
            }
        } else if let Some(url) = beginning(argument).filter(|url| Url::parse(url) == Url::Remote) {
            self.unit.imports.push(Import::new(url, ImportKind::Lazy, self.source.position(argument.span())));
        } else if let Some(glob) = self.bundled().and_then(|_| glob::from_template(argument)) {
            argument.visit_mut_with(self);
            let load = self.import_default(glob.specifier(), call.span);
            return Some(load.as_call(call.span, vec![argument.take().as_arg()]));
        } else if self.bundled().is_some() {
            self.note(Kind::ComputedImport, call.span);
        }
        None
    }

    /// Makes `new URL("./logo.png", import.meta.url)` name the file that the build writes.
    fn asset_url(&mut self, new: &mut NewExpr) -> Option<()> {
        let [path, base] = new.args.as_deref_mut().filter(|_| self.is_global(&new.callee, "URL"))? else {
            return None;
        };
        base.expr
            .as_member()
            .filter(|member| is_import_meta(&member.obj) && property(member) == Some("url"))?;
        let Url::Relative(file) = Url::parse(&literal(&path.expr)?) else { return None };
        if extension(&file).is_empty() {
            return None;
        }
        *path.expr = self.import_default(format!("./{file}?url"), path.expr.span());
        let document = Ident::new("document".into(), DUMMY_SP, self.source.global_scope());
        *base.expr = document.make_member(IdentName::new("baseURI".into(), DUMMY_SP)).into();
        Some(())
    }

    /// Notes that an imported name is used by itself, and returns what replaces it, if anything.
    fn reference(&mut self, name: &Ident) -> Option<Expr> {
        let (index, export) = self.imported.get(&name.to_id())?;
        self.unit.imports[*index].whole |= export.is_none();
        is_registered(self.source)
            .then(|| registry::reference(self.source, *index, export.as_deref(), name.span))
    }

    /// Notes `namespace.member`, so that the rest of that module can be left out.
    fn namespace_member(&mut self, expression: &Expr) -> Option<()> {
        let member = expression.as_member().filter(|_| !is_registered(self.source))?;
        let (index, None) = self.imported.get(&member.obj.as_ident()?.to_id())? else { return None };
        self.unit.imports[*index].members.push(property(member)?.to_owned());
        Some(())
    }

    fn becomes_member(&self, expression: &Expr) -> bool {
        is_registered(self.source)
            && expression.as_ident().is_some_and(|name| self.imported.contains_key(&name.to_id()))
    }
}

fn is_import_meta(expression: &Expr) -> bool {
    bare(expression).as_meta_prop().is_some_and(|meta| meta.kind == MetaPropKind::ImportMeta)
}

pub(super) fn key_value(name: &str, value: Expr) -> Prop {
    KeyValueProp { key: PropName::Str(name.into()), value: Box::new(value) }.into()
}

impl VisitMut for Rewriter<'_> {
    fn visit_mut_expr(&mut self, expression: &mut Expr) {
        if self.namespace_member(expression).is_some() {
            return;
        }
        let replacement = match expression {
            Expr::Ident(name) => self.reference(name),
            Expr::Member(_) => self.source.options.mode.and_then(|mode| self.constant(expression, mode)),
            Expr::Call(call) => self.import_call(call),
            Expr::MetaProp(meta) if meta.kind == MetaPropKind::ImportMeta && is_registered(self.source) => {
                Some(registry::member(self.source, "meta"))
            }
            Expr::New(new) if self.bundled().is_some() => {
                self.asset_url(new);
                None
            }
            _ => None,
        };
        match replacement {
            Some(replacement) => *expression = replacement,
            None => expression.visit_mut_children_with(self),
        }
    }

    // An imported function is called without `this`, even once it is a member of a namespace.
    fn visit_mut_callee(&mut self, callee: &mut Callee) {
        if callee.as_expr().is_some_and(|function| self.becomes_member(function)) {
            *callee = callee.take().into_indirect();
        }
        callee.visit_mut_children_with(self);
    }

    fn visit_mut_tagged_tpl(&mut self, template: &mut TaggedTpl) {
        if self.becomes_member(&template.tag) {
            *template = template.take().into_indirect();
        }
        template.visit_mut_children_with(self);
    }

    fn visit_mut_prop(&mut self, property: &mut Prop) {
        let Prop::Shorthand(name) = property else { return property.visit_mut_children_with(self) };
        if let Some(value) = self.reference(name) {
            *property = key_value(&name.sym, value);
        }
    }

    fn visit_mut_export_named_specifier(&mut self, specifier: &mut ExportNamedSpecifier) {
        if let ModuleExportName::Ident(name) = &specifier.orig {
            self.reference(name);
        }
    }

    fn visit_mut_import_decl(&mut self, import: &mut ImportDecl) {
        import.with = None;
    }

    fn visit_mut_function(&mut self, function: &mut Function) {
        self.depth += 1;
        function.visit_mut_children_with(self);
        self.depth -= 1;
    }

    fn visit_mut_arrow_expr(&mut self, arrow: &mut ArrowExpr) {
        self.depth += 1;
        arrow.visit_mut_children_with(self);
        self.depth -= 1;
    }

    fn visit_mut_await_expr(&mut self, waiting: &mut AwaitExpr) {
        self.awaits |= self.depth == 0;
        waiting.visit_mut_children_with(self);
    }

    fn visit_mut_for_of_stmt(&mut self, each: &mut ForOfStmt) {
        self.awaits |= each.is_await && self.depth == 0;
        each.visit_mut_children_with(self);
    }
}
