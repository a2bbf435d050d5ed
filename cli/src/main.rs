//! The `opkit` binary: arguments, terminal output and exit status.

mod commands;
mod mcp;
mod memory;
mod output;
mod tasks;

use std::process::ExitCode;

use clap::Parser;
use opkit_sdk_schema::Diagnostic;

use crate::commands::Command;
use crate::output::{Outcome, Terminal};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Scaffolds, checks, builds, verifies and serves small applications
#[derive(Parser)]
#[command(
    name = "opkit",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  opkit new notes        Write an app into ./notes
  opkit dev notes        Open it, and reload as you edit
  opkit register notes   Try to break it, and install it if it holds
  opkit serve            Open the launcher

Exit status: 0 done, 1 the app or request is at fault, 2 wrong usage, 3 the machine lacks something"
)]
struct Arguments {
    /// Print JSON on stdout, for scripts and agents
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // Before the first allocation, which would take some.
    memory::use_huge_pages(false);
    match Arguments::try_parse() {
        Ok(Arguments { json, command }) => {
            memory::use_huge_pages(!matches!(command, Command::Hosted(_)));
            let terminal = Terminal::new(json);
            terminal.finish(command.run(&terminal))
        }
        Err(error) if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            let text = error.render().to_string();
            let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let usage = Diagnostic::error("usage/arguments", message).hint("See `opkit --help`.");
            Terminal::new(true).finish(Outcome::from(usage))
        }
        Err(error) => error.exit(),
    }
}
