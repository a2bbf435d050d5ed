//! The subcommands, grouped by the part of opkit that they drive.

mod author;

use crate::output::{Outcome, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Author(author::Command),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        match self {
            Self::Author(command) => command.run(terminal),
        }
    }
}
