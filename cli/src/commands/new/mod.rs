//! `opkit new`: a folder with a working app in it.

mod names;
pub mod scaffold;
pub mod templates;

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use scaffold::{Request, Scaffolded};

pub(super) use self::names::title_for;
use crate::output::{Outcome, Terminal, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start an app from a template
    #[command(after_help = "Examples:\n  opkit new my-notes\n  \
                            opkit new reader --template paper-reader --title \"Paper reader\"")]
    New {
        /// A new or empty folder
        dir: PathBuf,
        /// What to start from
        #[arg(long, short, value_name = "NAME", default_value = templates::DEFAULT, value_parser = template_names())]
        template: String,
        /// The app's identity in the catalog [default: local.FOLDER]
        #[arg(long)]
        id: Option<String>,
        /// The name that people see [default: from the folder's name]
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// The look: one of `opkit design list`, or a DESIGN.md [default: editorial-workbench]
        #[arg(long, value_name = "NAME_OR_FILE")]
        design: Option<String>,
    },
}

fn template_names() -> PossibleValuesParser {
    templates::ALL.iter().map(|template| PossibleValue::new(template.name).help(template.shows)).into()
}

impl Command {
    pub fn run(self, _terminal: &Terminal) -> Outcome {
        let Self::New { dir, template, id, title, design } = self;
        let request = Request {
            folder: &dir,
            template: &template,
            id: id.as_deref(),
            title: title.as_deref(),
            design: design.as_deref(),
        };
        match scaffold::scaffold(&request) {
            Ok(app) => Outcome::done(next_steps(&request, &app))
                .with("path", app.folder.to_string_lossy())
                .with("id", &app.id)
                .with("title", &app.title)
                .with("template", &template)
                .with("files", &app.files)
                .with_diagnostics(app.warnings),
            Err(diagnostic) => diagnostic.into(),
        }
    }
}

fn next_steps(request: &Request<'_>, app: &Scaffolded) -> String {
    let mut text = format!(
        "{} {} ({}) from the {} template.\n\n  {}\n",
        style::good("Created"),
        style::strong(&app.title),
        app.id,
        request.template,
        style::link(format_args!("cd {}", style::shell_word(request.folder))),
    );
    for (command, purpose) in [
        ("opkit dev     ", "open it, and see each edit at once"),
        ("opkit verify  ", "try it through crashes, double clicks and model failures"),
        ("opkit register", "verify it, and add it to the launcher of `opkit serve`"),
    ] {
        text += &format!("  {}  {}\n", style::link(command), style::faint(purpose));
    }
    text + "\nAGENTS.md is the manual, for you and for coding agents.\n"
}
