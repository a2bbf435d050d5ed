//! One host per home: who starts it, who shares it, and when it leaves.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::support::{Served, WORKBENCH, is_alive, processes_of, run_path, text, with_workbench};
use crate::support::{Sandbox, repository, wait_for};

/// The workbench is registered, and no host is running.
fn at_rest() -> Sandbox {
    let (sandbox, mut host) = with_workbench(json!({}));
    sandbox.opkit(&["stop"]).succeeded();
    assert!(host.process.wait().unwrap().success());
    sandbox
}

fn host_pid(sandbox: &Sandbox) -> Value {
    serde_json::from_slice::<Value>(&std::fs::read(sandbox.home().join("host.json")).unwrap()).unwrap()["pid"]
        .take()
}

#[test]
fn commands_that_start_together_share_one_host() {
    let sandbox = at_rest();
    std::thread::scope(|scope| {
        for item in ["1", "2", "3", "4", "5", "6"] {
            scope.spawn(|| sandbox.opkit(&["run", WORKBENCH, "append", "--input", item]).succeeded());
        }
    });
    assert_eq!(sandbox.opkit(&["state", WORKBENCH, "--json"]).json()["version"], 6);
}

#[test]
fn a_detached_host_stays_for_its_runs_and_then_leaves() {
    let sandbox = at_rest();
    std::fs::write(sandbox.home().join("config.toml"), "[host]\nidle_s = 0").unwrap();
    let asking = sandbox.opkit(&["run", WORKBENCH, "ask", "--json"]).succeeded().json()["run"].take();
    let pid = host_pid(&sandbox);

    sandbox.finish(sandbox.command(&["list"]).env("OPKIT_MODEL", "openai/other")).succeeded();
    let mut joined = Served::start(&sandbox);
    assert_eq!(
        (host_pid(&sandbox), &joined.get(&run_path(&asking)).ok()["status"]),
        (pid.clone(), &json!("running"))
    );
    joined.kill();

    let answered =
        sandbox.opkit(&["answer", &text(&asking["id"]), "-3", "--wait", "--json"]).succeeded().json();
    assert_eq!(answered["run"]["result"], json!(["first", -3]));
    wait_for("the host's leaving", || (!is_alive(&pid) && processes_of(&sandbox).is_empty()).then_some(()));
}

#[test]
fn an_idle_detached_host_makes_way() {
    let sandbox = at_rest();
    sandbox.opkit(&["list"]).succeeded();
    let first = host_pid(&sandbox);
    let mut without_python = sandbox.command(&["run", WORKBENCH, "echo"]);
    let lacking = sandbox.finish(without_python.env("OPKIT_PYTHON", sandbox.path("no-python")));
    assert_eq!(lacking.status, 3, "the command's own settings count: {lacking}");
    assert_ne!(host_pid(&sandbox), first);

    let served = Served::start(&sandbox);
    assert_eq!(host_pid(&sandbox), served.process.id());
}

#[test]
fn stop_interrupts_runs_and_ends_every_serve() {
    let (sandbox, mut first) = with_workbench(json!({}));
    let (mut second, run) = (Served::start(&sandbox), first.linger(&first.instance()));
    assert_eq!(sandbox.opkit(&["stop", "--json"]).succeeded().json()["stopped"], true);
    assert_eq!(processes_of(&sandbox), [""; 0]);
    assert!(first.process.wait().unwrap().success() && second.process.wait().unwrap().success());
    assert_eq!(sandbox.opkit(&["stop", "--json"]).succeeded().json()["stopped"], false);
    assert_eq!(
        sandbox.opkit(&["status", &text(&run["id"]), "--json"]).json()["run"]["status"],
        "interrupted"
    );
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read = |path: PathBuf| {
        if path.is_dir() { contents(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() }
    };
    folder.read_dir().unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

/// People copy the folder next, and a database that is still closing would be copied torn.
#[test]
fn stop_returns_with_every_database_closed() {
    let sandbox = at_rest();
    std::fs::write(sandbox.path("large.json"), json!("x".repeat(900_000)).to_string()).unwrap();
    for _ in 0..3 {
        sandbox.opkit(&["run", WORKBENCH, "append", "--input", "@large.json"]).succeeded();
        let is_open = |file: &PathBuf| file.to_string_lossy().ends_with("-wal");
        let open: Vec<_> = contents(&sandbox.home()).into_keys().filter(is_open).collect();
        assert!(!open.is_empty());
        sandbox.opkit(&["stop"]).succeeded();
        assert_eq!(open.iter().find(|file| file.exists()), None);
    }
}

#[test]
fn a_home_of_a_newer_format_is_refused_and_left_untouched() {
    let sandbox = at_rest();
    std::fs::write(sandbox.home().join("format"), "2\n").unwrap();
    let before = contents(&sandbox.home());
    for command in
        [&["serve", "--no-open"][..], &["run", WORKBENCH, "echo"], &["uninstall", WORKBENCH], &["stop"]]
    {
        assert_eq!(sandbox.opkit(command).status, 3, "{command:?}");
    }
    insta::assert_snapshot!("newer_home", sandbox.opkit(&["list"]));
    assert!(contents(&sandbox.home()) == before);
}

#[test]
fn a_database_of_a_newer_format_is_refused_and_left_untouched() {
    let sandbox = at_rest();
    let run = sandbox.opkit(&["run", WORKBENCH, "append", "--json"]).json()["run"].take();
    sandbox.opkit(&["stop"]).succeeded();
    for file in [format!("instances/{}/data.db", text(&run["instance_id"])), "catalog.db".into()] {
        let path = sandbox.home().join(file);
        // SQLite's header holds `user_version` at this offset.
        std::fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .write_all_at(&99u32.to_be_bytes(), 60)
            .unwrap();
        let before = std::fs::read(&path).unwrap();
        let refused = sandbox.opkit(&["state", WORKBENCH, "--json"]);
        assert_eq!(
            (refused.status, &refused.json()["diagnostics"][0]["code"]),
            (3, &json!("machine/newer-home"))
        );
        sandbox.opkit(&["stop"]).succeeded();
        assert!(std::fs::read(&path).unwrap() == before);
    }
}

/// The fixture is never made anew: it stands for the homes that people already have.
#[test]
fn a_home_of_the_first_format_opens() {
    let sandbox = Sandbox::new();
    let fixture = repository().join("cli/tests/it/fixtures/home-1.tar.gz");
    let unpack = std::process::Command::new("tar")
        .args(["--no-same-owner", "-xzf"])
        .arg(fixture)
        .current_dir(sandbox.path(".."))
        .status();
    assert!(unpack.unwrap().success());
    let opkit = |arguments: &[&str]| sandbox.opkit(&[arguments, &["--json"]].concat()).succeeded().json();
    let runs = opkit(&["runs", WORKBENCH])["runs"].take();
    assert_eq!([&runs[0]["status"], &runs[1]["status"]], ["interrupted", "completed"]);
    assert_eq!(
        opkit(&["run", WORKBENCH, "append", "--input", "1", "--key", "first"])["run"]["id"],
        runs[1]["id"]
    );
    opkit(&["run", WORKBENCH, "append", "--input", "2"]);
    assert_eq!(opkit(&["state", WORKBENCH])["value"], json!({ "schema": 2, "items": [1, 2] }));
    opkit(&["rollback", WORKBENCH, "--restore-data"]);
    assert_eq!(opkit(&["state", WORKBENCH])["value"], json!({ "schema": 1 }));
}

#[test]
fn an_export_runs_without_opkit_or_its_home() {
    let sandbox = at_rest();
    insta::assert_snapshot!("export", sandbox.opkit(&["export", WORKBENCH, "--out", "my app"]));
    assert_eq!(sandbox.opkit(&["export", WORKBENCH, "--out", "my app"]).status, 1);
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    std::fs::rename(sandbox.path("my app"), sandbox.path("moved app")).unwrap();
    let command = || {
        let mut command = std::process::Command::new(sandbox.path("moved app/run"));
        command.args(["--port", "0", "--no-open", "--json"]).env("OPKIT_HOME", sandbox.home());
        command
    };
    for items in [json!(["kept"]), json!(["kept", "kept"])] {
        let host = Served::spawn(command());
        let instance = host.instance();
        assert!(text(&host.ready["url"]).contains(&format!("/view/{instance}#token=")));
        assert_eq!(host.run(&instance, "append", json!("kept"))["status"], "completed");
        assert_eq!(host.state(&instance)["value"]["items"], items);
    }
    assert!(!sandbox.home().exists());
    sandbox.write("moved app/app/index.html", "<h1>Changed</h1>");
    assert_eq!(sandbox.finish(&mut command()).json()["diagnostics"][0]["code"], "not-verified");
}
