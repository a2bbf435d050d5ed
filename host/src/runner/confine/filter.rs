//! The system calls that Landlock does not cover.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

// Newer than the `libc` crate's tables, and the same on every architecture.
pub(super) const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;

const FS_IOC_SETFLAGS: u64 = 0x4008_6602;
const FS_IOC_FSSETXATTR: u64 = 0x401c_5820;
const FIOSETOWN: u64 = 0x8901;
const SIOCSPGRP: u64 = 0x8902;
const F_SETOWN_EX: u64 = 15;

/// They change a file's mode or times: the broker does that where the backend may write.
const CHANGE_METADATA: &[c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_utimensat,
];

/// They make, remove or move a name: the broker does that in a project.
const CHANGE_NAMES: &[c_long] = &[
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_unlinkat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_renameat,
    libc::SYS_renameat2,
];

#[cfg(target_arch = "x86_64")]
const CHANGE_NAMES_LEGACY: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_rename,
];
#[cfg(not(target_arch = "x86_64"))]
const CHANGE_NAMES_LEGACY: &[c_long] = &[];

/// Each with the position of its flags.
const OPEN: &[(c_long, u8)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

/// Before Landlock ABI 3, these flags empty a file that may not be written.
const TRUNCATE_UNOPENED: [i32; 2] = [libc::O_RDONLY | libc::O_TRUNC, libc::O_ACCMODE | libc::O_TRUNC];
const TRUNCATE_MASK: i32 = libc::O_ACCMODE | libc::O_TRUNC;

pub(super) fn is_write(call: c_long) -> bool {
    CHANGE_NAMES.contains(&call)
        || CHANGE_NAMES_LEGACY.contains(&call)
        || OPEN.iter().any(|open| open.0 == call)
}

pub(super) fn truncates_unopened(call: c_long, arguments: [u64; 6]) -> bool {
    OPEN.iter().any(|&(open, flags)| {
        open == call && TRUNCATE_UNOPENED.contains(&(arguments[usize::from(flags)] as i32 & TRUNCATE_MASK))
    })
}

/// Refused as unsupported, which programs expect of some file systems. `fallocate` would fill a disk
/// faster than any bound is checked.
pub(super) const UNSUPPORTED: &[c_long] = &[
    libc::SYS_fallocate,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_SETXATTRAT,
    SYS_REMOVEXATTRAT,
    SYS_FILE_SETATTR,
];

/// Their first argument is a process, or 0 for the caller.
pub(super) const ADJUST_PROCESS: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

pub(super) const SEND_SIGNAL: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// Other ways to the network, to other programs' data, or to a file's owner and times.
const REFUSED: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_init,
    libc::SYS_ioprio_set,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgget,
    libc::SYS_msgctl,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semget,
    libc::SYS_semctl,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_fchown,
    libc::SYS_fchownat,
];

#[cfg(target_arch = "x86_64")]
const REFUSED_LEGACY: &[c_long] =
    &[libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const REFUSED_LEGACY: &[c_long] = &[];

/// `seccompiler` has no action for asking a listener, so the program is compiled with this one
/// and the real action is put in its place.
const CAUGHT: SeccompAction = SeccompAction::Trace(0);

pub(super) struct Filter(BpfProgram);

impl Filter {
    /// With `writes`, it also catches whatever may change a project.
    pub fn new(landlock_abi: u32, writes: bool) -> Result<Self, BackendError> {
        let always = |calls: &'static [c_long]| calls.iter().map(|&call| (call, Vec::new()));
        let mut caught: BTreeMap<c_long, Vec<SeccompRule>> =
            [CHANGE_METADATA, UNSUPPORTED, REFUSED, REFUSED_LEGACY].into_iter().flat_map(always).collect();
        for &call in ADJUST_PROCESS {
            caught.insert(call, vec![when(0, Ne, 0)?]);
        }
        caught.insert(libc::SYS_setpriority, vec![when(0, Ne, 0)?, when(1, Ne, 0)?]);
        let mut ioctls = vec![FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR];
        let not_unix = || when(0, Ne, libc::AF_UNIX as u64);
        caught.extend([(libc::SYS_socket, vec![not_unix()?]), (libc::SYS_socketpair, vec![not_unix()?])]);

        if landlock_abi < 9 {
            // Any Unix socket could be connected to, or be sent a datagram.
            let of_type = |kind: i32| when(1, MaskedEq(0xf), kind as u64);
            caught.insert(libc::SYS_socket, Vec::new());
            caught.insert(
                libc::SYS_socketpair,
                vec![not_unix()?, of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?],
            );
        }
        if landlock_abi < 6 {
            // Any of the user's processes could be signalled.
            caught.extend(always(SEND_SIGNAL).chain(always(&[libc::SYS_pidfd_send_signal])));
            caught.insert(
                libc::SYS_fcntl,
                vec![when(1, Eq, libc::F_SETOWN as u64)?, when(1, Eq, F_SETOWN_EX)?],
            );
            ioctls.extend([FIOSETOWN, SIOCSPGRP]);
        }
        let mut catch_opens = |mask: i32, value: i32| {
            for &(call, flags) in OPEN {
                caught.entry(call).or_default().push(when(flags, MaskedEq(mask as u64), value as u64)?);
            }
            Ok::<_, BackendError>(())
        };
        if landlock_abi < 3 {
            TRUNCATE_UNOPENED.into_iter().try_for_each(|flags| catch_opens(TRUNCATE_MASK, flags))?;
        }
        if writes {
            [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT]
                .into_iter()
                .try_for_each(|flag| catch_opens(flag, flag))?;
            caught.extend(always(CHANGE_NAMES).chain(always(CHANGE_NAMES_LEGACY)));
        }
        if writes || landlock_abi < 3 {
            caught.extend(always(&[libc::SYS_truncate, libc::SYS_openat2]));
        }
        let ioctls = ioctls.into_iter().map(|request| when(1, Eq, request));
        caught.insert(libc::SYS_ioctl, ioctls.collect::<Result<_, _>>()?);

        let filter =
            SeccompFilter::new(caught, SeccompAction::Allow, CAUGHT, std::env::consts::ARCH.try_into()?)?;
        Ok(Self(refuse_x32().into_iter().chain(BpfProgram::try_from(filter)?).collect()))
    }

    pub fn asking(&self) -> String {
        self.encode(libc::SECCOMP_RET_USER_NOTIF)
    }

    pub fn refusing(&self) -> String {
        self.encode(SeccompAction::Errno(libc::EACCES as u32).into())
    }

    fn encode(&self, action: u32) -> String {
        let mut bytes = Vec::new();
        for &sock_filter { code, jt, jf, k } in &self.0 {
            let is_caught = u32::from(code) == libc::BPF_RET && k == u32::from(CAUGHT);
            bytes.extend(code.to_ne_bytes().into_iter().chain([jt, jf]));
            bytes.extend(if is_caught { action } else { k }.to_ne_bytes());
        }
        hex::encode(bytes)
    }
}

fn when(argument: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?])
}

/// The x32 interface has each call again under a higher number.
fn refuse_x32() -> [sock_filter; 3] {
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE, 1, 0x4000_0000),
        instruction(libc::BPF_RET, 0, SeccompAction::Errno(libc::ENOSYS as u32).into()),
    ]
}
