//! An instance's own folder, where a backend leaves results too large for an event.
//!
//! The backend controls what is in it and the host is not confined, so no link is ever followed.

use std::fs::File;
use std::io;
use std::path::{Component, Path};

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use opkit_sdk_schema::Capability;

use crate::api::FileEntry;
use crate::db::blocking;
use crate::error::Doing;
use crate::{Error, Host, Result, disk};

/// Each part is opened from the one before, so that swapping one for a link meanwhile gains nothing.
fn open_beneath(root: &Path, path: &Path) -> io::Result<File> {
    // Without NONBLOCK, a named pipe would wait for a writer.
    let flags = OFlag::O_RDONLY | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let mut file = File::open(root)?;
    for part in path.components().filter(|part| *part != Component::CurDir) {
        let Component::Normal(name) = part else { return Err(io::ErrorKind::NotFound.into()) };
        file = openat(&file, name, flags, Mode::empty())?.into();
    }
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::NotFound.into()) }
}

pub fn read_beneath(root: &Path, path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open_beneath(root, path)?, &mut bytes)?;
    Ok(bytes)
}

fn list(root: &Path) -> Vec<FileEntry> {
    let mut files = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
            if metadata.is_dir() {
                folders.push(path);
            } else if let (true, Ok(Some(path))) =
                (metadata.is_file(), path.strip_prefix(root).map(Path::to_str))
            {
                files.push(FileEntry { path: path.into(), bytes: metadata.len() });
            }
        }
    }
    files.sort_by(|left, right| left.path.cmp(&right.path));
    files
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    for FileEntry { path, .. } in list(from) {
        let target = to.join(&path);
        disk::make_folder(target.parent().unwrap_or(to))?;
        let copy = || io::copy(&mut open_beneath(from, Path::new(&path))?, &mut File::create(&target)?);
        copy().doing("copy", &from.join(&path))?;
    }
    Ok(())
}

impl Host {
    pub async fn files(&self, instance_id: &str) -> Result<Vec<FileEntry>> {
        let root = self.files_dir(instance_id).await?;
        blocking(move || Ok(list(&root))).await
    }

    pub async fn open_file(&self, instance_id: &str, path: &str) -> Result<File> {
        let (root, path) = (self.files_dir(instance_id).await?, path.to_owned());
        blocking(move || {
            open_beneath(&root, Path::new(&path))
                .map_err(|_| Error::new("not-found", format!("the application has stored no file `{path}`")))
        })
        .await
    }

    async fn files_dir(&self, instance_id: &str) -> Result<std::path::PathBuf> {
        let binding = self.bind(instance_id).await?;
        binding.version.require(Capability::StorageFiles)?;
        Ok(binding.instance.files_dir())
    }
}
