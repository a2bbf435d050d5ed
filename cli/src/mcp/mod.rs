//! `opkit mcp`: the tools with which an agent writes, verifies, registers and uses apps.
//!
//! A [`tool::Tool`] is a definition and a function. Only [`protocol`] knows how they travel.

mod authoring;
mod findings;
mod hints;
mod inbound;
mod methods;
mod protocol;
mod server;
mod tool;
mod using;
mod views;

use std::path::PathBuf;

use opkit_host::{Client, Home};

use self::server::Server;
use crate::commands::new::templates::GUIDE;
use crate::output::Outcome;
use crate::tasks::{Threads, block_on};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve agents over MCP, on stdin and stdout
    #[command(after_help = "Example, in a client's configuration:\n  \
        { \"command\": \"opkit\", \"args\": [\"mcp\", \"--drafts\", \"/home/me/apps\"] }")]
    Mcp {
        /// The one folder that agents may write apps in [default: drafts, in the home]
        #[arg(long, value_name = "DIR", env = "OPKIT_DRAFTS")]
        drafts: Option<PathBuf>,
        /// A folder that apps written by agents may use as a project, with all below it
        #[arg(long, value_name = "DIR")]
        projects: Vec<PathBuf>,
    },
    /// Print the manual for writing an app that passes
    #[command(after_help = "Example:\n  opkit guide > AGENTS.md")]
    Guide,
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Guide => Outcome::done(GUIDE).with("guide", GUIDE),
            Self::Mcp { drafts, projects } => block_on(Threads::PerCore, async {
                let server = Server::new(Home::from_env()?, drafts, &projects)?;
                // Now or never: once this server follows the catalog, the host counts as busy.
                // A host in trouble is reported by the first tool that needs it.
                let _ = Client::dismiss_outdated_host(&server.home).await;
                protocol::serve(server).await.map(|()| Outcome::streamed())
            }),
        }
    }
}
