//! Writes a template into a folder, for the command line and for agents alike.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use opkit_sdk_schema::manifest::is_valid_id;
use opkit_sdk_schema::{Diagnostic, MANIFEST_FILE, Manifest, Package, editor, words};

use super::{names, templates};
use crate::commands::design::Design;

pub struct Request<'a> {
    pub folder: &'a Path,
    pub template: &'a str,
    /// Both are made from the folder's name unless given.
    pub id: Option<&'a str>,
    pub title: Option<&'a str>,
    /// A built-in design's name or a `DESIGN.md`; by default the one that `config.toml` names.
    pub design: Option<&'a str>,
}

pub struct Scaffolded {
    /// Absolute.
    pub folder: PathBuf,
    pub id: String,
    pub title: String,
    /// What was written, apart from the generated `.opkit/`.
    pub files: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

/// The folder may hold hidden files, such as `.git`, and those stay as they are. A failure leaves no file.
pub fn scaffold(request: &Request<'_>) -> Result<Scaffolded, Diagnostic> {
    let template =
        templates::ALL.iter().find(|template| template.name == request.template).ok_or_else(|| {
            Diagnostic::error(
                "usage/unknown-template",
                format!("there is no template `{}`", request.template),
            )
            .hint(words::suggest(request.template, templates::ALL.iter().map(|template| template.name)))
        })?;
    let cannot_write = |error| Diagnostic::io(format_args!("write to {}", request.folder.display()), &error);
    let folder = request
        .folder
        .canonicalize()
        .or_else(|_| std::path::absolute(request.folder))
        .map_err(cannot_write)?;
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let id = request.id.map_or_else(|| names::id_for(&folder_name), Into::into);
    let title = request.title.map_or_else(|| names::title_for(&folder_name), Into::into);

    if !is_valid_id(&id) {
        return Err(Diagnostic::error("new/invalid-id", format!("`{id}` cannot be an app's id")).hint(
            "Use up to 96 lower-case letters, digits, dots, dashes and underscores, starting with a letter.",
        ));
    }
    let design = request.design.map_or_else(Design::preferred, Design::find)?;
    let mut files = template.render(&id, &title);
    files.extend(design.files("web").map(|(path, text)| (path, text.into())));
    if Manifest::parse(&files[MANIFEST_FILE]).has_errors() {
        return Err(Diagnostic::error("new/invalid-title", "that cannot be an app's title")
            .hint("Give --title one line of 1 to 160 characters."));
    }
    if let Some(entry) = first_visible_entry(&folder).map_err(cannot_write)? {
        let message = format!("{} is not empty: it holds {entry}", request.folder.display());
        return Err(Diagnostic::error("new/not-empty", message)
            .hint("Name a new or empty folder. Nothing was changed."));
    }
    files.retain(|path, _| folder.join(path).symlink_metadata().is_err());

    let mut created = Vec::new();
    if let Err(error) = write_app(&folder, &files, &mut created) {
        for path in created.iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
        return Err(cannot_write(error));
    }
    Ok(Scaffolded { folder, id, title, files: files.into_keys().collect(), warnings: design.warnings })
}

fn first_visible_entry(folder: &Path) -> io::Result<Option<String>> {
    if !folder.try_exists()? {
        return Ok(None);
    }
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    Ok(names.filter(|name| !name.starts_with('.')).min())
}

/// Lists in `created` each file and folder that it makes, parents first.
fn write_app(folder: &Path, files: &BTreeMap<String, Vec<u8>>, created: &mut Vec<PathBuf>) -> io::Result<()> {
    for (path, contents) in files {
        let path = folder.join(path);
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|parent| !parent.exists()).collect();
        for parent in missing.into_iter().rev() {
            fs::create_dir_all(parent)?;
            created.push(parent.to_owned());
        }
        let mut file = File::create_new(&path)?;
        created.push(path);
        file.write_all(contents)?;
    }
    Package::read(folder).value.as_ref().map_or(Ok(()), editor::write)
}
