//! What an app stores by chance, or by how long things took, is no fault.

use super::{codes, ids, scaffold};
use crate::support::Sandbox;

/// The notes template, whose notes also get the value of a Python expression.
fn notes_with(expression: &str) -> Sandbox {
    let sandbox = scaffold("notes");
    sandbox.edit(
        "app/backend.py",
        "from opkit import",
        "import asyncio\nimport random\nimport time\n\nfrom opkit import",
    );
    sandbox.edit("app/backend.py", r#""text": text}"#, &format!(r#""text": text, "extra": {expression}}}"#));
    sandbox
}

#[test]
fn small_random_numbers_and_the_order_of_a_set_fail_nothing() {
    let sandbox = notes_with(r#"{"day": random.randint(1, 3), "letters": "".join(set(text))}"#);
    sandbox.opkit(&["verify", "app", "--case", "restart/add-and-delete/2"]).succeeded();
}

#[test]
fn a_fault_is_still_found_beside_random_numbers() {
    let sandbox = notes_with(
        r#"{"coin": random.randint(1, 2), "own": random.Random().choice("abc"), "safe": random.SystemRandom().randrange(2)}"#,
    );
    let save = r#"    context.update(lambda state: {**state, "notes": [note, *state.get("notes", [])]})
"#;
    let again = r#"    context.update(lambda state: {**state, "count": len(state["notes"])})
"#;
    sandbox.edit("app/backend.py", save, &[save, again].concat());
    let report = sandbox.opkit(&["verify", "app", "--case", "restart/add-and-delete/2/save/open", "--json"]);
    assert_eq!(codes(&report.json()), ["verify/stored-twice"]);
}

#[test]
fn a_seeded_generator_gives_its_usual_numbers() {
    let sandbox = notes_with("random.seed(7) or [random.randint(1, 1000), random.Random(7).random()]");
    sandbox.write(
        "app/scenarios/seeded.json",
        r#"{"steps": [
            {"run": "add_note", "input": {"text": "Buy tea"}},
            {"state": "/notes/0/extra", "equals": [332, 0.32383276483316237]}
        ]}"#,
    );
    sandbox.opkit(&["verify", "app", "--case", "scenario/seeded"]).succeeded();
}

#[test]
fn a_pause_in_python_is_skipped_unless_it_is_endless() {
    let verify = |pause| {
        let arguments = ["verify", "app", "--case", "scenario/add-and-delete", "--json"];
        let patience = if pause > 300 { "1" } else { "20" };
        notes_with(&format!("time.sleep({pause})"))
            .opkit(&[&arguments[..], &["--patience", patience]].concat())
            .json()
    };
    assert_eq!(verify(280)["ok"], true);
    assert_eq!(codes(&verify(3600)), ["verify/run-never-ends"]);
}

#[test]
fn an_event_loop_skips_its_pauses_and_keeps_their_order() {
    let race = "asyncio.run(asyncio.wait_for(asyncio.sleep(100, 'in time'), 200))";
    let sandbox = notes_with(race);
    sandbox.write(
        "app/scenarios/waits.json",
        r#"{"steps": [{"run": "add_note", "input": {"text": "Buy tea"}}, {"state": "/notes/0/extra", "equals": "in time"}]}"#,
    );
    let verify = || sandbox.opkit(&["verify", "app", "--case", "scenario/waits", "--json"]).json();
    assert_eq!(verify()["ok"], true);
    sandbox.edit("app/backend.py", "200))", "50))");
    assert_eq!(codes(&verify()), ["verify/run-failed"]);
}

#[test]
fn model_calls_that_threads_make_side_by_side_fail_one_at_a_time() {
    let sandbox = scaffold("paper-reader");
    sandbox.edit(
        "app/backend.py",
        "from opkit import",
        "from concurrent.futures import ThreadPoolExecutor\nfrom opkit import",
    );
    sandbox.edit(
        "app/backend.py",
        "    summary: str =",
        "    list(ThreadPoolExecutor().map(llm, 'ab'))\n    summary: str =",
    );
    let report = sandbox.opkit(&["verify", "app", "--case", "model-failure/*/silence", "--json"]).json();
    assert_eq!((&report["ok"], ids(&report, "passed").len()), (&true.into(), 3), "{report:#}");
}

#[test]
fn a_found_scenario_does_not_expect_what_the_dice_gave() {
    let sandbox = scaffold("notes");
    std::fs::remove_dir_all(sandbox.path("app/scenarios")).unwrap();
    sandbox.write("app/web/index.html", "<!doctype html><button>Toss</button><script src=toss.js></script>");
    sandbox.write(
        "app/web/toss.js",
        "document.querySelector('button').onclick = async () => {
            const { version } = await openprogramApp.load();
            await openprogramApp.save({ side: Math.random() < 0.5 ? -1 : 1 }, version);
        };",
    );
    let report = sandbox.opkit(&["verify", "app", "--suite", "scenario", "--json"]).json();
    assert_eq!(
        (codes(&report), ids(&report, "passed")),
        (vec![], vec!["scenario/toss-and-run-add-note".into()])
    );
}

#[test]
fn the_time_that_the_model_took_is_no_part_of_the_state() {
    let sandbox = notes_with("None");
    let count = r#"    tries = context.update(lambda state: {**state, "tries": state.get("tries", 0) + 1})["value"]["tries"]
    began = time.time()
    summary: str ="#;
    sandbox.edit("app/backend.py", "    summary: str =", count);
    // A second try takes a second longer, as it might on a busy machine.
    sandbox.edit(
        "app/backend.py",
        "summary})",
        r#"summary, "wait": f"{int(time.time() - began) + tries} s"})"#,
    );
    sandbox.opkit(&["verify", "app", "--case", "model-failure/summarize/1/500"]).succeeded();
}
