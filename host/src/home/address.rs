//! How one host holds a home, and how others find it.
//!
//! Both rest on file locks, which end with the process however it ends.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Home;
use crate::api::Caller;
use crate::db::Durability;
use crate::error::Doing;
use crate::{Error, OPKIT_VERSION, Result, disk, ids, json};

/// A host that has just been told to go may need this long to let go of the home.
const HANDOVER: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Address {
    pub pid: u32,
    pub port: u16,
    /// A command started it for want of one, and it leaves when idle.
    pub detached: bool,
    /// See [`Home::settings_fingerprint`].
    pub settings: String,
}

/// They outlive the host, so that open views carry on after a restart.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub person: String,
    pub agent: String,
}

impl Tokens {
    pub fn caller(&self, token: &str) -> Option<Caller> {
        [(&self.person, Caller::Person), (&self.agent, Caller::Agent)].into_iter().find_map(
            |(known, caller)| bool::from(known.as_bytes().ct_eq(token.as_bytes())).then_some(caller),
        )
    }
}

impl Home {
    /// The home is ours while the file stays open.
    pub(crate) fn lock(&self) -> Result<File> {
        let path = self.root.join("host.lock");
        let file = File::options().create(true).append(true).open(&path).doing("open", &path)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error).doing("lock", &path),
                Err(TryLockError::WouldBlock) if started.elapsed() < HANDOVER => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::new(
                        "host-running",
                        format!("another host is using {}", self.root.display()),
                    ));
                }
            }
        }
    }

    /// The address counts while the file stays open.
    pub(crate) fn announce(&self, address: &Address) -> Result<File> {
        let path = self.root.join("host.json");
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
            file.write_all(json::raw(address).get().as_bytes())?;
            file.as_file().lock()?;
            Ok(file.persist(&path)?)
        };
        write().doing("write", &path)
    }

    /// Never a dead host's, whose port may be another program's by now.
    pub(crate) fn address(&self) -> Option<Address> {
        let file = File::open(self.root.join("host.json")).ok()?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| serde_json::from_reader(std::io::BufReader::new(file)).ok())?
    }

    /// Made by the first host, under its lock.
    pub(crate) fn tokens(&self, durability: Durability) -> Result<Tokens> {
        let path = self.root.join("tokens.json");
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let tokens =
                    Tokens { person: ids::random() + &ids::random(), agent: ids::random() + &ids::random() };
                disk::write_file(&path, json::raw(&tokens).get().as_bytes(), durability)?;
                Ok(tokens)
            }
            read => serde_json::from_slice(&read.doing("read", &path)?).map_err(|error| {
                Error::new("machine/storage", format!("cannot read {}: {error}", path.display()))
                    .hint("Delete the file to get new tokens.")
            }),
        }
    }

    /// Differs when a host started by this process would behave differently from a running one.
    pub(crate) fn settings_fingerprint(&self) -> String {
        let mut variables: Vec<_> = std::env::vars_os()
            .filter(|(name, _)| {
                let name = name.to_string_lossy();
                (name.starts_with("OPKIT_") && name != "OPKIT_HOME") || name.ends_with("_API_KEY")
            })
            .collect();
        variables.sort();
        let built = std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok();
        let config = std::fs::read_to_string(self.config_file()).ok();
        hex::encode(Sha256::digest(format!("{OPKIT_VERSION} {built:?} {variables:?} {config:?}")))
    }
}
