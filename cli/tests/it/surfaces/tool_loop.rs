use opkit_test_harness::peers::{PeerAnswer, PeerRequest};
use opkit_test_harness::provider::Answer;
use serde_json::{Value, json};

use super::{Surface, TOOL, call, contents, permissions, turn_path, words};
use crate::hosted::support::{is_alive, text};
use crate::support::wait_for;

#[test]
fn a_turn_calls_agent_operations_and_nothing_else() {
    let mut surface = Surface::start(permissions(), "[host]\nparallel_runs = 1", true);
    let view = surface.view.clone();
    let turn = view.say("Work");
    let first = surface.model_call();
    assert!(first.tools.contains(&"append".into()) && !first.tools.contains(&"private".into()));
    let calls = [
        ("append", json!({"weight": 0.5})),
        ("double", json!({"input": 4})),
        ("double", json!({"input": "four"})),
        ("fail", json!({})),
        ("private", json!({})),
        ("mail.send", json!({})),
    ];
    first.answer(Answer::ToolCalls(calls.map(|(name, arguments)| (name.into(), arguments)).into()));
    let messages = surface.reply(words("Done"));
    let expected = [
        "null",
        "8",
        "does not fit its schema",
        "ValueError: out of tea",
        "no tool `private`",
        "no tool `mail_send",
    ];
    for (result, expected) in contents(&messages[2..]).into_iter().zip(expected) {
        assert!(result.contains(expected), "{result}");
    }
    let ended = view.ended(&turn);
    assert_eq!(
        json!([ended["text"], ended["parts"][1]["result"], ended["parts"][3]["status"]]),
        json!(["Done", 8, "failed"])
    );
    assert_eq!(view.api.state(&view.instance)["value"], json!({"items": [{"weight": 0.5}]}));
    assert!(surface.peer_calls.is_empty());
}

#[test]
fn a_model_that_never_stops_calling_is_stopped() {
    let mut surface = Surface::new();
    let turn = surface.view.say("Work");
    for _ in 0..9 {
        surface.reply(call("echo", json!({})));
    }
    assert!(text(&surface.view.ended(&turn)["error"]).contains("within 8 rounds"));
    assert_eq!(surface.view.get("runs").ok()["runs"].as_array().unwrap().len(), 8);
}

#[test]
fn cancelling_a_turn_ends_its_operation_and_the_model_is_told_later() {
    let mut surface = Surface::new();
    let view = surface.view.clone();
    let turn = view.say("Work");
    surface.reply(call("linger", json!({})));
    let run = || view.get("runs").ok()["runs"][0].clone();
    let pids = wait_for("the operation's processes", || run()["progress"].as_array().cloned());
    let cancelled = view.cancel(&turn);
    assert_eq!(
        [&cancelled["status"], &cancelled["parts"][0]["status"], &run()["status"]],
        ["cancelled", "failed", "cancelled"]
    );
    assert!(!pids.iter().any(is_alive));

    view.say("And now?");
    assert!(contents(&surface.reply(words("Unsure")))[2].contains("may or may not have taken effect"));
}

#[test]
fn a_tool_waits_for_the_users_grant() {
    let mut surface = Surface::new();
    let view = surface.view.clone();
    let awaited = |turn: &Value| {
        let grant = || view.get(&turn_path(turn)).ok()["parts"][0].get("grant").cloned();
        let grant = wait_for("the turn's question", grant);
        assert_eq!(view.get("grants").ok()["grants"][0], grant);
        grant
    };

    let cancelled = view.say("Am I free?");
    surface.reply(call(TOOL, json!({})));
    awaited(&cancelled);
    view.cancel(&cancelled);
    assert_eq!(view.get("grants").ok()["grants"][0]["awaited"], false);

    let refused = view.say("Am I free?");
    surface.reply(call(TOOL, json!({})));
    view.decide(&awaited(&refused), false).ok();
    assert!(contents(&surface.reply(words("I may not look"))).pop().unwrap().contains("has not allowed"));
    assert!(surface.peer_calls.is_empty());

    let granted = view.say("Am I free?");
    surface.reply(call(TOOL, json!({"hours": 1.5})));
    view.decide(&awaited(&granted), true).ok();
    let asked = surface.peer_call();
    assert_eq!(asked.request, PeerRequest::Tool { name: TOOL.into(), arguments: json!({"hours": 1.5}) });
    asked.answer(PeerAnswer::Value(json!({"free": true})));
    assert_eq!(contents(&surface.reply(words("Yes"))).pop(), Some(r#"{"free":true}"#));
    assert_eq!(view.ended(&granted)["parts"][0]["result"], json!({"free": true}));
}
