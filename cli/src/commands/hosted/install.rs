//! Bringing an app in from its source, and sending one out with a runtime.

use std::path::{Path, PathBuf};

use clap::{FromArgMatches, Subcommand};
use opkit_host::{Checkout, Error, Home, Result, Source, export};

use super::connect;
use crate::commands::verify;
use crate::output::{Outcome, Terminal, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Verify and register an app from a folder or a git URL
    #[command(after_help = "\
Examples:
  opkit install https://example.org/team/reader.git
  opkit install 'https://example.org/team/apps.git#v2.0:reader'")]
    Install {
        /// A folder, or URL[#BRANCH_OR_TAG[:FOLDER]]
        source: String,
        /// Take over the id, and its data, from another source
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Install an app again from where it came
    #[command(after_help = "Example:\n  opkit update local.notes")]
    Update {
        id: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Write a folder that runs an app on a machine without opkit
    #[command(after_help = "Example:\n  opkit export local.notes --out notes-app && notes-app/run")]
    Export {
        id: String,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Consent {
    /// Waive the verification cases that match
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Let the backend run unconfined
    #[arg(long)]
    trust: bool,
}

impl Command {
    pub async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        let home = Home::from_env()?;
        let (source, id, consent, replace) = match self {
            Self::Export { id, out } => return export(&home, &id, &out),
            Self::Install { source, replace, consent } => match Source::parse(&source) {
                Source::Folder(path) => {
                    (std::path::absolute(&path).unwrap_or(path).display().to_string(), None, consent, replace)
                }
                Source::Git { .. } => (source, None, consent, replace),
            },
            Self::Update { id, consent } => {
                (connect().await?.application(&id).await?.application.source, Some(id), consent, false)
            }
        };
        let spinner = terminal.progress(format!("Fetching {}", style::plain(&source)));
        let checkout = Source::fetch(&source, &home).await?;
        drop(spinner);
        if let Some(id) = id {
            check_id(&checkout, &id)?;
        }
        let arguments = checkout.register_arguments(&consent.allow, consent.trust, replace);
        let parser = verify::Command::augment_subcommands(clap::Command::new("opkit").no_binary_name(true));
        let register = parser
            .try_get_matches_from(arguments)
            .and_then(|given| verify::Command::from_arg_matches(&given));
        let register = register.map_err(|error| Error::new("usage/arguments", error.to_string()))?;
        // On a thread of its own, since it starts a runtime.
        let registered = std::thread::scope(|scope| scope.spawn(|| register.run(terminal)).join());
        let outcome = registered.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // The outcome quotes the package's files when it is printed.
        if outcome.has_diagnostics() {
            checkout.keep();
        }
        Ok(outcome)
    }
}

fn check_id(checkout: &Checkout, id: &str) -> Result<()> {
    match opkit_sdk_schema::Package::read(&checkout.folder).into_result() {
        Ok((package, _)) if package.manifest.id != id => {
            let message = format!("{} now holds `{}`, not `{id}`", checkout.source, package.manifest.id);
            Err(Error::new("source/other-app", message)
                .hint("`opkit install SOURCE` adds it as an app of its own."))
        }
        _ => Ok(()),
    }
}

fn export(home: &Home, id: &str, out: &Path) -> Result<Outcome> {
    let beside = std::env::current_exe()
        .and_then(std::fs::canonicalize)
        .map(|program| program.with_file_name(export::RUNTIME));
    let runtime = beside.ok().filter(|runtime| runtime.is_file()).ok_or_else(|| {
        Error::new("machine/runtime", format!("there is no `{}` beside this program", export::RUNTIME))
            .hint("It is built and installed together with `opkit`: keep the two in one folder.")
    })?;
    let package = export::write(home, id, &runtime, out)?;
    let run = style::link(style::shell_word(&out.join("run")));
    let text = format!(
        "{} {id} {}. Start it with {run}",
        style::good("Exported"),
        style::plain(&package.manifest().version)
    );
    Ok(Outcome::done(text).with("digest", package.digest()))
}
