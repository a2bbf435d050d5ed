//! Tells which files have changed, as soon as each is whole.
//!
//! There is no debounce. A file that is closed or renamed into place is reported at once; only one
//! that looks half saved (still open, empty or gone) gets a moment to be finished.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode, EventKindMask, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use opkit_sdk_schema::package::{is_environment, is_excluded_name};
use opkit_sdk_schema::{Diagnostic, limits};

/// How long a half-saved file may take before it is believed.
const GRACE: Duration = Duration::from_millis(200);
/// Elsewhere a write is all there is to go by.
const REPORTS_CLOSING: bool = cfg!(target_os = "linux");

enum Message {
    Event(Event),
    Stop,
}

pub(crate) struct Watcher {
    root: PathBuf,
    inner: RecommendedWatcher,
    messages: Receiver<Message>,
    watched: HashSet<PathBuf>,
    /// When each changed path is to be reported.
    due: HashMap<PathBuf, Instant>,
}

/// Ends the watcher's `changes` when dropped.
pub(crate) struct Stopper(Sender<Message>);

impl Drop for Stopper {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

impl Watcher {
    pub fn new(root: &Path) -> Result<(Self, Stopper), Diagnostic> {
        let (sender, messages) = channel();
        let stopper = Stopper(sender.clone());
        let forward = move |event: notify::Result<Event>| {
            // After an error nothing is known, so everything is looked at again.
            let event = event.unwrap_or_else(|_| Event::default().set_flag(notify::event::Flag::Rescan));
            let _ = sender.send(Message::Event(event));
        };
        let kinds =
            notify::Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let inner = RecommendedWatcher::new(forward, kinds).map_err(cannot_watch)?;
        let mut watcher =
            Self { root: root.to_owned(), inner, messages, watched: HashSet::new(), due: HashMap::new() };
        watcher.watch_tree(root).map_err(cannot_watch)?;
        Ok((watcher, stopper))
    }

    /// Folder by folder, since a recursive watch would take in `node_modules` and virtual environments.
    fn watch_tree(&mut self, top: &Path) -> notify::Result<()> {
        // Level by level, so that a huge folder of data cannot use up the watches before the sources have theirs.
        let mut pending = VecDeque::from([top.to_owned()]);
        while let Some(folder) = pending.pop_front().filter(|_| self.watched.len() < limits::PACKAGE_FILES) {
            if folder != self.root && is_environment(|name| folder.join(name).exists()) {
                continue;
            }
            match self.inner.watch(&folder, RecursiveMode::NonRecursive) {
                Err(error)
                    if folder == self.root || matches!(error.kind, notify::ErrorKind::MaxFilesWatch) =>
                {
                    return Err(error);
                }
                // It may be gone already, or closed to us.
                Err(_) => continue,
                Ok(()) => {}
            }
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            pending.extend(folders.map(|entry| entry.path()).filter(|path| !is_noise(path)));
            self.watched.insert(folder);
        }
        Ok(())
    }

    /// Also watches a folder outside the app, such as that of a linked package.
    pub fn watch_also(&mut self, folder: &Path) {
        if !self.watched.contains(folder) && self.inner.watch(folder, RecursiveMode::NonRecursive).is_ok() {
            self.watched.insert(folder.to_owned());
        }
    }

    /// Waits for the next changed paths. A folder among them stands for everything in it.
    pub fn changes(&mut self) -> Option<Vec<PathBuf>> {
        loop {
            let wait = self
                .due
                .values()
                .min()
                .map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            match self.messages.recv_timeout(wait) {
                Ok(Message::Event(event)) => self.note(event),
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {
                    let now = Instant::now();
                    let mut ready: Vec<PathBuf> =
                        self.due.extract_if(|_, due| *due <= now).map(|(path, _)| path).collect();
                    ready.sort();
                    return Some(ready);
                }
            }
        }
    }

    fn note(&mut self, event: Event) {
        let now = Instant::now();
        if event.need_rescan() {
            let root = self.root.clone();
            let _ = self.watch_tree(&root);
            self.due.insert(root, now);
        }
        for path in event.paths.into_iter().filter(|path| !is_noise(path)) {
            let metadata = path.metadata().ok();
            let is_whole = metadata.as_ref().is_some_and(|metadata| metadata.len() > 0);
            let is_finished = match event.kind {
                EventKind::Modify(ModifyKind::Metadata(_)) if self.due.contains_key(&path) => continue,
                // It repeats the two halves of the rename, which have been reported already.
                EventKind::Modify(ModifyKind::Name(RenameMode::Both)) if REPORTS_CLOSING => continue,
                EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_))
                    if metadata.as_ref().is_some_and(|metadata| metadata.is_dir()) =>
                {
                    let _ = self.watch_tree(&path);
                    false
                }
                EventKind::Access(AccessKind::Close(AccessMode::Write))
                | EventKind::Modify(ModifyKind::Name(_)) => true,
                EventKind::Access(_) => continue,
                _ => !REPORTS_CLOSING,
            };
            if !is_whole {
                self.watched.remove(&path);
            }
            // A file that is written without pause, such as a log, is still reported now and then.
            let latest = self.due.get(&path).copied().filter(|due| *due > now).unwrap_or(now + GRACE);
            self.due.insert(path, if is_finished && is_whole { now } else { latest });
        }
    }
}

/// Whether a path is no part of any package, or is one of the files that editors write while saving.
fn is_noise(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_temporary = ["~", "#", ".tmp", ".crswap", "___jb_tmp___", "___jb_old___"]
        .iter()
        .any(|ending| name.ends_with(ending));
    is_temporary || is_excluded_name(&name) && name != ".gitignore"
}

fn cannot_watch(error: notify::Error) -> Diagnostic {
    Diagnostic::error("machine/cannot-watch", format!("cannot watch the app's files: {error}"))
        .hint("On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl.")
}
