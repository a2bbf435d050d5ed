//! Process trees, as `/proc` shows them. Elsewhere than on Linux a tree is just its root.

use std::fs;

/// `root` and everything below it.
pub fn members(root: u32) -> Vec<u32> {
    let mut members = vec![root];
    let mut visited = 0;
    while let Some(pid) = members.get(visited) {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            members.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        visited += 1;
    }
    members
}

/// Whether the process exists and has not yet exited.
pub fn is_running(pid: u32) -> bool {
    field(pid, "status", "State:").is_some_and(|state| state != "Z" && state != "X")
}

/// Whether the process or thread `pid` is `root` or below it.
#[cfg(target_os = "linux")]
pub(super) fn contains(root: u32, pid: u32) -> bool {
    let number = |pid: u32, name| field(pid, "status", name)?.parse::<u32>().ok();
    std::iter::successors(number(pid, "Tgid:"), |&pid| number(pid, "PPid:")).any(|pid| pid == root)
}

/// Whether the processes together hold more memory than this.
pub(super) fn exceed_memory(members: &[u32], limit_mb: u64) -> bool {
    let exceeds = |file, name| {
        let kilobytes = members.iter().filter_map(|&pid| field(pid, file, name)?.parse::<u64>().ok());
        kilobytes.sum::<u64>() / 1024 > limit_mb
    };
    // The first figure is cheap, but counts a page once for each fork that shares it.
    exceeds("status", "VmRSS:") && exceeds("smaps_rollup", "Pss:")
}

/// What the processes, and those that they have waited for, have written anywhere.
pub(super) fn written_bytes(members: &[u32]) -> u64 {
    let count = |pid, name| field(pid, "io", name).and_then(|bytes| bytes.parse::<u64>().ok()).unwrap_or(0);
    // The first misses mapped files, and the second those in memory.
    members.iter().map(|&pid| count(pid, "wchar:").max(count(pid, "write_bytes:"))).sum()
}

pub(super) fn field(pid: u32, file: &str, name: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()).map(str::to_owned)
}
