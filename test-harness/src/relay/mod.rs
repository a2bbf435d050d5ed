//! Sits between a real host and its Python, and lets the harness hold each message of a run.
//!
//! The host is given a stand-in as `OPKIT_PYTHON` and knows nothing of this. The stand-in passes
//! the supervisor's socket here, and every later socket travels through that one.

mod run;

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fs, io};

use futures::FutureExt;
use futures::future::BoxFuture;
use opkit_host::runner::{Python, tree, wire};
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub use self::run::{Held, Kind, RelayEvent};
pub use opkit_host::runner::wire::Call;

/// Serves one host, across its restarts.
pub struct Relay {
    folder: TempDir,
    shared: Arc<Shared>,
    _accepting: AbortOnDropHandle<io::Result<()>>,
}

struct Shared {
    events: mpsc::UnboundedSender<RelayEvent>,
    /// Every Python process that the host has had.
    pids: Mutex<Vec<u32>>,
}

/// Who is at the far end of a control socket.
#[derive(Clone, Copy)]
enum Peer {
    Supervisor,
    Parent,
}

impl Relay {
    pub fn start(python: &Python) -> io::Result<(Self, mpsc::UnboundedReceiver<RelayEvent>)> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("opkit-relay-").permissions(private).tempdir()?;
        fs::write(folder.path().join("stand_in.py"), include_str!("stand_in.py"))?;
        fs::write(folder.path().join("opkit_dice.py"), include_str!("opkit_dice.py"))?;
        fs::write(folder.path().join("opkit_pauses.py"), include_str!("opkit_pauses.py"))?;
        fs::write(folder.path().join("python"), include_str!("stand_in.sh"))?;
        fs::set_permissions(folder.path().join("python"), fs::Permissions::from_mode(0o700))?;
        fs::write(folder.path().join("interpreter"), python.executable.as_os_str().as_encoded_bytes())?;
        let listener = UnixListener::bind(folder.path().join("socket"))?;
        let (events, receiver) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared { events, pids: Mutex::default() });
        let accepting = AbortOnDropHandle::new(tokio::spawn(accept(listener, shared.clone())));
        Ok((Self { folder, shared, _accepting: accepting }, receiver))
    }

    /// What to add to the host's environment.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        vec![("OPKIT_PYTHON", self.folder.path().join("python").into())]
    }

    /// Once the host has ended: waits for all its Python to go, and gives the pids that stayed.
    pub async fn leftovers(&self, deadline: Duration) -> Vec<u32> {
        let deadline = Instant::now() + deadline;
        let mut pids = std::mem::take(&mut *self.shared.pids.lock());
        loop {
            pids = pids.into_iter().flat_map(tree::members).filter(|&pid| tree::is_running(pid)).collect();
            pids.sort_unstable();
            pids.dedup();
            if pids.is_empty() || Instant::now() >= deadline {
                return pids;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

async fn accept(listener: UnixListener, shared: Arc<Shared>) -> io::Result<()> {
    loop {
        let (python, _) = listener.accept().await?;
        let mut pid = [0; 4];
        if let Some(host) = wire::receive(&python, &mut pid).await?.1.pop() {
            shared.pids.lock().push(u32::from_be_bytes(pid));
            tokio::spawn(pass_control(wire::adopt(host)?, python, Peer::Supervisor, shared.clone()));
        }
    }
}

/// Copies requests and replies as they are, but swaps the socket in each request to fork.
/// When either end closes, so does the other.
fn pass_control(
    host: UnixStream,
    python: UnixStream,
    peer: Peer,
    shared: Arc<Shared>,
) -> BoxFuture<'static, io::Result<()>> {
    async move {
        // The next reply after a request to fork has the new process's pid.
        let forking: Mutex<Option<Arc<AtomicU32>>> = Mutex::default();
        let requests = copy(&host, &python, |request, fds| {
            if !fds.is_empty() && serde_json::from_slice::<Value>(request)?["type"] == "fork" {
                let (ours, theirs) = wire::pair()?;
                let host = wire::adopt(std::mem::replace(&mut fds[0], theirs))?;
                let pid = forking.lock().insert(Arc::default()).clone();
                match peer {
                    Peer::Supervisor => tokio::spawn(pass_control(host, ours, Peer::Parent, shared.clone())),
                    Peer::Parent => tokio::spawn(run::pass(host, ours, pid, shared.events.clone())),
                };
            }
            Ok(())
        });
        let replies = copy(&python, &host, |reply, _| {
            if let Some(forked) = forking.lock().take() {
                let pid = serde_json::from_slice::<Value>(reply)?["pid"].as_u64();
                let pid = pid.and_then(|pid| u32::try_from(pid).ok()).unwrap_or_default();
                forked.store(pid, Ordering::Relaxed);
                shared.pids.lock().push(pid);
            }
            Ok(())
        });
        tokio::select! {
            ended = requests => ended,
            ended = replies => ended,
        }
    }
    .boxed()
}

async fn copy(
    from: &UnixStream,
    to: &UnixStream,
    mut inspect: impl FnMut(&[u8], &mut [OwnedFd]) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; 16 * 1024];
    while let (length @ 1.., mut fds) = wire::receive(from, &mut buffer).await? {
        inspect(&buffer[..length], &mut fds)?;
        wire::send(to, &buffer[..length], &fds).await?;
    }
    Ok(())
}
