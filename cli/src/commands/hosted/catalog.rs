//! Changing what the catalog holds.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use opkit_host::api::{ApplicationChange, Rollback};
use opkit_host::{Client, Error, Result};
use opkit_sdk_schema::words::count;

use super::connect;
use super::listing::capability_names;
use crate::output::{Outcome, Terminal, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Go back to the version that the active one replaced
    #[command(after_help = "Example:\n  opkit rollback local.notes --restore-data")]
    Rollback {
        id: String,
        /// Across a dataSchema: bring back the data from before the migration, and keep today's aside
        #[arg(long)]
        restore_data: bool,
        /// Another of the versions that `opkit info` lists
        #[arg(long, value_name = "DIGEST")]
        to: Option<String>,
    },
    /// Turn a disabled app on again
    #[command(after_help = "Example:\n  opkit enable local.notes")]
    Enable { id: String },
    /// Turn an app off: cancel its runs and close its views
    #[command(after_help = "Example:\n  opkit disable local.notes")]
    Disable { id: String },
    /// Change how an app appears in the launcher
    #[command(
        after_help = "Examples:\n  opkit launcher local.notes --rename Ideas --first\n  opkit launcher local.notes --hide"
    )]
    Launcher(Appearance),
    /// Remove an app, and keep its data for a reinstall
    #[command(
        after_help = "Examples:\n  opkit uninstall local.notes\n  opkit uninstall local.notes --purge --yes"
    )]
    Uninstall {
        id: String,
        /// Delete its data too, after asking
        #[arg(long)]
        purge: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Follow a project folder that moved, so that apps keep their data for it
    #[command(after_help = "Example:\n  opkit rebind ~/thesis ~/archive/thesis")]
    Rebind { old_path: PathBuf, new_path: PathBuf },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Appearance {
    id: String,
    /// Give it another name; an empty one brings the manifest's back
    #[arg(long, value_name = "TITLE", group = "change")]
    rename: Option<String>,
    /// Leave it out of the launcher
    #[arg(long, group = "change", conflicts_with = "show")]
    hide: bool,
    /// Show it again
    #[arg(long, group = "change")]
    show: bool,
    /// Move it to the front
    #[arg(long, group = "change")]
    first: bool,
}

impl Command {
    pub async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        let client = connect().await?;
        let change = async |id: &str, change: ApplicationChange, done: &str| {
            let application = client.change(id, change).await?;
            Ok(Outcome::done(format!("{} {id}.", style::good(done))).with("application", application))
        };
        match self {
            Self::Rollback { id, restore_data, to } => {
                rollback(&client, &id, Rollback { digest: to, restore_data }).await
            }
            Self::Enable { id } => {
                change(&id, ApplicationChange { enabled: Some(true), ..Default::default() }, "Enabled").await
            }
            Self::Disable { id } => {
                change(&id, ApplicationChange { enabled: Some(false), ..Default::default() }, "Disabled")
                    .await
            }
            Self::Launcher(Appearance { id, rename, hide, show, first }) => {
                if first {
                    client.reorder(std::slice::from_ref(&id)).await?;
                }
                let hidden = (hide || show).then_some(hide);
                change(&id, ApplicationChange { title: rename, hidden, enabled: None }, "Changed").await
            }
            Self::Uninstall { id, purge, yes } => {
                if purge && !yes {
                    confirm_purge(terminal, &id, client.application(&id).await?.instances.len())?;
                }
                client.uninstall(&id, purge).await?;
                let data = match purge {
                    true => "Its data is deleted.".into(),
                    false => format!(
                        "Its data is kept; {} deletes it.",
                        style::link(format!("opkit uninstall {id} --purge"))
                    ),
                };
                Ok(Outcome::done(format!("{} {id}. {data}", style::good("Uninstalled")))
                    .with("purged", purge))
            }
            Self::Rebind { old_path, new_path } => {
                let instances = client.rebind(&old_path, &new_path).await?;
                let lines = instances.iter().map(|moved| {
                    format!(
                        "{} {} to {}\n",
                        style::good("Rebound"),
                        moved.application_id,
                        style::plain(moved.project.display())
                    )
                });
                Ok(Outcome::done(lines.collect::<String>()).with("instances", instances))
            }
        }
    }
}

async fn rollback(client: &Client, id: &str, request: Rollback) -> Result<Outcome> {
    let restore_data = request.restore_data;
    let switched = client.rollback(id, request).await?;
    let app = &switched.application;
    let mut text = format!(
        "{} {id} to {} ({})",
        style::good("Rolled back"),
        style::plain(&app.version),
        style::short_digest(&app.digest)
    );
    if switched.migrated > 0 {
        let verb = if restore_data { "Restored" } else { "Migrated" };
        let kept = style::link(format!("opkit state {id} --kept"));
        let _ = write!(
            text,
            "\n{verb} the data of {}; {kept} shows what was set aside.",
            count(switched.migrated, "instance")
        );
    }
    if !switched.added_capabilities.is_empty() {
        let _ =
            write!(text, "\nThis version may also use {}.", capability_names(&switched.added_capabilities));
    }
    Ok(Outcome::done(text)
        .with("digest", &app.digest)
        .with("application", app)
        .with("migrated", switched.migrated))
}

fn confirm_purge(terminal: &Terminal, id: &str, instances: usize) -> Result<()> {
    terminal.note(format_args!(
        "This deletes all that {id} has stored, in {}, for good. Go on? [y/N]",
        count(instances, "instance")
    ));
    let (sender, reply) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    // A script's answer is already in the pipe, or will never come.
    let is_asking = std::io::stdin().is_terminal() && !terminal.is_json();
    let reply = reply.recv_timeout(if is_asking { Duration::MAX } else { Duration::from_secs(2) });
    match reply.ok().flatten().and_then(|line| line.ok()).unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new("not-confirmed", "the purge was not confirmed, so nothing was changed")
            .hint("Answer y, or pass --yes.")),
    }
}
