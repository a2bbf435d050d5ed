//! Every kind of step, on a page that uses timers, polling, dialogs and the bare bridge.

use insta::assert_snapshot;
use serde_json::json;

use super::{fixture, ids};

#[test]
fn every_kind_of_step_can_pass() {
    let finished = fixture("steps").opkit(&["verify", "app", "--suite", "scenario", "--json"]).succeeded();
    let names = ["agent", "cancel-midway", "files", "late-save", "undo-toast"];
    assert_eq!(ids(&finished.json(), "passed"), names.map(|name| format!("scenario/{name}")));
}

#[test]
fn every_kind_of_step_can_fail_and_says_why() {
    let sandbox = fixture("steps");
    std::fs::remove_dir_all(sandbox.path("app/scenarios")).unwrap();
    for (name, steps) in [
        ("ambiguous", json!([{ "click": { "role": "button" } }])),
        ("control", json!([{ "control": "Cancel", "is": "enabled" }])),
        ("count", json!([{ "fill": "Draft", "with": "ab ab" }, { "expect": "ab ab", "count": 0 }])),
        ("covered", json!([{ "click": "Export" }, { "click": "Count" }])),
        (
            "download",
            json!([{ "click": "Export" }, { "click": "Yes" }, { "download": "draft.txt", "contains": "x" }]),
        ),
        ("missing", json!([{ "click": "Exprot" }])),
        ("result", json!([{ "run": "greet", "answers": ["Ada"], "result": "Hello, Bob" }])),
        ("state", json!([{ "fill": "Draft", "with": "a" }, { "state": "/draft", "equals": "b" }])),
    ] {
        sandbox.write(&format!("app/scenarios/{name}.json"), format!("{:#}", json!({ "steps": steps })));
    }
    assert_snapshot!(sandbox.opkit(&["verify", "app", "--suite", "scenario"]));
}
