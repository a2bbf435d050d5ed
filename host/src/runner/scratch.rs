use std::path::{Path, PathBuf};
use std::{fs, io, thread};

/// A temporary folder of one process, removed on drop without blocking the caller.
pub(super) struct Scratch(PathBuf);

impl Scratch {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        fs::create_dir(&path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if fs::remove_dir(&self.0).is_err() {
            let path = std::mem::take(&mut self.0);
            let _ = thread::Builder::new().spawn(move || crate::disk::remove_folder(&path));
        }
    }
}
