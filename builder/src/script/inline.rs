//! Rewrites a finished script so that it needs no file beside it.

use swc_core::ecma::ast::{ArrayLit, Callee, Expr, ImportDecl, Program};
use swc_core::ecma::visit::{VisitMut, VisitMutWith};

use super::origin::{beginning, literal, property};

/// Stands for the page's address, which may be one that no URL can be relative to.
pub(crate) const EMBEDDED_BASE: &str = "https://embedded.invalid/page/";

/// What a string that may name a file becomes; `true` when it is relative to the script.
pub(crate) type Inliner<'a> = &'a mut dyn FnMut(&str, bool) -> Option<String>;

pub(super) fn inline(program: &mut Program, inliner: Inliner) {
    program.visit_mut_with(&mut Files(inliner));
}

struct Files<'a>(Inliner<'a>);

impl VisitMut for Files<'_> {
    fn visit_mut_import_decl(&mut self, _: &mut ImportDecl) {}

    fn visit_mut_expr(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Call(call) if call.callee.is_import() => return,
            // Vite's list of the files to preload for a lazy chunk; they are all in the page by now.
            Expr::Call(call) if matches!(&call.callee, Callee::Expr(callee) if callee.is_ident_ref_to("__vite__mapDeps")) =>
            {
                *expression = ArrayLit::default().into();
                return;
            }
            Expr::New(new) if new.callee.is_ident_ref_to("URL") => {
                if let Some(arguments) = new.args.as_mut().filter(|arguments| arguments.len() == 2)
                    && let Some(base) = arguments[1].expr.as_member()
                    && let Some(path) = literal(&arguments[0].expr)
                    && let Some(inlined) =
                        self.0(&path, base.obj.is_meta_prop() && property(base) == Some("url"))
                {
                    *arguments[0].expr = inlined.into();
                    arguments.truncate(1);
                    return;
                }
            }
            Expr::Member(member)
                if member.obj.is_ident_ref_to("document") && property(member) == Some("baseURI") =>
            {
                *expression = EMBEDDED_BASE.into();
                return;
            }
            Expr::Lit(_) | Expr::Tpl(_) => {
                if let Some(inlined) = literal(expression).and_then(|text| self.0(&text, false)) {
                    *expression = inlined.into();
                    return;
                }
                // The start of a path that is computed.
                if let Some(start) = beginning(expression).filter(|_| expression.is_tpl()) {
                    self.0(&start, false);
                }
            }
            _ => {}
        }
        expression.visit_mut_children_with(self);
    }
}
