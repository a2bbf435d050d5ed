//! What a cached result was made from: the files that were read, and the paths where none was found.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A file can change twice within one tick of the coarsest file system clock.
const COARSEST_TICK: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) struct Inputs(Vec<(PathBuf, State)>);

#[derive(Serialize, Deserialize)]
enum State {
    Absent,
    Folder,
    /// A hash of the contents, and a stamp that saves reading them for as long as it stays the same.
    File(u64, Option<u64>),
}

impl Inputs {
    /// `None` if a file changed after `since`, when the result began to be made.
    pub fn record(paths: Vec<PathBuf>, since: SystemTime) -> Option<Self> {
        let state = |path: &Path| match fs::metadata(path) {
            Err(_) => Some(State::Absent),
            Ok(metadata) if metadata.is_dir() => Some(State::Folder),
            Ok(metadata) if changed_at(&metadata) >= since => None,
            Ok(metadata) => Some(State::File(hash(path)?, settled_stamp(&metadata))),
        };
        paths
            .into_par_iter()
            .map(|path| state(&path).map(|state| (path, state)))
            .collect::<Option<_>>()
            .map(Self)
    }

    /// `None` if anything differs; otherwise whether stamps were renewed, and are worth saving.
    pub fn confirm(&mut self) -> Option<bool> {
        let confirm = |(path, state): &mut (PathBuf, State)| match (fs::metadata(&path), state) {
            (Err(_), State::Absent) => Some(false),
            (Ok(metadata), State::Folder) => metadata.is_dir().then_some(false),
            (Ok(metadata), State::File(_, Some(known))) if *known == stamp(&metadata) => Some(false),
            (Ok(metadata), State::File(contents, known)) => {
                *known = settled_stamp(&metadata);
                (hash(path)? == *contents).then_some(known.is_some())
            }
            _ => None,
        };
        self.0.par_iter_mut().with_min_len(64).map(confirm).try_reduce(|| false, |a, b| Some(a || b))
    }
}

fn hash(path: &Path) -> Option<u64> {
    fs::read(path).ok().map(|bytes| xxh3_64(&bytes))
}

/// Includes the time of the last change, which no program can set back.
fn stamp(metadata: &Metadata) -> u64 {
    let parts = [
        metadata.ino(),
        metadata.len(),
        metadata.ctime() as u64,
        metadata.ctime_nsec() as u64,
        metadata.mtime() as u64,
    ];
    xxh3_64(parts.map(u64::to_le_bytes).as_flattened())
}

fn settled_stamp(metadata: &Metadata) -> Option<u64> {
    (changed_at(metadata) + COARSEST_TICK < SystemTime::now()).then(|| stamp(metadata))
}

fn changed_at(metadata: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}
