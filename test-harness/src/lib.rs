//! Plays scenarios and faults against a real host in a real browser.

pub mod browser;
pub mod provider;
pub mod relay;
mod scratch;
