//! Requests to a supervisor or parent, each answered before the next is sent.

use std::io;
use std::os::fd::OwnedFd;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::wire;

const MAX_REPLY_BYTES: usize = 4 << 20;

struct Request {
    message: Value,
    fds: Vec<OwnedFd>,
    reply: oneshot::Sender<(Vec<u8>, Vec<OwnedFd>)>,
}

/// Dropping it closes the socket, once the requests already made have been answered.
pub(super) struct Link {
    requests: mpsc::UnboundedSender<Request>,
    task: AbortHandle,
}

impl Link {
    pub fn new(socket: UnixStream) -> Self {
        let (requests, queue) = mpsc::unbounded_channel();
        Self { requests, task: tokio::spawn(serve(socket, queue)).abort_handle() }
    }

    /// Queues a request whose reply does not matter. It does not wait, so `Drop` can use it.
    pub fn tell(&self, message: Value) {
        let _ = self.requests.send(Request { message, fds: Vec::new(), reply: oneshot::channel().0 });
    }

    pub async fn ask<T: DeserializeOwned>(&self, message: Value, fds: Vec<OwnedFd>) -> io::Result<T> {
        let (line, _) = self.exchange(message, fds).await?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// Gives the reply's line and the descriptors that came with it.
    pub async fn exchange(&self, message: Value, fds: Vec<OwnedFd>) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
        let (reply, answer) = oneshot::channel();
        let _ = self.requests.send(Request { message, fds, reply });
        answer.await.map_err(|_| io::Error::other("its process ended"))
    }

    pub fn is_open(&self) -> bool {
        !self.requests.is_closed()
    }

    /// Closes the socket now.
    pub fn close(&self) {
        self.task.abort();
    }
}

async fn serve(socket: UnixStream, mut queue: mpsc::UnboundedReceiver<Request>) -> io::Result<()> {
    let mut buffer = vec![0; 4096];
    loop {
        let request = tokio::select! {
            request = queue.recv() => request,
            // Nothing is sent unasked, so this is the end of the process.
            _ = wire::receive(&socket, &mut buffer) => None,
        };
        let Some(Request { message, fds, reply }) = request else { return Ok(()) };
        wire::send(&socket, &wire::line(&message), &fds).await?;
        drop(fds);
        let (mut line, mut received) = (Vec::new(), Vec::new());
        while !line.ends_with(b"\n") {
            let (length, fds) = wire::receive(&socket, &mut buffer).await?;
            if length == 0 || line.len() > MAX_REPLY_BYTES {
                return Ok(());
            }
            line.extend_from_slice(&buffer[..length]);
            if received.is_empty() {
                received = fds;
            }
        }
        let _ = reply.send((line, received));
    }
}
