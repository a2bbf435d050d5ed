//! Answers the system calls that the filter catches.
//!
//! Most are refused. But ordinary code such as `shutil.copy` sets modes and times, and a filter
//! cannot see which file a call means. So the broker opens the file itself, checks where it lies
//! and makes the change; the caller cannot swap the path in between.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};

use libc::{AT_FDCWD, c_long, seccomp_notif, seccomp_notif_resp};
use nix::errno::Errno;

use super::Reach;
use super::caller::{Caller, handle, refuse};
use super::filter::{ADJUST_PROCESS, SEND_SIGNAL, SYS_FCHMODAT2, UNSUPPORTED, is_write, truncates_unopened};
use super::project_writes::ProjectWrites;
use crate::runner::tree;

pub(super) struct Broker {
    pub listener: OwnedFd,
    pub parent: u32,
    pub reach: Reach,
}

pub(super) enum Verdict {
    /// The broker has done it.
    Done,
    /// The broker has opened it, and the caller gets the descriptor.
    Opened { file: OwnedFd, close_on_exec: bool },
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
        drop_privileges();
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
            let answered = self.decide(&call).and_then(|verdict| {
                match verdict {
                    Verdict::Done => {}
                    Verdict::Opened { file, close_on_exec } => {
                        response.val = self.hand_over(&call, &file, close_on_exec)?.into()
                    }
                    Verdict::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                }
                Ok(())
            });
            if let Err(error) = answered {
                response.error = -error.raw_os_error().unwrap_or(libc::EPERM);
            }
            // SAFETY: the request takes a pointer to this structure. It fails if the caller has died.
            unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        }
    }

    /// Gives the number that the file has in the caller.
    fn hand_over(&self, call: &seccomp_notif, file: &OwnedFd, close_on_exec: bool) -> io::Result<i32> {
        let newfd_flags = if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags,
        };
        // SAFETY: the request takes a pointer to this structure.
        Ok(Errno::result(unsafe {
            libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request)
        })?)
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
        let caller = Caller(call.pid);
        let at = |path, flags: u64| Target { folder: first as i32, path, flags: flags as i32 };
        match c_long::from(call.data.nr) {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => {
                self.set_mode(caller, &Target { folder: AT_FDCWD, ..at(Some(first), 0) }, second)
            }
            libc::SYS_fchmod => self.set_mode(caller, &at(None, 0), second),
            libc::SYS_fchmodat => self.set_mode(caller, &at(Some(second), 0), third),
            SYS_FCHMODAT2 => self.set_mode(caller, &at(Some(second), fourth), third),
            libc::SYS_utimensat => {
                self.set_times(caller, &at((second != 0).then_some(second), fourth), third)
            }
            libc::SYS_truncate => {
                self.set_length(caller, &Target { folder: AT_FDCWD, ..at(Some(first), 0) }, second)
            }
            number if is_write(number) && !truncates_unopened(number, call.data.args) => {
                let made = ProjectWrites { reach: &self.reach, caller }.make(number, call.data.args);
                made.unwrap_or(Ok(Verdict::Proceed))
            }
            libc::SYS_setpriority if first as u32 == 0 => self.allow_within_tree(second as i32),
            // A group is named by its leader's negated pid, and 0 is the caller's own.
            libc::SYS_kill if first as i32 != -1 => self.allow_within_tree((first as i32).saturating_abs()),
            number if ADJUST_PROCESS.contains(&number) || SEND_SIGNAL.contains(&number) => {
                self.allow_within_tree(first as i32)
            }
            number if UNSUPPORTED.contains(&number) => refuse(libc::EOPNOTSUPP),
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

    fn set_mode(&self, caller: Caller, target: &Target, mode: u64) -> io::Result<Verdict> {
        let file = self.open_changeable(caller, target)?;
        fs::set_permissions(handle(&file), Permissions::from_mode(mode as u32 & 0o1777))?;
        Ok(Verdict::Done)
    }

    fn set_length(&self, caller: Caller, target: &Target, length: u64) -> io::Result<Verdict> {
        let file = self.open_changeable(caller, target)?;
        nix::unistd::truncate(&handle(&file), length as i64)?;
        Ok(Verdict::Done)
    }

    fn set_times(&self, caller: Caller, target: &Target, times_at: u64) -> io::Result<Verdict> {
        let file = self.open_changeable(caller, target)?;
        // Two `timespec`s, passed on as they are; none means now.
        let mut times = [0; 2 * size_of::<libc::timespec>()];
        let times = match times_at {
            0 => std::ptr::null(),
            _ => caller.memory()?.read_exact_at(&mut times, times_at).map(|()| times.as_ptr())?,
        };
        let path = CString::new(handle(&file).as_os_str().as_bytes())?;
        // SAFETY: `path` is a C string, and `times` is null or points to two `timespec`s' bytes.
        match unsafe { libc::syscall(libc::SYS_utimensat, AT_FDCWD, path.as_ptr(), times, 0) } {
            0 => Ok(Verdict::Done),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn open_changeable(&self, caller: Caller, target: &Target) -> io::Result<File> {
        let mut path = caller.descriptor(target.folder);
        let mut flags = libc::O_PATH;
        let named = target.path.map(|address| caller.text_at(address)).transpose()?;
        if let Some(named) = named.filter(|named| !named.as_os_str().is_empty()) {
            path = caller.path(&path, &named);
            if target.flags & libc::AT_SYMLINK_NOFOLLOW != 0 {
                flags |= libc::O_NOFOLLOW;
            }
        }
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        if self.reach.may_change(&fs::read_link(handle(&file))?) { Ok(file) } else { refuse(libc::EPERM) }
    }
}

/// For this thread alone, so that a host run by root does no more than the backend itself could.
fn drop_privileges() {
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([CAPABILITY_VERSION_3, 0], [0u32; 6]);
    // SAFETY: the arrays have the layouts of this version's header and data. Giving up is always allowed.
    unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) };
}
