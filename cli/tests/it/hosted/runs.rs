//! A run's life, as the contract tells it.

use reqwest::Method;
use serde_json::{Value, json};

use super::support::{Served, WORKBENCH, is_alive, run_path, text, with_workbench};
use crate::support::wait_for;

fn event_types(run: &Value) -> Vec<String> {
    run["events"].as_array().unwrap().iter().map(|event| text(&event["type"])).collect()
}

#[test]
fn a_run_is_accepted_at_once_and_tells_how_it_ended() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    let mut events = host.listen(json!({ "only": ["run"] }));
    events.next();

    let accepted = host.submit(&instance, "double", json!({ "input": 21, "request_key": "k" })).ok();
    assert!(regex::Regex::new("^app_[0-9a-f]{32}$").unwrap().is_match(&text(&accepted["id"])));
    let expected = json!({
        "id": accepted["id"], "instance_id": instance, "operation": "double", "status": "running", "result": null,
        "error": null, "question": null, "input": 21, "request_key": "k", "created_at": accepted["created_at"],
        "progress": null,
    });
    assert_eq!(accepted, expected);
    let stored = json!([
        { "sequence": 1, "type": "accepted" },
        { "sequence": 2, "type": "result", "value": 42 },
        { "sequence": 3, "type": "status", "status": "completed" },
    ]);
    assert_eq!(host.settled(&accepted)["events"], stored);
    assert_eq!(events.so_far().iter().map(|pushed| pushed["event"].clone()).collect::<Value>(), stored);

    host.submit(&instance, "double", json!({ "input": "21" })).refused(400, "invalid-input");
    host.submit(&instance, "triple", json!({})).refused(404, "not-found");
    let failed = host.run(&instance, "fail", json!({}));
    assert_eq!((&failed["status"], &failed["error"]), (&json!("failed"), &json!("ValueError: out of tea")));
    assert!(text(&host.get(&format!("{}/log", run_path(&failed))).ok()["log"]).contains("Traceback"));
    assert!(text(&host.run(&instance, "double", json!(51))["error"]).contains("does not fit its schema"));

    let runs = host.get(&format!("/api/application-instances/{instance}/runs")).ok();
    let inputs: Value = runs["runs"].as_array().unwrap().iter().map(|run| run["input"].clone()).collect();
    assert_eq!(inputs, json!([51, {}, 21]), "the newest first, and none for refused input");
    host.get(&format!("{}?instance=0000000000000000", run_path(&failed))).refused(404, "not-found");
}

#[test]
fn a_request_key_stands_for_one_run_across_restarts() {
    let (sandbox, mut host) = with_workbench(json!({}));
    let instance = host.instance();
    let request = json!({ "input": { "a": 1, "b": 0.5 }, "request_key": "once" });
    let first = host.settled(&host.submit(&instance, "append", request.clone()).ok());
    host.kill();

    let host = Served::start(&sandbox);
    let respelled = r#"{"input": {"b": 5e-1, "a": 1.0}, "request_key": "once"}"#;
    let again = host
        .send(Method::POST, &format!("/api/application-instances/{instance}/operations/append"), respelled)
        .ok();
    assert_eq!((&again["id"], &again["status"]), (&first["id"], &json!("completed")));
    assert_eq!(host.state(&instance)["version"], 1);
    host.submit(&instance, "append", json!({ "input": 2, "request_key": "once" })).refused(409, "key-reused");
    host.submit(&instance, "echo", request).refused(409, "key-reused");
    for key in [String::new(), "é".repeat(129)] {
        host.submit(&instance, "echo", json!({ "request_key": key })).refused(400, "invalid-key");
    }
    host.submit(&instance, "echo", json!({ "request_key": "é".repeat(128) })).ok();
}

#[test]
fn events_come_in_pages_after_a_cursor() {
    let (_sandbox, host) = with_workbench(json!({}));
    let run = host.run(&host.instance(), "count", json!(450));
    assert_eq!((run["progress"].as_f64(), event_types(&run).len()), (Some(224.5), 200));
    let mut steps = Vec::new();
    for after in [0, 200, 400] {
        let page = host.get(&format!("{}?after={after}", run_path(&run))).ok();
        let progress = page["events"].as_array().unwrap().iter().filter(|event| event["type"] == "progress");
        steps.extend(progress.map(|event| event["value"].as_f64().unwrap()));
    }
    assert_eq!(steps, (0..450).map(|step| f64::from(step) / 2.0).collect::<Vec<_>>());
}

#[test]
fn a_question_takes_one_fitting_answer_and_holds_nobody_up() {
    let sandbox = crate::support::Sandbox::new();
    std::fs::create_dir(sandbox.home()).unwrap();
    std::fs::write(sandbox.home().join("config.toml"), "[host]\nparallel_runs = 1").unwrap();
    super::support::write_workbench(&sandbox, "app", json!({}));
    let host = Served::start(&sandbox);
    host.register(&sandbox, "app").ok();
    let instance = host.instance();

    let asking = host.run(&instance, "ask", json!({}));
    assert_eq!(
        [&asking["status"], &asking["question"]["type"], &asking["question"]["question"]],
        ["running", "question", "How many?"]
    );
    assert_eq!(host.run(&instance, "echo", json!(1))["status"], "completed");
    host.answer(&asking, json!("three")).refused(400, "invalid-answer");
    host.post(&format!("{}/answer", run_path(&asking)), json!({ "request_id": "other", "answer": 3 }))
        .refused(409, "not-waiting");
    assert_eq!(host.answer(&asking, json!(3)).ok()["question"], Value::Null);
    host.answer(&asking, json!(4)).refused(409, "not-waiting");
    assert_eq!(host.settled(&asking)["result"], json!(["first", 3]));

    let (working, queued) = (host.linger(&instance), host.submit(&instance, "append", json!({})).ok());
    for run in [queued, working] {
        assert_eq!(host.post(&format!("{}/cancel", run_path(&run)), json!({})).ok()["status"], "cancelled");
    }
    assert_eq!(host.state(&instance)["version"], 0, "the queued run never started");
}

#[test]
fn cancel_returns_once_the_whole_tree_is_gone() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    let cancel = |run: &Value| host.post(&format!("{}/cancel", run_path(run)), json!({})).ok();
    let run = host.linger(&instance);
    let processes = run["progress"].as_array().unwrap();
    assert!(processes.iter().all(is_alive));
    assert_eq!(cancel(&run)["status"], "cancelled");
    assert!(!processes.iter().any(is_alive));
    assert_eq!(event_types(&host.settled(&run)), ["accepted", "progress", "status", "status"]);

    let asking = host.run(&instance, "ask", json!({}));
    assert_eq!(cancel(&asking)["question"], Value::Null);
    host.answer(&asking, json!(1)).refused(409, "not-waiting");
    assert_eq!(cancel(&host.run(&instance, "echo", json!(1)))["status"], "completed");
}

#[test]
fn runs_die_with_their_host_and_read_interrupted() {
    let (sandbox, mut host) = with_workbench(json!({}));
    let instance = host.instance();
    let (working, asking, token) =
        (host.linger(&instance), host.run(&instance, "ask", json!({})), host.token.clone());
    let database = sandbox.home().join("instances").join(&instance).join("data.db-wal");
    let has_log = || std::fs::read(&database).unwrap().windows(9).any(|bytes| bytes == b"lingering");
    wait_for("the log's reaching the disk", || has_log().then_some(()));
    host.submit(&instance, "echo", json!({})).ok();
    host.kill();
    wait_for("the end of all Python", || super::support::processes_of(&sandbox).is_empty().then_some(()));
    assert!(!working["progress"].as_array().unwrap().iter().any(is_alive));

    let host = Served::start(&sandbox);
    assert_eq!(host.token, token, "open views can carry on");
    assert_eq!(host.get(&format!("{}/log", run_path(&working))).ok()["log"], "lingering\n");
    for run in [working, asking] {
        let run = host.settled(&run);
        assert_eq!((&run["status"], &run["question"]), (&json!("interrupted"), &Value::Null));
        assert_eq!(run["events"][2], json!({ "sequence": 3, "type": "status", "status": "interrupted" }));
    }
}

#[test]
fn an_agent_reaches_only_what_is_offered_to_it() {
    let (_sandbox, host) = with_workbench(json!({}));
    let (agent, app) = (host.as_agent(), format!("/api/applications/{WORKBENCH}"));
    let instance = agent.instance();
    assert_eq!(agent.run(&instance, "append", json!("note"))["status"], "completed");
    assert_eq!(agent.state(&instance)["value"], json!({ "items": ["note"] }));

    let private = host.run(&instance, "private", json!({}));
    let refusals = [
        agent.submit(&instance, "private", json!({})),
        agent.get(&run_path(&private)),
        agent.get(&format!("{}/log", run_path(&private))),
        agent.post(&format!("{}/cancel", run_path(&private)), json!({})),
        agent.save(&instance, json!({}), 1),
        agent.send(Method::PATCH, &app, json!({ "enabled": false })),
        agent.send(Method::DELETE, &app, ""),
        agent.post("/api/installs", json!({ "source": "/nowhere" })),
        agent.post("/api/host/stop", json!({})),
        agent.get("/api/shell/preferences"),
    ];
    for refusal in refusals {
        refusal.refused(403, "forbidden");
    }
    assert_eq!(
        agent.get(&format!("/api/application-instances/{instance}/runs")).ok()["runs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert!(agent.listen(json!({})).0.read().unwrap().is_close());
}
