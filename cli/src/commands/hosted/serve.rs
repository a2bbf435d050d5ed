//! Starting and stopping hosts.

use std::future::pending;
use std::path::PathBuf;

use axum::Router;
use opkit_host::{Client, Home, Host, HostConfig, Mode, Result, Serving, serve, serve_home};
use opkit_sdk_schema::{Candidate, Diagnostic};

use super::serving::{announce, app_page, stopped};
use crate::memory;
use crate::output::{Outcome, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Open the launcher, with every registered app
    #[command(after_help = "\
Examples:
  opkit serve
  opkit serve --app local.notes
  opkit serve --port 0 --no-open --json")]
    Serve(Serve),
    /// End the home's host; its live runs become interrupted
    #[command(after_help = "Example:\n  opkit stop")]
    Stop,
    /// The host process that other commands start
    #[command(hide = true)]
    Host(HostProcess),
}

#[derive(clap::Args)]
pub struct Serve {
    /// The port on 127.0.0.1; 0 picks a free one [default: 7420, if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Show this app alone
    #[arg(long, value_name = "ID")]
    app: Option<String>,
    /// The project to open that app on
    #[arg(long, value_name = "DIR", requires = "app")]
    project: Option<PathBuf>,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

#[derive(clap::Args)]
pub struct HostProcess {
    #[arg(long, value_name = "DIR")]
    home: PathBuf,
    /// Serve this unverified package, until stdin closes
    #[arg(long, value_name = "DIR")]
    preview: Option<PathBuf>,
    /// The digest of the previewed folder, which then is not read in full
    #[arg(long, requires = "preview")]
    digest: Option<String>,
    /// Run the previewed backend unconfined
    #[arg(long, requires = "preview")]
    trust: bool,
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
}

impl Command {
    pub async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        match self {
            Self::Serve(command) => command.run(terminal).await,
            Self::Host(command) => command.run(terminal).await,
            Self::Stop => {
                let stopped = Client::stop(&Home::from_env()?).await?;
                Ok(Outcome::done(if stopped { "Stopped the host." } else { "No host is running." })
                    .with("stopped", stopped))
            }
        }
    }
}

impl Serve {
    async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        memory::keep_returning();
        let project = self.project.map(|path| std::path::absolute(&path).unwrap_or(path));
        let serving = serve_home(Home::from_env()?, self.port).await?;
        let page = match (&self.app, &serving) {
            (None, _) => "/".to_owned(),
            (Some(id), Serving::Here(host, _)) => {
                app_page(id, host.open_instance(id, project.as_deref()).await)?
            }
            (Some(id), Serving::Elsewhere { client, .. }) => {
                app_page(id, client.open(id, project.as_deref()).await)?
            }
        };
        match serving {
            Serving::Here(_, server) => {
                announce(terminal, &server, &page, !self.no_open);
                server.run_until(pending::<()>()).await;
            }
            Serving::Elsewhere { endpoint, hold, has_other_settings, .. } => {
                announce(terminal, &endpoint, &page, !self.no_open);
                if has_other_settings {
                    let warning = Diagnostic::warning(
                        "host/other-settings",
                        "this home's host was already running, with other settings",
                    )
                    .hint("To use this shell's model and configuration, run `opkit stop` and serve again.");
                    terminal.event(&serde_json::json!({ "event": "diagnostics", "diagnostics": [warning] }));
                    terminal.diagnostics(None, &[warning]);
                }
                tokio::select! {
                    () = hold.ended() => {}
                    _ = tokio::signal::ctrl_c() => {}
                }
            }
        }
        Ok(stopped(terminal))
    }
}

impl HostProcess {
    async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        let mode = if self.preview.is_some() { Mode::Verify } else { Mode::Detached };
        let host = Host::open(HostConfig { home: Home::at(&self.home)?, mode, trusted: self.trust }).await?;
        let Some(folder) = self.preview else {
            memory::keep_returning();
            serve(host, self.port, Router::new()).await?.run_until(pending::<()>()).await;
            return Ok(Outcome::streamed());
        };
        match self.digest {
            Some(digest) => host.preview_written(&folder, &digest).await?,
            None => match Candidate::read(&folder).into_result() {
                Ok((candidate, _)) => host.preview(candidate).await?,
                Err(diagnostics) => return Ok(Outcome::from(diagnostics).about(&folder)),
            },
        }
        let server = serve(host, self.port, Router::new()).await?;
        announce(&Terminal::new(true), &server, "/", false);
        server.run_until(tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink())).await;
        Ok(stopped(terminal))
    }
}
