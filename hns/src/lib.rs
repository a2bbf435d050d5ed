//! Morphz's `.hns` packages and their language, Yao.
//!
//! [`Sources`] are a package's files, a [`Package`] is their forms with a hash, and a [`Method`] is a
//! package that has been checked and can run. Tools and the model are reached through an [`Environment`].

mod check;
mod effects;
mod eval;
mod expr;
pub mod limits;
mod method;
mod package;
mod problem;
pub mod syntax;
mod types;
mod value;

pub use check::ToolSchemas;
pub use eval::{Budgets, Environment, Failure, FailureClass, Inference};
pub use method::{Export, Invocation, Method};
pub use package::{Manifest, Package, Sources};
