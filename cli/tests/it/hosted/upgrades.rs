//! New versions, migrations, and going back.

use reqwest::Method;
use serde_json::{Value, json};

use super::support::{Api, WORKBENCH, run_path, state_path, text, with_workbench, write_workbench};

const APP: &str = "/api/applications/test.workbench";

fn rollback(host: &Api, body: Value) -> super::support::Reply {
    host.post(&format!("{APP}/rollback"), body)
}

#[test]
fn a_run_keeps_its_version_and_a_stale_view_cannot_write() {
    let (sandbox, host) = with_workbench(json!({}));
    let opened = host.open(WORKBENCH, None).ok();
    let (instance, digest) = (text(&opened["instance_id"]), &opened["application"]["digest"]);
    let request = json!({ "digest": digest, "request_key": "first" });
    let asking = host.settled(&host.submit(&instance, "ask", request.clone()).ok());
    let mut events = host.listen(json!({ "only": ["closed"] }));
    events.next();

    let versions = || sandbox.home().join("versions").read_dir().unwrap().count();
    for edition in 2..=8 {
        write_workbench(&sandbox, "app", json!({}));
        sandbox.edit("app/workbench.py", "first", &format!("edition {edition}"));
        host.register(&sandbox, "app").ok();
    }
    assert_eq!(versions(), 6, "five are kept, and the one that a run still uses");
    assert_eq!(
        events.so_far()[0],
        json!({ "type": "closed", "instance_id": instance, "reason": "replaced" })
    );
    host.submit(&instance, "ask", json!({ "digest": digest })).refused(409, "stale");
    host.send(Method::PUT, &state_path(&instance), json!({ "value": 1, "version": 0, "digest": digest }))
        .refused(409, "stale");
    assert_eq!(host.submit(&instance, "ask", request).ok()["id"], asking["id"]);

    for (run, edition) in [(asking, "first"), (host.run(&instance, "ask", json!({})), "edition 8")] {
        host.answer(&run, json!(1)).ok();
        assert_eq!(host.settled(&run)["result"][0], edition);
    }
    host.register(&sandbox, "app").ok();
    assert_eq!(versions(), 5);
}

#[test]
fn a_migration_changes_every_instance_or_none() {
    let (sandbox, host) = with_workbench(json!({ "scope": "project" }));
    let [poisoned, sound, empty] = ["poisoned", "sound", "empty"].map(|project| {
        sandbox.write(&format!("{project}/file"), "");
        text(&host.open(WORKBENCH, Some(&sandbox.path(project))).ok()["instance_id"])
    });
    host.save(&sound, json!({ "schema": 1 }), 0).ok();
    host.save(&poisoned, json!({ "schema": 1, "poisoned": true }), 0).ok();
    write_workbench(&sandbox, "app", json!({ "scope": "project", "dataSchema": 3 }));

    let failure = host.register(&sandbox, "app").refused(400, "backend/migration");
    assert!(failure.contains("work/poisoned") && failure.contains("KeyError"), "{failure}");
    assert_eq!(host.get(APP).ok()["application"]["data_schema"], 1);
    assert_eq!(host.state(&sound), json!({ "version": 1, "value": { "schema": 1 } }));

    host.save(&poisoned, json!({ "schema": 1 }), 1).ok();
    host.save(&sound, json!({ "schema": 1, "later": true }), 1).ok();
    let asking = host.run(&empty, "ask", json!({}));
    host.register(&sandbox, "app").refused(409, "runs-live");
    host.post(&format!("{}/cancel", run_path(&asking)), json!({})).ok();

    assert_eq!(host.register(&sandbox, "app").ok()["migrated"], 2);
    assert_eq!(host.state(&sound), json!({ "version": 3, "value": { "schema": 3, "later": true } }));
    assert_eq!(host.state(&empty), json!({ "version": 0, "value": {} }));
    host.save(&sound, json!({ "schema": 1 }), 2).refused(409, "conflict");
}

#[test]
fn going_back_across_a_schema_restores_the_old_data_and_keeps_the_new() {
    let (sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    rollback(&host, json!({})).refused(409, "no-earlier-version");
    host.save(&instance, json!({ "schema": 1, "note": "old" }), 0).ok();
    write_workbench(&sandbox, "app", json!({ "version": "2", "dataSchema": 2 }));
    host.register(&sandbox, "app").ok();
    host.save(&instance, json!({ "schema": 2, "note": "new" }), 2).ok();

    write_workbench(&sandbox, "app", json!({ "version": "lower" }));
    host.register(&sandbox, "app").refused(409, "schema-lowered");
    write_workbench(&sandbox, "app", json!({ "dataSchema": 2, "scope": "project" }));
    host.register(&sandbox, "app").refused(409, "scope-changed");
    rollback(&host, json!({})).refused(409, "needs-restore-data");
    assert_eq!(rollback(&host, json!({ "restore_data": true })).ok()["application"]["version"], "1.0.0");
    assert_eq!(host.state(&instance), json!({ "version": 4, "value": { "schema": 1, "note": "old" } }));
    let kept = sandbox.opkit(&["state", WORKBENCH, "--kept", "--json"]).json();
    assert_eq!(
        kept["kept"][0],
        json!({ "data_schema": 2, "version": 3, "value": { "schema": 2, "note": "new" } })
    );

    let capabilities = json!(["storage.app", "model.invoke"]);
    write_workbench(&sandbox, "app", json!({ "version": "3", "capabilities": capabilities }));
    assert_eq!(host.register(&sandbox, "app").ok()["added_capabilities"], json!(["model.invoke"]));
    host.save(&instance, json!("since"), 4).ok();
    assert_eq!(
        rollback(&host, json!({})).ok()["application"]["version"],
        "1.0.0",
        "not the one that was rolled back"
    );
    assert_eq!(host.state(&instance)["value"], "since");
}
