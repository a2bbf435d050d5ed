//! `opkit method …`: `.hns` packages.

mod author;
mod installed;
mod run;

use opkit_sdk_schema::Diagnostic;

use crate::output::{Outcome, Terminal};
use crate::tasks::{Threads, block_on};

pub const EXAMPLES: &str = "\
Examples:
  opkit method install examples/file-review.hns
  opkit method run file-review@1.0.0 --project . --allow-tool read";

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Author(author::Command),
    #[command(flatten)]
    Installed(installed::Command),
    /// Run an installed method, until it ends or asks
    #[command(after_help = "\
Examples:
  opkit method run file-review@1.0.0 --project . --allow-tool read
  opkit method run file-review --allow-tool read --function findings --input '{\"path\": \"NOTES.md\"}'")]
    Run(run::Arguments),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        match self {
            Self::Author(command) => command.run(),
            Self::Installed(command) => {
                block_on(Threads::One, async { command.run().await.map_err(Diagnostic::from) })
            }
            Self::Run(arguments) => {
                block_on(Threads::One, async { arguments.run(terminal).await.map_err(Diagnostic::from) })
            }
        }
    }
}

/// The project when none is named: the working folder, unless that is opkit's own.
fn working_folder() -> Option<std::path::PathBuf> {
    let home = opkit_host::Home::from_env().ok()?.root().canonicalize().ok()?;
    std::env::current_dir().ok().filter(|folder| !folder.starts_with(home))
}
