use opkit_host::runner::{Message, RunLimits};
use serde_json::json;

use super::{App, assert_has, next, running};

const GREEDY: &str = r#"
import os, time

def allocate(input, context):
    return len(bytearray(200 << 20))

def multiply(input, context):
    pids = []
    for _ in range(input["children"]):
        if not (pid := os.fork()):
            held = b"x" * (input["mb"] << 20)
            time.sleep(600)
        pids.append(pid)
    context.progress(pids)
    time.sleep(600)

def shout(input, context):
    print("first")
    print("x" * (2 << 20))
    print("last")
    time.sleep(600)

def fill(input, context):
    with open(context.files / "large", "wb", buffering=0) as file:
        for _ in range(256):
            file.write(bytes(1 << 20))
            if input == "in place":
                file.seek(0)
            time.sleep(0.002)
    return input == "in place" or time.sleep(600)

def wait(input, context):
    context.ask("Go on?") if input == "for an answer" else time.sleep(600)
"#;

#[tokio::test]
async fn memory_processes_and_output_are_bounded() {
    let limits = RunLimits { memory_mb: 100, processes: 8, output_mb: 1, ..RunLimits::default() };
    let app = App::with_limits(limits, &[], GREEDY);
    let (one, together, many, loud) = tokio::join!(
        app.error("allocate", json!({})),
        app.error("multiply", json!({"children": 3, "mb": 40})),
        app.run("multiply", json!({"children": 12, "mb": 0})),
        app.run("shout", json!({})),
    );
    assert_eq!(one, "MemoryError. A run may use 100 MB; raise limits.memory_mb in config.toml.");
    assert_has(&together, "used over 100 MB of memory");
    assert_has(
        &many.result.unwrap_err(),
        "had over 8 processes. The bound is limits.processes in config.toml.",
    );
    assert!(many.progress.iter().all(|pids| running(pids).is_empty()));
    assert_has(&loud.result.unwrap_err(), "printed or reported over 1 MB");
    assert!(loud.log.starts_with("first\n") && loud.log.len() < 300_000);
    assert_has(&loud.log, "bytes left out]");
}

#[tokio::test]
async fn time_is_bounded_but_a_wait_for_an_answer_does_not_count() {
    let app = App::with_limits(RunLimits { time_s: 1.0, ..RunLimits::default() }, &[], GREEDY);
    let mut asking = app.start("wait", json!("for an answer")).await;
    let Message::Ask { reply, .. } = next(&mut asking).await else { panic!("{}", asking.log().text()) };
    assert_has(&app.error("wait", json!("for ever")).await, "took over 1 s");
    reply.send(Ok(json!(true)));
    assert_eq!(app.finish(asking).await.result, Ok(json!(null)));
}

#[tokio::test]
async fn an_import_that_never_ends_is_stopped() {
    let app = App::with_limits(
        RunLimits { import_s: 0.05, ..RunLimits::default() },
        &[],
        "import time\ntime.sleep(600)",
    );
    assert_has(&app.error("any", json!({})).await, "importing the backend took over 0.05 s");
}

#[tokio::test]
async fn disk_space_is_bounded_but_rewriting_a_file_does_not_count() {
    // Other tests fill and empty the same disk meanwhile, so each run is far from its bound.
    let bounded =
        |disk_mb| App::with_limits(RunLimits { disk_mb, ..RunLimits::default() }, &["storage.files"], GREEDY);
    assert_eq!(bounded(200).result("fill", json!("in place")).await, true);
    let error = bounded(8).error("fill", json!("on and on")).await;
    assert_has(&error, "took over 8 MB of disk space. The bound is limits.disk_mb");
}
