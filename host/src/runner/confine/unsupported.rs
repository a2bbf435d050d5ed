//! Stands in for confinement on systems other than Linux, where only trusted packages run.

#[expect(dead_code, reason = "nothing is confined here")]
mod reach;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

pub(super) use self::reach::Reach;
use super::RunnerError;

fn unsupported() -> RunnerError {
    RunnerError::cannot_confine("only Linux has Landlock and seccomp")
}

/// Says why this system cannot confine backends.
pub fn confinement() -> Result<String, RunnerError> {
    Err(unsupported())
}

pub(super) enum Confinement {}

impl Confinement {
    pub fn new(_: Reach) -> Result<Self, RunnerError> {
        Err(unsupported())
    }

    pub fn run_ruleset(&self, _: &Path) -> io::Result<OwnedFd> {
        match *self {}
    }

    pub fn seccomp(&self) -> Result<serde_json::Value, RunnerError> {
        match *self {}
    }

    pub fn watch_over(&self, _: u32, _: Option<OwnedFd>) -> io::Result<OwnedFd> {
        match *self {}
    }
}
