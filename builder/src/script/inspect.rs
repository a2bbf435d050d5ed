//! Walks a script as it was written, and notes what the checks need to know.

use swc_core::common::{Span, Spanned};
use swc_core::ecma::ast::{
    AssignExpr, AssignTarget, BinExpr, BinaryOp, CallExpr, Callee, Decorator, Expr, ExprOrSpread,
    JSXAttrName, JSXAttrOrSpread, JSXAttrValue, JSXElementName, JSXOpeningElement, ModuleDecl, ModuleItem,
    NewExpr, OptCall, Program, SimpleAssignTarget, Stmt, TryStmt, TsType, UnaryExpr, UnaryOp, VarDeclarator,
};
use swc_core::ecma::visit::{Visit, VisitWith};

use super::bindings::{declared, text};
use super::origin::{Origins, bare, beginning, literal, property};
use super::{Source, calls};
use crate::unit::{Finding, Kind, Unit};

/// Nobody writes longer lines by hand.
const LONGEST_WRITTEN_LINE: usize = 500;
/// Findings past this many in one file help nobody.
const MOST_FINDINGS: usize = 1000;
/// On a line, or the one above it, this silences the line's findings.
const SILENCER: &str = "opkit-ignore";

pub(super) fn inspect(program: &Program, source: &Source) -> Unit {
    let mut inspector = Inspector {
        source,
        origins: Origins::new(source.global_scope()),
        unit: Unit::default(),
        guarded: false,
        uses_commonjs: false,
    };
    // A function may use an alias that is declared below it.
    let mut has_module_syntax = false;
    match program {
        Program::Module(module) => {
            for item in &module.body {
                has_module_syntax |= item.is_module_decl();
                match item {
                    ModuleItem::ModuleDecl(ModuleDecl::Import(import)) => inspector.origins.import(import),
                    ModuleItem::Stmt(statement) => inspector.declare(statement),
                    ModuleItem::ModuleDecl(_) => {}
                }
            }
        }
        Program::Script(script) => {
            for statement in &script.body {
                inspector.declare(statement);
                let names = statement.as_decl().map(declared).unwrap_or_default();
                inspector.unit.globals.extend(names.iter().map(|name| name.sym.to_string()));
            }
        }
    }
    program.visit_with(&mut inspector);
    inspector.unit.commonjs = inspector.uses_commonjs && !has_module_syntax && program.is_module();
    inspector.unit
}

struct Inspector<'a> {
    source: &'a Source<'a>,
    origins: Origins,
    unit: Unit,
    guarded: bool,
    uses_commonjs: bool,
}

impl Inspector<'_> {
    fn declare(&mut self, statement: &Stmt) {
        let variables = statement.as_decl().and_then(|declaration| declaration.as_var());
        for variable in variables.iter().flat_map(|variables| &variables.decls) {
            if let Some(value) = &variable.init {
                self.origins.declare(&variable.name, value);
            }
        }
    }

    fn note(&mut self, kind: Kind, span: Span) {
        if self.unit.findings.len() >= MOST_FINDINGS {
            return;
        }
        let at = self.source.position(span);
        let line = |number| self.source.lines.line(number);
        let minified = line(at.line).len() > LONGEST_WRITTEN_LINE;
        if minified || !line(at.line).contains(SILENCER) && !line(at.line - 1).contains(SILENCER) {
            self.unit.findings.push(Finding { kind, at, guarded: self.guarded, minified });
        }
    }

    fn guard(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.guarded, true);
        visit(self);
        self.guarded = outer;
    }

    fn call(&mut self, callee: &Expr, arguments: &[ExprOrSpread], span: Span) {
        let origin = self.origins.of(callee);
        let argument = |index: usize| arguments.get(index).map(|argument| &*argument.expr);
        match origin.as_deref() {
            Some("require") => self.uses_commonjs = true,
            // How libraries reach the global object in engines older than `globalThis`.
            Some("Function")
                if argument(0).and_then(literal).is_some_and(|body| body.starts_with("return this")) =>
            {
                return;
            }
            Some("Object.defineProperty" | "Object.assign")
                if argument(0).and_then(|target| self.origins.of(target)).as_deref() == Some("") =>
            {
                self.unit.globals.push(argument(1).and_then(literal).unwrap_or_default());
            }
            _ => {}
        }
        if let Some((kind, at_argument)) = origin.and_then(|origin| calls::call(&origin, arguments)) {
            return self.note(kind, if at_argument { arguments[0].span() } else { span });
        }
        let member = match bare(callee) {
            Expr::OptChain(chain) => chain.base.as_member(),
            other => other.as_member(),
        };
        if let Some(member) = member
            && let Some(kind) = property(member).and_then(|name| calls::method(name, arguments))
        {
            self.note(kind, member.prop.span());
        }
    }
}

impl Visit for Inspector<'_> {
    fn visit_ts_type(&mut self, _: &TsType) {}

    fn visit_decorator(&mut self, decorator: &Decorator) {
        let hint =
            "Call the function directly, or build with another tool and serve its output through `ui.root`.";
        self.note(Kind::Unsupported("decorators are not supported".into(), hint.into()), decorator.span);
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        if let Some(value) = &variable.init {
            self.origins.declare(&variable.name, value);
        }
        variable.visit_children_with(self);
    }

    fn visit_try_stmt(&mut self, attempt: &TryStmt) {
        match attempt.handler {
            Some(_) => self.guard(|inspector| attempt.block.visit_with(inspector)),
            None => attempt.block.visit_with(self),
        }
        attempt.handler.visit_with(self);
        attempt.finalizer.visit_with(self);
    }

    fn visit_bin_expr(&mut self, binary: &BinExpr) {
        binary.left.visit_with(self);
        match binary.op {
            BinaryOp::LogicalOr | BinaryOp::NullishCoalescing => {
                self.guard(|inspector| binary.right.visit_with(inspector))
            }
            _ => binary.right.visit_with(self),
        }
    }

    fn visit_unary_expr(&mut self, unary: &UnaryExpr) {
        match unary.op {
            UnaryOp::TypeOf => self.guard(|inspector| unary.arg.visit_with(inspector)),
            _ => unary.arg.visit_with(self),
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        let name = match expression {
            Expr::Ident(name) => Some(&*name.sym),
            Expr::Member(member) => property(member),
            _ => None,
        };
        // Most expressions are settled by their last name alone.
        if name.is_some_and(|name| name == "cookie" || name == "exports" || calls::read(name).is_some())
            && let Some(origin) = self.origins.of(expression)
        {
            self.uses_commonjs |= matches!(origin.as_str(), "exports" | "module.exports");
            if let Some(kind) = calls::read(&origin) {
                return self.note(kind, expression.span());
            }
        }
        expression.visit_children_with(self);
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        if let Callee::Expr(callee) = &call.callee {
            self.call(callee, &call.args, call.span);
        }
        call.visit_children_with(self);
    }

    fn visit_opt_call(&mut self, call: &OptCall) {
        self.call(&call.callee, &call.args, call.span);
        call.visit_children_with(self);
    }

    fn visit_new_expr(&mut self, new: &NewExpr) {
        self.call(&new.callee, new.args.as_deref().unwrap_or_default(), new.span);
        new.visit_children_with(self);
    }

    fn visit_assign_expr(&mut self, assignment: &AssignExpr) {
        match &assignment.left {
            AssignTarget::Simple(SimpleAssignTarget::Ident(name)) => {
                if let Some(origin) = self.origins.of(&assignment.right) {
                    self.origins.alias(name.to_id(), origin);
                }
            }
            AssignTarget::Simple(SimpleAssignTarget::Member(member)) => {
                let kind = match self.origins.of_member(member) {
                    Some(origin) if origin == "document.cookie" => calls::read(&origin),
                    Some(origin) if origin == "module.exports" => {
                        self.uses_commonjs = true;
                        None
                    }
                    Some(origin) if !origin.contains('.') => {
                        if !origin.starts_with("on") && origin != "location" {
                            self.unit.globals.push(origin);
                        }
                        None
                    }
                    _ => match property(member) {
                        Some("onsubmit") => Some(Kind::FormSubmit),
                        Some("download")
                            if !bare(&assignment.right).is_arrow()
                                && !bare(&assignment.right).is_fn_expr() =>
                        {
                            Some(Kind::Download)
                        }
                        Some("src") => beginning(&assignment.right).and_then(|url| calls::request(&url)),
                        _ => None,
                    },
                };
                if let Some(kind) = kind {
                    self.note(kind, member.span);
                }
            }
            _ => {}
        }
        assignment.visit_children_with(self);
    }

    fn visit_jsx_opening_element(&mut self, element: &JSXOpeningElement) {
        if let JSXElementName::Ident(tag) = &element.name {
            for attribute in &element.attrs {
                let JSXAttrOrSpread::JSXAttr(attribute) = attribute else { continue };
                let JSXAttrName::Ident(name) = &attribute.name else { continue };
                let kind = match (&*tag.sym, &*name.sym, &attribute.value) {
                    ("a", "download", _) => Some(Kind::Download),
                    ("iframe", "src", _) => Some(Kind::Frame("iframe".into())),
                    (
                        "img" | "video" | "audio" | "source" | "script",
                        "src",
                        Some(JSXAttrValue::Str(url)),
                    ) => calls::request(&text(url)),
                    _ => None,
                };
                if let Some(kind) = kind {
                    self.note(kind, attribute.span);
                }
            }
        }
        element.visit_children_with(self);
    }
}
