//! What is being shown: the version, its page's files, its instance and its problems.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opkit_builder::{LiveFiles, Locate, SourceMaps};
use opkit_host::Host;
use opkit_sdk_schema::{Candidate, Diagnostic, Scope, has_errors};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::event::{Event, PageUpdate};
use crate::session::{PageChange, Rebuilt};

/// Lines on each side of a problem's own, in the page's overlay.
const EXCERPT_CONTEXT: usize = 2;
const LONGEST_EXCERPT_LINE: usize = 200;

pub(crate) struct Stage {
    root: PathBuf,
    project: PathBuf,
    live: LiveFiles,
    state: Mutex<State>,
    new_version: Notify,
}

#[derive(Default)]
struct State {
    /// The version that the host has accepted.
    version: Option<Arc<Candidate>>,
    instance_id: Option<String>,
    diagnostics: Vec<Diagnostic>,
    /// Why the host did not accept the newest version.
    refusal: Option<Diagnostic>,
    backend_problem: Option<Diagnostic>,
    /// The page reloads its view, or its sheets, when one of these differs from what it last saw.
    reloads: u64,
    restyles: u64,
    /// Until the first version names the app whose data it is.
    reset_data: bool,
}

impl Stage {
    pub fn new(root: PathBuf, project: PathBuf, live: LiveFiles, reset_data: bool) -> Self {
        // Unlike that of an earlier server, so that a tab which was left open reloads.
        let reloads = u64::from(std::process::id()) << 24;
        Self {
            root,
            project,
            live,
            state: Mutex::new(State { reloads, reset_data, ..State::default() }),
            new_version: Notify::new(),
        }
    }

    /// Gives a host that has just opened the page's files, and the version if there is one by now.
    pub async fn attach(self: &Arc<Self>, host: &Host) {
        let stage = self.clone();
        host.preview_ui(Arc::new(move |path| stage.file(path).map(bytes::Bytes::from_owner)));
        let version = self.state.lock().version.clone();
        if let Some(version) = version {
            self.offer(host, Candidate::clone(&version)).await;
        }
    }

    /// The version, if its page is served as it is.
    fn served_version(&self) -> Option<Arc<Candidate>> {
        self.state.lock().version.clone().filter(|version| version.manifest().ui.source.is_none())
    }

    fn file(&self, path: &str) -> Option<Arc<[u8]>> {
        match self.served_version() {
            Some(version) => version.ui_file(path).cloned(),
            None => self.live.get(path),
        }
    }

    pub fn locator(&self) -> Box<dyn Locate> {
        match self.served_version().and_then(|_| SourceMaps::of(&self.root)) {
            Some(maps) => Box::new(maps),
            None => Box::new(self.live.clone()),
        }
    }

    async fn offer(&self, host: &Host, version: Candidate) {
        let version = Arc::new(version);
        let manifest = version.manifest();
        let project = (manifest.scope == Scope::Project).then_some(&*self.project);
        let reset_data = std::mem::take(&mut self.state.lock().reset_data);
        let opened = async {
            if let Some(project) = project {
                // If it cannot be made, opening the instance says so.
                let _ = std::fs::create_dir_all(project);
            }
            if reset_data {
                host.reset_data(&manifest.id).await?;
            }
            host.preview(Candidate::clone(&version)).await?;
            host.open_instance(&manifest.id, project).await
        };
        let opened = opened.await;
        let mut state = self.state.lock();
        state.refusal = None;
        match opened {
            Ok(opened) => {
                (state.instance_id, state.version) = (Some(opened.instance_id), Some(version));
                self.new_version.notify_one();
            }
            Err(error) => state.refusal = Some(error.into()),
        }
    }

    /// Waits until the host has taken a version that this has not yet given.
    pub async fn next_version(&self) -> Arc<Candidate> {
        loop {
            self.new_version.notified().await;
            if let Some(version) = self.state.lock().version.clone() {
                return version;
            }
        }
    }

    /// Returns whether there is anything to tell: a problem of the current version, or the end of one.
    pub fn set_backend_problem(
        &self,
        host: &Host,
        version: &Arc<Candidate>,
        problem: Option<Diagnostic>,
    ) -> bool {
        let mut state = self.state.lock();
        let is_current = state.version.as_ref().is_some_and(|current| Arc::ptr_eq(current, version));
        if !is_current || problem.is_none() && state.backend_problem.is_none() {
            return false;
        }
        state.backend_problem = problem;
        drop(state);
        host.broadcast(self.status());
        true
    }

    /// Brings the host and every open page up to date.
    pub async fn show(&self, host: &Host, rebuilt: Rebuilt) -> Event {
        let Rebuilt { changed, version, mut page, mut diagnostics, duration } = rebuilt;
        // First of all, since somebody is waiting to see it.
        if let PageChange::Hot(message) = &mut page {
            (message["type"], message["event"]) = ("dev".into(), "update".into());
            host.broadcast(message.take());
        }
        let new_version = version.is_some();
        if let Some(version) = version {
            self.offer(host, version).await;
        }

        let mut state = self.state.lock();
        diagnostics.extend(state.refusal.clone());
        let is_news = new_version
            || state.diagnostics != diagnostics
            || matches!(page, PageChange::Reload | PageChange::Restyle);
        state.diagnostics.clone_from(&diagnostics);
        state.reloads += u64::from(matches!(page, PageChange::Reload));
        state.restyles += u64::from(matches!(page, PageChange::Restyle));
        drop(state);
        if is_news {
            host.broadcast(self.status());
        }
        let page = match page {
            PageChange::None => PageUpdate::None,
            PageChange::Hot(_) | PageChange::Restyle => PageUpdate::Hot,
            PageChange::Reload => PageUpdate::Reload,
        };
        let duration_ms = duration.as_micros() as f64 / 1000.0;
        Event::Build { ok: !has_errors(&diagnostics), changed, page, new_version, duration_ms, diagnostics }
    }

    /// All that the dev page needs, as it is fetched and as it is broadcast.
    pub fn status(&self) -> Value {
        let state = self.state.lock();
        let errors: Vec<Value> = state
            .diagnostics
            .iter()
            .chain(&state.backend_problem)
            .filter(|found| found.is_error())
            .map(|error| self.with_excerpt(error))
            .collect();
        let has_page = state
            .version
            .as_ref()
            .is_some_and(|version| version.manifest().ui.source.is_none() || self.live.is_ready());
        json!({
            "type": "dev-status",
            "instance_id": state.instance_id.as_ref().filter(|_| has_page),
            "reloads": state.reloads,
            "restyles": state.restyles,
            "errors": errors,
        })
    }

    /// A diagnostic with the numbered lines around its place.
    pub fn with_excerpt(&self, diagnostic: &Diagnostic) -> Value {
        let mut shown = json!(diagnostic);
        if let (Some(file), Some(line)) = (&diagnostic.file, diagnostic.line) {
            shown["excerpt"] = json!(excerpt(&self.root.join(file), line as usize));
        }
        shown
    }
}

fn excerpt(file: &Path, line: usize) -> Vec<(usize, String)> {
    let bytes = std::fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let near =
        (1..).zip(text.lines()).take(line + EXCERPT_CONTEXT).skip(line.saturating_sub(EXCERPT_CONTEXT + 1));
    near.map(|(number, text)| (number, opkit_sdk_schema::words::shorten(text, LONGEST_EXCERPT_LINE)))
        .collect()
}
