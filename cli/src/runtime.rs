//! `opkit-runtime`: the host alone, which `opkit export` puts beside an app.

mod memory;
#[allow(dead_code, reason = "`opkit` uses the rest")]
mod output;
#[path = "commands/hosted/serving.rs"]
mod serving;
#[allow(dead_code, reason = "`opkit` uses the rest")]
mod tasks;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use opkit_host::{Result, export};
use opkit_sdk_schema::Diagnostic;

use crate::output::{Outcome, Terminal};
use crate::tasks::{Threads, block_on};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Serves the exported app that it lies beside
#[derive(Parser)]
#[command(name = "opkit-runtime", version, max_term_width = 100)]
struct Arguments {
    /// The port on 127.0.0.1; 0 picks a free one [default: 7420, if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The project, for an app that works on one
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Where the app's data is kept [default: data, beside this program]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Let the backend run unconfined
    #[arg(long)]
    trust: bool,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
    /// Print a line of JSON for each event
    #[arg(long)]
    json: bool,
}

async fn run(arguments: Arguments, terminal: &Terminal) -> Result<Outcome> {
    memory::keep_returning();
    let program = std::env::current_exe().unwrap_or_default();
    let folder = program.parent().unwrap_or(&program);
    let project = arguments.project.map(|path| std::path::absolute(&path).unwrap_or(path));
    let (host, server, id) =
        export::serve(folder, arguments.data.as_deref(), arguments.port, arguments.trust).await?;
    let page = serving::app_page(&id, host.open_instance(&id, project.as_deref()).await)?;
    serving::announce(terminal, &server, &page, !arguments.no_open);
    server.run_until(std::future::pending::<()>()).await;
    Ok(serving::stopped(terminal))
}

fn main() -> ExitCode {
    memory::use_huge_pages(false);
    let arguments = Arguments::parse();
    let terminal = Terminal::new(arguments.json);
    terminal.finish(block_on(Threads::PerCore, async {
        run(arguments, &terminal).await.map_err(Diagnostic::from)
    }))
}
