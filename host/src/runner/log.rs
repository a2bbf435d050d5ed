//! What a process prints.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::unix::pipe;
use tokio_util::task::AbortOnDropHandle;

/// A log keeps this much of its start, and as much of its end.
const KEPT_BYTES: usize = 128 * 1024;

/// A run's printed text and traceback, as it grows. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Log(Arc<Mutex<Kept>>);

#[derive(Debug, Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Log {
    pub fn text(&self) -> String {
        self.0.lock().text()
    }

    pub(super) fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock()).text()
    }

    /// How much was printed, kept or not.
    pub(super) fn total_bytes(&self) -> u64 {
        self.0.lock().total
    }

    pub(super) fn append(&self, bytes: &[u8]) {
        self.0.lock().append(bytes);
    }
}

impl Kept {
    fn append(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
    }

    fn text(&self) -> String {
        let mut bytes = self.head.clone();
        let missing = self.total - (self.head.len() + self.tail.len()) as u64;
        if missing > 0 {
            bytes.extend(format!("\n[{missing} bytes left out]\n").bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The read end of a process's standard output and error.
pub(super) struct Output(Arc<pipe::Receiver>);

/// Copies an [`Output`] into a log for as long as it is kept.
pub(super) struct Recording {
    pipe: Arc<pipe::Receiver>,
    log: Log,
    _task: AbortOnDropHandle<()>,
}

impl Output {
    /// Also gives the write end, to hand over.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(Arc::new(pipe::Receiver::from_owned_fd(reader.into())?)), writer.into()))
    }

    pub fn record(&self, log: &Log) -> Recording {
        let (pipe, log) = (self.0.clone(), log.clone());
        let task = tokio::spawn(copy(pipe.clone(), log.clone()));
        Recording { pipe, log, _task: AbortOnDropHandle::new(task) }
    }
}

impl Recording {
    /// The log, with all that has been printed up to now.
    pub fn current(&self) -> &Log {
        // Bounded, since the writer may never stop; a pipe holds less than this.
        for _ in 0..64 {
            if !matches!(read_into(&self.pipe, &self.log), Ok(1..)) {
                break;
            }
        }
        &self.log
    }
}

async fn copy(pipe: Arc<pipe::Receiver>, log: Log) {
    while pipe.readable().await.is_ok() {
        match pipe.try_io(|| read_into(&pipe, &log)) {
            Ok(1..) => tokio::task::coop::consume_budget().await,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return,
        }
    }
}

fn read_into(pipe: &pipe::Receiver, log: &Log) -> io::Result<usize> {
    // Reading under the lock keeps the order when both readers are at work.
    let mut kept = log.0.lock();
    let mut buffer = [0; 32 * 1024];
    let length = nix::unistd::read(pipe, &mut buffer)?;
    kept.append(&buffer[..length]);
    Ok(length)
}
