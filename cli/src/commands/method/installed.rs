//! The methods of a home, and the tools that each is allowed.

use std::path::PathBuf;

use opkit_hns::ToolSchemas;
use opkit_host::methods::{AllowanceChange, Installation, MethodDetails, MethodSummary};
use opkit_host::{Home, Result};

use super::author::{checked, identified};
use crate::commands::hosted::{connect, table};
use crate::output::{Outcome, style};

const SHOWN_RUNS: u8 = 10;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a package and install it; runs nothing and allows nothing
    #[command(after_help = "Example:\n  opkit method install review.hns")]
    Install {
        /// A `.hns` file or directory
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// List the installed methods
    #[command(after_help = "Example:\n  opkit method list --json")]
    List,
    /// Show a method's contract, knowledge, exports, tools and latest runs
    #[command(after_help = "Example:\n  opkit method show file-review@1.0.0")]
    Show {
        #[arg(value_name = "ID@VERSION")]
        reference: String,
    },
    /// Allow a method some tools in every run, those that agents start included
    #[command(after_help = "Example:\n  opkit method allow file-review@1.0.0 read --project ~/code/site")]
    Allow {
        #[arg(value_name = "ID@VERSION")]
        reference: String,
        #[arg(value_name = "TOOL", required = true)]
        tools: Vec<String>,
        /// Where tools that work on a project may [default: the working folder]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Take back what `allow` allowed, also from runs that are going
    #[command(after_help = "Example:\n  opkit method revoke file-review@1.0.0 read")]
    Revoke {
        #[arg(value_name = "ID@VERSION")]
        reference: String,
        #[arg(value_name = "TOOL", required = true)]
        tools: Vec<String>,
        /// Only for this folder [default: for all]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Remove a method and what it was allowed; its runs stay on record
    #[command(after_help = "Example:\n  opkit method uninstall file-review@1.0.0")]
    Uninstall {
        #[arg(value_name = "ID@VERSION")]
        reference: String,
    },
}

impl Command {
    pub async fn run(self) -> Result<Outcome> {
        match self {
            Self::Install { path } => {
                let (method, about) = checked(&path, ToolSchemas::new());
                let Some(package) = method.map(|method| method.package) else {
                    return Ok(about(Outcome::default()));
                };
                let Installation { method, changed } =
                    connect().await?.install_method(package.sources()).await?;
                let verb = if changed { "Installed" } else { "Already installed:" };
                let text = format!("{} {}", style::good(verb), heading(&method));
                Ok(about(
                    identified(Outcome::done(text), &package).with("changed", changed).with("method", method),
                ))
            }
            Self::List => {
                let methods = if Home::from_env()?.root().exists() {
                    connect().await?.methods().await?
                } else {
                    Vec::new()
                };
                Ok(Outcome::done(list(&methods)).with("methods", methods))
            }
            Self::Show { reference } => {
                let details = connect().await?.method(&reference, SHOWN_RUNS).await?;
                let mut outcome = Outcome::done(describe(&details)).with("hash", &details.method.hash);
                for (name, value) in serde_json::json!(details).as_object().into_iter().flatten() {
                    outcome = outcome.with(name, value);
                }
                Ok(outcome)
            }
            Self::Allow { reference, tools, project } => {
                let client = connect().await?;
                let change =
                    AllowanceChange { tools, project: project.or_else(super::working_folder), allowed: true };
                Ok(summarized("Changed", client.change_allowances(&reference, change).await?))
            }
            Self::Revoke { reference, tools, project } => {
                let change = AllowanceChange { tools, project, allowed: false };
                Ok(summarized("Changed", connect().await?.change_allowances(&reference, change).await?))
            }
            Self::Uninstall { reference } => {
                let method = connect().await?.uninstall_method(&reference).await?;
                let text = format!("{} {}", style::good("Uninstalled"), style::strong(method.reference()));
                Ok(Outcome::done(text).with("hash", &method.hash).with("method", method))
            }
        }
    }
}

fn summarized(verb: &str, method: MethodSummary) -> Outcome {
    Outcome::done(format!("{} {}", style::good(verb), heading(&method)))
        .with("hash", &method.hash)
        .with("method", method)
}

/// Those that are not empty, one a line.
pub fn facts<'n>(facts: impl IntoIterator<Item = (&'n str, String)>) -> String {
    table(
        "  ",
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| [name.into(), fact]),
    )
}

fn heading(method: &MethodSummary) -> String {
    let tools = method.tools.iter().map(|tool| ("tool", format!("{tool} ({})", method.allowance_of(tool))));
    let about = [
        ("title", method.title.clone()),
        ("hash", method.hash.clone()),
        ("skills", method.skills.join(", ")),
    ];
    format!("{}\n{}", style::strong(method.reference()), facts(about.into_iter().chain(tools)))
}

fn list(methods: &[MethodSummary]) -> String {
    if methods.is_empty() {
        return format!(
            "No methods are installed. {} adds one.",
            style::link("opkit method install PACKAGE.hns")
        );
    }
    let row = |method: &MethodSummary| {
        let hash = style::short_digest(method.hash.trim_start_matches("sha256:"));
        [method.reference(), hash.into(), method.title.clone(), method.purpose.clone().unwrap_or_default()]
    };
    table("", methods.iter().map(row))
}

fn describe(details: &MethodDetails) -> String {
    let mut text = format!("{}\n{}\n", heading(&details.method), style::plain(details.declarations()));
    if !details.runs.is_empty() {
        let rows =
            details.runs.iter().map(|run| [run.id.clone(), run.created_at.clone(), run.status.to_string()]);
        text += &format!("\n{}\n{}", style::strong("Latest runs"), table("  ", rows));
    }
    text
}
