//! Runs opkit apps: catalog, instances, runs, models, HTTP and the shell.

pub mod model;
pub mod runner;
pub mod shell;
