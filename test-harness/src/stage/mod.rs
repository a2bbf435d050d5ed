//! Where cases are played: a host, its Python, a scripted model and browser tabs, all in lock-step.
//!
//! Nothing moves unless the session moves it. The page's calls, replies, events and timers wait in the
//! probe, and each run's messages wait in the relay, so a case takes the same course at any speed.

mod app;
mod drive;
mod effects;
mod evidence;
mod host;
mod model;
mod outside;
mod runs;
mod settle;
mod steps;
mod tab;
mod turns;
mod variant;

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::rc::Rc;

use opkit_sdk_schema::{Capability, Document, Run, Scenario, Scope};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use app::App;
pub(crate) use effects::{Boundary, Effects, Hold};
pub(crate) use evidence::Evidence;
use host::Host;
pub(crate) use host::reason;
pub(crate) use model::{Exchange, Script};
use outside::Wires;
use runs::Runs;
pub(crate) use settle::{LONG_WHILE, MOMENT, Until, WHILE};
pub(crate) use tab::{Control, Line, LineKind, Snapshot};
use tab::{Outcome, Tab};
pub(crate) use variant::Variant;

use crate::browser::{Browser, Page};
use crate::finding::{Finding, Verdict};
use crate::peers::PeerAnswer;
use crate::provider::Failure;
use crate::report::EventKind;
use crate::world::{World, without_times};

/// One instance, from its first moment.
#[derive(Default)]
pub(crate) struct Take {
    pub instance: String,
    pub data_dir: PathBuf,
    pub project: PathBuf,
    pub script: Script,
    /// While this is set, every model call fails so.
    pub model_failure: Option<Failure>,
    /// Whether that ends with the first call that a run is told has failed.
    pub fails_once: bool,
    /// While this is set, it is the answer to every tool call and request.
    pub peer_failure: Option<PeerAnswer>,
    /// What has happened since this was last taken.
    pub effects: Effects,
    /// The view in front, as it last was.
    pub page: Snapshot,
    pub variant: Variant,
    /// Page time that has passed, in all views together.
    clock: f64,
    opened: u32,
    /// The last document saved, without its times.
    last_saved: Value,
    /// Each file handed to the user, by name and text.
    pub downloads: Vec<(String, String)>,
    outcomes: Vec<Outcome>,
    runs: Runs,
    hold: Option<Hold>,
    has_held: bool,
}

pub(crate) struct Session {
    pub app: Rc<App>,
    pub browser: Rc<Browser>,
    pub take: Take,
    pub evidence: Evidence,
    host: Host,
    wires: Wires,
    tabs: Vec<Tab>,
    front: usize,
    /// Numbers request keys.
    serial: u32,
}

impl Session {
    pub async fn new(app: Rc<App>, browser: Rc<Browser>) -> Verdict<Self> {
        let (mut host, wires) = Host::new(&app).await?;
        let (tab, ()) = tokio::try_join!(Tab::new(&browser, &app), host.start(&app))?;
        let (take, evidence) = Default::default();
        Ok(Self { app, browser, take, evidence, host, wires, tabs: vec![tab], front: 0, serial: 0 })
    }

    /// Makes a fresh instance with the scenario's files and data. No view is open yet.
    pub async fn begin(&mut self, scenario: &Scenario, script: Script) -> Verdict {
        let start = scenario.start.as_ref().map(|start| {
            let data_schema = start.data_schema.unwrap_or(self.app.manifest().data_schema);
            json!({ "dataSchema": data_schema, "value": start.value })
        });
        self.clear().await?;
        for (path, text) in &scenario.project {
            write_file(&self.take.project.join(path), text.as_bytes())?;
        }
        self.take.script = script;
        self.take.last_saved = start.as_ref().map_or(json!({}), |start| without_times(&start["value"]));
        self.create_instance(json!({ "start": start })).await
    }

    /// Makes an instance from a copy of another's data, which may be an earlier version's.
    pub async fn begin_from(&mut self, data_dir: &Path, project: Option<&Path>) -> Verdict {
        self.clear().await?;
        self.take.variant = Variant::AFTERWARDS;
        if let Some(project) = project {
            self.take.project = project.to_owned();
        }
        self.create_instance(json!({ "copy_of": data_dir })).await
    }

    async fn clear(&mut self) -> Verdict {
        self.collect_console();
        self.host.start(&self.app).await?;
        let noted = self.evidence.trace.events.len();
        self.cancel_live_runs().await?;
        // Those were another take's.
        self.evidence.trace.events.truncate(noted);
        // The same folder each time lets the host keep the Python that has imported the backend.
        let project = self.host.scratch().join("project");
        crate::scratch::empty(&project)?;
        self.take = Take { project, ..Take::default() };
        self.front = 0;
        self.evidence.note(EventKind::Begin, "start afresh");
        while self.wires.model.try_recv().is_ok() {}
        Ok(())
    }

    async fn create_instance(&mut self, mut request: Value) -> Verdict {
        if self.app.manifest().scope == Scope::Project {
            request["project"] = json!(self.take.project);
        }
        match self.host.post("preview/instances", request).await? {
            Ok(opened) => {
                self.take.instance = opened["instance_id"].as_str().unwrap_or_default().into();
                self.take.data_dir = opened["data_dir"].as_str().unwrap_or_default().into();
                if self.app.manifest().permissions.is_empty() { Ok(()) } else { self.set_grants(true).await }
            }
            Err(refusal) => {
                let fix = "Give `backend.migrations` a function for each step from the old `dataSchema` to the new, \
                           and let it accept whatever the old version stored, an empty document included.";
                let message = format!("the app cannot start from this data: {}", reason(&refusal));
                Finding::new("verify/migration-failed", message, fix).certain().standalone().fail()
            }
        }
    }

    /// Loads a view in the tab in front, without letting its page do anything yet.
    async fn load_view(&mut self) -> Verdict {
        self.collect_console();
        self.take.opened += 1;
        let start = self.take.variant.page_start(self.now(), self.take.opened);
        let url = self.host.view_url(&self.take.instance);
        self.tab().open(&url, start).await
    }

    /// Brings another tab to the front. The one behind stands still.
    pub async fn switch_to(&mut self, tab: usize) -> Verdict {
        self.collect_console();
        while self.tabs.len() <= tab {
            self.tabs.push(Tab::new(&self.browser, &self.app).await?);
        }
        self.front = tab;
        let now = self.now();
        self.tab().tell(&format!("catchUp({now})"));
        self.note_change();
        Ok(())
    }

    /// The date in every view, in milliseconds since 1970.
    fn now(&self) -> f64 {
        self.app.epoch + self.take.clock + self.take.variant.delay()
    }

    fn tab(&mut self) -> &mut Tab {
        &mut self.tabs[self.front]
    }

    pub fn page(&self) -> &Page {
        &self.tabs[self.front].page
    }

    /// Calls a method of `Probe` in `probe.js`.
    pub async fn probe<T: DeserializeOwned>(&mut self, call: &str) -> Verdict<T> {
        let mut answer = pin!(self.tabs[self.front].ask(call, self.app.patience()));
        loop {
            tokio::select! {
                answer = &mut answer => return answer,
                Some(call) = self.wires.peers.recv() => outside::answer_peer(&mut self.take, &mut self.evidence, call),
            }
        }
    }

    pub async fn controls(&mut self) -> Verdict<Vec<Control>> {
        self.probe("controls()").await
    }

    /// Events may be on their way to the page.
    fn note_change(&mut self) {
        self.tab().sync.get_or_insert("events");
    }

    pub fn take_effects(&mut self) -> Effects {
        std::mem::take(&mut self.take.effects)
    }

    pub async fn world(&self) -> Verdict<World> {
        let mut world = World::default();
        if self.app.stores() {
            let stored: Document =
                self.host.get(&format!("application-instances/{}/state", self.take.instance)).await?;
            world = World::of_state(stored.value);
        }
        if self.app.manifest().can(Capability::ProjectWrite) {
            world = world.with_files("project", &self.take.project);
        }
        if self.app.manifest().can(Capability::StorageFiles) {
            world = world.with_files("files", &self.take.data_dir.join("files"));
        }
        Ok(world)
    }

    /// The instance's runs as the host has them, newest first.
    pub async fn stored_runs(&self) -> Verdict<Vec<Run>> {
        let mut listed: Value =
            self.host.get(&format!("application-instances/{}/runs", self.take.instance)).await?;
        host::granted(Ok(listed["runs"].take()))
    }

    /// The names of the backend's operations, or why it cannot be imported.
    pub async fn inspect_backend(&self) -> Verdict<Result<Value, Value>> {
        self.host.post("preview/backend", json!({})).await
    }

    /// Kills the host with SIGKILL, leaving its views as they are.
    pub async fn kill_host(&mut self) -> Verdict {
        self.evidence.note(EventKind::Fault, "kill the host");
        let survivors = self.host.kill(self.app.patience()).await?;
        self.take.hold = None;
        self.take.runs.forget_live();
        if survivors.is_empty() {
            return Ok(());
        }
        let fix = "Let each process that the backend starts end with its operation.";
        let message = "a process outlived the host";
        Finding::new("verify/process-left", message, fix)
            .seen(format!("process ids {survivors:?}"))
            .hang()
            .fail()
    }

    pub async fn start_host(&mut self) -> Verdict {
        self.evidence.note(EventKind::Fault, "start it again");
        self.host.start(&self.app).await
    }

    /// Kills the host, lets the view in front live through a second without it, and starts it again.
    pub async fn restart_under_view(&mut self) -> Verdict {
        self.kill_host().await?;
        self.tab().tell("wire.release(true)");
        self.tab().sync = Some("down");
        self.settle_for(WHILE).await?;
        self.start_host().await?;
        self.tab().sync = Some("up");
        Ok(())
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    std::fs::write(path, bytes)
}
