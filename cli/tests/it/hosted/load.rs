//! Many callers at once.

use std::collections::HashSet;
use std::sync::Barrier;

use serde_json::{Value, json};

use super::support::{Served, text, with_workbench};

/// Calls `work` on that many threads, all let go together.
fn at_once<T: Send>(callers: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(callers), &work);
    std::thread::scope(|scope| {
        let call = |caller| {
            scope.spawn(move || {
                start.wait();
                work(caller)
            })
        };
        (0..callers).map(call).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The peak of the host's resident memory.
fn peak_megabytes(host: &Served) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.process.id())).unwrap();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    kilobytes.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
}

#[test]
fn many_submissions_of_one_key_make_one_run() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instances: HashSet<_> = at_once(16, |_| host.instance()).into_iter().collect();
    assert_eq!(instances.len(), 1);
    let instance = host.instance();
    let runs =
        at_once(64, |_| host.submit(&instance, "append", json!({ "input": 1, "request_key": "one" })).ok());
    assert_eq!(runs.iter().map(|run| text(&run["id"])).collect::<HashSet<_>>().len(), 1);
    host.settled(&runs[0]);
    assert_eq!(host.state(&instance)["value"], json!({ "items": [1] }));
}

#[test]
fn one_of_many_saves_of_one_version_wins() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    let statuses = at_once(32, |caller| host.save(&instance, json!(caller), 0).status);
    assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 31);
    assert_eq!(host.state(&instance)["value"], json!(statuses.iter().position(|status| *status == 200)));
}

#[test]
fn concurrent_updates_all_land() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    for run in at_once(200, |caller| host.run(&instance, "append", json!(caller))) {
        assert_eq!(run["status"], "completed", "{run}");
    }
    let mut items: Vec<usize> =
        serde_json::from_value(host.state(&instance)["value"]["items"].take()).unwrap();
    items.sort();
    assert_eq!(items, (0..200).collect::<Vec<_>>());
}

#[test]
fn queued_runs_wait_on_the_disk_and_all_finish() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    let blockers: Vec<Value> =
        (0..16).map(|_| host.submit(&instance, "nap", json!({ "input": 600 })).ok()).collect();
    let before = peak_megabytes(&host);
    // 64 MB of input in all.
    let request = format!(r#"{{"input": "{}"}}"#, "x".repeat(64_000));
    let path = format!("/api/application-instances/{instance}/operations/private");
    let queued: Vec<Value> = (0..1000)
        .map(|_| json!({ "id": host.send(reqwest::Method::POST, &path, &request).ok()["id"] }))
        .collect();
    for blocker in &blockers {
        host.post(&format!("{}/cancel", super::support::run_path(blocker)), json!({})).ok();
    }
    assert!(queued.iter().all(|run| host.settled(run)["status"] == "completed"));
    let growth = peak_megabytes(&host) - before;
    assert!(growth < 48, "the host grew by {growth} MB");
}

#[test]
fn listing_large_runs_takes_the_room_of_their_text() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    // Parsed, each of these takes over 4 MB.
    let numbers = json!(vec![0; 50_000]);
    for _ in 0..20 {
        host.run(&instance, "private", numbers.clone());
    }
    let before = peak_megabytes(&host);
    let runs = host.get(&format!("/api/application-instances/{instance}/runs")).ok();
    assert_eq!(runs["runs"][19]["input"], numbers);
    let growth = peak_megabytes(&host) - before;
    assert!(growth < 24, "the host grew by {growth} MB");
}
