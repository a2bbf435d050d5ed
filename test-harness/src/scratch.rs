//! Temporary folders for processes that are killed rather than asked to leave.

use std::io;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

pub(crate) fn folder(prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir()
}

/// Makes the folder, or takes everything out of it.
pub(crate) fn empty(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::read_dir(folder)?.try_for_each(|entry| {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            std::fs::remove_dir_all(entry.path())
        } else {
            std::fs::remove_file(entry.path())
        }
    })
}

/// Removes a folder in which a dying process may yet finish a write.
pub(crate) fn remove(folder: &Path) {
    for _ in 0..50 {
        match std::fs::remove_dir_all(folder) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
                std::thread::sleep(Duration::from_millis(10));
            }
            _ => return,
        }
    }
}
