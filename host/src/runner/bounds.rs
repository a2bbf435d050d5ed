//! What one run may use of the machine.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use nix::sys::statvfs::statvfs;
use tokio::time::{Instant, MissedTickBehavior};

use super::config::seconds;
use super::{Log, RunLimits, tree};

const WATCH_INTERVAL: Duration = Duration::from_millis(200);
const MB: u64 = 1 << 20;
/// A run leaves this much of a disk free for the host and the user, or a twentieth of a small one.
const DISK_RESERVE: u64 = 512 * MB;
/// A run that has taken less is not what fills a disk.
const MODEST_DISK_USE: u64 = 64 * MB;

/// What only the run's channel shows.
#[derive(Default)]
pub(super) struct Tally {
    pub open_questions: AtomicUsize,
    pub event_bytes: AtomicU64,
}

pub(super) struct Excess {
    /// Completes "it …".
    pub problem: String,
    pub hint: String,
}

impl Excess {
    fn of(setting: &str, problem: String) -> Self {
        Self { problem, hint: format!("The bound is limits.{setting} in config.toml.") }
    }
}

pub(super) struct Bounds<'a> {
    limits: RunLimits,
    log: &'a Log,
    /// The folders that the run can write to, with the space that each had at its start.
    disks: Vec<(PathBuf, Space)>,
}

struct Space {
    free: u64,
    total: u64,
}

impl Space {
    #[allow(clippy::useless_conversion, reason = "the counts are narrower on macOS")]
    fn of(folder: &PathBuf) -> Option<Self> {
        let disk = statvfs(folder).ok()?;
        let bytes = |blocks| u64::from(blocks).saturating_mul(disk.fragment_size());
        Some(Self { free: bytes(disk.blocks_available()), total: bytes(disk.blocks()) })
    }
}

impl<'a> Bounds<'a> {
    pub fn new(limits: RunLimits, log: &'a Log, folders: impl Iterator<Item = PathBuf>) -> Self {
        let disks = folders.filter_map(|folder| Space::of(&folder).map(|space| (folder, space))).collect();
        Self { limits, log, disks }
    }

    /// Returns when the run passes a bound. Most runs end before the first look.
    pub async fn watch(&self, pid: u32, tally: &Tally) -> Excess {
        let RunLimits { memory_mb, processes, output_mb, time_s, .. } = self.limits;
        let mut looks = tokio::time::interval_at(Instant::now() + WATCH_INTERVAL, WATCH_INTERVAL);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut worked, mut last_look) = (Duration::ZERO, Instant::now());
        loop {
            looks.tick().await;
            let passed = std::mem::replace(&mut last_look, Instant::now()).elapsed();
            if tally.open_questions.load(Relaxed) == 0 {
                worked += passed;
            }
            let members = tree::members(pid);
            if worked > seconds(time_s) {
                return Excess::of("time_s", format!("took over {time_s} s"));
            } else if members.len() > processes {
                return Excess::of("processes", format!("had over {processes} processes"));
            } else if tree::exceed_memory(&members, memory_mb) {
                return Excess::of("memory_mb", format!("used over {memory_mb} MB of memory"));
            } else if self.log.total_bytes() + tally.event_bytes.load(Relaxed) > output_mb.saturating_mul(MB)
            {
                return Excess::of("output_mb", format!("printed or reported over {output_mb} MB"));
            } else if let Some(excess) = self.excess_on_disk(&members) {
                return excess;
            }
        }
    }

    /// A run has taken no more than it wrote, and no more than the disk lost. So neither rewriting a
    /// file nor another program's files count against it, and no folder needs to be walked.
    fn excess_on_disk(&self, members: &[u32]) -> Option<Excess> {
        let (disk_mb, written) = (self.limits.disk_mb, tree::written_bytes(members));
        self.disks.iter().find_map(|(folder, before)| {
            let now = Space::of(folder)?;
            let taken = before.free.saturating_sub(now.free).min(written);
            if taken > disk_mb.saturating_mul(MB) {
                return Some(Excess::of("disk_mb", format!("took over {disk_mb} MB of disk space")));
            }
            (taken > MODEST_DISK_USE && now.free < DISK_RESERVE.min(now.total / 20)).then(|| Excess {
                problem: format!("was about to fill the disk of {}", folder.display()),
                hint: "Free some disk space and try again.".into(),
            })
        })
    }
}
