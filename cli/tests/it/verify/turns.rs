//! A turn that calls a tool and an operation is held, failed, cancelled and interrupted like any run.

use super::{codes, fixture, ids};

#[test]
fn a_turn_with_tool_calls_survives_each_fault() {
    let cases = ["--case", "restart/plan/1/*/open", "--case", "model-failure/*/500", "--case", "cancel"];
    let report =
        fixture("errands").opkit(&[&["verify", "app", "--json"], &cases[..]].concat()).succeeded().json();
    let passed = ids(&report, "passed");
    for id in ["restart/plan/1/save/open", "model-failure/plan/1/call-3/500", "cancel/plan/1/held"] {
        assert!(passed.iter().any(|passed| passed == id), "{id} is not among {passed:?}");
    }
}

#[test]
fn a_failed_turn_must_show() {
    let sandbox = fixture("errands");
    sandbox.edit("app/index.html", "turn-failed", "turn-error");
    let report = sandbox.opkit(&["verify", "app", "--json", "--case", "model-failure/plan/1/500"]).json();
    assert_eq!(codes(&report), ["verify/failure-not-shown"], "{report:#}");
}

#[test]
fn only_what_is_declared_can_be_scripted() {
    let sandbox = fixture("errands");
    sandbox.edit(
        "app/scenarios/plan.json",
        r#""tools": { "calendar.free_days""#,
        r#""tools": { "calendar.free_day""#,
    );
    let report = sandbox.opkit(&["verify", "app", "--json"]).json();
    assert_eq!(codes(&report), ["scenario/undeclared"], "{report:#}");
}
