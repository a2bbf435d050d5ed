//! A template broken as people break it fails the right suite, with a message that leads to the cause.

use insta::assert_snapshot;

use super::{codes, ids, scaffold};

#[test]
fn reopen_finds_a_summary_that_is_shown_but_never_stored() {
    let sandbox = scaffold("notes");
    sandbox.edit("app/backend.py", r#"context.update(lambda state: {**state, "summary": summary})"#, "");
    sandbox.edit("app/web/main.ts", r##"find("#summary").textContent = summary;"##, "void summary;");
    sandbox.edit(
        "app/web/main.ts",
        "action(() => summarize.start())",
        r##"action(async () => (find("#summary").textContent = (await summarize.start()).result))"##,
    );
    assert_snapshot!(sandbox.opkit(&["verify", "app", "--case", "reopen/summarize"]));
}

#[test]
fn restart_finds_a_lock_that_a_crash_leaves_behind() {
    let sandbox = scaffold("notes");
    let lock = r#"    if context.load()["value"].get("busy"):
        raise ValueError("A summary is already being written.")
    context.update(lambda state: {**state, "busy": True})
    listed = "#;
    sandbox.edit("app/backend.py", "    listed = ", lock);
    sandbox.edit("app/backend.py", r#""summary": summary}"#, r#""summary": summary, "busy": False}"#);
    assert_snapshot!(sandbox.opkit(&["verify", "app", "--case", "restart/summarize"]));
}

#[test]
fn duplicate_click_finds_a_form_without_a_guard_and_its_replay_command_works() {
    let sandbox = scaffold("notes");
    sandbox.edit(
        "app/web/main.ts",
        r#"formAction<"text">(({ text }) => run("add_note", { text }), { clear: true })"#,
        r#"action(async (event) => {
  event.preventDefault();
  await run("add_note", { text: find<HTMLInputElement>("input").value }, { join: false });
  find<HTMLFormElement>("form").reset();
})"#,
    );
    assert_snapshot!(sandbox.opkit(&["verify", "app", "--suite", "duplicate-click"]));

    let report: serde_json::Value =
        serde_json::from_str(&sandbox.read("app/.opkit/report/report.json")).unwrap();
    let hint = report["diagnostics"][0]["hint"].as_str().unwrap();
    let replay = hint.lines().find_map(|line| line.strip_prefix("Replay: opkit ")).unwrap();
    let arguments: Vec<_> = replay.split(' ').chain(["--json"]).collect();
    let replayed = sandbox.opkit(&arguments).json();
    assert_eq!(ids(&replayed, "failed"), [arguments[3]]);
    assert_eq!(replayed["cases"].as_array().unwrap().len(), 1);
}

#[test]
fn model_failure_finds_an_error_that_is_stored_as_the_answer() {
    let sandbox = scaffold("notes");
    let call = r#"summary: str = llm(f"Summarize these notes in two sentences at most.\n\n{listed}")"#;
    let caught =
        format!("try:\n        {call}\n    except Exception:\n        summary = 'No summary today.'");
    sandbox.edit("app/backend.py", call, &caught);
    assert_snapshot!(sandbox.opkit(&["verify", "app", "--suite", "model-failure"]));
}

#[test]
fn an_uncaught_error_is_one_finding_at_its_line_of_typescript() {
    let sandbox = scaffold("notes");
    sandbox.edit("app/web/main.ts", r##"find("#empty")"##, r##"find("#emtpy")"##);
    let report = sandbox.opkit(&["verify", "app", "--json"]).json();
    assert_eq!(codes(&report), ["verify/uncaught-error"], "{report:#}");
    let line = sandbox.read("app/web/main.ts").lines().position(|line| line.contains("#emtpy")).unwrap() + 1;
    let found = &report["diagnostics"][0];
    assert_eq!((found["file"].as_str(), found["line"].as_u64()), (Some("web/main.ts"), Some(line as u64)));
}

#[test]
fn a_backend_that_does_not_import_is_the_only_finding() {
    let sandbox = scaffold("notes");
    sandbox.edit("app/backend.py", "from opkit import", "import yamml\nfrom opkit import");
    assert_snapshot!(sandbox.opkit(&["verify", "app"]));
}

#[test]
fn warnings_fail_only_a_strict_run() {
    let sandbox = scaffold("calculator");
    sandbox.edit("app/web/index.html", "</main>", r#"<input style="width: 600px; max-width: none"></main>"#);
    let lenient = sandbox.opkit(&["verify", "app", "--suite", "open", "--json"]).succeeded().json();
    assert_eq!(codes(&lenient), ["verify/unnamed-control", "verify/overflow"]);
    assert_eq!(sandbox.opkit(&["verify", "app", "--case", "open/dark-390", "--strict"]).status, 1);
}
