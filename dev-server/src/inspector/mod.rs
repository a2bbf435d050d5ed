//! The inspector beside the app: its page's files, and what that page cannot do by the host's own API.

mod scenarios;
mod switches;
mod verification;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use include_dir::{Dir, include_dir};
use opkit_host::Host;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use self::switches::Switches;
use self::verification::Verification;

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/web/inspector");

/// Long enough for a person to see how the page behaves without its host.
const DOWNTIME: Duration = Duration::from_secs(1);

/// Outlives the hosts that it restarts. Cheap to clone.
#[derive(Clone)]
pub struct Inspector(Arc<Shared>);

struct Shared {
    app_dir: PathBuf,
    trusted: bool,
    host: Mutex<Option<Host>>,
    switches: Arc<Mutex<Switches>>,
    verification: Mutex<Option<Verification>>,
    restart: Notify,
}

impl Inspector {
    pub fn new(app_dir: PathBuf, trusted: bool) -> Self {
        Self(Arc::new(Shared {
            app_dir,
            trusted,
            host: Mutex::default(),
            switches: Arc::default(),
            verification: Mutex::default(),
            restart: Notify::new(),
        }))
    }

    /// Puts the switches in front of this host's model, and reports through its event socket.
    pub fn attach(&self, host: &Host) {
        host.models().set_gate(switches::model_gate(self.0.switches.clone()));
        *self.0.host.lock() = Some(host.clone());
    }

    /// To be served beside the host's, whose guard keeps `/api/` to the person's token.
    pub fn routes(&self) -> Router {
        Router::new()
            .route(
                "/dev/inspector/{file}",
                get(async |Path(file): Path<String>| opkit_host::shell::file_of(&WEB, &file)),
            )
            .route(
                "/api/inspector/announce",
                post(async |State(inspector): State<Self>| inspector.announce()),
            )
            .route("/api/inspector/switches", put(switches::put))
            .route("/api/inspector/restart", post(request_restart))
            .route("/api/inspector/recorder", get(scenarios::recorder))
            .route("/api/inspector/project", get(scenarios::project))
            .route("/api/inspector/scenarios", post(scenarios::save))
            .route("/api/inspector/verification", post(verification::start).delete(verification::stop))
            .with_state(self.clone())
    }

    /// Resolves when someone presses "Restart host".
    pub async fn restart_requested(&self) {
        self.0.restart.notified().await;
    }

    /// Lets go of the stopped host, and waits until the next one should start.
    pub async fn downtime(&self) {
        self.0.host.lock().take();
        tokio::time::sleep(DOWNTIME).await;
    }

    /// Tells every open inspector how things stand.
    fn announce(&self) {
        // Held throughout, so that announcements go out in the order of the changes.
        let host = self.0.host.lock();
        let (switches, verification) = (*self.0.switches.lock(), self.0.verification.lock());
        if let Some(host) = &*host {
            host.broadcast(
                json!({ "type": "inspector", "switches": switches, "verification": *verification }),
            );
        }
    }
}

async fn request_restart(State(inspector): State<Inspector>) -> StatusCode {
    inspector.0.restart.notify_one();
    StatusCode::ACCEPTED
}
