//! The commands that work through a home's host.

mod catalog;
mod data;
mod install;
mod listing;
mod runs;
mod serve;
mod serving;

use opkit_host::{Client, Home, Result};
use opkit_sdk_schema::Diagnostic;

pub(super) use self::listing::table;
pub(super) use self::runs::{conclude, follow, read_json};
use crate::output::{Outcome, Terminal};
use crate::tasks::{Threads, block_on};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Listing(listing::Command),
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Data(data::Command),
    #[command(flatten)]
    Install(install::Command),
    #[command(flatten)]
    Catalog(catalog::Command),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        let threads = if matches!(self, Self::Serve(_)) { Threads::PerCore } else { Threads::One };
        block_on(threads, async {
            let outcome = match self {
                Self::Serve(command) => command.run(terminal).await,
                Self::Listing(command) => command.run().await,
                Self::Runs(command) => command.run(terminal).await,
                Self::Data(command) => command.run(terminal).await,
                Self::Install(command) => command.run(terminal).await,
                Self::Catalog(command) => command.run(terminal).await,
            };
            outcome.map_err(Diagnostic::from)
        })
    }
}

pub(super) async fn connect() -> Result<Client> {
    Client::connect(Home::from_env()?).await
}
