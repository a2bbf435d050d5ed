//! Everything that the binary prints.

mod excerpt;
mod outcome;
pub mod style;
mod terminal;

pub use outcome::Outcome;
pub use terminal::Terminal;
