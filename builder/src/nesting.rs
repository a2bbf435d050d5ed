//! Refuses code that nests so deeply that a compiler would overflow its stack.

use swc_core::ecma::ast::{Expr, Program, Stmt, TsType};
use swc_core::ecma::visit::{Visit, VisitWith};

use crate::position::{Position, START};
use crate::unit::{Finding, Kind};

/// Of brackets, and of expressions and statements: `a + b + c` is two deep.
const DEEPEST: usize = 10_000;
/// Enough for that depth, even unoptimised. Untouched pages cost nothing.
pub(crate) const STACK_BYTES: usize = 256 << 20;

fn too_deep(at: Position) -> Finding {
    let message = format!("this code nests past the limit of {DEEPEST} levels");
    Finding::new(Kind::Unsupported(message, "Split it up, or keep data in a JSON file.".into()), at)
}

/// For before parsing, which recurses into each bracket.
pub(crate) fn check_brackets(text: &str) -> Result<(), Finding> {
    let mut open = 0_usize;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' if open == DEEPEST => return Err(too_deep(Position::of(text, offset))),
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            // These mark a string of binary data, whose brackets mean nothing.
            b'\\' | 0..=8 => open = 0,
            _ => {}
        }
    }
    Ok(())
}

/// For after parsing, which reads a chain such as `a + b + c` in a loop and gives a tree as deep as it is long.
pub(crate) fn check_tree(program: Program) -> Result<Program, Finding> {
    let mut depth = Depth::default();
    program.visit_with(&mut depth);
    if !depth.is_past_limit {
        return Ok(program);
    }
    // Dropping it would recurse too.
    std::mem::forget(program);
    Err(too_deep(START))
}

#[derive(Default)]
struct Depth {
    open: usize,
    is_past_limit: bool,
}

impl Depth {
    fn enter(&mut self, node: &impl VisitWith<Self>) {
        self.is_past_limit |= self.open == DEEPEST;
        if !self.is_past_limit {
            self.open += 1;
            node.visit_children_with(self);
            self.open -= 1;
        }
    }
}

impl Visit for Depth {
    fn visit_expr(&mut self, node: &Expr) {
        self.enter(node);
    }

    fn visit_stmt(&mut self, node: &Stmt) {
        self.enter(node);
    }

    fn visit_ts_type(&mut self, node: &TsType) {
        self.enter(node);
    }
}
