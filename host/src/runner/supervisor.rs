//! The one Python process that the host starts itself. When its socket closes, for whatever
//! reason, it kills everything below it; so nothing depends on the host's own clean-up.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::link::Link;
use super::log::{Log, Output};
use super::{Python, RunnerError, python, wire};

const START_DEADLINE: Duration = Duration::from_secs(60);

pub(super) struct Supervisor {
    pub link: Link,
    pub python: Python,
    /// The interpreter, its standard library and the runner's own files.
    pub python_paths: Vec<PathBuf>,
    /// Holds every temporary folder below. The supervisor removes it when it ends.
    pub scratch: PathBuf,
    last_id: AtomicU64,
    exited: CancellationToken,
}

#[derive(Deserialize)]
struct Description {
    #[serde(flatten)]
    python: Python,
    prefix: PathBuf,
    path: Vec<PathBuf>,
}

impl Supervisor {
    async fn start(program: PathBuf, boot: PathBuf) -> Result<Self, RunnerError> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("opkit-").permissions(private).tempdir()?;
        let scratch = folder.path().canonicalize()?;
        let (socket, their_socket) = wire::pair()?;
        let (output, their_output) = Output::new()?;
        let mut command = python::command(&program);
        command.arg(boot).arg(&scratch).stdin(their_socket).stdout(Stdio::null()).stderr(their_output);
        // In a group of its own, it outlives a signal to the host's group and can clean up.
        command.process_group(0);
        let mut child = (tokio::process::Command::from(command).spawn())
            .map_err(|error| python::unusable(&program, &error.to_string()))?;
        let exited = CancellationToken::new();
        let on_exit = exited.clone().drop_guard();
        tokio::spawn(async move {
            let _ = child.wait().await;
            drop((folder, on_exit));
        });

        let recording = output.record(&Log::default());
        let link = Link::new(socket);
        let describe = link.ask::<Description>(json!({"type": "describe"}), Vec::new());
        let Ok(Ok(Description { python, prefix, mut path })) =
            tokio::time::timeout(START_DEADLINE, describe).await
        else {
            link.close();
            let log = recording.current().text();
            return Err(python::unusable(&program, &log).log(log));
        };
        path.extend(["lib", "lib64", "share/zoneinfo"].map(|folder| prefix.join(folder)));
        path.extend(python.executable.ancestors().nth(2).map(|venv| venv.join("pyvenv.cfg")));
        path.push(python.executable.clone());
        Ok(Self { link, python, python_paths: path, scratch, last_id: AtomicU64::new(0), exited })
    }

    /// Names a process before it is forked, so that it can be ended whether or not its pid is known.
    pub fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Returns once all that was told to end is gone, with whatever it left behind.
    pub async fn sweep(&self) {
        let _ = self.link.ask::<IgnoredAny>(json!({"type": "sweep"}), Vec::new()).await;
    }
}

/// Starts a supervisor when one is needed. It lives as long as a parent holds it.
pub(super) struct Supervisors {
    cache_dir: PathBuf,
    current: Mutex<Current>,
}

#[derive(Default)]
struct Current {
    supervisor: Weak<Supervisor>,
    exited: Option<CancellationToken>,
    /// Where `python3` led last time: a version manager's shim takes longer than Python itself.
    executable: Option<PathBuf>,
}

impl Supervisors {
    pub fn new(cache_dir: PathBuf) -> Self {
        Self { cache_dir, current: Mutex::default() }
    }

    pub async fn get(&self) -> Result<Arc<Supervisor>, RunnerError> {
        let mut current = self.current.lock().await;
        if let Some(supervisor) = current.supervisor.upgrade().filter(|supervisor| supervisor.link.is_open())
        {
            return Ok(supervisor);
        }
        let known =
            current.executable.take().filter(|path| python::chosen_program().is_none() && path.exists());
        let boot = python::install_runtime(&self.cache_dir)?;
        let supervisor = Arc::new(Supervisor::start(known.unwrap_or_else(python::program), boot).await?);
        *current = Current {
            supervisor: Arc::downgrade(&supervisor),
            exited: Some(supervisor.exited.clone()),
            executable: Some(supervisor.python.executable.clone()),
        };
        Ok(supervisor)
    }

    pub async fn sweep(&self) {
        let (supervisor, exited) = {
            let current = self.current.lock().await;
            (current.supervisor.upgrade(), current.exited.clone())
        };
        match (supervisor, exited) {
            (Some(supervisor), _) if supervisor.link.is_open() => supervisor.sweep().await,
            (_, Some(exited)) => exited.cancelled().await,
            (_, None) => {}
        }
    }

    pub async fn shutdown(&self) {
        let current = self.current.lock().await;
        if let Some(supervisor) = current.supervisor.upgrade() {
            supervisor.link.close();
        }
        if let Some(exited) = &current.exited {
            exited.cancelled().await;
        }
    }
}
