//! Commands that work on an app's folder and need no host.

use clap::CommandFactory;

use crate::output::{Outcome, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  opkit completions bash > ~/.local/share/bash-completion/completions/opkit"
    )]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self, _terminal: &Terminal) -> Outcome {
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Arguments::command(), "opkit", &mut script);
                let script = String::from_utf8_lossy(&script);
                Outcome::done(&*script).with("script", &script)
            }
        }
    }
}
