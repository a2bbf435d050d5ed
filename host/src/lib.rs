//! Runs opkit apps: catalog, instances, runs, models, HTTP and the shell.

pub mod shell;
