//! The host process that verification starts, kills and starts again.

use std::process::Stdio;

use serde_json::json;

use super::support::{Served, processes_of, run_path, text, write_workbench};
use crate::support::Sandbox;

fn preview(sandbox: &Sandbox, home: &str) -> Served {
    let mut command = sandbox.command(&["host", "--preview", "app", "--home", home]);
    command.stdin(Stdio::piped());
    Served::spawn(command)
}

#[test]
fn extra_instances_start_empty_copied_or_migrated() {
    let sandbox = Sandbox::new();
    write_workbench(&sandbox, "app", json!({}));
    let old = preview(&sandbox, "old-home");
    let original = old.post("/api/preview/instances", json!({})).ok();
    let instance = text(&original["instance_id"]);
    old.save(&instance, json!({ "schema": 1 }), 0).ok();
    old.run(&instance, "report", json!(3));
    let asking = old.run(&instance, "ask", json!({}));

    write_workbench(&sandbox, "app", json!({ "dataSchema": 2 }));
    let mut new = preview(&sandbox, "new-home");
    let make = |request| text(&new.post("/api/preview/instances", request).ok()["instance_id"]);
    let copy = make(json!({ "copy_of": original["data_dir"] }));
    let started = make(json!({ "start": { "dataSchema": 1, "value": { "schema": 7 } } }));
    assert_eq!(new.state(&make(json!({})))["version"], 0);
    assert_eq!(new.get(&format!("{}?instance={copy}", run_path(&asking))).ok()["status"], "interrupted");
    assert_eq!(new.get(&format!("/api/application-instances/{copy}/files/out/résumé 1.csv")).ok(), "xxx");
    assert_eq!(
        (&old.state(&instance)["value"], &old.settled(&asking)["status"]),
        (&json!({ "schema": 1 }), &json!("running"))
    );

    new.kill();
    let mut new = preview(&sandbox, "new-home");
    assert_eq!([&new.state(&copy)["value"]["schema"], &new.state(&started)["value"]["schema"]], [2, 8]);
    assert!(
        new.post("/api/preview/backend", json!({})).ok()["operations"]
            .as_array()
            .unwrap()
            .contains(&json!("echo"))
    );

    for host in [&mut new, &mut { old }] {
        drop(host.process.stdin.take());
        assert!(host.process.wait().unwrap().success(), "it ends with its parent");
    }
    assert_eq!(processes_of(&sandbox), [""; 0]);
}

#[test]
fn a_backend_that_cannot_be_imported_says_where() {
    let sandbox = Sandbox::new();
    write_workbench(&sandbox, "app", json!({}));
    sandbox.edit("app/workbench.py", "import os", "import nothing_like_it");
    let reply = preview(&sandbox, "preview-home").post("/api/preview/backend", json!({}));
    assert_eq!((&reply.body["file"], &reply.body["line"]), (&json!("workbench.py"), &json!(3)));
    assert!(reply.refused(422, "backend/import").contains("nothing_like_it"));
}
