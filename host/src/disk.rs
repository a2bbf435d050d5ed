//! Writes that survive a crash.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{FchmodatFlags, Mode, fchmodat};
use opkit_sdk_schema::Candidate;

use crate::Result;
use crate::db::Durability;
use crate::error::Doing;

/// Makes a folder that only the user can enter.
pub fn make_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).doing("make the folder", path)
}

/// Replaces a file in one step. Only the user can read it.
pub fn write_file(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes)?;
        if durability == Durability::PowerLoss {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        Ok(())
    };
    write().doing("write", path)
}

/// Also one in which a backend has left folders that are closed to writing.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_up(path);
            fs::remove_dir_all(path).doing("remove", path)
        }
        removed => removed.doing("remove", path),
    }
}

fn open_up(root: &Path) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        // By no link: another run of the backend may still be at work.
        let _ = fchmodat(AT_FDCWD, &folder, Mode::S_IRWXU, FchmodatFlags::NoFollowSymlink);
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
}

pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).doing("write", path)
}

/// Puts on the disk itself the package that was written to `folder`.
pub fn sync_package(folder: &Path, candidate: &Candidate) -> Result<()> {
    // Syncing the whole file system waits for other programs' writes, but only once.
    #[cfg(target_os = "linux")]
    if candidate.files().len() > 200 {
        return File::open(folder).and_then(|file| Ok(nix::unistd::syncfs(file)?)).doing("write", folder);
    }
    let files_and_folders: std::collections::BTreeSet<&Path> =
        candidate.files().keys().flat_map(|path| Path::new(path).ancestors()).collect();
    files_and_folders.into_iter().try_for_each(|path| sync(&folder.join(path)))
}
