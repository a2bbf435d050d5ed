//! Commands about this machine rather than an app.

use clap::CommandFactory;

use crate::output::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  opkit completions bash > ~/.local/share/bash-completion/completions/opkit"
    )]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Outcome {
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
