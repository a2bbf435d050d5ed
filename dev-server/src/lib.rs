//! `opkit dev`: a host of its own for one app, a watcher, and the page that shows both.
//!
//! The `watcher` feeds a `session`, which rebuilds on a thread of its own; the `stage` hands each
//! result to the host and to the open pages.

mod backend;
mod event;
mod inspector;
mod routes;
mod session;
mod stage;
mod watcher;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
pub use event::{Event, PageError, PageUpdate};
use inspector::Inspector;
use opkit_host::api::Endpoint;
use opkit_host::{Home, Host, HostConfig, Mode, Server, serve};
use opkit_sdk_schema::{Diagnostic, MANIFEST_FILE, Package};
use session::{Rebuilt, Session};
use stage::Stage;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use watcher::{Stopper, Watcher};

/// A tab that was left open finds the next server here.
const USUAL_PORT: u16 = opkit_host::DEFAULT_PORT + 1;
/// So many servers can work on one app at once, each with data of its own.
const MOST_SERVERS: usize = 16;

pub struct Options {
    pub folder: PathBuf,
    /// 0 picks a free one, as does `None` when the usual one is taken.
    pub port: Option<u16>,
    /// For an app of project scope. Without it the app gets an empty folder.
    pub project: Option<PathBuf>,
    /// Runs operations unconfined.
    pub trusted: bool,
    /// Starts without the stored document of earlier sessions.
    pub reset_data: bool,
}

/// Hears of each event, on any thread.
pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// Serves the app until SIGINT or SIGTERM. Mistakes in the app are events, and never end it.
pub async fn run(options: Options, listener: Listener) -> Result<(), Vec<Diagnostic>> {
    if !options.folder.join(MANIFEST_FILE).is_file() {
        return Err(Package::read(&options.folder).diagnostics);
    }
    serve_app(options, listener).await.map_err(|error| vec![error])
}

async fn serve_app(options: Options, listener: Listener) -> Result<(), Diagnostic> {
    let root = existing(&options.folder)?;
    let project = project_folder(&root, options.project.as_deref())?;
    let session = Session::new(root.clone());
    let stage = Arc::new(Stage::new(root.clone(), project, session.files(), options.reset_data));
    let (mut rebuilds, _stopper) = rebuild_on_changes(&root, session)?;

    let inspector = Inspector::new(root.clone(), options.trusted);
    let routes = routes::routes(stage.clone(), listener.clone()).merge(inspector.routes());
    let start_host = async |port| -> Result<(Host, Server), opkit_host::Error> {
        let host = open_host(&root, options.trusted).await?;
        stage.attach(&host).await;
        inspector.attach(&host);
        let server = listen(&host, port, routes.clone()).await?;
        Ok((host, server))
    };

    let (mut host, mut server) = start_host(options.port).await?;
    let first = match rebuilds.recv().await {
        Some(rebuilt) => Some(stage.show(&host, rebuilt).await),
        None => None,
    };
    let Endpoint { api, token, agent_token, port, .. } = server.clone();
    listener(Event::Ready { url: server.page(routes::PAGE_PATH), api, token, agent_token });
    first.into_iter().for_each(&*listener);

    loop {
        let mut restarting = false;
        // An edit that is being shown is finished first, so that a restart loses none.
        let follow_edits = async {
            loop {
                tokio::select! {
                    Some(rebuilt) = rebuilds.recv() => listener(stage.show(&host, rebuilt).await),
                    () = inspector.restart_requested() => break restarting = true,
                }
            }
        };
        let work = async {
            tokio::select! {
                () = follow_edits => {}
                () = backend::report_imports(&host, &stage, &listener) => {}
                () = backend::report_runs(&host, &listener) => {}
            }
        };
        server.run_until(work).await;
        if !restarting {
            return Ok(());
        }
        tokio::select! {
            () = inspector.downtime() => (host, server) = start_host(Some(port)).await?,
            _ = tokio::signal::ctrl_c() => return Ok(()),
        }
    }
}

async fn listen(host: &Host, port: Option<u16>, routes: Router) -> Result<Server, opkit_host::Error> {
    match serve(host.clone(), port.unwrap_or(USUAL_PORT), routes.clone()).await {
        Err(_) if port.is_none() => serve(host.clone(), 0, routes).await,
        served => served,
    }
}

fn existing(folder: &Path) -> Result<PathBuf, Diagnostic> {
    folder.canonicalize().map_err(|error| Diagnostic::io(format_args!("open {}", folder.display()), &error))
}

fn project_folder(root: &Path, named: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    named.map_or_else(|| Ok(root.join(".opkit/dev-project")), existing)
}

/// Builds the app, and again after each change until the stopper is dropped.
fn rebuild_on_changes(
    root: &Path,
    mut session: Session,
) -> Result<(UnboundedReceiver<Rebuilt>, Stopper), Diagnostic> {
    let (mut watcher, stopper) = Watcher::new(root)?;
    let (sender, rebuilds) = unbounded_channel();
    std::thread::spawn(move || {
        let mut rebuilt = session.start();
        while sender.send(rebuilt).is_ok() {
            session.outside_folders().for_each(|folder| watcher.watch_also(folder));
            match std::iter::from_fn(|| watcher.changes()).find_map(|paths| session.changed(paths)) {
                Some(next) => rebuilt = next,
                None => break,
            }
        }
    });
    Ok((rebuilds, stopper))
}

/// On the first of the app's development homes that no other server holds.
async fn open_host(root: &Path, trusted: bool) -> Result<Host, opkit_host::Error> {
    let open = async |name: &str| {
        Host::open(HostConfig { home: Home::at(root.join(".opkit").join(name))?, mode: Mode::Dev, trusted })
            .await
    };
    let mut opened = open("dev").await;
    for number in 2..=MOST_SERVERS {
        if !opened.as_ref().is_err_and(|error| error.code == "host-running") {
            break;
        }
        opened = open(&format!("dev-{number}")).await;
    }
    opened
}
