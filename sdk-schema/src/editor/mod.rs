//! The generated files under `.opkit/` that make editors complete an app's code and JSON.

mod python;
mod type_tree;
mod typescript;

use std::fs;
use std::io;
use std::path::Path;

use include_dir::{Dir, File, include_dir};
pub use python::python_types;
pub use typescript::typescript_types;

use crate::{Manifest, Package, Scenario, sdk};

static PYTHON_STUBS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python");

/// Brings `.opkit/` up to date, and touches only the files that differ.
pub fn write(package: &Package) -> io::Result<()> {
    let Package { root, manifest, .. } = package;
    write_embedded(root, &sdk::SDK, "sdk")?;
    write_embedded(root, &PYTHON_STUBS, "python")?;
    let generated = [
        (".gitignore", "*\n".to_owned()),
        ("operations.d.ts", typescript_types(manifest)),
        ("python/opkit/types.pyi", python_types(manifest)),
        ("schemas/application.schema.json", format!("{:#}\n", Manifest::json_schema())),
        ("schemas/scenario.schema.json", format!("{:#}\n", Scenario::json_schema())),
    ];
    generated.iter().try_for_each(|(path, text)| write_if_changed(root, path.as_ref(), text.as_bytes()))
}

fn write_embedded(root: &Path, embedded: &Dir<'_>, folder: &str) -> io::Result<()> {
    let write =
        |file: &File<'_>| write_if_changed(root, &Path::new(folder).join(file.path()), file.contents());
    embedded.files().try_for_each(write)?;
    embedded.dirs().try_for_each(|inner| write_embedded(root, inner, folder))
}

fn write_if_changed(root: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = root.join(".opkit").join(path);
    let is_as_long =
        path.metadata().is_ok_and(|present| present.is_file() && present.len() == bytes.len() as u64);
    if is_as_long && fs::read(&path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    // A downloaded app can bring a link here that leads to any file of the user's.
    if path.ancestors().take_while(|part| *part != root).any(Path::is_symlink) {
        return Err(io::Error::other("a link under .opkit is not followed"));
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}
