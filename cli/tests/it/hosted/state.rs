//! The stored document, and an instance's own files.

use reqwest::Method;
use serde_json::json;

use super::support::{WORKBENCH, state_path, with_workbench};

#[test]
fn a_save_needs_the_current_version_and_reaches_listeners() {
    let (_sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    let (mut own, mut other) =
        (host.listen(json!({ "instance": instance })), host.listen(json!({ "instance": "other" })));
    assert_eq!([own.next(), other.next()], [json!({ "type": "ready" }), json!({ "type": "ready" })]);
    assert_eq!(host.state(&instance), json!({ "version": 0, "value": {} }));

    assert_eq!(host.save(&instance, json!([0.1, "é"]), 0).ok(), json!({ "version": 1, "value": [0.1, "é"] }));
    for stale in [0, 2] {
        let message = host.save(&instance, json!("late"), stale).refused(409, "conflict");
        assert_eq!(message, "application state changed; reload before saving");
    }
    assert_eq!(
        own.so_far(),
        [json!({ "type": "state", "instance_id": instance, "version": 1, "value": [0.1, "é"] })]
    );
    assert!(other.so_far().is_empty());
    host.save(&instance, json!(null), 1).ok();
    assert_eq!(host.state(&host.instance()), json!({ "version": 2, "value": null }));
}

#[test]
fn limits_are_exact_and_a_refusal_names_them() {
    let (sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    let string_of = |bytes: usize| json!("x".repeat(bytes - 2));
    host.save(&instance, string_of(4 << 20), 0).ok();
    for bytes in [(4 << 20) + 1, 20 << 20] {
        assert!(host.save(&instance, string_of(bytes), 1).refused(413, "too-large").contains("4 MiB"));
    }
    let nested = |depth| format!(r#"{{"version": 1, "value": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert!(
        host.send(Method::PUT, &state_path(&instance), nested(129)).refused(400, "too-deep").contains("128")
    );
    host.send(Method::PUT, &state_path(&instance), nested(128)).ok();
    let deepest = format!("{}{}", "[".repeat(128), "]".repeat(128));
    for command in
        [&["run", WORKBENCH, "echo", "--input", &deepest, "--json"][..], &["state", WORKBENCH, "--json"]]
    {
        assert!(sandbox.opkit(command).succeeded().stdout.contains(&deepest));
    }
    let endless = sandbox.opkit(&["run", WORKBENCH, "echo", "--input", "@/dev/zero"]);
    assert!(endless.stderr.contains("larger than the limit of 1 MiB"), "{endless}");
    let wide = host.run(&instance, "echo", json!(u128::MAX));
    assert_eq!([&wide["result"], &wide["events"][1]["value"]], [&json!(u128::MAX); 2]);

    assert_eq!(host.run(&instance, "echo", string_of(1 << 20))["status"], "completed");
    let too_large = host.submit(&instance, "echo", json!({ "input": string_of((1 << 20) + 1) }));
    assert!(too_large.refused(413, "too-large").contains("1 MiB"));
    for body in ["{", "[]", r#"{"value": 1}"#, r#"{"value": 1, "version": -1}"#] {
        host.send(Method::PUT, &state_path(&instance), body).refused(400, "invalid-request");
    }
}

#[test]
fn storage_needs_its_capability() {
    let (_sandbox, host) = with_workbench(json!({ "capabilities": [] }));
    let instance = host.instance();
    assert!(host.get(&state_path(&instance)).refused(403, "not-declared").contains("storage.app"));
    host.save(&instance, json!(1), 0).refused(403, "not-declared");
    let files = host.get(&format!("/api/application-instances/{instance}/files"));
    assert!(files.refused(403, "not-declared").contains("storage.files"));
}

#[test]
fn large_results_go_by_file_and_no_link_is_followed() {
    let (sandbox, host) = with_workbench(json!({}));
    let instance = host.instance();
    assert_eq!(host.run(&instance, "report", json!(5_000_000))["status"], "completed");
    let folder = sandbox.home().join("instances").join(&instance).join("files");
    sandbox.write("canary/secret.txt", "canary");
    std::os::unix::fs::symlink(sandbox.path("canary"), folder.join("folder")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("canary/secret.txt"), folder.join("link")).unwrap();

    let files = format!("/api/application-instances/{instance}/files");
    assert_eq!(
        host.get(&files).ok(),
        json!({ "files": [{ "path": "out/résumé 1.csv", "bytes": 5_000_000 }] })
    );
    assert_eq!(host.get(&format!("{files}/out/résumé 1.csv")).ok().as_str().unwrap().len(), 5_000_000);
    for path in ["link", "folder/secret.txt", "..%2fdata.db", "out"] {
        host.get(&format!("{files}/{path}")).refused(404, "not-found");
    }

    sandbox.opkit(&["files", WORKBENCH, "out/résumé 1.csv", "--out", "copy.csv"]).succeeded();
    assert_eq!(sandbox.read("copy.csv").len(), 5_000_000);
    assert_eq!(
        sandbox.opkit(&["files", WORKBENCH, "out/résumé 1.csv", "--out", "canary/secret.txt"]).status,
        1
    );
    assert_eq!(sandbox.read("canary/secret.txt"), "canary");
}
