use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use opkit_host::runner::RunLimits;
use serde_json::json;

use super::{App, assert_has, next_progress, running, until};

/// Reports its own pid, a child's, and that of a daemon which left the session by a double fork.
const FAMILY: &str = r#"
import os, subprocess, time

def spread(input, context):
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    daemon = subprocess.check_output("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True)
    context.progress([os.getpid(), child.pid, int(daemon)])
    if input == "stay":
        time.sleep(600)
    if input == "crash":
        os.abort()

def parent(input, context):
    return os.getppid()
"#;

#[tokio::test]
async fn killing_a_run_takes_its_whole_tree_and_no_other() {
    let app = App::new(&[], FAMILY);
    let (mut first, mut second) =
        (app.start("spread", json!("stay")).await, app.start("spread", json!("stay")).await);
    let (first_pids, second_pids) = (next_progress(&mut first).await, next_progress(&mut second).await);
    assert_eq!(running(&first_pids).len(), 3);
    first.kill().await;
    assert_eq!(running(&first_pids), [0; 0]);
    assert_eq!(running(&second_pids).len(), 3);
    drop(second);
    until("a dropped run is gone", || running(&second_pids).is_empty()).await;
}

#[tokio::test]
async fn a_run_that_returns_or_crashes_leaves_nothing() {
    let app = App::new(&[], FAMILY);
    for ending in ["return", "crash"] {
        let finished = app.run("spread", json!(ending)).await;
        assert_eq!(finished.result.is_ok(), ending == "return", "{}", finished.log);
        let started = json!(finished.progress[0].as_array().unwrap()[1..]);
        assert_eq!(running(&started), [0; 0]);
    }
}

#[tokio::test]
async fn shutting_down_ends_every_process() {
    let app = App::new(&[], FAMILY);
    let parent = json!([app.result("parent", json!({})).await]);
    let mut worker = app.start("spread", json!("stay")).await;
    let pids = next_progress(&mut worker).await;
    app.runners.shutdown().await;
    assert_eq!((running(&pids), running(&parent)), (vec![], vec![]));
}

#[tokio::test]
async fn a_run_can_be_killed_while_its_backend_imports() {
    let source = "import os, time\nopen('../project/pid', 'w').write(f'[{os.getpid()}]')\ntime.sleep(600)";
    let app = App::new(&["files.project.write"], source);
    let mut worker = app.start("any", json!({})).await;
    let pid = || serde_json::from_slice(&std::fs::read(app.path("project/pid")).ok()?).ok();
    until("the import has begun", || pid().is_some()).await;
    worker.kill().await;
    assert_eq!(running(&pid().unwrap()), [0; 0]);
}

#[tokio::test]
async fn runs_share_a_parent_which_is_replaced_when_it_dies() {
    let app = App::new(&[], FAMILY);
    let parent = app.result("parent", json!({})).await;
    assert_eq!(app.result("parent", json!({})).await, parent);
    let family = json!(opkit_host::runner::tree::members(parent.as_u64().unwrap() as u32));
    kill(Pid::from_raw(parent.as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();
    until("the parent and its spare are gone", || running(&family).is_empty()).await;
    assert_ne!(app.result("parent", json!({})).await, parent);
}

#[tokio::test]
async fn an_idle_app_keeps_no_python() {
    let limits = RunLimits { idle_s: 0.05, ..RunLimits::default() };
    let app = App::with_limits(limits, &[], FAMILY);
    let mut worker = app.start("spread", json!("stay")).await;
    let pid = next_progress(&mut worker).await[0].as_u64().unwrap();
    let parent_of = |pid: u64| -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()
    };
    let everyone = json!(opkit_host::runner::tree::members(parent_of(parent_of(pid)) as u32));
    worker.kill().await;
    until("the supervisor, parent and spare are gone", || running(&everyone).is_empty()).await;
    app.result("parent", json!({})).await;
}

/// The signal for a parent's death follows the thread that spawned it, and tokio retires threads.
#[test]
fn python_outlives_the_thread_that_started_it() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let app = App::new(&[], FAMILY);
    let parent = || runtime.block_on(app.result("parent", json!({})));
    let first = std::thread::scope(|scope| scope.spawn(parent).join().unwrap());
    assert_eq!(parent(), first);
}

#[tokio::test]
async fn what_an_import_leaves_running_or_open_works_in_every_run() {
    let threads = r#"
from concurrent.futures import ThreadPoolExecutor
helper = ThreadPoolExecutor(1)
helper.submit(int).result()
def use(input, context): return helper.submit(str, "text").result(timeout=60)
"#;
    let children = r#"
import subprocess
helper = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def use(input, context): return helper.communicate("text")[0]
"#;
    let files = "data = open('data.txt')\ndef use(input, context): return data.read()";
    for source in [threads, children, files] {
        let app = App::new(&[], source);
        app.write("package/data.txt", "text");
        for _ in 0..2 {
            assert_eq!(app.result("use", json!({})).await, "text");
        }
    }
}

#[tokio::test]
async fn a_forked_child_cannot_speak_for_the_run() {
    let app = App::new(
        &[],
        r#"
import os
def fork(input, context):
    if child := os.fork():
        os.waitpid(child, 0)
        return "parent"
    context.progress("child")
"#,
    );
    let finished = app.run("fork", json!({})).await;
    assert_eq!((finished.result, finished.progress), (Ok(json!("parent")), vec![]));
    assert_has(&finished.log, "works only in an operation's own process");
}
