//! Confinement on Linux. The host builds the restrictions, and Python enters them before it
//! imports the backend.
//!
//! Landlock decides on [`files`], signals and Unix sockets. A seccomp [`filter`] catches what
//! Landlock has no say in, and passes those calls to the [`broker`], which also makes the
//! [`project_writes`].

mod broker;
mod caller;
mod files;
mod filter;
mod project_writes;
mod reach;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use serde_json::{Value, json};

pub(super) use self::reach::Reach;
use super::RunnerError;

/// Says how this system confines backends, or why it cannot.
pub fn confinement() -> Result<String, RunnerError> {
    Ok(format!("Landlock ABI {} and seccomp", landlock_abi()?))
}

fn landlock_abi() -> Result<u32, RunnerError> {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory.
    let abi = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION)
    };
    u32::try_from(abi).map_err(|_| {
        RunnerError::cannot_confine(&format!("Landlock is unavailable: {}", io::Error::last_os_error()))
    })
}

/// The restrictions of one parent and its runs.
pub(super) struct Confinement {
    abi: u32,
    reach: Reach,
    rules: files::Rules,
}

impl Confinement {
    pub fn new(reach: Reach) -> Result<Self, RunnerError> {
        let reach = reach.resolved();
        Ok(Self { abi: landlock_abi()?, rules: files::Rules::open(&reach), reach })
    }

    /// The filter in two forms: one asks the broker, and one refuses where there can be none.
    pub fn seccomp(&self) -> Result<Value, RunnerError> {
        let filter = |writes| {
            filter::Filter::new(self.abi, writes)
                .map_err(|error| RunnerError::cannot_confine(&error.to_string()))
        };
        // From Linux 5.19, which brought ABI 2, a signal need not interrupt a call that the broker is making.
        let uninterrupted = if self.abi >= 2 { libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV } else { 0 };
        Ok(json!({
            "number": libc::SYS_seccomp,
            "flags": libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | uninterrupted,
            "asking": filter(self.reach.project_write.is_some())?.asking(),
            "refusing": filter(false)?.refusing(),
        }))
    }

    /// Answers the filtered calls of the parent `pid` and all below it, until they have ended. Gives
    /// the parent's ruleset, which lets it write the project itself only if no broker can.
    pub fn watch_over(&self, pid: u32, listener: Option<OwnedFd>) -> io::Result<OwnedFd> {
        let has_broker = listener.is_some() && caller::Caller(pid).memory().is_ok();
        if let Some(listener) = listener {
            let broker = broker::Broker { listener, parent: pid, reach: self.reach.clone() };
            std::thread::Builder::new().name("opkit-broker".into()).spawn(move || broker.serve())?;
        }
        self.rules.ruleset(&self.reach.scratch, !has_broker)
    }

    /// The ruleset that a run enters on top of its parent's, which keeps it from other runs' folders
    /// and processes.
    pub fn run_ruleset(&self, tmp: &Path) -> io::Result<OwnedFd> {
        self.rules.ruleset(tmp, true)
    }
}
