//! `opkit design`: a `DESIGN.md` says how an app should look, and `tokens.css` is made from it.

mod front_matter;
mod palette;
mod source;
mod tokens;

use std::fs;
use std::path::{Path, PathBuf};

use opkit_sdk_schema::{Diagnostic, Package};
use serde_json::json;
pub use source::{BUILT_IN, Design};

use crate::output::{Outcome, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in designs
    List,
    /// Print a design as a DESIGN.md
    #[command(after_help = "Example:\n  opkit design export ledger-grid > house-style.md")]
    Export {
        /// A built-in design, or an app's folder
        #[arg(value_name = "NAME_OR_DIR")]
        design: String,
    },
    /// Give an app another design, or renew its tokens.css after an edit to its DESIGN.md
    #[command(after_help = "Examples:\n  opkit design import field-atlas\n  opkit design import DESIGN.md")]
    Import {
        /// A built-in design, a DESIGN.md, or another app's folder
        #[arg(value_name = "NAME_OR_FILE")]
        design: String,
        /// The app's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Replace a DESIGN.md or tokens.css of the app's own
        #[arg(long)]
        force: bool,
    },
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::List => list(),
            Self::Export { design } => Design::find(&design)
                .map(|design| {
                    Outcome::done(style::plain(design.text.replace("\r\n", "\n"))).with("text", &design.text)
                })
                .into(),
            Self::Import { design, dir, force } => import(&design, &dir, force).into(),
        }
    }
}

fn list() -> Outcome {
    let (mut text, mut designs) = (String::new(), Vec::new());
    for (name, _) in BUILT_IN {
        let description = Design::find(name).map(|design| design.description).unwrap_or_default();
        text += &format!("{}  {description}\n", style::strong(format_args!("{name:19}")));
        designs.push(json!({ "name": name, "description": description }));
    }
    Outcome::done(text).with("designs", designs)
}

fn import(name_or_file: &str, folder: &Path, force: bool) -> Result<Outcome, Outcome> {
    let design = Design::find(name_or_file)?;
    let read = Package::read(folder);
    let ui = read.value.ok_or_else(|| Outcome::from(read.diagnostics).about(folder))?.manifest.ui;
    let files = design.files(ui.source.as_ref().unwrap_or(&ui.root));

    for (path, text) in &files {
        let is_their_own = |present: Vec<u8>| present != text.as_bytes() && !source::is_opkits_own(&present);
        if !force && fs::read(folder.join(path)).is_ok_and(is_their_own) {
            let refusal =
                Diagnostic::error("design/would-overwrite", format!("{path} holds work of your own"));
            return Err(refusal
                .hint("Move it away, or pass --force to replace it. Nothing was changed.")
                .into());
        }
    }
    for (path, text) in &files {
        fs::write(folder.join(path), text)
            .map_err(|error| Diagnostic::io(format_args!("write {path}"), &error))?;
    }
    let paths = files.map(|(path, _)| path);
    let text = format!("{} {}\n", style::good("Wrote"), style::plain(paths.join(" and ")));
    Ok(Outcome::done(text).with("files", paths).with_diagnostics(design.warnings))
}
