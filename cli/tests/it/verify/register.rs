use std::io::{BufRead, BufReader};
use std::process::Stdio;

use insta::assert_snapshot;
use opkit_test_harness::browser::Browser;
use serde_json::{Value, json};

use super::{codes, fixture, ids, scaffold};
use crate::support::Sandbox;

/// Scaffolds, verifies and registers a template, then opens it as its user would.
async fn from_new_to_open(template: &str, shown: &str) {
    let sandbox = scaffold(template);
    let verified = sandbox.opkit(&["verify", "app"]).succeeded();
    assert_snapshot!(format!("{template}_verified"), verified);
    let registered = sandbox.opkit(&["register", "app", "--json"]).succeeded().json();
    assert_eq!(registered["cases"], json!([]), "the pass is reused");
    assert_eq!(active(&sandbox)["digest"], registered["digest"]);

    sandbox.write("project/paper.md", "# Tides");
    let mut serve = sandbox
        .command(&["serve", "--port", "0", "--no-open", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let ready = BufReader::new(serve.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let ready: Value = serde_json::from_str(&ready).unwrap();
    let (api, token) = (ready["api"].as_str().unwrap(), ready["token"].as_str().unwrap());
    let browser = Browser::launch().await.unwrap();
    let page = browser.open(ready["url"].as_str().unwrap()).await.unwrap();
    page.wait_for_text(active(&sandbox)["title"].as_str().unwrap()).await.unwrap();
    let project = (active(&sandbox)["scope"] == "project").then(|| sandbox.path("project"));
    let request = json!({ "method": "POST", "headers": { "authorization": format!("Bearer {token}"), "content-type": "application/json" }, "body": json!({ "project": project }).to_string() });
    let opened = page
        .evaluate(&format!(
            "fetch('/api/applications/local.app/open', {request}).then((reply) => reply.json())"
        ))
        .await
        .unwrap();
    page.goto(&format!("{api}/view/{}", opened["instance_id"].as_str().unwrap())).await.unwrap();
    page.wait_for_text(shown).await.unwrap();
    assert_eq!(page.errors(), [""; 0]);
    sandbox.opkit(&["stop"]).succeeded();
    serve.wait().unwrap();
}

fn active(sandbox: &Sandbox) -> Value {
    sandbox.opkit(&["list", "--json"]).succeeded().json()["applications"][0].clone()
}

#[tokio::test]
async fn notes_goes_from_new_to_open() {
    from_new_to_open("notes", "No notes yet.").await;
}

#[tokio::test]
async fn calculator_goes_from_new_to_open() {
    from_new_to_open("calculator", "Nothing worked out yet.").await;
}

#[tokio::test]
async fn paper_reader_goes_from_new_to_open() {
    from_new_to_open("paper-reader", "paper.md").await;
}

#[tokio::test]
async fn file_analysis_goes_from_new_to_open() {
    from_new_to_open("file-analysis", "Nothing analyzed yet.").await;
}

#[test]
fn a_failing_upgrade_changes_nothing_and_a_migration_mends_it() {
    let sandbox = fixture("motto");
    let events = sandbox.opkit(&["register", "app", "--json", "--events"]).succeeded();
    let lines: Vec<Value> = events.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [.., last_case, result] = &lines[..] else { panic!("{events}") };
    assert!(
        last_case["event"] == "progress" && last_case["done"] == last_case["total"] && result["ok"] == true
    );
    sandbox.opkit(&["run", "local.motto", "set", "--input", r#"{"text": "Real words"}"#]).succeeded();
    let stored = || sandbox.opkit(&["state", "local.motto", "--json"]).succeeded().json()["value"].take();

    for file in ["app/backend.py", "app/index.html"] {
        sandbox.write(file, sandbox.read(file).replace("motto", "saying"));
    }
    sandbox.edit("app/application.json", r#""dataSchema": 1"#, r#""dataSchema": 2"#);
    sandbox.edit("app/application.json", r#""kind""#, r#""migrations": {"2": "backend:migrate"}, "kind""#);
    sandbox.edit("app/backend.py", "operations =", "def migrate(old):\n    return {}\n\n\noperations =");
    assert_snapshot!("upgrade_refused", sandbox.opkit(&["register", "app"]));
    assert_eq!(
        (&active(&sandbox)["digest"], stored()),
        (&result["digest"], json!({ "motto": "Real words" }))
    );
    let kept: Value = serde_json::from_str(&sandbox.read("app/.opkit/report/report.json")).unwrap();
    assert_eq!(ids(&kept, "failed"), ["upgrade/set"]);

    sandbox.edit("app/backend.py", "return {}", r#"return {"saying": old.get("motto", "")}"#);
    assert_snapshot!("upgrade_registered", sandbox.opkit(&["register", "app"]));
    assert_eq!(stored(), json!({ "saying": "Real words" }));
}

#[test]
fn neither_a_partial_pass_nor_someone_elses_waiver_registers_a_fault() {
    let sandbox = fixture("motto");
    sandbox.edit("app/index.html", "shown.textContent", "shown.innerHTML");
    sandbox.opkit(&["verify", "app", "--suite", "scenario"]).succeeded();
    let waived = sandbox.opkit(&["verify", "app", "--allow", "markup/*", "--json"]).succeeded().json();
    assert_eq!(ids(&waived, "allowed"), ["markup/set/1/field"]);
    let refused = sandbox.opkit(&["register", "app", "--json"]);
    assert_eq!((refused.status, codes(&refused.json())), (1, vec!["verify/markup-runs"]));
    assert_eq!(active(&sandbox), Value::Null);

    sandbox.opkit(&["register", "app", "--allow", "markup/*"]).succeeded();
    assert_eq!(active(&sandbox)["waivers"], json!(["markup/*"]));
}
