//! Plays scenarios and faults against a real host in a real browser.

pub mod browser;
mod scratch;
