//! The process whose system call the broker is answering.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::runner::tree;

/// A thread, by its id.
#[derive(Clone, Copy)]
pub(super) struct Caller(pub u32);

impl Caller {
    /// A hardened system may refuse this even for a child.
    pub fn memory(self) -> io::Result<File> {
        File::open(format!("/proc/{}/mem", self.0))
    }

    pub fn text_at(self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = self.memory()?.read_at(&mut bytes, address)?;
        let text = CStr::from_bytes_until_nul(&bytes[..length]).or_else(|_| refuse(libc::ENAMETOOLONG))?;
        Ok(OsStr::from_bytes(text.to_bytes()).into())
    }

    /// The host's way to what one of the caller's descriptors, or `AT_FDCWD`, stands for.
    pub fn descriptor(self, fd: i32) -> PathBuf {
        match fd {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.0).into(),
            fd => format!("/proc/{}/fd/{fd}", self.0).into(),
        }
    }

    /// The host's way to what the caller means by `named` in `folder`.
    pub fn path(self, folder: &Path, named: &Path) -> PathBuf {
        match named.strip_prefix("/proc/self") {
            Ok(rest) => Path::new(&format!("/proc/{}", self.0)).join(rest),
            Err(_) => folder.join(named),
        }
    }

    /// The mode of a file that the caller makes with `asked`.
    pub fn creation_mode(self, asked: u64) -> u32 {
        let umask =
            tree::field(self.0, "status", "Umask:").and_then(|mask| u32::from_str_radix(&mask, 8).ok());
        asked as u32 & 0o1777 & !umask.unwrap_or(0o077)
    }
}

pub(super) fn refuse<T>(errno: i32) -> io::Result<T> {
    Err(io::Error::from_raw_os_error(errno))
}

/// A path that leads to this very file, whatever happens to its name.
pub(super) fn handle(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
