//! Changes a project's files on a backend's behalf.
//!
//! Whoever can write to `.git` can have git run their code, and Landlock cannot grant a folder except
//! for a name. So it grants no writes to the project at all, and the broker makes those that are
//! allowed. Every other call is left to the kernel, where changing the path meanwhile gains nothing.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use libc::c_long;
use nix::NixPath;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, FcntlArg, OFlag, fcntl, openat, readlinkat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, linkat, mkfifoat, symlinkat, unlinkat};

use super::Reach;
use super::broker::Verdict;
use super::caller::{Caller, handle};

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// A name in a folder that is held open, so that what was checked is what gets changed.
struct Entry {
    folder: File,
    name: OsString,
    real: PathBuf,
}

impl Entry {
    fn at(path: &Path) -> Option<Self> {
        let (last, spelled) = (path.file_name()?, path.as_os_str().as_bytes());
        // `Path` drops these endings, and the kernel gives them a meaning.
        if spelled.ends_with(b"/.") || spelled.ends_with(b"/./") {
            return None;
        }
        let name = [last, OsStr::new(if spelled.ends_with(b"/") { "/" } else { "" })].into_iter().collect();
        let folder = File::options().read(true).custom_flags(libc::O_PATH).open(path.parent()?).ok()?;
        Some(Self { real: fs::read_link(handle(&folder)).ok()?.join(last), folder, name })
    }

    fn link_to(&self, folder: &File, name: &OsStr) -> nix::Result<()> {
        linkat(&self.folder, &*self.name, folder, name, AtFlags::empty())
    }
}

pub(super) struct ProjectWrites<'a> {
    pub reach: &'a Reach,
    pub caller: Caller,
}

/// `None` for a call that is not the broker's to make.
type Made = Option<io::Result<Verdict>>;

impl ProjectWrites<'_> {
    pub fn make(&self, call: c_long, arguments: [u64; 6]) -> Made {
        let [a, b, c, d, e, _] = arguments;
        #[cfg(target_arch = "x86_64")]
        let here = libc::AT_FDCWD as u64;
        match call {
            libc::SYS_openat => self.open(self.entry(a, b)?, c, d),
            libc::SYS_mkdirat => self.make_folder(self.entry(a, b)?, c),
            libc::SYS_mknodat => self.make_pipe(self.entry(a, b)?, c),
            libc::SYS_unlinkat => self.remove(self.entry(a, b)?, c as i32 & libc::AT_REMOVEDIR != 0),
            libc::SYS_symlinkat => self.symlink(a, self.entry(b, c)?),
            libc::SYS_linkat if e as i32 & libc::AT_SYMLINK_FOLLOW != 0 => {
                self.link(self.followed(self.entry(a, b)?)?, self.entry(c, d)?)
            }
            libc::SYS_linkat => self.link(self.entry(a, b)?, self.entry(c, d)?),
            libc::SYS_renameat => self.rename(self.entry(a, b)?, self.entry(c, d)?, 0),
            libc::SYS_renameat2 => self.rename(self.entry(a, b)?, self.entry(c, d)?, e as u32),
            #[cfg(target_arch = "x86_64")]
            older => match older {
                libc::SYS_open => self.open(self.entry(here, a)?, b, c),
                libc::SYS_creat => self.open(
                    self.entry(here, a)?,
                    (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64,
                    b,
                ),
                libc::SYS_mkdir => self.make_folder(self.entry(here, a)?, b),
                libc::SYS_mknod => self.make_pipe(self.entry(here, a)?, b),
                libc::SYS_unlink => self.remove(self.entry(here, a)?, false),
                libc::SYS_rmdir => self.remove(self.entry(here, a)?, true),
                libc::SYS_symlink => self.symlink(a, self.entry(here, b)?),
                libc::SYS_link => self.link(self.entry(here, a)?, self.entry(here, b)?),
                libc::SYS_rename => self.rename(self.entry(here, a)?, self.entry(here, b)?, 0),
                _ => None,
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => None,
        }
    }

    fn entry(&self, folder: u64, path_at: u64) -> Option<Entry> {
        let named = self.caller.text_at(path_at).ok()?;
        Entry::at(&self.caller.path(&self.caller.descriptor(folder as i32), &named))
    }

    fn followed(&self, mut entry: Entry) -> Option<Entry> {
        for _ in 0..MOST_LINKS {
            let Ok(target) = readlinkat(&entry.folder, &*entry.name) else { return Some(entry) };
            entry = Entry::at(&self.caller.path(&handle(&entry.folder), target.as_ref()))?;
        }
        None
    }

    fn allowed(&self, entry: Entry) -> Option<Entry> {
        self.reach.may_replace_in_project(&entry.real).then_some(entry)
    }

    fn mode(&self, asked: u64) -> Mode {
        Mode::from_bits_truncate(self.caller.creation_mode(asked))
    }

    fn open(&self, entry: Entry, flags: u64, mode: u64) -> Made {
        let flags = OFlag::from_bits_retain(flags as i32);
        let reads = flags & OFlag::O_ACCMODE != OFlag::O_WRONLY;
        if flags.intersects(OFlag::O_PATH | OFlag::O_DIRECTORY)
            || (reads && self.reach.project_read.is_none())
        {
            return None;
        }
        let follows = !flags.contains(OFlag::O_NOFOLLOW) && !flags.contains(OFlag::O_CREAT | OFlag::O_EXCL);
        let Entry { folder, name, .. } = self.allowed(if follows { self.followed(entry)? } else { entry })?;
        let open = || {
            // Without NONBLOCK, a named pipe would keep the broker waiting for its other end.
            let own = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
            let file: OwnedFd = openat(&folder, &*name, flags | own, self.mode(mode))?;
            fcntl(&file, FcntlArg::F_SETFL(flags))?;
            Ok(Verdict::Opened { file, close_on_exec: flags.contains(OFlag::O_CLOEXEC) })
        };
        Some(open())
    }

    fn make_folder(&self, entry: Entry, mode: u64) -> Made {
        let Entry { folder, name, .. } = self.allowed(entry)?;
        done(mkdirat(folder, &*name, self.mode(mode)))
    }

    fn make_pipe(&self, entry: Entry, mode: u64) -> Made {
        let Entry { folder, name, .. } =
            self.allowed(entry).filter(|_| mode as u32 & libc::S_IFMT == libc::S_IFIFO)?;
        done(mkfifoat(folder, &*name, self.mode(mode)))
    }

    fn remove(&self, entry: Entry, is_folder: bool) -> Made {
        let Entry { folder, name, .. } = self.allowed(entry)?;
        done(unlinkat(
            folder,
            &*name,
            if is_folder { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir },
        ))
    }

    fn symlink(&self, target_at: u64, entry: Entry) -> Made {
        let Entry { folder, name, .. } = self.allowed(entry)?;
        done(symlinkat(&self.caller.text_at(target_at).ok()?, folder, &*name))
    }

    fn link(&self, from: Entry, to: Entry) -> Made {
        self.crossing(&from, &to)?;
        done(from.link_to(&to.folder, &to.name))
    }

    fn rename(&self, from: Entry, to: Entry, flags: u32) -> Made {
        if !self.crossing(&from, &to)? {
            return done(rename(&from.folder, &from.name, &to, flags));
        }
        // A folder could carry a `.git` in or out, and only a link is sure to be made of no folder. What
        // cannot be linked is refused as between two disks, to which programs respond by copying.
        let draft = OsString::from(format!(".opkit-{}.tmp", crate::ids::random()));
        let remove = |folder, name: &OsStr| unlinkat(folder, name, UnlinkatFlags::NoRemoveDir);
        done(match (flags & !libc::RENAME_NOREPLACE == 0).then(|| from.link_to(&to.folder, &draft)) {
            None | Some(Err(Errno::EPERM)) => Err(Errno::EXDEV),
            Some(linked) => linked
                .and_then(|()| {
                    rename(&to.folder, &draft, &to, flags).inspect_err(|_| _ = remove(&to.folder, &draft))
                })
                .and_then(|()| remove(&from.folder, &from.name)),
        })
    }

    /// Whether one end is among the backend's own folders and the other in the project.
    fn crossing(&self, from: &Entry, to: &Entry) -> Option<bool> {
        let reach = self.reach;
        match (reach.may_replace_in_project(&from.real), reach.may_replace_in_project(&to.real)) {
            (true, true) => Some(false),
            (false, true) if reach.owns(from.real.parent()?) => Some(true),
            // Its own folders are readable.
            (true, false) if reach.owns(to.real.parent()?) && reach.project_read.is_some() => Some(true),
            _ => None,
        }
    }
}

fn done(result: nix::Result<()>) -> Made {
    Some(result.map(|()| Verdict::Done).map_err(Into::into))
}

/// `nix` has this call only with glibc.
fn rename(folder: &File, name: &OsStr, to: &Entry, flags: u32) -> nix::Result<()> {
    let result = name.with_nix_path(|from| {
        to.name.with_nix_path(|name| {
            let (from_folder, to_folder) = (folder.as_raw_fd(), to.folder.as_raw_fd());
            // SAFETY: both paths are C strings.
            unsafe {
                libc::syscall(
                    libc::SYS_renameat2,
                    from_folder,
                    from.as_ptr(),
                    to_folder,
                    name.as_ptr(),
                    flags,
                )
            }
        })
    });
    Errno::result(result??).map(drop)
}
