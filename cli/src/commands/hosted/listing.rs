//! What the catalog holds.

use std::fmt::Write;

use opkit_host::api::{Application, ApplicationDetails};
use opkit_host::{Client, Home, Result};
use opkit_sdk_schema::Capability;

use crate::output::{Outcome, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the registered apps
    #[command(after_help = "Examples:\n  opkit list\n  opkit list --all --json")]
    List {
        /// Include uninstalled apps whose data is kept
        #[arg(long)]
        all: bool,
    },
    /// Show an app's source, operations, versions and instances
    #[command(after_help = "Example:\n  opkit info local.notes")]
    Info { id: String },
}

impl Command {
    pub async fn run(self) -> Result<Outcome> {
        let home = Home::from_env()?;
        match self {
            Self::List { all } => {
                let applications = if home.root().exists() {
                    Client::connect(home).await?.applications(all).await?
                } else {
                    Vec::new()
                };
                Ok(Outcome::done(list(&applications)).with("applications", applications))
            }
            Self::Info { id } => {
                let details = Client::connect(home).await?.application(&id).await?;
                let ApplicationDetails { application, versions, rollback_to, instances } = &details;
                Ok(Outcome::done(describe(&details))
                    .with("application", application)
                    .with("versions", versions)
                    .with("rollback_to", rollback_to)
                    .with("instances", instances))
            }
        }
    }
}

/// Pads each column to its widest cell.
pub fn table<const N: usize>(indent: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
    const WIDEST_COLUMN: usize = 200;
    let rows: Vec<_> =
        rows.into_iter().map(|row| row.map(|cell| style::plain(cell).replace(['\n', '\t'], " "))).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn capability_names(capabilities: &[Capability]) -> String {
    capabilities.iter().map(|capability| capability.as_str()).collect::<Vec<_>>().join(", ")
}

fn remarks<const N: usize>(candidates: [(bool, String); N]) -> String {
    candidates
        .into_iter()
        .filter_map(|(applies, remark)| applies.then_some(remark))
        .collect::<Vec<_>>()
        .join("; ")
}

fn standing(application: &Application) -> String {
    remarks([
        (!application.installed, "uninstalled, data kept".into()),
        (application.installed && !application.enabled, "disabled".into()),
        (application.hidden, "hidden".into()),
        (application.trusted, "unconfined".into()),
        (!application.waivers.is_empty(), format!("waives {}", application.waivers.join(", "))),
    ])
}

fn list(applications: &[Application]) -> String {
    if applications.is_empty() {
        return format!("No apps are registered. {} adds one.", style::link("opkit register DIR"));
    }
    let rows = applications.iter().map(|app| {
        [
            app.id.clone(),
            app.title.clone(),
            app.version.clone(),
            style::short_digest(&app.digest).into(),
            standing(app),
        ]
    });
    let text =
        table("", [["ID", "TITLE", "VERSION", "DIGEST", ""].map(String::from)].into_iter().chain(rows));
    let (heading, rows) = text.split_once('\n').unwrap_or_default();
    format!("{}\n{rows}", style::faint(heading))
}

fn describe(details: &ApplicationDetails) -> String {
    let ApplicationDetails { application: app, versions, rollback_to, instances } = details;
    let facts = [
        ("Description", app.description.clone().unwrap_or_default()),
        ("Source", app.source.clone()),
        ("Capabilities", capability_names(&app.capabilities)),
        ("Standing", standing(app)),
    ];
    let facts =
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| [name.into(), fact]);
    let mut text = format!("{} ({})\n{}", style::strong(&app.title), app.id, table("  ", facts));

    let operations = app.operations.iter().flatten().map(|(name, operation)| {
        let offer = if operation.agent { "page and agents" } else { "page only" };
        [name.clone(), offer.into(), operation.description.clone().unwrap_or_default()]
    });
    let versions = versions.iter().map(|entry| {
        let version = &entry.info;
        let remarks = remarks([
            (entry.active, "active".into()),
            (rollback_to.as_ref() == Some(&version.digest), "rollback target".into()),
            (
                !version.added_capabilities.is_empty(),
                format!("added {}", capability_names(&version.added_capabilities)),
            ),
            (!version.waivers.is_empty(), format!("waives {}", version.waivers.join(", "))),
        ]);
        let digest = style::short_digest(&version.digest).into();
        [
            digest,
            version.version.clone(),
            format!("schema {}", version.data_schema),
            version.registered_at.clone(),
            remarks,
        ]
    });
    let instances = instances.iter().map(|instance| {
        let scope =
            instance.project.as_ref().map_or("global".into(), |project| project.display().to_string());
        [scope, instance.data_dir.display().to_string()]
    });
    for (heading, rows) in [
        ("Operations", table("  ", operations)),
        ("Versions", table("  ", versions)),
        ("Data", table("  ", instances)),
    ] {
        if !rows.is_empty() {
            let _ = write!(text, "\n{}\n{rows}", style::strong(heading));
        }
    }
    text
}
