//! Writing and checking a method. Neither needs a host.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use opkit_hns::syntax::quoted;
use opkit_hns::{Method, Package, ToolSchemas};
use opkit_host::methods;
use opkit_sdk_schema::Diagnostic;

use crate::commands::new::title_for;
use crate::output::{Outcome, style};

const VERSION: &str = "0.1.0";
const ENTRY: &str = "programs/main.yao";
const PARTS: [(&str, &str); 4] = [
    ("contract.yao", include_str!("template/contract.yao")),
    ("mind.yao", include_str!("template/mind.yao")),
    ("functions/explain.yao", include_str!("template/explain.yao")),
    (ENTRY, include_str!("template/main.yao")),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a method; never overwrites
    #[command(
        after_help = "Examples:\n  opkit method new review.hns\n  opkit method new review.hns --directory"
    )]
    New {
        /// The package to make; `.hns` is added if it is missing
        path: PathBuf,
        /// [default: the package's name]
        #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        id: Option<String>,
        /// [default: from the package's name]
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// Make a directory with a file for each part, instead of one file
        #[arg(long)]
        directory: bool,
    },
    /// Check a package's types, effects and tools; runs nothing
    #[command(after_help = "Example:\n  opkit method check review.hns")]
    Check {
        /// A `.hns` file or directory
        #[arg(default_value = ".")]
        path: PathBuf,
        /// A JSON object of tools' names and input schemas, to check calls against
        #[arg(long, value_name = "FILE")]
        tool_schemas: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::New { path, id, title, directory } => {
                scaffold(&with_extension(&path), id, title, directory).into()
            }
            Self::Check { path, tool_schemas } => match tool_schemas.as_deref().map(read_schemas).transpose()
            {
                Ok(schemas) => check(&path, schemas.unwrap_or_default()),
                Err(problem) => problem.into(),
            },
        }
    }
}

fn with_extension(path: &Path) -> PathBuf {
    let path: PathBuf = path.components().collect();
    if path.extension().is_some_and(|extension| extension == "hns") {
        path
    } else {
        path.with_added_extension("hns")
    }
}

fn scaffold(
    path: &Path,
    id: Option<String>,
    title: Option<String>,
    directory: bool,
) -> Result<Outcome, Diagnostic> {
    if path.symlink_metadata().is_ok() {
        return Err(Diagnostic::error("method/exists", format!("{} exists already", path.display()))
            .hint("Choose another name: nothing is ever overwritten."));
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let (id, title) = (id.unwrap_or_else(|| name.to_string()), title.unwrap_or_else(|| title_for(&name)));
    let entry = if directory { format!("\n  (entry {})", quoted(ENTRY)) } else { String::new() };
    let manifest = format!(
        "(manifest\n  (id {})\n  (version \"{VERSION}\")\n  (title {}){entry})\n",
        quoted(&id),
        quoted(&title)
    );
    let parts = [("manifest.yao", manifest.as_str())].into_iter().chain(PARTS);
    let files: Vec<(PathBuf, String)> = match directory {
        true => parts.map(|(name, text)| (path.join(name), text.into())).collect(),
        false => vec![(path.into(), parts.map(|(_, text)| text).collect::<Vec<_>>().join("\n"))],
    };
    for (file, text) in files {
        let write = || {
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::File::create_new(&file)?.write_all(text.as_bytes())
        };
        write().map_err(|error| Diagnostic::io(format_args!("write {}", file.display()), &error))?;
    }
    let package = Package::read(path)?;
    let (word, reference) =
        (style::shell_word(path), style::shell_word(package.manifest.reference().as_ref()));
    let next = [format!("check {word}"), format!("install {word}"), format!("run {reference}")];
    let next = next.map(|command| format!("  {}", style::link(format!("opkit method {command}")))).join("\n");
    let text = format!("{} {}. Next:\n{next}", style::good("Made"), style::strong(path.display()));
    Ok(identified(Outcome::done(text), &package).with("path", path.to_string_lossy()))
}

fn read_schemas(file: &Path) -> Result<ToolSchemas, Diagnostic> {
    let text = fs::read_to_string(file)
        .map_err(|error| Diagnostic::io(format_args!("read {}", file.display()), &error))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Diagnostic::error("usage/json", format!("{}: {error}", file.display()))
            .hint("It holds one object, with each tool's input schema under the tool's name.")
    })
}

pub fn identified(outcome: Outcome, Package { manifest, hash, .. }: &Package) -> Outcome {
    outcome
        .with("id", &manifest.id)
        .with("version", &manifest.version)
        .with("title", &manifest.title)
        .with("hash", hash)
}

/// The checked method if it is sound, and what makes an outcome one about its package.
pub fn checked(
    path: &Path,
    schemas: ToolSchemas,
) -> (Option<Method>, impl FnOnce(Outcome) -> Outcome + use<>) {
    let completed = with_extension(path);
    let path = if !path.exists() && completed.exists() { &completed } else { path };
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) }.to_owned();
    let (method, diagnostics) = match Package::read(path).and_then(|package| methods::check(package, schemas))
    {
        Ok(mut method) => {
            let warnings = std::mem::take(&mut method.package.warnings);
            (Some(method), warnings)
        }
        Err(problem) => (None, vec![problem]),
    };
    (method, move |outcome: Outcome| outcome.with_diagnostics(diagnostics).about(&folder))
}

fn check(path: &Path, schemas: ToolSchemas) -> Outcome {
    let known: Vec<String> = schemas.keys().cloned().collect();
    let (method, about) = checked(path, schemas);
    let Some(method) = method else { return about(Outcome::default()) };
    let (tools, effects) = (method.tools(), method.effects());
    let unresolved: Vec<_> = tools
        .iter()
        .filter(|tool| !methods::is_project_tool(tool) && !known.contains(tool))
        .cloned()
        .collect();
    let functions: Vec<_> = method.exports().into_iter().map(|export| export.name).collect();
    let mut text =
        format!("{} {}\n", style::good("Checked"), style::strong(method.package.manifest.reference()));
    text += &super::installed::facts([
        ("hash", method.package.hash.clone()),
        ("result", method.output_type()),
        ("effects", effects.join(" ")),
        ("exports", functions.join(", ")),
        (
            "unchecked",
            unresolved.iter().map(|tool| format!("arguments of {tool}")).collect::<Vec<_>>().join(", "),
        ),
    ]);
    let outcome = identified(Outcome::done(text), &method.package).with("output_type", method.output_type());
    about(
        outcome
            .with("effects", effects)
            .with("tools", tools)
            .with("functions", functions)
            .with("unresolved_tool_schemas", unresolved),
    )
}
