//! Python dependencies, installed by the real uv and pip from an index that each test makes.

use std::path::PathBuf;
use std::process::Command;

use opkit_host::{Home, PassRecord};
use opkit_sdk_schema::Candidate;
use serde_json::{Value, json};

use crate::hosted::support::{Reply, Served, text};
use crate::support::{Sandbox, repository};

const BACKEND: &str = r#"
import importlib
operations = {"version": lambda name, _: importlib.import_module(name).VERSION}
"#;

fn tool(name: &str) -> PathBuf {
    repository().join(".venv/bin").join(name)
}

fn publish(sandbox: &Sandbox, package: &[&str]) {
    let script = repository().join("cli/tests/it/fixtures/package_index.py");
    let status = Command::new(tool("python")).arg(script).arg(sandbox.path("index")).args(package).status();
    assert!(status.unwrap().success());
}

fn serve(sandbox: &Sandbox, with_uv: bool) -> Served {
    let programs = sandbox.path("programs");
    std::fs::create_dir_all(&programs).unwrap();
    if with_uv {
        let _ = std::os::unix::fs::symlink(tool("uv"), programs.join("uv"));
    }
    let index = format!("file://{}", sandbox.path("index").display());
    let mut command = sandbox.command(&["serve", "--port", "0", "--no-open", "--json"]);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PIP_") || name.starts_with("UV_"))
    {
        command.env_remove(name);
    }
    command.env("PATH", programs).env("OPKIT_PYTHON", tool("python"));
    command.envs([("PIP_INDEX_URL", &*index), ("PIP_CONFIG_FILE", "/dev/null"), ("PIP_NO_CACHE_DIR", "1")]);
    command.envs([("UV_DEFAULT_INDEX", &*index), ("UV_NO_CONFIG", "1"), ("UV_NO_CACHE", "1")]);
    Served::spawn(command)
}

fn register(host: &Served, sandbox: &Sandbox, id: &str, dependencies: &[&str], trusted: bool) -> Reply {
    let backend = json!({"kind": "python", "entry": "backend:operations", "dependencies": dependencies});
    let manifest =
        json!({"id": id, "title": id, "version": "1", "backend": backend, "operations": {"version": {}}});
    sandbox.write(&format!("{id}/application.json"), manifest.to_string());
    sandbox.write(&format!("{id}/backend.py"), BACKEND).write(&format!("{id}/index.html"), "<p>Hello");
    let (candidate, _) = Candidate::read(&sandbox.path(id)).into_result().unwrap();
    let pass = PassRecord::new(candidate.digest(), Vec::new(), Vec::new());
    Home::at(sandbox.home()).unwrap().record_pass(&pass).unwrap();
    host.hand_in(sandbox, &candidate, json!({"source": id, "trusted": trusted, "replace": false}))
}

fn version(host: &Served, id: &str, package: &str) -> Value {
    let run = host.run(&text(&host.open(id, None).ok()["instance_id"]), "version", json!(package));
    if run["status"] == "completed" { run["result"].clone() } else { run["error"].clone() }
}

fn environments(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(sandbox.home().join("cache/environments-v1")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn a_resolution_is_shared_and_kept(with_uv: bool) {
    let sandbox = Sandbox::new();
    publish(&sandbox, &["kettle", "1.0", "wheel", "water"]);
    publish(&sandbox, &["water", "1.0", "wheel"]);
    let host = serve(&sandbox, with_uv);
    register(&host, &sandbox, "one", &["kettle==1.0"], false).ok();
    register(&host, &sandbox, "two", &["water==1.0", "Kettle==1.0"], false).ok();
    assert_eq!([version(&host, "one", "kettle"), version(&host, "two", "water")], ["1.0", "1.0"]);
    assert!(text(&version(&host, "one", "pip")).starts_with("ModuleNotFoundError"));
    let [environment] = &environments(&sandbox)[..] else { panic!("{:?}", environments(&sandbox)) };
    let installer = std::fs::read_to_string(environment.join("water-1.0.dist-info/INSTALLER")).unwrap();
    assert_eq!(installer.trim(), if with_uv { "uv" } else { "pip" });

    drop(host);
    publish(&sandbox, &["water", "2.0", "wheel"]);
    std::fs::remove_dir_all(sandbox.home().join("cache")).unwrap();
    let host = serve(&sandbox, with_uv);
    let mut events = host.listen(json!({"only": ["catalog"]}));
    events.next();
    assert_eq!(version(&host, "one", "water"), "1.0");
    assert!(!events.so_far().is_empty(), "the launcher hears of the progress");
}

fn a_source_is_built_only_when_trusted(with_uv: bool) {
    let sandbox = Sandbox::new();
    publish(&sandbox, &["kettle", "1.0", "wheel", "spout"]);
    publish(&sandbox, &["spout", "1.0", "source"]);
    let host = serve(&sandbox, with_uv);
    let refusal = register(&host, &sandbox, "one", &["kettle==1.0"], false);
    assert!(text(&refusal.body["hint"]).contains("--trust"), "{refusal:?}");
    let message = refusal.refused(400, "backend/dependencies");
    assert!(message.starts_with("cannot install kettle==1.0: ") && message.contains("spout"), "{message}");
    assert!(!sandbox.path("index/built").exists() && environments(&sandbox).is_empty());

    register(&host, &sandbox, "one", &["kettle==1.0"], true).ok();
    assert_eq!(version(&host, "one", "spout"), "1.0");
    assert!(sandbox.path("index/built").exists());
}

#[test]
fn with_uv() {
    a_resolution_is_shared_and_kept(true);
    a_source_is_built_only_when_trusted(true);
}

#[test]
fn with_pip() {
    a_resolution_is_shared_and_kept(false);
    a_source_is_built_only_when_trusted(false);
}
