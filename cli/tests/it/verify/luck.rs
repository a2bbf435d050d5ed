//! Whatever goes wrong, verification ends, says why, and leaves nothing behind.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{codes, scaffold};
use crate::support::{Sandbox, wait_for};

/// `verify`, with a temporary folder of its own by which to know its processes.
fn start(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    std::fs::create_dir_all(sandbox.path("t")).unwrap();
    let mut command = sandbox.command(&[&["verify", "app", "--json", "--events"], arguments].concat());
    command.env("TMPDIR", sandbox.path("t")).stdout(Stdio::piped()).spawn().unwrap()
}

/// The ids and command lines of the processes that have the sandbox's temporary folder in theirs.
fn processes(sandbox: &Sandbox) -> Vec<(String, String)> {
    let described = std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
        let command = std::fs::read(entry.path().join("cmdline")).ok()?;
        let folder = std::fs::read_link(entry.path().join("cwd")).unwrap_or_default();
        Some((
            entry.file_name().into_string().ok()?,
            format!("{} {}", String::from_utf8_lossy(&command), folder.display()),
        ))
    });
    described.filter(|(_, command)| command.contains(sandbox.path("t/").to_str().unwrap())).collect()
}

fn signal(name: &str, process: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status().unwrap().success()
    );
}

/// Calls `midway` once derived cases are being played, and gives the exit status and the report.
fn finish(sandbox: &Sandbox, mut verify: Child, midway: impl FnOnce(&Child)) -> (Option<i32>, Value) {
    let mut midway = Some(midway);
    let mut last = String::new();
    for line in BufReader::new(verify.stdout.take().unwrap()).lines() {
        last = line.unwrap();
        if let Some(midway) = midway.take_if(|_| last.contains("\"message\":\"reopen/")) {
            midway(&verify);
        }
    }
    let status = verify.wait().unwrap().code();
    wait_for("every process to end", || processes(sandbox).is_empty().then_some(()));
    (status, serde_json::from_str(&last).unwrap())
}

fn assert_tidy(sandbox: &Sandbox) {
    let left: Vec<_> =
        std::fs::read_dir(sandbox.path("t")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn an_endless_loop_in_the_page_fails_its_case() {
    let sandbox = scaffold("calculator");
    sandbox.edit(
        "app/web/main.ts",
        "const result = evaluate(expression);",
        "while (expression);\n  const result = '';",
    );
    let (status, report) =
        finish(&sandbox, start(&sandbox, &["--patience", "3", "--suite", "scenario"]), |_| {});
    assert_eq!((status, codes(&report)), (Some(1), vec!["verify/page-hangs"]), "{report:#}");
    assert_tidy(&sandbox);
}

#[test]
fn an_endless_loop_in_python_fails_its_case() {
    let sandbox = scaffold("notes");
    sandbox.edit("app/backend.py", "    listed = ", "    while notes:\n        pass\n    listed = ");
    let (status, report) =
        finish(&sandbox, start(&sandbox, &["--patience", "3", "--case", "scenario/summarize"]), |_| {});
    assert_eq!((status, codes(&report)), (Some(1), vec!["verify/run-never-ends"]), "{report:#}");
    assert_tidy(&sandbox);
}

#[test]
fn ctrl_c_is_no_pass() {
    let sandbox = scaffold("notes");
    let (status, report) =
        finish(&sandbox, start(&sandbox, &[]), |verify| signal("INT", &verify.id().to_string()));
    assert_eq!((status, codes(&report)), (Some(1), vec!["verify/interrupted"]));
    assert_tidy(&sandbox);
}

#[test]
fn a_killed_verification_takes_its_processes_along() {
    let sandbox = scaffold("notes");
    let (status, _) =
        finish(&sandbox, start(&sandbox, &[]), |verify| signal("KILL", &verify.id().to_string()));
    assert_eq!(status, None);
}

#[test]
fn a_crashed_browser_blames_the_machine() {
    let sandbox = scaffold("notes");
    let crash = |_: &Child| {
        let is_browser =
            |command: &str| command.contains("--remote-debugging-pipe") && !command.contains("--type=");
        let browsers: Vec<_> = processes(&sandbox)
            .into_iter()
            .filter(|(_, command)| is_browser(command))
            .map(|(id, _)| id)
            .collect();
        signal("KILL", &browsers.join(" "));
    };
    let (status, report) = finish(&sandbox, start(&sandbox, &[]), crash);
    assert_eq!((status, codes(&report)), (Some(3), vec!["machine/browser-failed"]), "{report:#}");
    assert_tidy(&sandbox);
}

/// `OPKIT_RUNS=20 cargo test --release -- --ignored verdicts_hold`
#[test]
#[ignore = "takes minutes"]
fn verdicts_hold_beside_a_busy_process() {
    let runs: usize = std::env::var("OPKIT_RUNS").map_or(20, |runs| runs.parse().unwrap());
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    std::thread::spawn(move || while is_done.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {});
    for template in ["notes", "calculator", "paper-reader", "file-analysis", "react", "task-surface"] {
        let sandbox = scaffold(template);
        crate::apps::link_npm_packages(&sandbox.path("app"));
        let verdicts = || {
            let report = sandbox.opkit(&["verify", "app", "--json"]).succeeded().json();
            ["passed", "skipped"].map(|status| super::ids(&report, status))
        };
        let first = verdicts();
        (1..runs).for_each(|run| assert_eq!(verdicts(), first, "run {run} of {template}"));
    }
    drop(done);
}
