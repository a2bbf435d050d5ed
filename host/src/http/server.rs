//! Listening, and stopping in good order.

use std::fs::File;
use std::net::Ipv4Addr;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use axum::{Extension, Router, middleware};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::task::TaskTracker;

use super::guard;
use crate::api::Endpoint;
use crate::home::Address;
use crate::{Error, Host, Mode, Result};

/// Where people's hosts listen unless told otherwise, so that their tabs find them again.
pub const DEFAULT_PORT: u16 = 7420;

/// How long replies that are under way get once the host has stopped.
const LAST_REPLIES: Duration = Duration::from_secs(2);

/// A listening host. It dereferences to its [`Endpoint`].
pub struct Server {
    endpoint: Endpoint,
    listeners: Listeners,
    address: File,
    signals: Vec<Signal>,
}

impl Deref for Server {
    type Target = Endpoint;

    fn deref(&self) -> &Endpoint {
        &self.endpoint
    }
}

/// Listens on the loopback `port`, or on a free one for 0. Under `/api/`, `extra` needs a person's token.
///
/// From here on, SIGINT and SIGTERM end [`Server::run_until`] instead of the process.
pub async fn serve(host: Host, port: u16, extra: Router) -> Result<Server> {
    // Each waiting caller and each started run holds descriptors, and the usual soft limit is 1024.
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(10_240)), hard);
    }
    let router = super::router(&host, extra);
    let listeners = Listeners { host, router, ports: Arc::default(), tasks: TaskTracker::new() };
    let port = listeners.listen(port).await?;
    let signals = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().flat_map(signal).collect();
    let host = &listeners.host;
    let detached = host.mode == Mode::Detached;
    let address =
        Address { pid: std::process::id(), port, detached, settings: host.home.settings_fingerprint() };
    let address = host.home.announce(&address)?;
    Ok(Server { endpoint: Endpoint::new(port, &host.tokens), address, listeners, signals })
}

impl Server {
    /// Serves until `end`, a signal or a request to stop. Live runs then read `interrupted`, and no
    /// Python is left.
    pub async fn run_until(mut self, end: impl Future) {
        let Listeners { host, tasks, .. } = self.listeners;
        let mut signals: futures::stream::FuturesUnordered<_> =
            self.signals.iter_mut().map(Signal::recv).collect();
        tokio::select! {
            _ = end => {}
            Some(_) = futures::StreamExt::next(&mut signals) => {}
            () = host.stopping.cancelled() => {}
            () = idle(&host), if host.mode == Mode::Detached => {}
        }
        host.wind_down().await;
        tasks.close();
        let _ = tokio::time::timeout(LAST_REPLIES, tasks.wait()).await;
        // The next host must not start on data that a request here is still changing.
        let _turn = host.catalog_turn.lock().await;
        host.release_home().await;
        drop(self.address);
    }
}

async fn idle(host: &Host) {
    let quiet = Duration::try_from_secs_f64(host.settings.idle_s.max(0.2)).unwrap_or(Duration::MAX);
    while !host.activity.close_if_idle(0, quiet) {
        tokio::time::sleep((quiet / 4).min(Duration::from_secs(1))).await;
    }
}

/// A host gets a second port when `opkit serve --port` finds it busy on another.
#[derive(Clone)]
pub(super) struct Listeners {
    host: Host,
    router: Router,
    ports: Arc<Mutex<Vec<u16>>>,
    tasks: TaskTracker,
}

impl Listeners {
    pub async fn listen(&self, port: u16) -> Result<u16> {
        if self.ports.lock().contains(&port) {
            return Ok(port);
        }
        let (listener, port) = bind(port).map_err(|error| {
            let problem = match error.kind() {
                std::io::ErrorKind::AddrInUse => format!("port {port} is in use by another program"),
                _ => format!("cannot listen on port {port}: {error}"),
            };
            Error::new("machine/port", problem)
                .hint("Choose another with --port N, or any free one with --port 0.")
        })?;
        self.ports.lock().push(port);
        let guard = middleware::from_fn_with_state((self.host.clone(), port), guard::admit);
        let router =
            Router::new().fallback_service(self.router.clone()).layer(Extension(self.clone())).layer(guard);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let stopping = self.host.stopping.clone().cancelled_owned();
        self.tasks.spawn(
            axum::serve(listener, router.into_make_service()).with_graceful_shutdown(stopping).into_future(),
        );
        Ok(port)
    }
}

fn bind(port: u16) -> std::io::Result<(TcpListener, u16)> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    let port = socket.local_addr()?.port();
    Ok((socket.listen(1024)?, port))
}
