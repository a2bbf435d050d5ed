//! `config.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroU16;

use serde::Deserialize;

use super::Home;
use crate::error::Doing;
use crate::mcp::McpServer;
use crate::model::ModelConfig;
use crate::runner::RunLimits;
use crate::{Error, Result};

const WEEK_S: f64 = 7.0 * 86_400.0;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub new: NewSettings,
    pub host: HostSettings,
    pub model: ModelConfig,
    pub limits: RunLimits,
    pub methods: opkit_hns::Budgets,
    pub mcp: BTreeMap<String, McpServer>,
}

/// The `[host]` table.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    /// How many runs of one instance work at once; the rest wait their turn.
    pub parallel_runs: NonZeroU16,
    /// How long a host that a command started stays without views, runs or requests.
    pub idle_s: f64,
    /// How long a grant lasts.
    pub grant_s: f64,
    /// How long a link that was handed to an agent works.
    pub link_s: f64,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            parallel_runs: const { NonZeroU16::new(16).unwrap() },
            idle_s: 10.0,
            grant_s: WEEK_S,
            link_s: WEEK_S,
        }
    }
}

/// The `[new]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewSettings {
    /// The design of new apps: a built-in one's name, or a file relative to the home.
    pub design: Option<String>,
}

impl Home {
    pub fn config(&self) -> Result<Config> {
        let path = self.config_file();
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.doing("read", &path)?,
        };
        toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = opkit_sdk_schema::Position::of(&text, start).line;
            Error::new("config/invalid", format!("{}:{line}: {}", path.display(), error.message()))
                .hint("Correct that line, or remove it to get the default.")
        })
    }
}
