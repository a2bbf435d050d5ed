//! The host, through its HTTP API and its commands.

mod catalog;
mod commands;
mod crashes;
mod installs;
mod lifetime;
mod load;
mod preview;
mod runs;
mod serving;
mod state;
pub mod support;
mod upgrades;
