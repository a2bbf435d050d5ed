//! A confined Python process that has imported one backend.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use opkit_sdk_schema::Capability;
use serde::Deserialize;
use serde_json::{Value, json};

use super::config::seconds;
use super::confine::{Confinement, Reach};
use super::dependencies::{self, Environments};
use super::error::Failure;
use super::link::Link;
use super::log::{Log, Output, Recording};
use super::scratch::Scratch;
use super::supervisor::Supervisor;
use super::{Backend, Folders, RunnerConfig, RunnerError, wire};

/// Dropping it kills the process with all that is below it.
pub(super) struct Parent {
    pub supervisor: Arc<Supervisor>,
    pub link: Link,
    /// `None` for a trusted package.
    pub confinement: Option<Confinement>,
    pub operations: Vec<String>,
    /// False when the import left threads, children or open files. The process then serves one
    /// run itself.
    pub forkable: bool,
    pub scratch: Scratch,
    /// What the import printed.
    pub output: Recording,
    id: u64,
}

#[derive(Deserialize)]
pub(super) struct Forked {
    pub pid: u32,
}

#[derive(Deserialize)]
pub(super) struct Ended {
    /// The exit code, or the negated number of a signal.
    pub status: Option<i32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Imported {
    Ready { operations: Vec<String>, forkable: bool },
    Failed(Failure),
}

impl Parent {
    /// `folders` holds only those that the backend's capabilities open to it.
    pub async fn start(
        supervisor: Arc<Supervisor>,
        config: &RunnerConfig,
        backend: &Backend,
        folders: &Folders,
    ) -> Result<Self, RunnerError> {
        let site = match dependencies::declared(backend) {
            [] => None,
            _ => Some(
                Environments::new(&config.cache_dir).ensure(&supervisor.python, backend, &|_| ()).await?.site,
            ),
        };
        let id = supervisor.next_id();
        let scratch = Scratch::create(supervisor.scratch.join(id.to_string()))?;
        let tmp = scratch.path().join("import");
        fs::create_dir(&tmp)?;
        let root = backend.root.canonicalize()?;
        let confinement = match backend.trusted {
            true => None,
            false => {
                let has = |capability| backend.manifest.can(capability);
                let code = supervisor.python_paths.iter().chain(&site).chain([&root]);
                Some(Confinement::new(Reach {
                    code: code.cloned().collect(),
                    project_read: folders.project.clone().filter(|_| has(Capability::ProjectRead)),
                    project_write: folders.project.clone().filter(|_| has(Capability::ProjectWrite)),
                    files: Some(folders.files.clone()).filter(|files| files.is_dir()),
                    private: config.private_dirs.clone(),
                    scratch: scratch.path().to_owned(),
                    import_tmp: tmp.clone(),
                })?)
            }
        };
        let import = json!({
            "entry": backend.manifest.backend.as_ref().map(|python| &python.entry),
            "root": text(&root),
            "site": site.as_deref().map(text),
            "environment": environment(&supervisor, backend, &root, site.as_deref(), &tmp),
            "capabilities": backend.manifest.capabilities,
            "project": folders.project.as_deref().map(text).unwrap_or_default(),
            "files": text(&folders.files),
            "confined": confinement.is_some(),
            "memory_mb": config.limits.memory_mb,
        });

        let (socket, their_socket) = wire::pair()?;
        let (output, their_output) = Output::new()?;
        let (link, output) = (Link::new(socket), output.record(&Log::default()));
        let mut parent = Self {
            supervisor,
            link,
            confinement,
            operations: Vec::new(),
            forkable: false,
            scratch,
            output,
            id,
        };
        let fork = json!({"type": "fork", "id": id});
        let Forked { pid } = parent.supervisor.link.ask(fork, vec![their_socket, their_output]).await?;
        parent.confine(pid, config.limits.memory_mb).await?;
        parent.import(import, config.limits.import_s).await.map_err(|error| error.log(parent.log()))?;
        Ok(parent)
    }

    async fn confine(&self, pid: u32, memory_mb: u64) -> Result<(), RunnerError> {
        let mut request = json!({"memory": memory_mb.saturating_mul(1 << 20)});
        let exchange = async |request, fds| {
            self.link.exchange(request, fds).await.map_err(|error| {
                let log = self.log();
                match log.lines().last() {
                    Some(refusal) => RunnerError::cannot_confine(refusal).log(log.clone()),
                    None => error.into(),
                }
            })
        };
        let Some(confinement) = &self.confinement else {
            return exchange(request, Vec::new()).await.map(drop);
        };
        request["seccomp"] = confinement.seccomp()?;
        let (_, mut listeners) = exchange(request, Vec::new()).await?;
        exchange(json!({}), vec![confinement.watch_over(pid, listeners.pop())?]).await?;
        Ok(())
    }

    async fn import(&mut self, request: Value, deadline_s: f64) -> Result<(), RunnerError> {
        const CODE: &str = "backend/import";
        match tokio::time::timeout(seconds(deadline_s), self.link.ask(request, Vec::new())).await {
            Ok(Ok(Imported::Ready { operations, forkable })) => {
                (self.operations, self.forkable) = (operations, forkable);
                Ok(())
            }
            Ok(Ok(Imported::Failed(failure))) => Err(failure.into_error(CODE)),
            Ok(Err(_)) => {
                let ending = RunnerError::ending(self.end().await);
                Err(RunnerError::new(CODE, format!("Python {ending} while it imported the backend")))
            }
            Err(_) => Err(RunnerError::new(CODE, format!("importing the backend took over {deadline_s} s"))
                .hint("Move slow work into the operations, or raise limits.import_s in config.toml.")),
        }
    }

    fn log(&self) -> String {
        self.output.current().text()
    }

    /// Kills the process and its workers, and gives its exit status once they are gone.
    pub async fn end(&self) -> Option<i32> {
        self.link.close();
        let ended = self.supervisor.link.ask::<Ended>(json!({"type": "end", "id": self.id}), Vec::new());
        ended.await.ok()?.status
    }
}

impl Drop for Parent {
    fn drop(&mut self) {
        self.link.close();
        self.supervisor.link.tell(json!({"type": "end", "id": self.id}));
    }
}

/// All the variables that a backend sees. Even a trusted one inherits no key.
fn environment(
    supervisor: &Supervisor,
    backend: &Backend,
    root: &Path,
    site: Option<&Path>,
    tmp: &Path,
) -> BTreeMap<&'static str, String> {
    let join = |paths: Vec<PathBuf>| paths.iter().map(|path| text(path)).collect::<Vec<_>>().join(":");
    let inherited = |name| env::var(name).ok().filter(|_| backend.trusted);
    let system_programs = inherited("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let programs = site.map(|site| site.join("bin")).into_iter();
    let programs = programs.chain(supervisor.python.executable.parent().map(Path::to_owned));
    let mut variables = BTreeMap::from([
        ("PATH", join(programs.chain([system_programs.into()]).collect())),
        ("HOME", inherited("HOME").unwrap_or_else(|| text(tmp))),
        ("TMPDIR", text(tmp)),
        ("LANG", "C.UTF-8".into()),
        ("PYTHONPATH", join([root].into_iter().chain(site).map(Path::to_owned).collect())),
        ("PYTHONDONTWRITEBYTECODE", "1".into()),
        ("PYTHONUNBUFFERED", "1".into()),
    ]);
    variables
        .extend(["TZ", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, env::var(name).ok()?))));
    variables
}

pub(super) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
