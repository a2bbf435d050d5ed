use std::process::Stdio;

use opkit_test_harness::provider::{Answer, Failure};
use serde_json::{Value, json};

use super::{EXAMPLE, install, install_example, method, start};
use crate::hosted::support::{run_path, text};
use crate::support::wait_for;
use crate::surfaces::{Surface, permissions, words};

const REVIEW: &str = "file-review@1.0.0 --project first --allow-tool read";

fn with_example() -> Surface {
    let surface = Surface::new();
    surface.sandbox.write("first/README.md", "# Tea timer\n");
    install_example(&surface.sandbox);
    surface
}

#[test]
fn the_example_reviews_a_readme() {
    let mut surface = with_example();
    let arguments: Vec<_> = ["method", "run"].into_iter().chain(REVIEW.split(' ')).collect();
    let command = surface.sandbox.command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let call = surface.model_call();
    let system = text(&call.body["messages"][0]["content"]);
    assert!(system.contains("Quote the words") && system.contains("A good README says"), "{system}");
    assert!(
        call.prompt.contains(r##"readme = "# Tea timer\n""##) && call.tools.is_empty(),
        "{}",
        call.prompt
    );
    call.answer(words("Say how to install it."));
    let output = command.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"Say how to install it.\n"[..]));

    let shown = method(&surface.sandbox, &["show", EXAMPLE, "--json"]).json();
    let input = &shown["runs"][0]["input"];
    assert_eq!(
        json!([input["id"], input["version"], input["hash"]]),
        json!(["file-review", "1.0.0", shown["hash"]])
    );
    let log = surface.host.get(&format!("{}/log", run_path(&shown["runs"][0]))).ok();
    assert_eq!(log["model_calls"][0]["reply"]["text"], "Say how to install it.");
}

#[test]
fn the_example_fails_cleanly_when_the_model_does() {
    let mut surface = with_example();
    for failure in
        [Failure::ServerError, Failure::RateLimit, Failure::CutStream, Failure::LengthStop, Failure::Empty]
    {
        let run = start(&surface.sandbox, REVIEW);
        let ended = wait_for("the run's end", || {
            while let Ok(call) = surface.model_calls.try_recv() {
                call.answer(Answer::Fail(failure));
            }
            Some(surface.host.get(&run_path(&run)).ok()).filter(|run| run["status"] != "running")
        });
        assert_eq!(json!([ended["status"], ended["result"]]), json!(["failed", null]), "{failure:?}");
        assert!(text(&ended["error"]).starts_with("inference failure at file-review.hns:"), "{ended}");
    }
}

#[test]
fn a_typed_result_must_be_plain_json() {
    let mut surface = with_example();
    let review = json!({"summary": "Short.", "findings": [{"quote": "Tea", "problem": "Which?", "blocks-reader": false}]});
    let mut outcome = |answer: Answer| {
        let run = start(
            &surface.sandbox,
            &format!(r#"{REVIEW} --function findings --input {{"path":"README.md"}}"#),
        );
        let call = surface.model_call();
        assert_eq!(call.response_format.as_ref().unwrap()["required"], json!(["summary", "findings"]));
        call.answer(answer);
        surface.host.settled(&run)["result"].take()
    };
    assert_eq!(outcome(Answer::Json(review.clone())), review);
    assert_eq!(outcome(words(&format!("```json\n{review}\n```"))), Value::Null);
    assert_eq!(outcome(words(r#"{"summary": "a", "summary": "b", "findings": []}"#)), Value::Null);
    assert_eq!(outcome(Answer::Fail(Failure::Prose)), Value::Null);
    let refused = method(&surface.sandbox, &["run", EXAMPLE, "--function", "findings", "--input", "{}"]);
    assert!(refused.status == 1 && refused.stderr.contains("$.path"), "{refused}");
}

#[test]
fn a_run_is_cancelled_and_interrupted_like_any_other() {
    let mut surface = with_example();
    let run = start(&surface.sandbox, REVIEW);
    let call = surface.model_call();
    assert_eq!(
        surface.sandbox.opkit(&["cancel", &text(&run["id"]), "--json"]).json()["run"]["status"],
        "cancelled"
    );
    wait_for("the model call's end", || call.is_abandoned().then_some(()));

    let run = start(&surface.sandbox, &format!("{REVIEW} --key once"));
    let _held = surface.model_call();
    surface.kill_and_restart();
    let repeated = start(&surface.sandbox, &format!("{REVIEW} --key once"));
    assert_eq!(json!([repeated["id"], repeated["status"]]), json!([run["id"], "interrupted"]));
}

#[test]
fn a_run_stays_pinned_to_what_it_started_on() {
    let mut surface = Surface::new();
    let program = |edition| format!("(eval (seq (infer \"Wait.\") \"{edition}\"))");
    install(&surface.sandbox, "pin", "", &program("first"));
    let run = start(&surface.sandbox, "pin@1");
    let call = surface.model_call();
    method(&surface.sandbox, &["uninstall", "pin@1"]).succeeded();
    install(&surface.sandbox, "pin", "", &program("second"));
    call.answer(words("Done."));
    assert_eq!(surface.host.settled(&run)["result"], "first");
}

#[test]
fn budgets_are_settings_and_a_program_is_recorded_before_it_runs() {
    let mut surface = Surface::start(permissions(), "[methods]\ninfers = 1", true);
    let plan =
        "(eval (seq (bind plan (infer (returns (Program Json (effects infer))) \"Plan.\")) (run plan)))";
    install(&surface.sandbox, "plan", "", plan);
    let run = start(&surface.sandbox, "plan --prompt Tides");
    let call = surface.model_call();
    assert!(text(&call.body["messages"][0]["content"]).ends_with("Tides"));
    call.answer(words("(eval (infer \"More.\"))"));
    let ended = surface.host.settled(&run);
    assert!(text(&ended["error"]).contains("Raise `infers` under `[methods]`"), "{ended}");
    assert_eq!(ended["progress"]["source"], "(eval (infer \"More.\"))");
}
