//! Runs opkit apps: catalog, instances, runs, models, HTTP and the shell.
//!
//! [`Host`] does the work, [`serve`] puts it on a port, and [`Client`] reaches it from another process.

mod activity;
pub mod api;
mod catalog;
mod client;
mod conversation;
mod db;
mod disk;
mod error;
mod events;
pub mod export;
mod files;
mod grants;
mod home;
mod host;
mod http;
mod https;
mod ids;
mod instance;
pub mod json;
mod links;
mod manage;
mod mcp;
pub mod methods;
pub mod model;
mod outbound;
mod preview;
mod project;
pub mod runner;
mod runs;
pub mod shell;
mod source;
mod store;
mod version;
mod views;

pub use api::{Caller, InstanceInfo, Opened, RegisterOptions, RunLog, Switched};
pub use client::{Client, Events, Hold, Serving, serve_home};
pub use error::{Error, Result};
pub use events::{Filter, Subscription};
#[doc(hidden)]
pub use files::read_beneath;
pub use home::{Config, Home, HostSettings, Installed, PassRecord, Verified};
pub use host::{Host, HostConfig, Mode};
pub use http::{DEFAULT_PORT, Server, serve};

#[doc(hidden)]
pub use https::scope::covers as scope_covers;
pub use preview::UiSource;
pub use runs::RunRef;
pub use source::{Checkout, Source};

const OPKIT_VERSION: &str = env!("CARGO_PKG_VERSION");
