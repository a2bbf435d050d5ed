//! Commands about this machine rather than an app.

mod doctor;

use clap::CommandFactory;

use crate::output::Outcome;
use crate::tasks::{Threads, block_on};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what this machine has and lacks, and how to mend it
    #[command(after_help = "Example:\n  opkit doctor")]
    Doctor,
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  opkit completions bash > ~/.local/share/bash-completion/completions/opkit"
    )]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Doctor => block_on(Threads::One, doctor::examine()),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Arguments::command(), "opkit", &mut script);
                let script = String::from_utf8_lossy(&script);
                Outcome::done(&*script).with("script", &script)
            }
        }
    }
}
