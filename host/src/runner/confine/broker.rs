//! Answers the system calls that the filter catches.
//!
//! Most are refused. But ordinary code such as `shutil.copy` sets modes and times, and a filter
//! cannot see which file a call means. So the broker opens the file itself, checks where it lies
//! and makes the change; the caller cannot swap the path in between.

use std::ffi::{CStr, CString, OsStr};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use libc::{AT_FDCWD, c_long, seccomp_notif, seccomp_notif_resp};

use super::Reach;
use super::filter::{ADJUST_PROCESS, CHANGE_ATTRIBUTES, SEND_SIGNAL, SYS_FCHMODAT2};
use crate::runner::tree;

pub(super) struct Broker {
    pub listener: OwnedFd,
    pub parent: u32,
    pub reach: Reach,
}

enum Verdict {
    /// The broker has done it.
    Done,
    /// The kernel may go ahead. Safe only when the decision rests on no memory of the caller's.
    Proceed,
}

/// A file as the `*at` calls name it.
struct Target {
    folder: i32,
    /// The address of a path in the caller's memory; `None` means `folder` itself.
    path: Option<u64>,
    flags: i32,
}

impl Broker {
    pub fn serve(self) {
        while self.wait_for_call() {
            // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
            let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the request takes a pointer to this structure.
            if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) }
                < 0
            {
                continue;
            }
            let mut response = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
            match self.decide(&call) {
                Ok(Verdict::Done) => {}
                Ok(Verdict::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                Err(error) => response.error = -error.raw_os_error().unwrap_or(libc::EPERM),
            }
            // SAFETY: the request takes a pointer to this structure. It fails if the caller has died.
            unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        }
    }

    /// False once no process is left under the filter.
    fn wait_for_call(&self) -> bool {
        let mut listener = libc::pollfd { fd: self.listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one `pollfd`.
        while unsafe { libc::poll(&mut listener, 1, -1) } < 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return false;
            }
        }
        listener.revents & libc::POLLIN != 0
    }

    fn decide(&self, call: &seccomp_notif) -> io::Result<Verdict> {
        let [first, second, third, fourth, ..] = call.data.args;
        let at = |path, flags: u64| Target { folder: first as i32, path, flags: flags as i32 };
        match c_long::from(call.data.nr) {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => {
                self.set_mode(call.pid, &Target { folder: AT_FDCWD, ..at(Some(first), 0) }, second)
            }
            libc::SYS_fchmod => self.set_mode(call.pid, &at(None, 0), second),
            libc::SYS_fchmodat => self.set_mode(call.pid, &at(Some(second), 0), third),
            SYS_FCHMODAT2 => self.set_mode(call.pid, &at(Some(second), fourth), third),
            libc::SYS_utimensat => {
                self.set_times(call.pid, &at((second != 0).then_some(second), fourth), third)
            }
            libc::SYS_setpriority if first as u32 == 0 => self.allow_within_tree(second as i32),
            // A group is named by its leader's negated pid, and 0 is the caller's own.
            libc::SYS_kill if first as i32 != -1 => self.allow_within_tree((first as i32).saturating_abs()),
            number if ADJUST_PROCESS.contains(&number) || SEND_SIGNAL.contains(&number) => {
                self.allow_within_tree(first as i32)
            }
            number if CHANGE_ATTRIBUTES.contains(&number) => refuse(libc::EOPNOTSUPP),
            libc::SYS_socket | libc::SYS_socketpair => refuse(libc::EACCES),
            libc::SYS_openat2 | libc::SYS_io_uring_setup => refuse(libc::ENOSYS),
            _ => refuse(libc::EPERM),
        }
    }

    fn allow_within_tree(&self, pid: i32) -> io::Result<Verdict> {
        match u32::try_from(pid) {
            Ok(pid) if pid == 0 || tree::contains(self.parent, pid) => Ok(Verdict::Proceed),
            Ok(pid) if !tree::is_running(pid) => refuse(libc::ESRCH),
            _ => refuse(libc::EPERM),
        }
    }

    fn set_mode(&self, pid: u32, target: &Target, mode: u64) -> io::Result<Verdict> {
        let file = self.open_changeable(pid, target)?;
        fs::set_permissions(handle(&file), Permissions::from_mode(mode as u32 & 0o1777))?;
        Ok(Verdict::Done)
    }

    fn set_times(&self, pid: u32, target: &Target, times_at: u64) -> io::Result<Verdict> {
        let file = self.open_changeable(pid, target)?;
        // Two `timespec`s, passed on as they are; none means now.
        let mut times = [0; 2 * size_of::<libc::timespec>()];
        let times = match times_at {
            0 => std::ptr::null(),
            _ => memory(pid)?.read_exact_at(&mut times, times_at).map(|()| times.as_ptr())?,
        };
        let path = CString::new(handle(&file))?;
        // SAFETY: `path` is a C string, and `times` is null or points to two `timespec`s' bytes.
        match unsafe { libc::syscall(libc::SYS_utimensat, AT_FDCWD, path.as_ptr(), times, 0) } {
            0 => Ok(Verdict::Done),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn open_changeable(&self, pid: u32, target: &Target) -> io::Result<File> {
        let mut path = PathBuf::from(match target.folder {
            AT_FDCWD => format!("/proc/{pid}/cwd"),
            fd => format!("/proc/{pid}/fd/{fd}"),
        });
        let mut flags = libc::O_PATH;
        let named = target.path.map(|address| read_path(pid, address)).transpose()?;
        if let Some(named) = named.filter(|named| !named.as_os_str().is_empty()) {
            match named.strip_prefix("/proc/self") {
                Ok(rest) => path = Path::new(&format!("/proc/{pid}")).join(rest),
                Err(_) => path.push(named),
            }
            if target.flags & libc::AT_SYMLINK_NOFOLLOW != 0 {
                flags |= libc::O_NOFOLLOW;
            }
        }
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        if self.reach.may_change(&fs::read_link(handle(&file))?) { Ok(file) } else { refuse(libc::EPERM) }
    }
}

fn refuse<T>(errno: i32) -> io::Result<T> {
    Err(io::Error::from_raw_os_error(errno))
}

/// A path that leads to this very file, whatever happens to its name.
fn handle(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn memory(pid: u32) -> io::Result<File> {
    File::open(format!("/proc/{pid}/mem"))
}

fn read_path(pid: u32, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = memory(pid)?.read_at(&mut bytes, address)?;
    let path = CStr::from_bytes_until_nul(&bytes[..length]).or_else(|_| refuse(libc::ENAMETOOLONG))?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}
