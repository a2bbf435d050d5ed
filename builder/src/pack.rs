//! Writes the clean package.

use std::path::Path;

use opkit_sdk_schema::{Candidate, Diagnostic};

/// Writes the candidate's files into `out`, which must be new or empty. All of them appear at once.
pub fn pack(candidate: &Candidate, out: &Path) -> Result<(), Diagnostic> {
    let failed = |error| Diagnostic::io(format_args!("write to {}", out.display()), &error);
    if out.exists() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Diagnostic::error(
            "pack/not-empty",
            format!("`{}` is not an empty folder", out.display()),
        )
        .hint("Name a new folder, or delete this one first."));
    }
    let out = std::path::absolute(out).map_err(failed)?;
    let parent = out.parent().unwrap_or(&out);
    std::fs::create_dir_all(parent).map_err(failed)?;
    let staging = tempfile::tempdir_in(parent).map_err(failed)?;
    let staged = staging.path().join("package");
    candidate.write_to(&staged).and_then(|()| std::fs::rename(&staged, &out)).map_err(failed)
}
