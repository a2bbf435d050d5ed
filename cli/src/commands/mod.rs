//! The subcommands, grouped by the part of opkit that they drive.

mod author;
pub mod design;
mod dev;
mod hosted;
mod machine;
mod method;
pub mod new;
pub mod verify;

use crate::output::{Outcome, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    New(new::Command),
    #[command(flatten)]
    Author(author::Command),
    #[command(flatten)]
    Dev(dev::Command),
    #[command(flatten)]
    Verify(verify::Command),
    #[command(flatten)]
    Hosted(hosted::Command),
    #[command(flatten)]
    Mcp(crate::mcp::Command),
    /// Write, install and run methods: `.hns` packages, which have no page
    #[command(subcommand, after_help = method::EXAMPLES)]
    Method(method::Command),
    #[command(flatten)]
    Machine(machine::Command),
    /// List, export and import the designs that give apps their look
    #[command(subcommand, after_help = "Example:\n  opkit design import field-atlas my-app")]
    Design(design::Command),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        match self {
            Self::Design(command) => command.run(),
            Self::New(command) => command.run(terminal),
            Self::Author(command) => command.run(terminal),
            Self::Dev(command) => command.run(terminal),
            Self::Verify(command) => command.run(terminal),
            Self::Hosted(command) => command.run(terminal),
            Self::Mcp(command) => command.run(),
            Self::Method(command) => command.run(terminal),
            Self::Machine(command) => command.run(),
        }
    }
}
