//! Registering, disabling and removing apps, and following their projects.

use opkit_sdk_schema::Candidate;
use reqwest::Method;
use serde_json::{Value, json};

use super::support::{Api, WORKBENCH, is_alive, run_path, state_path, text, with_workbench, write_workbench};

const APP: &str = "/api/applications/test.workbench";

fn listed(host: &Api, field: &str) -> Value {
    host.get("/api/applications").ok()["applications"]
        .as_array()
        .unwrap()
        .iter()
        .map(|app| app[field].clone())
        .collect()
}

#[test]
fn only_bytes_with_a_pass_record_become_active() {
    let (sandbox, host) = with_workbench(json!({}));
    let before = listed(&host, "digest");
    sandbox.write("app/index.html", "<h1>Edited after the pass</h1>");
    let edited = Candidate::read(&sandbox.path("app")).value.unwrap();
    let options = json!({ "source": sandbox.path("app"), "trusted": false, "replace": false });
    host.hand_in(&sandbox, &edited, options).refused(400, "not-verified");
    assert_eq!(listed(&host, "digest"), before);
    assert!(!text(&host.get(&text(&host.open(WORKBENCH, None).ok()["ui_url"])).ok()).contains("Edited"));
}

#[test]
fn another_source_takes_an_id_only_when_told_to() {
    let (sandbox, host) = with_workbench(json!({}));
    write_workbench(&sandbox, "copy", json!({}));
    assert_eq!(host.register(&sandbox, "copy").ok()["application"]["source"], json!(sandbox.path("app")));
    write_workbench(&sandbox, "rival", json!({ "title": "Rival" }));
    host.register(&sandbox, "rival").refused(409, "other-source");
    host.send(Method::DELETE, APP, "").ok();
    host.register(&sandbox, "rival").refused(409, "other-source");

    let rival = Candidate::read(&sandbox.path("rival")).value.unwrap();
    host.hand_in(
        &sandbox,
        &rival,
        json!({ "source": sandbox.path("rival"), "trusted": false, "replace": true }),
    )
    .ok();
    assert_eq!(
        (listed(&host, "title"), listed(&host, "source")),
        (json!(["Rival"]), json!([sandbox.path("rival")]))
    );
}

#[test]
fn disabling_stops_runs_and_revokes_views_and_file_urls() {
    let (_sandbox, host) = with_workbench(json!({}));
    let (instance, page) = (host.instance(), text(&host.open(WORKBENCH, None).ok()["ui_url"]));
    let (run, mut events) =
        (host.linger(&instance), host.listen(json!({ "instance": instance, "only": ["closed"] })));
    events.next();

    host.send(Method::PATCH, APP, json!({ "enabled": false })).ok();
    assert!(!run["progress"].as_array().unwrap().iter().any(is_alive));
    assert_eq!(host.get(&run_path(&run)).ok()["status"], "cancelled");
    assert_eq!(events.so_far(), [json!({ "type": "closed", "instance_id": instance, "reason": "disabled" })]);
    for refusal in [
        host.open(WORKBENCH, None),
        host.get(&state_path(&instance)),
        host.submit(&instance, "echo", json!({})),
    ] {
        refusal.refused(409, "disabled");
    }
    assert_eq!((listed(&host, "enabled"), listed(&host.as_agent(), "id")), (json!([false]), json!([])));

    host.send(Method::PATCH, APP, json!({ "enabled": true })).ok();
    assert_eq!(host.instance(), instance);
    host.get(&page).refused(404, "not-found");
    host.get(&text(&host.open(WORKBENCH, None).ok()["ui_url"])).ok();
}

#[test]
fn uninstalling_keeps_the_data_until_it_is_purged() {
    let (sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    host.save(&instance, json!({ "schema": 1 }), 0).ok();
    host.send(Method::DELETE, APP, "").ok();
    assert_eq!(listed(&host, "id"), json!([]));
    host.get(&state_path(&instance)).refused(404, "not-found");

    write_workbench(&sandbox, "app", json!({ "dataSchema": 2 }));
    host.register(&sandbox, "app").ok();
    assert_eq!(host.state(&host.instance())["value"], json!({ "schema": 2 }));

    host.send(Method::DELETE, &format!("{APP}?purge=true"), "").ok();
    for folder in ["instances", "versions"] {
        assert_eq!(sandbox.home().join(folder).read_dir().unwrap().count(), 0, "{folder}");
    }
    host.register(&sandbox, "app").ok();
    assert_eq!(host.state(&host.instance())["version"], 0);
}

#[test]
fn names_and_order_outlast_an_update() {
    let (sandbox, host) = with_workbench(json!({}));
    write_workbench(&sandbox, "second", json!({ "id": "test.second", "title": "Second" }));
    host.register(&sandbox, "second").ok();
    host.send(Method::PUT, "/api/application-order", json!({ "ids": ["test.second"] })).ok();
    host.send(Method::PATCH, APP, json!({ "title": " <Mine> ", "hidden": true })).ok();
    host.send(Method::PATCH, APP, json!({ "title": "two\nlines" })).refused(400, "invalid-title");
    write_workbench(&sandbox, "app", json!({ "title": "Newer" }));
    host.register(&sandbox, "app").ok();
    assert_eq!(
        (listed(&host, "title"), listed(&host, "hidden")),
        (json!(["Second", "<Mine>"]), json!([false, true]))
    );
    assert_eq!(host.send(Method::PATCH, APP, json!({ "title": "" })).ok()["title"], "Newer");
}

#[test]
fn projects_keep_their_data_apart_and_take_it_along() {
    let (sandbox, host) = with_workbench(json!({ "scope": "project" }));
    sandbox.write("old/inner/file", "").write("older/file", "");
    std::os::unix::fs::symlink(sandbox.path("old"), sandbox.path("link")).unwrap();
    let open = |folder: &str| text(&host.open(WORKBENCH, Some(&sandbox.path(folder))).ok()["instance_id"]);
    let instances = ["old", "old/inner", "older"].map(|folder| {
        host.save(&open(folder), json!(folder), 0).ok();
        open(folder)
    });
    assert_eq!(open("link/inner/../"), instances[0]);
    assert_eq!(
        listed(&host, "projects"),
        json!([(["old", "older", "old/inner"].map(|folder| sandbox.path(folder)))])
    );
    host.open(WORKBENCH, None).refused(400, "project-required");
    host.open(WORKBENCH, Some(&sandbox.path("older/file"))).refused(400, "project-missing");
    host.open(WORKBENCH, Some(&sandbox.home())).refused(400, "invalid-project");

    std::fs::rename(sandbox.path("old"), sandbox.path("new")).unwrap();
    host.submit(&instances[0], "echo", json!({})).refused(400, "project-missing");
    let rebind = |from, to| {
        host.post("/api/projects/rebind", json!({ "from": sandbox.path(from), "to": sandbox.path(to) }))
    };
    rebind("old", "older").refused(409, "project-in-use");
    assert_ne!(open("new"), instances[0], "opened too early, and so far unused");
    rebind("old", "new").ok();
    assert_eq!(["new", "new/inner", "older"].map(open), instances);
    assert_eq!(host.state(&instances[1])["value"], "old/inner");
    assert_eq!(host.run(&instances[0], "echo", json!(1))["status"], "completed");
    rebind("old", "new").refused(404, "not-found");
}
