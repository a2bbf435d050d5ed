//! Commands that work on an app's folder and need no host.

use std::path::{Path, PathBuf};

use opkit_sdk_schema::{Candidate, Diagnostic, MANIFEST_FILE, Package, words};

use crate::output::{Outcome, Terminal, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Report every mistake in an app, without running it
    #[command(after_help = "Examples:\n  opkit check\n  opkit check notes --json")]
    Check {
        /// The app's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Check an app and build its page from `ui.source` into `ui.root`
    #[command(after_help = "Example:\n  opkit build notes")]
    Build {
        /// The app's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Build an app and write its package, with nothing else, to a folder
    #[command(after_help = "Example:\n  opkit pack notes --out notes-1.0.0")]
    Pack {
        /// The app's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Outcome {
        match self {
            Self::Check { dir } => {
                let _progress = terminal.progress("Checking");
                check(&dir)
            }
            Self::Build { dir } => {
                let _progress = terminal.progress("Building");
                after_build(&dir, |candidate| Ok(built(candidate, &dir)))
            }
            Self::Pack { dir, out } => {
                let _progress = terminal.progress("Packing");
                after_build(&dir, |candidate| {
                    opkit_builder::pack(candidate, &out)?;
                    let files = words::count(candidate.files().len(), "file");
                    let text = format!(
                        "{} {}: {files} in {}",
                        style::good("Packed"),
                        label(candidate),
                        style::plain(out.display())
                    );
                    Ok(Outcome::done(text)
                        .with("out", out.to_string_lossy())
                        .with_diagnostics(packed_into_app(&dir, &out)))
                })
            }
        }
    }
}

fn check(dir: &Path) -> Outcome {
    let outcome = match opkit_builder::check(dir).into_result() {
        Ok((package, warnings)) => {
            let found = if warnings.is_empty() { "no problems".into() } else { tally(&warnings) };
            let text = format!("{} {}: {found}", style::good("Checked"), style::plain(&package.manifest.id));
            Outcome::done(text).with_diagnostics(warnings)
        }
        Err(findings) => refused(findings),
    };
    outcome.about(dir)
}

fn after_build(dir: &Path, then: impl FnOnce(&Candidate) -> Result<Outcome, Diagnostic>) -> Outcome {
    let outcome = match opkit_builder::build(dir).into_result() {
        Ok((candidate, warnings)) => {
            Outcome::from(then(&candidate)).with("digest", candidate.digest()).with_diagnostics(warnings)
        }
        Err(findings) => refused(findings),
    };
    outcome.about(dir)
}

fn built(candidate: &Candidate, dir: &Path) -> Outcome {
    let ui = &candidate.manifest().ui;
    let result = match ui.source {
        Some(_) => {
            let root = dir.join(&ui.root);
            format!("the page is in {}", style::plain(root.strip_prefix(".").unwrap_or(&root).display()))
        }
        None => "its page is served as it is, since the manifest has no `ui.source`".into(),
    };
    Outcome::done(format!("{} {}: {result}", style::good("Built"), label(candidate)))
}

/// From then on the app would carry a copy of itself.
fn packed_into_app(dir: &Path, out: &Path) -> Option<Diagnostic> {
    let out = out.canonicalize().ok()?;
    let inside = out.strip_prefix(dir.canonicalize().ok()?).ok()?.to_str()?;
    Package::read(dir).value?.contains(&format!("{inside}/{MANIFEST_FILE}")).then(|| {
        Diagnostic::warning(
            "pack/inside-app",
            format!("`{inside}` is now part of the app, and of its next package"),
        )
        .hint("Name it in .gitignore, or move it out of the app's folder.")
    })
}

fn refused(findings: Vec<Diagnostic>) -> Outcome {
    Outcome::failed(format!("{} {}", style::bad("Found"), tally(&findings))).with_diagnostics(findings)
}

pub(super) fn label(candidate: &Candidate) -> String {
    let manifest = candidate.manifest();
    style::plain(format_args!(
        "{} {} ({})",
        manifest.id,
        manifest.version,
        style::short_digest(candidate.digest())
    ))
}

/// `2 errors and 1 warning`.
fn tally(findings: &[Diagnostic]) -> String {
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let kinds = [(errors, "error"), (findings.len() - errors, "warning")];
    let counted: Vec<String> =
        kinds.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| words::count(*n, noun)).collect();
    counted.join(" and ")
}
