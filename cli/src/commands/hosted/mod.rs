//! The commands that work through a home's host.

mod catalog;
mod data;
mod install;
mod listing;
mod runs;
mod serve;
mod serving;

use opkit_host::{Client, Home, Result};

use self::serving::block_on;
use crate::output::{Outcome, Terminal};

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
        let is_host = matches!(self, Self::Serve(_));
        block_on(is_host, async {
            match self {
                Self::Serve(command) => command.run(terminal).await,
                Self::Listing(command) => command.run().await,
                Self::Runs(command) => command.run(terminal).await,
                Self::Data(command) => command.run(terminal).await,
                Self::Install(command) => command.run(terminal).await,
                Self::Catalog(command) => command.run(terminal).await,
            }
        })
    }
}

async fn connect() -> Result<Client> {
    Client::connect(Home::from_env()?).await
}
