//! The runners with real Python, and a few lines in place of the host.

mod bounds;
mod guards;
mod operations;
mod processes;
mod project;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use opkit_host::api::RawDocument;
use opkit_host::json::{parse, raw};
use opkit_host::model::Reply;
use opkit_host::runner::{
    Backend, Folders, Message, Refusal, RunLimits, RunSpec, RunnerConfig, Runners, Worker, tree,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

const DEADLINE: Duration = Duration::from_secs(60);

struct App {
    folder: TempDir,
    runners: Runners,
    backend: Backend,
    document: Mutex<RawDocument>,
}

struct Finished {
    result: Result<Value, String>,
    progress: Vec<Value>,
    log: String,
}

impl App {
    /// Every function of `source` is an operation.
    fn new(capabilities: &[&str], source: &str) -> Self {
        Self::with_limits(RunLimits::default(), capabilities, source)
    }

    fn with_limits(limits: RunLimits, capabilities: &[&str], source: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["package", "project", "home"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        let root = folder.path().join("package");
        let operations = "{name: each for name, each in globals().items() if callable(each)}";
        fs::write(root.join("app.py"), format!("{source}\noperations = {operations}\n")).unwrap();
        let manifest = json!({
            "id": "local.test", "title": "Test", "version": "1", "scope": "project",
            "capabilities": capabilities, "backend": {"kind": "python", "entry": "app:operations"},
        });
        let manifest = Arc::new(serde_json::from_value(manifest).unwrap());
        let runners = Runners::new(RunnerConfig {
            cache_dir: folder.path().join("home/cache"),
            private_dirs: vec![folder.path().join("home"), folder.path().join("project/private/home")],
            limits,
        });
        let backend = Backend { digest: "one".into(), root, manifest, trusted: false, resolution: None };
        Self { folder, runners, backend, document: Mutex::default() }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn python(&mut self) -> &mut opkit_sdk_schema::Backend {
        Arc::make_mut(&mut self.backend.manifest).backend.as_mut().unwrap()
    }

    async fn start(&self, operation: &str, input: Value) -> Worker {
        self.start_in(&self.path("project"), operation, input).await
    }

    async fn start_in(&self, project: &Path, operation: &str, input: Value) -> Worker {
        let spec = RunSpec {
            backend: self.backend.clone(),
            folders: Folders { project: Some(project.into()), files: self.path("home/instance/files") },
            instance_id: "instance".into(),
            run_id: "app_1".into(),
            operation: operation.into(),
            input: raw(&input),
        };
        self.runners.start(spec)
    }

    /// Serves a run to its end. A question is answered with itself, and a prompt with its length.
    async fn finish(&self, mut worker: Worker) -> Finished {
        let mut progress = Vec::new();
        loop {
            match next(&mut worker).await {
                Message::Progress(value) => progress.push(parse(value.get()).unwrap()),
                Message::Ask { question, reply, .. } => reply.send(Ok(question)),
                Message::Load { reply } => reply.send(Ok(self.document.lock().clone())),
                Message::Save { value, expected_version, reply } => {
                    let mut document = self.document.lock();
                    if document.version == expected_version {
                        *document = RawDocument { version: expected_version + 1, value };
                        reply.send(Ok(document.clone()));
                    } else {
                        reply.send(Err(Refusal::Conflict));
                    }
                }
                Message::Llm { request, reply } => {
                    reply.send(Ok(Reply {
                        text: request.prompt_text().len().to_string(),
                        ..Reply::default()
                    }));
                }
                Message::Finished(result) => return Finished { result, progress, log: worker.log().text() },
            }
        }
    }

    async fn run(&self, operation: &str, input: Value) -> Finished {
        self.finish(self.start(operation, input).await).await
    }

    async fn result(&self, operation: &str, input: Value) -> Value {
        let Finished { result, log, .. } = self.run(operation, input).await;
        result.unwrap_or_else(|error| panic!("{operation} failed: {error}\n{log}"))
    }

    async fn error(&self, operation: &str, input: Value) -> String {
        let shown = input.to_string();
        self.run(operation, input).await.result.expect_err(&format!("{operation} {shown} should fail"))
    }
}

async fn next(worker: &mut Worker) -> Message {
    tokio::time::timeout(DEADLINE, worker.next()).await.expect("the run said nothing more")
}

async fn next_progress(worker: &mut Worker) -> Value {
    match next(worker).await {
        Message::Progress(value) => parse(value.get()).unwrap(),
        other => panic!("expected progress, got {other:?}\n{}", worker.log().text()),
    }
}

async fn until(what: &str, condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(DEADLINE, poll).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"));
}

/// Those of a JSON list of pids that still run.
fn running(pids: &Value) -> Vec<u32> {
    let pids: Vec<u32> = serde_json::from_value(pids.clone()).unwrap();
    pids.into_iter().filter(|&pid| tree::is_running(pid)).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
