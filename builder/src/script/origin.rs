//! Names what an expression refers to, through the aliases that a script gives it.

use rustc_hash::FxHashMap;
use swc_core::common::SyntaxContext;
use swc_core::ecma::ast::{
    BinaryOp, Expr, Id, ImportDecl, Lit, MemberExpr, MemberProp, ObjectPatProp, OptChainBase, Pat, PropName,
};

use super::bindings::{imported_name, text};

/// Origins are dotted paths from the global object, such as `document.cookie`. The global object is
/// the empty path, the SDK's exports are under `sdk`, and the host's bridge is `openprogramApp`.
pub(super) struct Origins {
    global_scope: SyntaxContext,
    aliases: FxHashMap<Id, String>,
}

/// No API that the checks know lies deeper than this.
const DEEPEST: usize = 4;

impl Origins {
    pub fn new(global_scope: SyntaxContext) -> Self {
        Self { global_scope, aliases: FxHashMap::default() }
    }

    pub fn import(&mut self, declaration: &ImportDecl) {
        if !matches!(declaration.src.value.as_str(), Some("@opkit/sdk" | "@opkit/sdk/react")) {
            return;
        }
        for specifier in &declaration.specifiers {
            let origin =
                imported_name(specifier).map_or_else(|| "sdk".to_owned(), |name| child("sdk", &name));
            self.aliases.insert(specifier.local().to_id(), origin);
        }
    }

    /// Notes `const api = window.openprogramApp` and `const { run } = api`.
    pub fn declare(&mut self, pattern: &Pat, value: &Expr) {
        if let Some(origin) = self.of(value) {
            self.bind(pattern, origin);
        }
    }

    fn bind(&mut self, pattern: &Pat, origin: String) {
        match pattern {
            Pat::Ident(name) => self.alias(name.to_id(), origin),
            Pat::Object(object) => {
                for property in &object.props {
                    match property {
                        ObjectPatProp::Assign(short) => {
                            self.alias(short.key.to_id(), child(&origin, &short.key.sym))
                        }
                        ObjectPatProp::KeyValue(pair) => {
                            if let PropName::Ident(key) = &pair.key {
                                self.bind(&pair.value, child(&origin, &key.sym));
                            }
                        }
                        ObjectPatProp::Rest(_) => {}
                    }
                }
            }
            _ => {}
        }
    }

    pub fn alias(&mut self, name: Id, origin: String) {
        let first = origin.split('.').next().unwrap_or_default();
        if matches!(first, "" | "sdk" | "openprogramApp" | "app") {
            self.aliases.insert(name, origin);
        }
    }

    pub fn of(&self, expression: &Expr) -> Option<String> {
        self.within(expression, DEEPEST)
    }

    pub fn of_member(&self, member: &MemberExpr) -> Option<String> {
        Some(child(&self.of(&member.obj)?, property(member)?))
    }

    fn within(&self, expression: &Expr, depth: usize) -> Option<String> {
        let member = |member: &MemberExpr| {
            Some(child(&self.within(&member.obj, depth.checked_sub(1)?)?, property(member)?))
        };
        match bare(expression) {
            Expr::Ident(name) => match self.aliases.get(&name.to_id()) {
                Some(origin) => Some(origin.clone()),
                None => (name.ctxt == self.global_scope).then(|| child("", &name.sym)),
            },
            Expr::Member(access) => member(access),
            Expr::OptChain(chain) => match &*chain.base {
                OptChainBase::Member(access) => member(access),
                OptChainBase::Call(_) => None,
            },
            Expr::Bin(either) if matches!(either.op, BinaryOp::LogicalOr | BinaryOp::NullishCoalescing) => {
                self.within(&either.left, depth.checked_sub(1)?)
            }
            _ => None,
        }
    }
}

fn child(parent: &str, name: &str) -> String {
    match (parent, name) {
        ("", "window" | "globalThis" | "self") => String::new(),
        ("", _) => name.to_owned(),
        ("sdk", "bridge") => "openprogramApp".to_owned(),
        ("sdk", "app") => "app".to_owned(),
        _ => format!("{parent}.{name}"),
    }
}

/// An expression without the parentheses, type assertions and `(0, …)` around it.
pub(super) fn bare(mut expression: &Expr) -> &Expr {
    loop {
        expression = match expression {
            Expr::Paren(inner) => &inner.expr,
            Expr::TsAs(inner) => &inner.expr,
            Expr::TsNonNull(inner) => &inner.expr,
            Expr::TsSatisfies(inner) => &inner.expr,
            Expr::TsConstAssertion(inner) => &inner.expr,
            Expr::TsTypeAssertion(inner) => &inner.expr,
            Expr::Seq(sequence) if sequence.exprs.len() == 2 && sequence.exprs[0].is_lit() => {
                &sequence.exprs[1]
            }
            _ => return expression,
        };
    }
}

/// The name in `a.name` or `a["name"]`.
pub(super) fn property(member: &MemberExpr) -> Option<&str> {
    match &member.prop {
        MemberProp::Ident(name) => Some(&name.sym),
        MemberProp::Computed(computed) => match &*computed.expr {
            Expr::Lit(Lit::Str(name)) => name.value.as_str(),
            _ => None,
        },
        MemberProp::PrivateName(_) => None,
    }
}

/// The value of a string that is written out in full.
pub(super) fn literal(expression: &Expr) -> Option<String> {
    match bare(expression) {
        Expr::Tpl(template) if !template.exprs.is_empty() => None,
        whole @ (Expr::Lit(_) | Expr::Tpl(_)) => beginning(whole),
        _ => None,
    }
}

/// As much of a string's beginning as is written out.
pub(super) fn beginning(expression: &Expr) -> Option<String> {
    match bare(expression) {
        Expr::Lit(Lit::Str(string)) => Some(text(string)),
        Expr::Tpl(template) => Some(template.quasis.first()?.cooked.as_ref()?.to_atom_lossy().to_string()),
        Expr::Bin(sum) if sum.op == BinaryOp::Add => beginning(&sum.left),
        _ => None,
    }
}
