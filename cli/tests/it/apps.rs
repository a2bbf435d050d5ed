//! The templates and examples are what people copy, so they must be right in every way we can check.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::new::template_names;
use crate::support::{Sandbox, repository};

const EXAMPLES: [&str; 4] = ["free-slots/app", "review-queue", "shopping-list/v1", "shopping-list/v2"];

/// Copies an app from the checkout, without what working on it there may have left.
pub fn copy_app(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if !entry.path().is_dir() {
            fs::copy(entry.path(), to.join(name)).unwrap();
        } else if ![".opkit", "dist", "node_modules"].contains(&name.to_str().unwrap()) {
            copy_app(&entry.path(), &to.join(name));
        }
    }
}

/// Lends an app with a `package.json` the checkout's packages, so that it installs nothing.
pub fn link_npm_packages(app: &Path) {
    if app.join("package.json").exists() {
        std::os::unix::fs::symlink(repository().join("node_modules"), app.join("node_modules")).unwrap();
    }
}

/// A sandbox with the template or example in a folder of that name.
fn lay_out(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    if EXAMPLES.contains(&name) {
        copy_app(&repository().join("examples").join(name), &sandbox.path(name));
    } else {
        sandbox.opkit(&["new", name, "--template", name]).succeeded();
    }
    link_npm_packages(&sandbox.path(name));
    sandbox
}

#[test]
fn pages_and_backends_fit_the_generated_types() {
    let cache = tempfile::tempdir().unwrap();
    for name in template_names().iter().map(String::as_str).chain(EXAMPLES) {
        let sandbox = lay_out(name);
        assert_eq!(
            sandbox.opkit(&["check", name, "--json"]).json()["diagnostics"],
            serde_json::json!([]),
            "{name}"
        );
        let app = sandbox.path(name);
        sandbox
            .finish(Command::new(repository().join("node_modules/.bin/tsc")).current_dir(&app))
            .succeeded();
        if sandbox.read(&format!("{name}/application.json")).contains("\"backend\"") {
            let mut mypy = Command::new(repository().join(".venv/bin/mypy"));
            mypy.args([".", "--strict", "--follow-imports=silent", "--cache-dir"]).arg(cache.path());
            sandbox.finish(mypy.env("MYPYPATH", ".opkit/python").current_dir(&app)).succeeded();
        }
    }
}

#[test]
fn the_types_refuse_a_wrong_call() {
    let sandbox = lay_out("notes");
    sandbox.edit("notes/web/main.ts", r#"run("add_note", { text })"#, r#"run("add_note", { txt: text })"#);
    let mut tsc = Command::new(repository().join("node_modules/.bin/tsc"));
    let finished = sandbox.finish(tsc.current_dir(sandbox.path("notes")));
    assert!(finished.stdout.contains("'txt' does not exist in type 'AddNoteInput'"), "{finished}");
}

#[test]
fn the_react_template_verifies() {
    lay_out("react").opkit(&["verify", "react", "--strict"]).succeeded();
}

#[test]
fn the_review_queue_verifies() {
    lay_out("review-queue").opkit(&["verify", "review-queue", "--strict"]).succeeded();
}

#[test]
fn the_shopping_list_keeps_its_items_from_schema_1_to_2() {
    let sandbox = lay_out("shopping-list/v1");
    copy_app(&repository().join("examples/shopping-list/v2"), &sandbox.path("v2"));
    sandbox.opkit(&["register", "shopping-list/v1"]).succeeded();
    let report = sandbox.opkit(&["verify", "v2", "--strict", "--json"]).succeeded().json();
    let mut upgrades = report["cases"].as_array().unwrap().iter().filter(|case| case["suite"] == "upgrade");
    assert!(upgrades.any(|case| case["status"] == "passed"), "{report:#}");
}

#[test]
fn the_tutorial_fails_and_then_passes_as_it_says() {
    let tutorial = fs::read_to_string(repository().join("docs/first-app.md")).unwrap();
    let fenced = tutorial.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let code: Vec<&str> = fenced.filter(|(language, _)| *language != "sh").map(|(_, code)| code).collect();
    let [button, careless, scenario, careful] = code[..] else { panic!("{code:#?}") };

    let sandbox = lay_out("notes");
    sandbox.edit("notes/web/index.html", "</main>", &format!("{button}</main>"));
    sandbox.write("notes/web/main.ts", sandbox.read("notes/web/main.ts") + careless);
    sandbox.write("notes/scenarios/keep.json", scenario);
    let failed = sandbox.opkit(&["verify", "notes", "--case", "restart/keep/*"]);
    assert_eq!(failed.status, 1, "{failed}");

    sandbox.edit("notes/web/main.ts", careless, careful);
    sandbox.opkit(&["verify", "notes", "--case", "*/keep/*"]).succeeded();
}

#[test]
fn the_calendar_example_verifies() {
    lay_out("free-slots/app").opkit(&["verify", "free-slots/app", "--strict"]).succeeded();
}

#[test]
fn the_task_surface_template_verifies() {
    lay_out("task-surface").opkit(&["verify", "task-surface", "--strict"]).succeeded();
}

#[track_caller]
fn assert_suite_fails(sandbox: &Sandbox, suite: &str) {
    let report = sandbox.opkit(&["verify", "task-surface", "--suite", suite, "--json"]).json();
    let mut cases = report["cases"].as_array().unwrap().iter();
    assert!(cases.any(|case| case["suite"] == suite && case["status"] == "failed"), "{report:#}");
}

#[test]
fn the_task_surface_fails_without_its_revision_checks() {
    let sandbox = lay_out("task-surface");
    sandbox.edit("task-surface/web/store.ts", "accepted && proposal.revision !== state.revision", "false");
    assert_suite_fails(&sandbox, "scenario");

    // With a plain edit in place of the scenario that was written for it, the derived cases notice too.
    let edit =
        r#"{"steps": [{"fill": "New package", "with": "nanoid"}, {"click": "Add"}, {"expect": "nanoid"}]}"#;
    sandbox.write("task-surface/scenarios/out-of-date.json", edit);
    sandbox.edit("task-surface/web/conversation.ts", "() => store.get()?.revision", "() => 0");
    assert_suite_fails(&sandbox, "stale-reply");
}

#[test]
fn the_task_surface_fails_when_it_hides_a_refused_grant() {
    let sandbox = lay_out("task-surface");
    sandbox.edit("task-surface/web/main.ts", "show(`Could not look it up: ${messageOf(error)}`);", "");
    assert_suite_fails(&sandbox, "permissions");
}
