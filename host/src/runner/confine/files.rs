//! The Landlock rules.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    make_bitflags,
};

use super::Reach;

/// The newest that these rules were written for. An older kernel enforces the part that it knows,
/// and the seccomp filter stands in for the rest.
const WRITTEN_FOR: ABI = ABI::V9;

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{Execute | ReadFile | ReadDir});
const WRITE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{
    WriteFile | Truncate | MakeReg | MakeDir | MakeSym | MakeFifo | RemoveFile | RemoveDir | Refer
});
const SOCKETS: BitFlags<AccessFs> = make_bitflags!(AccessFs::{MakeSock | ResolveUnix});
/// Enough for `multiprocessing`'s locks and shared memory, without a list of other programs'.
const SHARED_MEMORY: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | MakeReg | RemoveFile});

const SYSTEM_READABLE: [&str; 28] = [
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/share",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/os-release",
    "/etc/fonts",
    "/etc/ssl/openssl.cnf",
    // `mimetypes` fails on any of these that exists and cannot be read.
    "/etc/mime.types",
    "/etc/apache2/mime.types",
    "/etc/httpd/conf/mime.types",
    "/usr/local/etc/mime.types",
    "/dev/random",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
];

struct Rule(PathFd, BitFlags<AccessFs>);

static SYSTEM: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let readable = SYSTEM_READABLE.map(|path| (path, READ));
    let writable = [("/dev/null", READ | WRITE), ("/dev/zero", READ | WRITE), ("/dev/shm", SHARED_MEMORY)];
    readable
        .into_iter()
        .chain(writable)
        .filter_map(|(path, access)| Rule::open(path.as_ref(), access))
        .collect()
});

impl Rule {
    /// `None` for a path that this system does not have.
    fn open(path: &Path, access: BitFlags<AccessFs>) -> Option<Self> {
        let access = if path.is_dir() { access } else { access & AccessFs::from_file(WRITTEN_FOR) };
        PathFd::new(path).ok().filter(|_| !access.is_empty()).map(|fd| Self(fd, access))
    }
}

/// Landlock has no exceptions, so a folder that holds a private one is granted entry by entry.
fn around_private(reach: &Reach, path: &Path, access: BitFlags<AccessFs>) -> Vec<Rule> {
    if reach.private_within(path).next().is_none() {
        return Rule::open(path, access).into_iter().collect();
    }
    if reach.private.iter().any(|private| private == path) {
        return Vec::new();
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let inner = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .flat_map(|entry| around_private(reach, &entry.path(), access));
    Rule::open(path, access & AccessFs::ReadDir).into_iter().chain(inner).collect()
}

pub(super) struct Rules {
    always: Vec<Rule>,
    project_writes: Vec<Rule>,
}

impl Rules {
    pub fn open(reach: &Reach) -> Self {
        let mut always: Vec<_> = reach.code.iter().filter_map(|path| Rule::open(path, READ)).collect();
        always.extend(Rule::open(&reach.import_tmp, READ | WRITE | SOCKETS));
        always.extend(reach.files.as_ref().and_then(|files| Rule::open(files, READ | WRITE)));
        always.extend(reach.project_read.iter().flat_map(|project| around_private(reach, project, READ)));
        let project_writes =
            reach.project_write.iter().flat_map(|project| around_private(reach, project, WRITE));
        Self { always, project_writes: project_writes.collect() }
    }

    pub fn ruleset(&self, tmp: &Path, with_project_writes: bool) -> io::Result<OwnedFd> {
        let project_writes = self.project_writes.iter().filter(|_| with_project_writes);
        let tmp = Rule::open(tmp, READ | WRITE | SOCKETS);
        let build = || {
            let handled = Ruleset::default().handle_access(AccessFs::from_all(WRITTEN_FOR))?;
            let mut ruleset = handled.scope(Scope::from_all(WRITTEN_FOR))?.create()?;
            for Rule(path, access) in SYSTEM.iter().chain(&self.always).chain(project_writes).chain(&tmp) {
                ruleset = ruleset.add_rule(PathBeneath::new(path.as_fd(), *access))?;
            }
            Ok::<_, landlock::RulesetError>(Option::<OwnedFd>::from(ruleset))
        };
        build().map_err(io::Error::other)?.ok_or_else(|| io::Error::other("Landlock made no ruleset"))
    }
}
