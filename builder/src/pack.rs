//! Writes the clean package.

use std::path::Path;
use std::{fs, io};

use opkit_sdk_schema::{Candidate, Diagnostic, MANIFEST_FILE};

/// Writes the candidate's files into `out`, which must be new or empty. It is no package until it is whole.
pub fn pack(candidate: &Candidate, out: &Path) -> Result<(), Diagnostic> {
    if out.exists() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Diagnostic::error(
            "pack/not-empty",
            format!("`{}` is not an empty folder", out.display()),
        )
        .hint("Name a new folder, or delete this one first."));
    }
    write(candidate, out).map_err(|error| Diagnostic::io(format_args!("write to {}", out.display()), &error))
}

/// `out` itself stays, since it may be a mounted volume, a link or somebody's working folder.
fn write(candidate: &Candidate, out: &Path) -> io::Result<()> {
    fs::create_dir_all(out)?;
    let staging = tempfile::tempdir_in(out)?;
    candidate.write_to(staging.path())?;
    let entries = staging.path().read_dir()?.map(|entry| Ok(entry?.file_name()));
    let mut names = entries.collect::<io::Result<Vec<_>>>()?;
    names.sort_by_key(|name| name == MANIFEST_FILE);
    names.iter().try_for_each(|name| fs::rename(staging.path().join(name), out.join(name)))
}
