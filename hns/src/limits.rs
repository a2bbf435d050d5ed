//! What a package may hold. What a run may spend is in [`Budgets`](crate::Budgets).

/// Of one file, and of the entry and the functions together.
pub const SOURCE_BYTES: usize = 256 * 1024;
pub const SYNTAX_NESTING: usize = 128;
/// Of forms within one body.
pub const EXPRESSION_DEPTH: usize = 32;
/// Expressions in one body, with its calls inlined.
pub const NODES: usize = 4096;
pub const FIELDS: usize = 256;
pub const FUNCTIONS: usize = 128;
pub const CALL_DEPTH: usize = 32;
pub const BRANCHES: usize = 32;

// The format sets none of the following, but a few bindings can double a type or value many times over.

pub const TYPE_DEPTH: usize = 128;
/// Of a type that is inferred, or described to the model.
pub const TYPE_PARTS: usize = 4096;
/// Of a type that is described to the model.
pub const RESULT_TYPE_DEPTH: usize = 32;
pub const VALUE_DEPTH: usize = 128;
pub const VALUE_BYTES: usize = 16 * 1024 * 1024;
