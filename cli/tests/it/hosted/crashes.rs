//! SIGKILL at any moment, and a disk that fills up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::support::{
    Api, Served, WORKBENCH, processes_of, run_path, state_path, text, with_workbench, write_workbench,
};
use crate::support::{OPKIT, Sandbox, wait_for};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What one instance's callers have been told.
#[derive(Default)]
struct Ledger {
    instance: String,
    saves: Saves,
    runs: Runs,
}

#[derive(Default)]
struct Saves {
    tried: u64,
    acknowledged: Vec<u64>,
}

/// By request key: the run's id, if a reply came.
type Runs = BTreeMap<u64, Option<Value>>;

fn keep_saving(host: &Api, instance: &str, saves: &mut Saves) {
    loop {
        let mut loaded = host.get(&state_path(instance));
        let Some(version) = loaded.body["version"].as_u64() else {
            return assert_eq!(loaded.status, 0, "{loaded:?}");
        };
        saves.tried += 1;
        loaded.body["value"]["saves"].as_array_mut().unwrap().push(saves.tried.into());
        let saved = host.save(instance, loaded.body["value"].take(), version);
        match saved.status {
            200 => saves.acknowledged.push(saves.tried),
            0 => return,
            _ => drop(saved.refused(409, "conflict")),
        }
        // Leaves the runs' updates room to land.
        std::thread::park_timeout(Duration::from_millis(4));
    }
}

fn submit(host: &Api, instance: &str, key: u64) -> Option<Value> {
    let reply = host.submit(instance, "append", json!({ "input": key, "request_key": key.to_string() }));
    (reply.status != 0).then(|| json!({ "id": reply.ok()["id"] }))
}

fn keep_running(host: &Api, instance: &str, runs: &mut Runs) {
    loop {
        let key = runs.len() as u64;
        let Some(run) = runs.entry(key).or_insert(submit(host, instance, key)) else { return };
        host.get(&format!("{}?wait_ms=100000", run_path(run)));
    }
}

/// Each version is numbered, and every other one migrates.
fn keep_registering(host: &Api, sandbox: &Sandbox, tried: &AtomicU64, acknowledged: &mut u64) {
    loop {
        let Some(schema) = host.get("/api/applications").body["applications"][0]["data_schema"].as_u64()
        else {
            return;
        };
        let number = tried.fetch_add(1, Ordering::Relaxed) + 1;
        let changes =
            json!({ "scope": "project", "version": number.to_string(), "dataSchema": schema + number % 2 });
        write_workbench(sandbox, "app", changes);
        let reply = host.register(sandbox, "app");
        match reply.status {
            200 => *acknowledged = number,
            0 => return,
            _ => drop(reply.refused(409, "runs-live")),
        }
    }
}

/// Checks the runs from the key `unchecked` on.
fn audit(host: &Api, ledger: &mut Ledger, unchecked: u64, schema: &Value) {
    let mut completed = Vec::new();
    for (key, told) in ledger.runs.range_mut(unchecked..) {
        let run = submit(host, &ledger.instance, *key).unwrap();
        assert_eq!(*told.get_or_insert(run.clone()), run, "a key stands for one run");
        match text(&host.settled(&run)["status"]).as_str() {
            "completed" => completed.push(*key),
            status => assert_eq!(status, "interrupted"),
        }
    }
    let value = host.state(&ledger.instance)["value"].take();
    let numbers = |name: &str| serde_json::from_value::<Vec<u64>>(value[name].clone()).unwrap();
    let (saves, items) = (BTreeSet::from_iter(numbers("saves")), BTreeSet::from_iter(numbers("items")));
    assert_eq!(&value["schema"], schema, "the data and the version go together");
    assert!(ledger.saves.acknowledged.iter().all(|save| saves.contains(save)), "a save was lost");
    assert!(completed.iter().all(|key| items.contains(key)), "a run's save was lost");
    assert_eq!(items.len(), numbers("items").len(), "a run ran twice");
}

/// `OPKIT_TEST_KILLS` and `OPKIT_TEST_SEED` make it longer, or different.
#[test]
fn nothing_acknowledged_is_lost_whenever_the_host_is_killed() {
    let mut random = StdRng::seed_from_u64(setting("OPKIT_TEST_SEED", 1));
    let (sandbox, mut host) = with_workbench(json!({ "scope": "project", "version": "0" }));
    let mut ledgers = ["one", "two"].map(|project| {
        sandbox.write(&format!("{project}/file"), "");
        let instance = text(&host.open(WORKBENCH, Some(&sandbox.path(project))).ok()["instance_id"]);
        host.save(&instance, json!({ "schema": 1, "saves": [], "items": [] }), 0).ok();
        Ledger { instance, ..Ledger::default() }
    });
    let (versions_tried, mut version_acknowledged) = (AtomicU64::new(0), 0);

    for round in 0..setting("OPKIT_TEST_KILLS", 8) {
        let (api, unchecked) = (&(*host).clone(), ledgers.each_ref().map(|ledger| ledger.runs.len() as u64));
        let enough_versions = versions_tried.load(Ordering::Relaxed) + random.random_range(2..5);
        std::thread::scope(|scope| {
            for Ledger { instance, saves, runs } in &mut ledgers {
                let instance = &*instance;
                scope.spawn(|| keep_saving(api, instance, saves));
                // Live runs hold migrations off, so some rounds have none.
                if round % 3 != 0 {
                    scope.spawn(|| keep_running(api, instance, runs));
                }
            }
            let registrar =
                scope.spawn(|| keep_registering(api, &sandbox, &versions_tried, &mut version_acknowledged));
            let is_due =
                || versions_tried.load(Ordering::Relaxed) >= enough_versions || registrar.is_finished();
            wait_for("registrations", || is_due().then_some(()));
            std::thread::park_timeout(Duration::from_micros(random.random_range(0..250_000)));
            host.kill();
        });
        wait_for("the end of all Python", || processes_of(&sandbox).is_empty().then_some(()));

        host = Served::start(&sandbox);
        let opened = host.open(WORKBENCH, Some(&sandbox.path("one"))).ok();
        assert!(text(&opened["application"]["version"]).parse::<u64>().unwrap() >= version_acknowledged);
        host.get(&text(&opened["ui_url"])).ok();
        for (ledger, unchecked) in ledgers.iter_mut().zip(unchecked) {
            audit(&host, ledger, unchecked, &opened["application"]["data_schema"]);
        }
    }
    assert_ne!(host.state(&ledgers[0].instance)["value"]["schema"], 1, "no migration was tried");
    assert!(ledgers.iter().all(|ledger| !ledger.saves.acknowledged.is_empty() && !ledger.runs.is_empty()));
}

#[test]
fn a_full_disk_gives_a_clear_error_and_loses_nothing() {
    let sandbox = Sandbox::new();
    write_workbench(&sandbox, "app", json!({}));
    let data = sandbox.home().join("instances");
    std::fs::create_dir_all(&data).unwrap();
    // The small disk exists only in the host's own mount namespace.
    let script = r#"mount -t tmpfs -o size=2m small "$1" && exec "$0" serve --port 0 --no-open --json"#;
    let mut command = std::process::Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, OPKIT])
        .arg(&data)
        .env("OPKIT_HOME", sandbox.home());
    let host = Served::spawn(command);
    host.register(&sandbox, "app").ok();
    let instance = host.instance();
    let stored = host.save(&instance, json!({ "schema": 1 }), 0).ok();
    let (sleeper, lingering) =
        (host.submit(&instance, "nap", json!({ "input": 600 })).ok(), host.linger(&instance));

    let ballast = format!("/proc/{}/root{}/ballast", host.process.id(), data.display());
    assert!(std::fs::write(&ballast, vec![1; 2 << 20]).is_err());
    assert!(
        host.save(&instance, json!("more"), 1).refused(507, "machine/disk-full").contains("the disk is full")
    );
    host.submit(&instance, "append", json!({ "request_key": "later" })).refused(507, "machine/disk-full");
    assert_eq!(host.post(&format!("{}/cancel", run_path(&sleeper)), json!({})).ok()["status"], "cancelled");
    let killed = std::process::Command::new("sh")
        .args(["-c", &format!("kill -9 {}", lingering["progress"][0])])
        .status();
    assert!(killed.unwrap().success());
    assert!(text(&host.settled(&lingering)["error"]).contains("the disk is full"), "no run stays live");
    assert_eq!(host.state(&instance), stored);

    std::fs::remove_file(&ballast).unwrap();
    for (run, status) in [(sleeper, "cancelled"), (lingering, "failed")] {
        let last_event = || host.settled(&run)["events"].as_array().unwrap().last().cloned();
        wait_for("the record of the run's end", || last_event().filter(|event| event["status"] == status));
    }

    assert!(std::fs::write(&ballast, vec![1; 2 << 20]).is_err());
    write_workbench(&sandbox, "app", json!({ "dataSchema": 2 }));
    host.register(&sandbox, "app").refused(507, "machine/disk-full");
    assert_eq!(host.state(&instance), stored);
    std::fs::remove_file(&ballast).unwrap();
    host.register(&sandbox, "app").ok();
    host.settled(&host.submit(&instance, "append", json!({ "input": 1, "request_key": "later" })).ok());
    assert_eq!(host.state(&instance)["value"], json!({ "schema": 2, "items": [1] }));
}
