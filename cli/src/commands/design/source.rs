//! Finds a design by name or by path.

use std::path::Path;

use opkit_host::Home;
use opkit_sdk_schema::{Diagnostic, manifest, words};

use super::front_matter::FrontMatter;
use super::tokens;

const FILE: &str = "DESIGN.md";
const LARGEST_FILE: u64 = 1 << 20;

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../templates/designs/", $name, ".md")))),*]
    };
}

/// Each design's name and text. The first is the default.
pub const BUILT_IN: [(&str, &str); 4] =
    built_in!("editorial-workbench", "ledger-grid", "field-atlas", "kinetic-signal");

pub struct Design {
    /// The whole `DESIGN.md`.
    pub text: String,
    pub description: String,
    pub warnings: Vec<Diagnostic>,
    css: String,
}

impl Design {
    /// The one that `config.toml` names, or else the default.
    pub fn preferred() -> Result<Self, Diagnostic> {
        let home = Home::from_env()?;
        let named = home.config()?.new.design;
        Self::find_in(home.root(), named.as_deref().unwrap_or(BUILT_IN[0].0)).map_err(|mut problem| {
            problem.message += &format!(" (named in {})", home.config_file().display());
            problem
        })
    }

    /// A built-in design, a file, or the `DESIGN.md` in a folder.
    pub fn find(name_or_path: &str) -> Result<Self, Diagnostic> {
        Self::find_in(Path::new(""), name_or_path)
    }

    /// Refuses anything but the name of a built-in design.
    pub fn built_in_name(name: &str) -> Result<&str, Diagnostic> {
        let names = BUILT_IN.map(|(name, _)| name);
        names.contains(&name).then_some(name).ok_or_else(|| {
            Diagnostic::error("design/not-found", format!("there is no built-in design `{name}`"))
                .hint(words::suggest(name, names))
        })
    }

    fn find_in(folder: &Path, name_or_path: &str) -> Result<Self, Diagnostic> {
        if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == name_or_path) {
            return Self::parse(name, text);
        }
        let path = folder.join(name_or_path);
        let path = if path.is_dir() { path.join(FILE) } else { path };
        let shown = path.display().to_string();
        let Some(metadata) = path.metadata().ok().filter(|metadata| metadata.is_file()) else {
            let message = format!("`{shown}` is neither a built-in design nor a file");
            let hint = words::suggest(name_or_path, BUILT_IN.map(|(name, _)| name));
            return Err(Diagnostic::error("design/not-found", message).hint(hint));
        };
        if metadata.len() > LARGEST_FILE {
            return Err(Diagnostic::error("design/too-large", format!("{shown} is larger than 1 MiB")));
        }
        let text = std::fs::read_to_string(&path)
            .map_err(|error| Diagnostic::io(format_args!("read {shown}"), &error))?;
        Self::parse(&shown, &text)
    }

    fn parse(file: &str, text: &str) -> Result<Self, Diagnostic> {
        let front_matter = FrontMatter::parse(file, text)?;
        let mut warnings = Vec::new();
        if front_matter.names_in("colors").next().is_none() {
            warnings.push(
                Diagnostic::warning(
                    "design/no-tokens",
                    format!("{file} names no colours, so tokens.css has plain ones"),
                )
                .hint("Start it with YAML front matter, as `opkit design export ledger-grid` shows."),
            );
        }
        let description = front_matter.get("description").unwrap_or_default().to_owned();
        Ok(Self { text: text.into(), description, warnings, css: tokens::stylesheet(&front_matter)? })
    }

    /// What the design puts in an app whose page is in `ui_folder`, by path.
    pub fn files(&self, ui_folder: &str) -> [(String, String); 2] {
        [(FILE.into(), self.text.clone()), (manifest::join(ui_folder, "tokens.css"), self.css.clone())]
    }
}

/// Whether opkit could write this file again, so that replacing it loses nothing.
pub fn is_opkits_own(contents: &[u8]) -> bool {
    contents.starts_with(tokens::HEADER.as_bytes())
        || BUILT_IN.iter().any(|(_, text)| text.as_bytes() == contents)
}
