//! The files of the last good development build, made when a page asks for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use serde_json::json;

use super::Update;
use super::build::{Build, PACKAGES};
use super::bundle::{self, Layout};
use crate::graph::ASSETS;
use crate::locate::{self, Locate, Location};
use crate::pipeline::on_compiler_thread;
use crate::{site, url};

/// A page fetches its script right after its HTML, but may run an update for hours.
const KEPT_OPENINGS: usize = 8;
const KEPT_UPDATES: usize = 500;

/// A handle to serve a [`super::Live`] page from, on any thread.
#[derive(Clone, Default)]
pub struct LiveFiles(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    current: Option<Arc<Build>>,
    revision: u64,
    /// The builds whose HTML has been served, newest first, by the name of their script.
    openings: VecDeque<Opening>,
    updates: VecDeque<Arc<Layout>>,
}

#[derive(Clone)]
struct Opening {
    script: String,
    revision: u64,
    build: Arc<Build>,
}

impl LiveFiles {
    pub(super) fn current(&self) -> Option<Arc<Build>> {
        self.0.lock().current.clone()
    }

    /// Whether there has been a build without errors.
    pub fn is_ready(&self) -> bool {
        self.0.lock().current.is_some()
    }

    /// Serves `build` from now on.
    pub(super) fn advance(&self, build: Build) -> Update {
        let build = Arc::new(build);
        let mut state = self.0.lock();
        let Some(before) = state.current.replace(build.clone()) else {
            // A page that outlives its server must not take the next one's revisions for its own.
            state.revision =
                SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
            return Update::Reload;
        };
        let difference = build.since(&before);
        if difference.as_ref().is_some_and(|difference| difference.is_empty) {
            return Update::Nothing;
        }
        state.revision += 1;
        let Some(difference) = difference else { return Update::Reload };
        let name = format!("update-{}.js", state.revision);
        let (script, layout) = bundle::changes(&build, &difference.modules, &name);
        state.updates.push_front(Arc::new(layout));
        state.updates.truncate(KEPT_UPDATES);
        Update::Hot(json!({
            "revision": state.revision,
            "script": script,
            "url": format!("{ASSETS}/{name}"),
            "sheets": difference.sheets,
            "order": difference.order,
        }))
    }

    /// The file at a path under `ui.root`.
    pub fn get(&self, path: &str) -> Option<Arc<[u8]>> {
        let build = self.current()?;
        let package = &build.graph.package;
        let entry = &package.manifest.ui.entry;
        package.manifest.ui_path(path)?;
        if path == entry {
            return Some(self.open().into_bytes().into());
        }
        let from_entry = url::relative(entry, path);
        let from_entry = from_entry.trim_start_matches("./");
        let name = from_entry.strip_prefix(ASSETS).and_then(|rest| rest.strip_prefix('/'));
        let asset = || {
            site::assets(&build.graph)
                .find(|(output, _)| *output == from_entry)
                .map(|(_, node)| node.source.clone())
        };
        let public =
            || package.read_file(site::public_files(package).find(|(_, served)| *served == path)?.0).ok();
        let chunk = build
            .packages
            .chunks
            .iter()
            .find(|(chunk, _)| Some(chunk.as_str()) == name)
            .map(|(_, code)| code.clone());
        chunk.or_else(|| {
            name.and_then(|name| self.generated(name))
                .map(String::into_bytes)
                .or_else(asset)
                .or_else(public)
                .map(Into::into)
        })
    }

    fn open(&self) -> String {
        let mut state = self.0.lock();
        let Some(build) = state.current.clone() else { return String::new() };
        let opening =
            Opening { script: format!("index-{}.js", state.revision), revision: state.revision, build };
        state.openings.retain(|earlier| earlier.revision != opening.revision);
        state.openings.push_front(opening.clone());
        state.openings.truncate(KEPT_OPENINGS);
        drop(state);
        let entry = format!(r#"<script type="module" src="./{ASSETS}/{}"></script>"#, opening.script);
        let preload = format!(r#"<link rel="modulepreload" href="./{ASSETS}/{PACKAGES}">"#);
        // A page without module scripts needs the runtime too, for its sheets.
        let has_entry = opening.build.graph.entries().next().is_some();
        opening.build.html(&entry, if has_entry { &preload } else { &entry })
    }

    fn opening(&self, script: &str) -> Option<(String, Layout)> {
        let opening = self.0.lock().openings.iter().find(|opening| opening.script == script).cloned()?;
        Some(bundle::whole(&opening.build, script, opening.revision))
    }

    fn layout(&self, script: &str) -> Option<Arc<Layout>> {
        let update = self.0.lock().updates.iter().find(|layout| layout.name == script).cloned();
        update.or_else(|| self.opening(script).map(|(_, layout)| Arc::new(layout)))
    }

    fn generated(&self, name: &str) -> Option<String> {
        match name.strip_suffix(".map") {
            _ if name == "revision.json" => Some(self.0.lock().revision.to_string()),
            Some(script) => self.layout(script).map(|layout| on_compiler_thread(|| layout.source_map())),
            None => self.opening(name).map(|(script, _)| script),
        }
    }
}

impl Locate for LiveFiles {
    fn locate(&self, url: &str, line: u32, column: u32) -> Option<Location> {
        match self.layout(url.rsplit('/').next()?) {
            Some(layout) => on_compiler_thread(|| layout.locate(line, column)),
            None => locate::in_copied_file(&self.current()?.graph, url, line, column),
        }
    }
}
