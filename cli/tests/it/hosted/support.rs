//! A real host process, and the workbench app to run on it.

use std::borrow::BorrowMut;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use opkit_host::{Home, PassRecord};
use opkit_sdk_schema::Candidate;
use reqwest::Method;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, WebSocket, stream::MaybeTlsStream};

use crate::support::{Sandbox, repository, wait_for};

pub const WORKBENCH: &str = "test.workbench";

/// Writes the workbench app to `folder`, with `changes` laid over its manifest. A `dataSchema` gets its migrations.
pub fn write_workbench(sandbox: &Sandbox, folder: &str, changes: Value) {
    let fixture = repository().join("cli/tests/it/fixtures/workbench");
    let read = |name: &str| std::fs::read(fixture.join(name)).unwrap();
    let mut manifest: Value = serde_json::from_slice(&read("application.json")).unwrap();
    for schema in 2..=changes["dataSchema"].as_u64().unwrap_or(1) {
        manifest["backend"]["migrations"][schema.to_string()] = "workbench:next_schema".into();
    }
    manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    sandbox.write(&format!("{folder}/application.json"), manifest.to_string());
    for name in ["index.html", "workbench.py"] {
        sandbox.write(&format!("{folder}/{name}"), read(name));
    }
}

/// A sandbox whose host has the workbench, from the folder `app`.
pub fn with_workbench(changes: Value) -> (Sandbox, Served) {
    let sandbox = Sandbox::new();
    write_workbench(&sandbox, "app", changes);
    let served = Served::start(&sandbox);
    served.register(&sandbox, "app").ok();
    (sandbox, served)
}

/// A process that prints a `ready` line. It dereferences to its [`Api`], and is killed when dropped.
pub struct Served {
    pub process: Child,
    pub ready: Value,
    /// Opens signed in.
    pub url: String,
    api: Api,
}

impl Served {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::spawn(sandbox.command(&["serve", "--port", "0", "--no-open", "--json"]))
    }

    pub fn spawn(mut command: impl BorrowMut<Command>) -> Self {
        // A preview serves until its stdin closes.
        let mut process = command.borrow_mut().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let ready: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(ready["event"], "ready", "{line}");
        let api = Api {
            origin: text(&ready["api"]),
            token: text(&ready["token"]),
            http: Arc::new(LazyLock::new(http_client)),
        };
        Self { process, url: ready["url"].as_str().unwrap_or_default().into(), ready, api }
    }

    pub fn as_agent(&self) -> Api {
        Api { token: text(&self.ready["agent_token"]), ..self.api.clone() }
    }

    pub fn port(&self) -> &str {
        self.origin.rsplit(':').next().unwrap()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

impl std::ops::Deref for Served {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.kill();
    }
}

#[derive(Clone)]
pub struct Api {
    pub origin: String,
    pub token: String,
    /// Made on first use, since an async test may not hold one.
    pub http: Arc<LazyLock<reqwest::blocking::Client>>,
}

/// The status is 0 when no reply came.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    /// Gives the message.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, self.body["code"].as_str()), (status, Some(code)), "{}", self.body);
        text(&self.body["error"])
    }
}

#[track_caller]
pub fn http_client() -> reqwest::blocking::Client {
    #[allow(deprecated, reason = "no request here uses TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let http =
        reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120));
    http.build().unwrap()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

pub fn state_path(instance: &str) -> String {
    format!("/api/application-instances/{instance}/state")
}

pub fn run_path(run: &Value) -> String {
    format!("/api/application-runs/{}", text(&run["id"]))
}

impl Api {
    pub fn request(&self, method: Method, path: &str) -> reqwest::blocking::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.origin)).bearer_auth(&self.token)
    }

    pub fn send(&self, method: Method, path: &str, body: impl ToString) -> Reply {
        let reply = self.request(method, path).body(body.to_string()).send();
        match reply.and_then(|reply| Ok((reply.status().as_u16(), reply.text()?))) {
            Ok((status, body)) => Reply { status, body: serde_json::from_str(&body).unwrap_or(body.into()) },
            Err(error) => Reply { status: 0, body: error.to_string().into() },
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body)
    }

    /// Registers a folder that needs no build, on a pass record that no verification made.
    pub fn register(&self, sandbox: &Sandbox, folder: &str) -> Reply {
        let (candidate, _) = Candidate::read(&sandbox.path(folder)).into_result().unwrap();
        let pass = PassRecord::new(candidate.digest(), Vec::new(), Vec::new());
        Home::at(sandbox.home()).unwrap().record_pass(&pass).unwrap();
        self.hand_in(
            sandbox,
            &candidate,
            json!({ "source": sandbox.path(folder), "trusted": false, "replace": false }),
        )
    }

    pub fn hand_in(&self, sandbox: &Sandbox, candidate: &Candidate, options: Value) -> Reply {
        let staged = format!("test-{}", rand::random::<u64>());
        candidate.write_to(&sandbox.home().join("staging").join(&staged)).unwrap();
        self.post("/api/applications", json!({ "staged": staged, "options": options }))
    }

    pub fn open(&self, id: &str, project: Option<&Path>) -> Reply {
        self.post(&format!("/api/applications/{id}/open"), json!({ "project": project }))
    }

    /// The workbench's global instance.
    pub fn instance(&self) -> String {
        text(&self.open(WORKBENCH, None).ok()["instance_id"])
    }

    pub fn state(&self, instance: &str) -> Value {
        self.get(&state_path(instance)).ok()
    }

    pub fn save(&self, instance: &str, value: Value, version: u64) -> Reply {
        self.send(Method::PUT, &state_path(instance), json!({ "value": value, "version": version }))
    }

    pub fn submit(&self, instance: &str, operation: &str, body: Value) -> Reply {
        self.post(&format!("/api/application-instances/{instance}/operations/{operation}"), body)
    }

    /// The run with its events, once it has ended or asked.
    pub fn settled(&self, run: &Value) -> Value {
        self.get(&format!("{}?wait_ms=100000", run_path(run))).ok()
    }

    pub fn run(&self, instance: &str, operation: &str, input: Value) -> Value {
        self.settled(&self.submit(instance, operation, json!({ "input": input })).ok())
    }

    pub fn answer(&self, run: &Value, answer: Value) -> Reply {
        self.post(
            &format!("{}/answer", run_path(run)),
            json!({ "request_id": run["question"]["request_id"], "answer": answer }),
        )
    }

    /// Starts a run that never ends. Its `progress` holds the ids of its processes.
    pub fn linger(&self, instance: &str) -> Value {
        let run = self.submit(instance, "linger", json!({})).ok();
        wait_for("the run's progress", || {
            let run = self.get(&run_path(&run)).ok();
            assert_eq!(run["status"], "running", "{run}");
            run["progress"].is_array().then_some(run)
        })
    }

    pub fn listen(&self, mut first: Value) -> Events {
        let url = format!("{}/api/events", self.origin.replace("http", "ws"));
        let (mut socket, _) = tungstenite::connect(url).unwrap();
        if let MaybeTlsStream::Plain(stream) = socket.get_ref() {
            stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        }
        first["token"] = self.token.as_str().into();
        socket.send(first.to_string().into()).unwrap();
        Events(socket)
    }
}

pub struct Events(pub WebSocket<MaybeTlsStream<TcpStream>>);

impl Events {
    pub fn next(&mut self) -> Value {
        serde_json::from_str(self.0.read().unwrap().to_text().unwrap()).unwrap()
    }

    /// Everything published since the last call.
    pub fn so_far(&mut self) -> Vec<Value> {
        self.0.send(r#"{"type":"ping"}"#.into()).unwrap();
        std::iter::repeat_with(|| self.next()).take_while(|event| event["type"] != "pong").collect()
    }
}

pub fn is_alive(pid: &Value) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// The processes that name the sandbox's home, or work in it.
pub fn processes_of(sandbox: &Sandbox) -> Vec<String> {
    let home = sandbox.home().display().to_string();
    let describe = |process: std::fs::DirEntry| {
        let folder = std::fs::read_link(process.path().join("cwd")).ok()?;
        Some(format!(
            "{} in {}",
            std::fs::read_to_string(process.path().join("cmdline")).ok()?,
            folder.display()
        ))
    };
    std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(describe)
        .filter(|process| process.contains(&home))
        .collect()
}
