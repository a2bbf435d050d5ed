//! Installing from a git repository, with real verification.

use serde_json::{Value, json};

use super::support::{Events, Served, text};
use crate::support::Sandbox;

fn commit(sandbox: &Sandbox, version: &str, capabilities: &[&str]) {
    let manifest =
        json!({ "id": "test.sign", "title": "Sign", "version": version, "capabilities": capabilities });
    sandbox.write("repository/apps/sign/application.json", manifest.to_string());
    sandbox.write(
        "repository/apps/sign/index.html",
        "<!doctype html><html lang=en><title>Sign</title><h1>Open</h1>",
    );
    sandbox.write("repository/apps/sign/scenarios/look.json", r#"{"steps": [{"expect": "Open"}]}"#);
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", version], &["tag", version]] {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]).args(arguments);
        git.current_dir(sandbox.path("repository")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(git.output().unwrap().status.success());
    }
}

fn source(sandbox: &Sandbox, reference: &str) -> String {
    format!("file://{}#{reference}:apps/sign", sandbox.path("repository").display())
}

/// Every state of the installation, up to one in which it waits or has ended.
fn states(events: &mut Events) -> Vec<Value> {
    let mut states: Vec<Value> = Vec::new();
    while states.last().is_none_or(|state| state["status"] == "fetching" || state["status"] == "verifying") {
        states.push(events.next()["install"].take());
    }
    states
}

#[test]
fn the_commands_install_and_update_from_git() {
    let sandbox = Sandbox::new();
    let version = || sandbox.opkit(&["list", "--json"]).json()["applications"][0]["version"].take();
    commit(&sandbox, "v1", &[]);
    sandbox.opkit(&["install", &source(&sandbox, "")]).succeeded();
    commit(&sandbox, "v2", &[]);
    assert_eq!(version(), "v1");
    sandbox.opkit(&["update", "test.sign"]).succeeded();
    assert_eq!(version(), "v2");
    sandbox.opkit(&["install", &source(&sandbox, "v1")]).succeeded();
    assert_eq!(version(), "v1", "another tag is the same source");

    for (source, code) in [
        (source(&sandbox, "v9"), "source/git"),
        (source(&sandbox, "v1").replace("apps/sign", "../.."), "source/not-found"),
        ("https://name:secret@127.0.0.1/sign.git".into(), "source/credentials"),
        ("no-such-folder".into(), "source/not-found"),
    ] {
        assert_eq!(
            sandbox.opkit(&["install", &source, "--json"]).json()["diagnostics"][0]["code"],
            code,
            "{source}"
        );
    }
}

#[test]
fn an_installation_shows_progress_and_asks_before_adding_capabilities() {
    let sandbox = Sandbox::new();
    let host = Served::start(&sandbox);
    let mut events = host.listen(json!({ "only": ["install"] }));
    events.next();
    let start = |source: String| {
        format!("/api/installs/{}", text(&host.post("/api/installs", json!({ "source": source })).ok()["id"]))
    };
    let version = || host.get("/api/applications").ok()["applications"][0]["version"].take();
    let last = |states: Vec<Value>| states.last().unwrap().clone();

    commit(&sandbox, "v1", &[]);
    start(source(&sandbox, ""));
    let first = states(&mut events);
    assert!(first.iter().any(|state| state["progress"]["total"].is_number()), "{first:?}");
    assert_eq!([last(first)["status"].take(), version()], ["installed", "v1"]);

    commit(&sandbox, "v2", &["model.invoke"]);
    for (decision, status, expected) in [("cancel", "cancelled", "v1"), ("confirm", "installed", "v2")] {
        let install = start(source(&sandbox, ""));
        assert_eq!(last(states(&mut events))["added_capabilities"], json!(["model.invoke"]));
        host.post(&format!("{install}/{decision}"), json!({})).ok();
        assert_eq!([last(states(&mut events))["status"].take(), version()], [status, expected]);
    }

    start("relative/folder".into());
    assert_eq!(last(states(&mut events))["diagnostics"][0]["code"], "invalid-path");
    assert_eq!(host.get("/api/installs").ok()["installs"][3]["status"], "failed");
}
