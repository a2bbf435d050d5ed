//! Bytes with file descriptors attached, over a Unix socket.
//!
//! The host and Python exchange lines of JSON this way. A request to fork carries the new
//! process's socket, so each process has a channel of its own and none is on a standard stream.

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::net::UnixStream;

/// The `type` of a line from a run's process. One with an `id` gets a reply with `ok` or `error`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// Has `value`.
    Progress,
    /// Has `question` and `schema`.
    Ask,
    Load,
    /// Has `value` and `expected_version`.
    Save,
    /// `write_file` is about to write. Has `path`.
    Write,
    /// Has `parts`, `model`, `effort`, `response_format` and `timeout_s`.
    Llm,
    /// The last line. Has `value`.
    Result,
    /// The last line. Has `message`, `hint` and `place`.
    Error,
}

const RECEIVE_FLAGS: MsgFlags = cfg_select! {
    target_os = "linux" => MsgFlags::MSG_CMSG_CLOEXEC,
    _ => MsgFlags::empty(),
};
const SEND_FLAGS: MsgFlags = cfg_select! {
    target_os = "linux" => MsgFlags::MSG_NOSIGNAL,
    _ => MsgFlags::empty(),
};

/// A connected pair: our end, and the one to hand over.
pub fn pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Ok((adopt(ours.into())?, theirs.into()))
}

/// Takes over a socket that was handed to us.
pub fn adopt(fd: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(fd);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

pub async fn send(socket: &UnixStream, mut bytes: &[u8], fds: &[OwnedFd]) -> io::Result<()> {
    let mut fds: Vec<RawFd> = fds.iter().map(AsRawFd::as_raw_fd).collect();
    while !bytes.is_empty() {
        let write = || {
            let rights = [ControlMessage::ScmRights(&fds)];
            let rights = if fds.is_empty() { &[][..] } else { &rights };
            Ok(sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(bytes)], rights, SEND_FLAGS, None)?)
        };
        bytes = &bytes[socket.async_io(Interest::WRITABLE, write).await?..];
        fds.clear();
    }
    Ok(())
}

/// Reads what has arrived into `buffer`. A length of 0 means that the other end has closed.
pub async fn receive(socket: &UnixStream, buffer: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let read = || {
        let mut space = nix::cmsg_space!([RawFd; 253]);
        let mut slices = [IoSliceMut::new(buffer)];
        let received = recvmsg::<()>(socket.as_raw_fd(), &mut slices, Some(&mut space), RECEIVE_FLAGS)?;
        let mut fds = Vec::new();
        for message in received.cmsgs()? {
            if let ControlMessageOwned::ScmRights(raw) = message {
                // SAFETY: the kernel has just made these descriptors for this process.
                fds.extend(raw.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }));
            }
        }
        Ok((received.bytes, fds))
    };
    socket.async_io(Interest::READABLE, read).await
}

/// A message as it is sent.
pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = Box::<str>::from(crate::json::raw(message)).into_string().into_bytes();
    line.push(b'\n');
    line
}
