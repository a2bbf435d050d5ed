//! Keeping a long-lived host small. The allocators' defaults suit a build, which soon exits.

use std::time::Duration;

const RETURN_EVERY: Duration = Duration::from_secs(3);

/// They speed up a large build, and round a host's few kilobytes up to megabytes.
pub fn use_huge_pages(#[allow(unused_variables, reason = "only Linux has the choice")] wanted: bool) {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(!wanted);
}

/// Without this, an idle host would stay at its peak.
pub fn keep_returning() {
    // SAFETY: it only sets a number. SQLite allocates with glibc, which returns large blocks once their
    // threshold is fixed.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 128 << 10);
    }
    tokio::spawn(async {
        loop {
            tokio::time::sleep(RETURN_EVERY).await;
            mimalloc::collect(true);
            // SAFETY: it only gives back pages that are free.
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            unsafe {
                nix::libc::malloc_trim(0);
            }
        }
    });
}
