//! What the hosted commands print.

use std::fmt::Write;

use serde_json::json;

use super::support::{WORKBENCH, text, with_workbench, write_workbench};
use crate::support::Sandbox;

/// Each command, with its exit status and both streams.
fn transcript(sandbox: &Sandbox, commands: &[&str]) -> String {
    let mut text = String::new();
    for command in commands {
        let arguments = shlex::split(command).unwrap();
        let finished = sandbox.opkit(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        writeln!(text, "$ opkit {command}\n{finished}").unwrap();
    }
    let noise = [
        (r"app_[0-9a-f]{32}", "[RUN]"),
        (r"\b([0-9a-f]{16}|[0-9a-f]{32})\b", "[ID]"),
        (r"(?s)Traceback.*?\nValueError", "[TRACEBACK]\nValueError"),
    ];
    noise.iter().fold(text, |text, (noise, mask)| {
        regex::Regex::new(noise).unwrap().replace_all(&text, *mask).into_owned()
    })
}

#[test]
fn running() {
    let (sandbox, _host) = with_workbench(json!({}));
    sandbox.write("input.json", "\u{feff}{\"from\": \"a file\", \"float\": 0.1}\r\n");
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            "run test.workbench echo --input @input.json",
            r#"run test.workbench echo --input '"plain \u001b[31mtext"'"#,
            "run test.workbench double --input 4 --key k --json",
            "run test.workbench double --input 5 --key k",
            "run test.workbench double --input 4.5",
            "run test.workbench double --input {oops",
            "run test.workbench doubel",
            "run test.workbench private",
            "run test.nothing echo",
            "run test.workbench fail",
            "run test.workbench append --input 1.5",
            "state test.workbench",
            "state test.workbench --json",
            "runs test.workbench",
            "files test.workbench",
            "status app_nothing",
        ]
    ));
}

#[test]
fn following_a_run() {
    let (sandbox, host) = with_workbench(json!({}));
    let [answered, cancelled] = [(); 2].map(|()| text(&host.run(&host.instance(), "ask", json!({}))["id"]));
    let commands = [
        "run test.workbench ask".into(),
        "run test.workbench linger --no-wait".into(),
        format!("answer {answered} yes"),
        format!("answer {answered} 0.5"),
        format!("answer {answered} 3 --wait"),
        format!("answer {answered} 3"),
        format!("status {answered}"),
        format!("cancel {cancelled}"),
        format!("status {cancelled} --json"),
    ];
    insta::assert_snapshot!(transcript(&sandbox, &commands.each_ref().map(String::as_str)));
}

#[test]
fn managing() {
    let (sandbox, host) = with_workbench(json!({ "scope": "project" }));
    sandbox.write("thesis/file", "").write("archive/file", "");
    let instance = text(&host.open(WORKBENCH, Some(&sandbox.path("thesis"))).ok()["instance_id"]);
    host.save(&instance, json!({ "schema": 1 }), 0).ok();
    let capabilities = ["storage.app", "model.invoke"];
    write_workbench(
        &sandbox,
        "app",
        json!({ "scope": "project", "version": "2.0.0", "dataSchema": 2, "capabilities": capabilities }),
    );
    host.register(&sandbox, "app").ok();
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            "info test.workbench",
            "state test.workbench",
            "rebind thesis archive",
            "state test.workbench --project archive",
            "rollback test.workbench",
            "rollback test.workbench --restore-data",
            "launcher test.workbench --rename 'My bench' --hide --first",
            "disable test.workbench",
            "list",
            "run test.workbench echo --project archive",
            "enable test.workbench",
            "list --json",
            "uninstall test.workbench",
            "list",
            "list --all",
            "uninstall test.workbench --purge",
            "uninstall test.workbench --purge --yes",
            "serve --app test.workbench --no-open",
            "stop",
            "stop",
        ]
    ));
}

#[test]
fn a_mistake_in_the_configuration_is_placed() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.home()).unwrap();
    std::fs::write(sandbox.home().join("config.toml"), "[host]\n\nparallel_runs = 0\n").unwrap();
    insta::assert_snapshot!(transcript(&sandbox, &["list", "serve --json"]));
}
