//! Getting at what apps have stored.

use std::path::{Path, PathBuf};

use opkit_host::api::RawDocument;
use opkit_host::{Client, Error, Result, json};
use opkit_sdk_schema::Diagnostic;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::connect;
use super::listing::table;
use crate::output::{Outcome, Terminal, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what an app has stored
    #[command(
        after_help = "Examples:\n  opkit state local.notes\n  opkit state local.reader --project . --json"
    )]
    State {
        id: String,
        /// The project, for an app that works on one
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
        /// Print the values that migrations and rollbacks set aside instead
        #[arg(long)]
        kept: bool,
    },
    /// List the files in an app's own folder, or copy one out
    #[command(
        after_help = "Examples:\n  opkit files local.reports\n  opkit files local.reports summary.csv --out summary.csv"
    )]
    Files {
        id: String,
        /// The file to copy, as the app names it
        path: Option<String>,
        /// A new file to write, instead of stdout
        #[arg(long, value_name = "FILE", requires = "path")]
        out: Option<PathBuf>,
        /// The project, for an app that works on one
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
}

impl Command {
    pub async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        let (Self::State { id, project, .. } | Self::Files { id, project, .. }) = &self;
        let client = connect().await?;
        let instance = client.open(id, project.as_deref()).await?.instance_id;
        match self {
            Self::State { kept: false, .. } => {
                let RawDocument { version, value } = client.state_or_empty(&instance).await?;
                let text =
                    if terminal.is_json() { String::new() } else { pretty(&json::parse(value.get())?) };
                Ok(Outcome::done(text).with("version", version).with("value", value))
            }
            Self::State { kept: true, .. } => {
                let kept = client.kept_states(&instance).await?;
                Ok(Outcome::done(pretty(&serde_json::json!(kept))).with("kept", kept))
            }
            Self::Files { path: None, .. } => {
                let files = client.files(&instance).await?;
                let rows = files
                    .iter()
                    .map(|file| [file.path.clone(), indicatif::HumanBytes(file.bytes).to_string()]);
                Ok(Outcome::done(if files.is_empty() { "No files.".into() } else { table("", rows) })
                    .with("files", files))
            }
            Self::Files { path: Some(path), out: Some(out), .. } => {
                save(&client, &instance, &path, &out).await
            }
            Self::Files { out: None, .. } if terminal.is_json() => {
                Ok(Diagnostic::error("usage/arguments", "with --json, a file needs --out FILE").into())
            }
            Self::Files { path: Some(path), out: None, .. } => {
                copy(&client, &instance, &path, tokio::io::stdout()).await.map(|_| Outcome::streamed())
            }
        }
    }
}

/// Still the same JSON, with the control characters that JSON lets through escaped too.
fn pretty(value: &serde_json::Value) -> String {
    let escape =
        |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    let text = format!("{value:#}");
    if text.contains(|c: char| c.is_control() && c != '\n') {
        text.chars().map(escape).collect()
    } else {
        text
    }
}

async fn save(client: &Client, instance: &str, path: &str, out: &Path) -> Result<Outcome> {
    let file = match tokio::fs::File::create_new(out).await {
        Ok(file) => file,
        Err(error) => return Ok(Diagnostic::io(format_args!("make {}", out.display()), &error).into()),
    };
    let bytes = copy(client, instance, path, file).await.inspect_err(|_| drop(std::fs::remove_file(out)))?;
    let text = format!("Wrote {} to {}.", indicatif::HumanBytes(bytes), style::plain(out.display()));
    Ok(Outcome::done(text).with("bytes", bytes))
}

async fn copy(client: &Client, instance: &str, path: &str, mut out: impl AsyncWrite + Unpin) -> Result<u64> {
    let failed = |error: &dyn std::error::Error| {
        Error::new("machine/storage", format!("cannot copy `{path}`: {error}"))
    };
    let (mut file, mut bytes) = (client.file(instance, path).await?, 0);
    while let Some(chunk) = file.chunk().await.map_err(|error| failed(&error))? {
        match out.write_all(&chunk).await {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => return Ok(bytes),
            written => written.map_err(|error| failed(&error))?,
        }
        bytes += chunk.len() as u64;
    }
    out.flush().await.map_err(|error| failed(&error))?;
    Ok(bytes)
}
