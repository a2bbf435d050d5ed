//! Reads and writes a package's files. With thousands, the time goes to system calls, so all cores share them.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::{fs, io};

use super::Files;
use crate::Diagnostic;

/// Fewer files than this are not worth a thread.
const LEAST_SHARE: usize = 100;

pub(super) fn read(root: &Path, path: &str) -> Result<Vec<u8>, Diagnostic> {
    fs::read(root.join(path))
        .map_err(|error| Diagnostic::io(format_args!("read {path}"), &error).in_file(path))
}

pub(super) fn read_all(root: &Path, paths: &[String]) -> Result<Files, Diagnostic> {
    let entry = |path: &String| Ok((path.clone(), read(root, path)?.into()));
    let shares = in_shares(paths, |share| share.iter().map(entry).collect::<Result<Vec<_>, _>>())?;
    Ok(shares.into_iter().flatten().collect())
}

pub(super) fn write_all(folder: &Path, files: &Files) -> io::Result<()> {
    let write = |share: &[(&String, &Arc<[u8]>)]| {
        let mut made = None;
        share.iter().try_for_each(|(path, bytes)| {
            let parent = Path::new(path).parent().unwrap_or(Path::new(""));
            if made.replace(parent) != Some(parent) {
                fs::create_dir_all(folder.join(parent))?;
            }
            fs::write(folder.join(path), bytes)
        })
    };
    in_shares(&Vec::from_iter(files), write).map(drop)
}

/// Each thread gets neighbours, since two that create files in one folder wait for each other.
fn in_shares<T: Sync, R: Send, E: Send>(
    items: &[T],
    work: impl Fn(&[T]) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    if items.len() < 2 * LEAST_SHARE {
        return Ok(vec![work(items)?]);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores).max(LEAST_SHARE));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
