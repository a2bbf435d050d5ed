//! The host: what all of its parts share, from opening a home to letting go of it.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use crate::activity::Activity;
use crate::api::Preparation;
use crate::catalog::Catalog;
use crate::conversation::Conversations;
use crate::db::{Databases, Db, Durability, blocking};
use crate::events::{Events, Filter, Subscription};
use crate::grants::Waiters;
use crate::home::{HostSettings, Tokens};
use crate::https::Fetcher;
use crate::instance::Instances;
use crate::manage::Installs;
use crate::mcp::McpClients;
use crate::methods::Methods;
use crate::model::{Models, Unconfigured};
use crate::preview::Preview;
use crate::runner::{RunnerConfig, Runners};
use crate::version::Version;
use crate::{Error, Home, Result};

/// How often a host lets go of the databases and manifests that nothing is using.
const TIDY_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The home's registered apps, for as long as `opkit serve` runs.
    Serve,
    /// The same, started by a command that found no host. It leaves when idle.
    Detached,
    /// One unverified package that changes, with a placeholder for a missing model.
    Dev,
    /// One unverified package, with any number of throw-away instances.
    Verify,
    /// One exported package.
    Standalone,
}

impl Mode {
    pub(crate) fn has_catalog(self) -> bool {
        matches!(self, Self::Serve | Self::Detached)
    }

    pub(crate) fn is_preview(self) -> bool {
        matches!(self, Self::Dev | Self::Verify)
    }

    pub(crate) fn durability(self) -> Durability {
        if self == Self::Verify { Durability::ProcessDeath } else { Durability::PowerLoss }
    }
}

#[derive(Debug, Clone)]
pub struct HostConfig {
    /// A preview has one of its own, and takes `config.toml` and the cache from the user's.
    pub home: Home,
    pub mode: Mode,
    /// A person's word that a previewed or exported package may run unconfined.
    pub trusted: bool,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

pub struct Shared {
    pub(crate) home: Home,
    pub(crate) mode: Mode,
    pub(crate) settings: HostSettings,
    pub(crate) tokens: Tokens,
    pub(crate) databases: Databases,
    pub(crate) catalog: Db<Catalog>,
    pub(crate) instances: Instances,
    pub(crate) versions: Mutex<HashMap<String, Arc<Version>>>,
    pub(crate) runners: Runners,
    pub(crate) models: Models,
    pub(crate) conversations: Conversations,
    pub(crate) methods: Methods,
    pub(crate) mcp: McpClients,
    pub(crate) fetcher: Fetcher,
    pub(crate) grant_waiters: Waiters,
    pub(crate) events: Events,
    pub(crate) activity: Activity,
    pub(crate) stopping: CancellationToken,
    pub(crate) preview: Preview,
    pub(crate) installs: Installs,
    /// By digest; `None` once the dependencies are ready or being checked.
    pub(crate) preparations: Mutex<HashMap<String, Option<Preparation>>>,
    /// Held by whatever adds or removes versions.
    pub(crate) catalog_turn: tokio::sync::Mutex<()>,
    gates: Mutex<HashMap<String, Arc<RwLock<()>>>>,
    lock: Mutex<Option<File>>,
}

impl Deref for Host {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Host {
    /// Takes the home, or fails with the code `host-running`. Runs no app code, and costs the same
    /// however much the home holds.
    pub async fn open(config: HostConfig) -> Result<Self> {
        let HostConfig { home, mode, trusted } = config;
        let durability = mode.durability();
        let (home, user_home, config, lock, tokens) = blocking(move || {
            let user_home = if mode.is_preview() { Home::from_env()? } else { home.clone() };
            let config = user_home.config()?;
            // A catalog of a newer format is refused before anything is written.
            Catalog::open_to_read(&home.catalog_file())?;
            home.create(durability)?;
            let lock = home.lock()?;
            let tokens = home.tokens(durability)?;
            Ok((home, user_home, config, lock, tokens))
        })
        .await?;

        let catalog_file = home.catalog_file();
        let unconfigured = if mode == Mode::Dev { Unconfigured::Placeholder } else { Unconfigured::Fail };
        let mut private_dirs = vec![home.root().to_owned(), user_home.root().to_owned()];
        private_dirs.dedup();
        let databases = Databases::default();
        let host = Self(Arc::new(Shared {
            catalog: databases.add(move || Catalog::open(&catalog_file, durability)),
            databases,
            instances: Instances::default(),
            versions: Mutex::default(),
            runners: Runners::new(RunnerConfig {
                cache_dir: user_home.cache_dir(),
                private_dirs,
                limits: config.limits,
            }),
            models: Models::new(config.model.with_env(), unconfigured),
            conversations: Conversations::default(),
            methods: Methods::new(&user_home, config.methods),
            mcp: McpClients::new(config.mcp),
            fetcher: Fetcher::new(),
            grant_waiters: Waiters::default(),
            events: Events::default(),
            activity: Activity::new(),
            stopping: CancellationToken::new(),
            preview: Preview::new(trusted),
            installs: Installs::default(),
            preparations: Mutex::default(),
            catalog_turn: tokio::sync::Mutex::default(),
            gates: Mutex::default(),
            lock: Mutex::new(Some(lock)),
            settings: config.host,
            home,
            mode,
            tokens,
        }));
        host.catalog.call(|_| Ok(())).await?;
        tokio::spawn(tidy(Arc::downgrade(&host.0)));
        Ok(host)
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn models(&self) -> &Models {
        &self.models
    }

    pub fn subscribe(&self, filter: Filter) -> Subscription {
        self.events.subscribe(filter)
    }

    /// Sends an event of the caller's own, with a `type`, to every listener.
    pub fn broadcast(&self, event: Value) {
        self.events.send(event["type"].as_str().unwrap_or_default(), None, &event);
    }

    /// Whatever writes an app's data holds this shared, and whatever changes the app holds it alone.
    pub(crate) fn gate(&self, app: &str) -> Arc<RwLock<()>> {
        let mut gates = self.gates.lock();
        gates.retain(|_, gate| Arc::strong_count(gate) > 1);
        gates.entry(app.to_owned()).or_default().clone()
    }

    /// While a caller holds it, its files are not pruned.
    pub(crate) async fn version(&self, digest: &str) -> Result<Arc<Version>> {
        if let Some(version) = self.versions.lock().get(digest) {
            return Ok(version.clone());
        }
        let (host, digest) = (self.clone(), digest.to_owned());
        self.catalog
            .call(move |catalog| {
                let row = catalog.version(&digest)?.ok_or_else(Error::stale)?;
                let version = Version::in_folder(&row, host.home.versions_dir().join(&digest));
                Ok(host.versions.lock().entry(digest).or_insert(version.into()).clone())
            })
            .await
    }

    pub(crate) fn release_unused_versions(&self) {
        self.versions.lock().retain(|_, version| version.is_in_use());
    }

    /// Returns once the live runs read `interrupted` and all Python is gone.
    pub(crate) async fn wind_down(&self) {
        self.activity.close();
        self.stopping.cancel();
        for instance in self.instances.open() {
            instance.live.all_ended().await;
        }
        tokio::join!(self.runners.shutdown(), self.mcp.close());
        self.events.close();
    }

    /// Leaves the home at rest, so that it can be copied.
    pub(crate) async fn release_home(&self) {
        self.databases.open_no_more();
        self.databases.close(self.catalog.take().await);
        self.instances.close_all(&self.databases).await;
        self.databases.all_closed().await;
        self.lock.lock().take();
    }
}

async fn tidy(host: Weak<Shared>) {
    loop {
        tokio::time::sleep(TIDY_EVERY).await;
        let Some(host) = host.upgrade().map(Host) else { return };
        host.instances.close_unused(0, &host.databases);
        host.release_unused_versions();
    }
}
