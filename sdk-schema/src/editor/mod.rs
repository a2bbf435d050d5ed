//! The generated files under `.opkit/` that make editors complete an app's code and JSON.

mod python;
mod type_tree;
mod typescript;

use std::fs;
use std::io;
use std::path::Path;

use include_dir::{Dir, include_dir};
pub use python::python_types;
pub use typescript::typescript_types;

use crate::{Manifest, Package, Scenario, sdk};

static PYTHON_STUBS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python");

/// Brings `.opkit/` up to date, and touches only the files that differ.
pub fn write(package: &Package) -> io::Result<()> {
    let folder = package.root.join(".opkit");
    let manifest = &package.manifest;
    write_embedded(&sdk::SDK, &folder.join("sdk"))?;
    write_embedded(&PYTHON_STUBS, &folder.join("python"))?;
    let generated = [
        (".gitignore", "*\n".to_owned()),
        ("operations.d.ts", typescript_types(manifest)),
        ("python/opkit/types.pyi", python_types(manifest)),
        ("schemas/application.schema.json", format!("{:#}\n", Manifest::json_schema())),
        ("schemas/scenario.schema.json", format!("{:#}\n", Scenario::json_schema())),
    ];
    generated.iter().try_for_each(|(path, text)| write_if_changed(&folder.join(path), text.as_bytes()))
}

fn write_embedded(embedded: &Dir<'_>, folder: &Path) -> io::Result<()> {
    embedded.files().try_for_each(|file| write_if_changed(&folder.join(file.path()), file.contents()))?;
    embedded.dirs().try_for_each(|inner| write_embedded(inner, folder))
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}
