//! Records of full verifications: the only way to a [`Verified`].

use std::path::PathBuf;

use opkit_sdk_schema::Candidate;
use serde::{Deserialize, Serialize};

use super::Home;
use crate::db::Durability;
use crate::{Error, OPKIT_VERSION, Result, disk, ids, json};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PassRecord {
    pub digest: String,
    /// The opkit that judged. Another version's word does not count, so this is also the record's format.
    pub opkit: String,
    /// The `--allow` globs.
    pub allow: Vec<String>,
    /// The cases that failed and were let through.
    pub waived: Vec<String>,
    pub verified_at: String,
}

impl PassRecord {
    pub fn new(digest: impl Into<String>, allow: Vec<String>, waived: Vec<String>) -> Self {
        Self { digest: digest.into(), opkit: OPKIT_VERSION.into(), allow, waived, verified_at: ids::now() }
    }
}

impl Home {
    pub(crate) fn passes_dir(&self) -> PathBuf {
        self.root.join("passes")
    }

    pub fn record_pass(&self, record: &PassRecord) -> Result<()> {
        self.create(Durability::PowerLoss)?;
        disk::make_folder(&self.passes_dir())?;
        // A lost record only costs another verification.
        disk::write_file(
            &self.pass_file(&record.digest),
            json::raw(record).get().as_bytes(),
            Durability::ProcessDeath,
        )
    }

    /// Withdraws a pass that a later verification contradicted.
    pub fn forget_pass(&self, digest: &str) {
        let _ = std::fs::remove_file(self.pass_file(digest));
    }

    pub fn pass(&self, digest: &str) -> Option<PassRecord> {
        let record: PassRecord = serde_json::from_slice(&std::fs::read(self.pass_file(digest)).ok()?).ok()?;
        (record.digest == digest && record.opkit == OPKIT_VERSION).then_some(record)
    }

    fn pass_file(&self, digest: &str) -> PathBuf {
        self.passes_dir().join(format!("{digest}.json"))
    }
}

/// A package whose exact bytes have passed verification.
#[derive(Debug, Clone)]
pub struct Verified {
    candidate: Candidate,
    record: PassRecord,
}

impl Verified {
    pub fn from_record(home: &Home, candidate: Candidate) -> Result<Self> {
        let record = home.pass(candidate.digest()).ok_or_else(|| {
            Error::new(
                "not-verified",
                format!("this version of `{}` has not passed verification", candidate.manifest().id),
            )
            .hint("`opkit register DIR` verifies it first.")
        })?;
        Ok(Self { candidate, record })
    }

    pub fn candidate(&self) -> &Candidate {
        &self.candidate
    }

    pub fn record(&self) -> &PassRecord {
        &self.record
    }
}
