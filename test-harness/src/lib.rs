//! Plays scenarios and faults against a real host in a real browser.
//!
//! [`verify`] records each scenario's [`clean`] run on a [`stage`], lets the [`suites`] derive cases
//! from it, and plays those. What they share is in [`judge`] (rules) and [`world`] (comparing data).
#![allow(rustdoc::private_intra_doc_links)]

pub mod browser;
mod chance;
mod clean;
mod discover;
mod finding;
mod judge;
mod lanes;
mod options;
pub mod peers;
mod plot;
pub mod provider;
pub mod relay;
pub mod report;
mod scratch;
mod screenshot;
mod selection;
mod stage;
mod suites;
mod verify;
mod world;

pub use options::{Earlier, Options, RealInstance, StackTracer, TracedStack};
pub use report::Report;
pub use screenshot::{Picture, Pose, screenshot};
pub use selection::{Globs, Selection, Shard, suite_names};
pub use verify::{Event, verify};
