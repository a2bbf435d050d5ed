//! Apps without scenarios. Those in `fixtures/unwritten` are correct, and each is awkward in its own way.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{codes, ids, scaffold};
use crate::apps::copy_app;
use crate::support::{Sandbox, repository};

fn unwritten(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy_app(&repository().join("cli/tests/it/fixtures/unwritten").join(name), &sandbox.path("app"));
    sandbox
}

fn without_scenarios(template: &str) -> Sandbox {
    let sandbox = scaffold(template);
    fs::remove_dir_all(sandbox.path("app/scenarios")).unwrap();
    sandbox
}

fn verify(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox.opkit(&[&["verify", "app", "--json"], arguments].concat()).json()
}

fn assert_saves_scenarios_that_pass(name: &str) {
    let sandbox = unwritten(name);
    let found = verify(&sandbox, &["--suite", "scenario", "--save-scenarios"]);
    assert_eq!(found["ok"], true, "{found:#}");
    let files = found["saved"].as_array().unwrap().iter().map(|file| file.as_str().unwrap());
    let files: String =
        files.map(|file| format!("{file}\n{}", sandbox.read(&format!("app/{file}")))).collect();
    assert_snapshot!(name, files);
    let written = verify(&sandbox, &["--case", "reopen/*/end", "--strict"]);
    assert_eq!(written["diagnostics"], json!([]));
    assert_eq!(ids(&written, "passed").len(), found["saved"].as_array().unwrap().len());
}

#[test]
fn a_form_in_a_dialog_and_cards_on_another_page() {
    assert_saves_scenarios_that_pass("board");
}

#[test]
fn a_keypad_and_a_field_that_saves_itself() {
    assert_saves_scenarios_that_pass("keypad");
}

#[test]
fn enter_an_explicit_save_and_an_upload() {
    assert_saves_scenarios_that_pass("packing");
}

#[test]
fn controls_in_shadow_roots() {
    assert_saves_scenarios_that_pass("shelf");
}

#[test]
fn a_project_file_json_from_the_model_and_an_operation_for_agents() {
    assert_saves_scenarios_that_pass("quiz");
}

#[test]
fn the_default_template_passes_with_found_scenarios_and_saving_overwrites_nothing() {
    let sandbox = without_scenarios("notes");
    assert_snapshot!(sandbox.opkit(&["verify", "app", "--save-scenarios"]));

    sandbox.edit("app/scenarios/add-and-delete.json", "Found by opkit verify", "Mine");
    let summarize = sandbox.read("app/scenarios/add-and-summarize.json");
    fs::remove_file(sandbox.path("app/scenarios/add-and-summarize.json")).unwrap();
    let again = verify(&sandbox, &["--suite", "duplicate-click", "--save-scenarios"]);
    assert_eq!((&again["ok"], &again["saved"]), (&json!(true), &json!(["scenarios/add-and-summarize.json"])));
    assert_eq!(sandbox.read("app/scenarios/add-and-summarize.json"), summarize);
    assert!(sandbox.read("app/scenarios/add-and-delete.json").contains("Mine"));
}

#[test]
fn an_answer_that_is_not_kept_is_only_a_warning() {
    let report = verify(&unwritten("quiz"), &["--suite", "scenario"]);
    assert_eq!((&report["ok"], codes(&report)), (&json!(true), vec!["verify/not-kept"]));
}

#[test]
fn stored_text_that_a_reopened_view_lacks_is_a_fault() {
    let sandbox = unwritten("keypad");
    sandbox.edit("app/web/main.js", "if (pad.disabled) pad.value = state.pad;", "");
    let report = verify(&sandbox, &["--case", "reopen/*/end"]);
    assert_eq!((&report["ok"], codes(&report)), (&json!(false), vec!["verify/not-kept"]));
}

#[test]
fn a_delete_that_takes_the_neighbour_is_a_fault_and_on_a_double_click_a_warning() {
    let sandbox = Sandbox::new();
    copy_app(&repository().join("test-harness/corpus/apps/todo"), &sandbox.path("app"));
    fs::remove_dir_all(sandbox.path("app/scenarios")).unwrap();
    sandbox.edit("app/app.js", "if (event.detail > 1) return;", "");
    let report = verify(&sandbox, &["--suite", "scenario"]);
    assert_eq!((&report["ok"], codes(&report)), (&json!(true), vec!["verify/counts-twice"]));

    sandbox.edit("app/app.js", "list.filter((t) => t.id !== todo.id)", "list.slice(0, -1)");
    assert_eq!(codes(&verify(&sandbox, &["--suite", "scenario"])), ["verify/wrong-record"]);
}

#[test]
fn a_form_that_does_nothing_is_not_verified_although_agents_could_do_its_job() {
    let sandbox = without_scenarios("notes");
    sandbox.edit("app/web/main.ts", r#"run("add_note", { text })"#, "void text");
    sandbox.edit("app/web/main.ts", "action(() => summarize.start())", "null");
    assert_eq!(codes(&verify(&sandbox, &["--suite", "scenario"])), ["verify/no-effect"]);
}

#[test]
fn a_button_that_hangs_the_page_ends_the_search_and_fails() {
    let sandbox = unwritten("keypad");
    sandbox.edit("app/web/main.js", "  const [left, right]", "  for (;;);\n  const [left, right]");
    let report = verify(&sandbox, &["--patience", "2", "--suite", "scenario"]);
    assert_eq!(codes(&report), ["verify/page-hangs"]);
}

#[test]
fn coverage_names_what_the_written_scenarios_leave_out() {
    let sandbox = without_scenarios("notes");
    let add = |text: &str| [json!({ "fill": "New note", "with": text }), json!({ "click": "Add" })];
    sandbox.write(
        "app/scenarios/add.json",
        json!({ "steps": ([add("Milk"), add("Eggs")].concat()) }).to_string(),
    );
    let coverage = &verify(&sandbox, &["--suite", "scenario"])["coverage"];
    assert_eq!(coverage["unreached_operations"], json!(["summarize"]));
    let controls =
        json!([{ "role": "button", "name": "Summarize" }, { "role": "button", "name": "Delete …" }]);
    assert_eq!(coverage["unreached_controls"], controls);
}

#[test]
fn a_form_is_filled_in_although_its_button_sounds_like_a_way_out() {
    let sandbox = without_scenarios("notes");
    sandbox.edit("app/web/index.html", ">Add<", ">Keep<");
    let report = verify(&sandbox, &["--suite", "scenario"]);
    assert!(ids(&report, "passed").iter().any(|id| id.starts_with("scenario/keep")), "{report:#}");
}
