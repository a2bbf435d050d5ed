//! The process of one run, from its fork to the end of its tree.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use serde_json::{Value, json};
use tokio::net::UnixStream;

use super::log::Output;
use super::parent::{Ended, Forked, Parent, text};
use super::scratch::Scratch;
use super::wire;

/// A parent has run the app's code. One that does not answer within this time is killed.
const PARENT_DEADLINE: Duration = Duration::from_secs(30);

/// Dropping it kills the process, without waiting.
pub(super) struct Process {
    pub parent: Arc<Parent>,
    pub channel: UnixStream,
    pub output: Output,
    pub pid: u32,
    id: u64,
    pub tmp: Scratch,
}

impl Process {
    pub async fn fork(parent: Arc<Parent>) -> io::Result<Self> {
        let id = parent.supervisor.next_id();
        let tmp = Scratch::create(parent.scratch.path().join(id.to_string()))?;
        let (channel, their_channel) = wire::pair()?;
        let (output, their_output) = Output::new()?;
        let mut fds = vec![their_channel, their_output];
        if let Some(confinement) = parent.confinement.as_ref().filter(|_| parent.forkable) {
            fds.push(confinement.run_ruleset(tmp.path())?);
        }
        let request = json!({"type": "fork", "id": id, "tmp": text(tmp.path())});
        let mut process = Self { parent, channel, output, pid: 0, id, tmp };
        let forked = tokio::time::timeout(PARENT_DEADLINE, process.parent.link.ask::<Forked>(request, fds));
        process.pid = forked.await??.pid;
        Ok(process)
    }

    /// Whether a spare is still waiting for its run.
    pub fn is_waiting(&self) -> bool {
        self.parent.link.is_open()
            && recv(self.channel.as_raw_fd(), &mut [0], MsgFlags::MSG_PEEK) == Err(Errno::EAGAIN)
    }

    /// Kills the process and all that it started, and gives its exit status once they are gone.
    pub async fn end(&self) -> Option<i32> {
        if self.parent.forkable {
            let ended = self.parent.link.ask::<Ended>(self.end_request(), Vec::new());
            if let Ok(Ok(Ended { status })) = tokio::time::timeout(PARENT_DEADLINE, ended).await {
                self.parent.supervisor.sweep().await;
                return status;
            }
        }
        self.parent.end().await
    }

    fn end_request(&self) -> Value {
        json!({"type": "end", "id": self.id})
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.parent.forkable {
            self.parent.link.tell(self.end_request());
        }
    }
}
