use opkit_test_harness::provider::{Answer, Failure};
use serde_json::{Value, json};

use super::{Surface, contents, turn_path, words};
use crate::hosted::support::text;

#[test]
fn a_turn_streams_to_its_own_instance_alone() {
    let mut surface = Surface::new();
    let (view, other) = (surface.view.clone(), surface.other_instance());
    let (mut events, mut others_events) = (view.listen(), other.listen());
    let session = view.post("sessions", json!({"sessionName": "Planning", "appDataWorkspace": "plan"})).ok();
    assert_eq!(session["created"], true);
    let request = json!({"prompt": "Snapshot", "displayText": "Why?", "sessionId": session["sessionId"]});
    let turn = view.post("turns", request.clone()).ok();
    assert_eq!(turn["status"], "running");
    assert_eq!(contents(&surface.reply(words("😀 because"))), ["Snapshot"]);

    let ended = view.ended(&turn);
    assert_eq!(
        json!([ended["status"], ended["displayText"], ended["text"]]),
        json!(["completed", "Why?", "😀 because"])
    );
    let told = events.so_far().into_iter().map(|mut notice| {
        let event = notice["event"].as_object_mut().unwrap();
        assert_eq!(
            (event.remove("sessionId"), event.remove("turnId")),
            (Some(turn["sessionId"].clone()), Some(turn["turnId"].clone()))
        );
        notice["event"].take()
    });
    let expected = json!([
        {"type": "turn-queued", "displayText": "Why?"},
        {"type": "turn-started"},
        {"type": "text-chunk", "text": "😀 b", "part": 0, "offset": 0},
        {"type": "text-chunk", "text": "ecause", "part": 0, "offset": 4},
        {"type": "turn-completed", "text": "😀 because"},
    ]);
    assert_eq!(told.collect::<Value>(), expected);
    assert_eq!(view.get("runs").ok()["runs"], json!([]));
    let log = view.api.get(&format!("/api/application-runs/{}/log", text(&turn["turnId"]))).ok();
    assert_eq!(log["model_calls"][0]["prompt"], "Snapshot");

    assert_eq!(others_events.so_far(), [Value::Null; 0]);
    other.post("sessions", json!({"sessionId": session["sessionId"]})).refused(404, "not-found");
    other.post("turns", request).refused(404, "not-found");
    other.get(&turn_path(&turn)).refused(404, "not-found");
    let agent = super::View { api: surface.host.as_agent(), ..view };
    agent.post("turns", json!({"prompt": "Hello"})).refused(403, "forbidden");
    agent.api.get(&format!("/api/application-runs/{}", text(&turn["turnId"]))).refused(403, "forbidden");
}

#[test]
fn turns_queue_in_order_and_a_cancelled_or_failed_one_is_forgotten() {
    let mut surface = Surface::new();
    let view = surface.view.clone();
    let [first, second, third, fourth, fifth] =
        ["One", "Two", "Three", "Four", "Five"].map(|prompt| view.say(prompt));
    let held = surface.model_call();
    assert_eq!(view.cancel(&second)["status"], "cancelled");

    let elsewhere = view.post("sessions", json!({"appDataWorkspace": "other"})).ok();
    let beside = view.post("turns", json!({"prompt": "Beside", "sessionId": elsewhere["sessionId"]})).ok();
    assert_eq!(contents(&surface.reply(words("At once"))), ["Beside"]);
    assert_eq!(view.ended(&beside)["text"], "At once");

    held.answer(words("1"));
    assert_eq!(contents(&surface.reply(Answer::Fail(Failure::CutStream))), ["One", "1", "Three"]);
    let abandoned = surface.model_call();
    assert_eq!(view.cancel(&fourth)["status"], "cancelled");
    assert_eq!(contents(&surface.reply(words("5"))), ["One", "1", "Five"]);
    abandoned.answer(words("Too late"));

    assert!(text(&view.ended(&third)["error"]).contains("broke off"));
    view.ended(&fifth);
    let turns = view.get(&format!("sessions/{}/turns", text(&first["sessionId"]))).ok();
    let statuses: Vec<_> = turns["turns"].as_array().unwrap().iter().map(|turn| &turn["status"]).collect();
    assert_eq!(statuses, ["completed", "cancelled", "failed", "cancelled", "completed"]);
}

#[test]
fn a_session_goes_on_after_the_host_is_killed() {
    let mut surface = Surface::new();
    let first = surface.view.say("One");
    surface.reply(words("1"));
    let lost = surface.view.say("Two");
    let _held = surface.model_call();
    surface.kill_and_restart();

    let view = surface.view.clone();
    assert_eq!(
        view.post("sessions", json!({})).ok(),
        json!({"sessionId": first["sessionId"], "created": false})
    );
    assert_eq!(view.ended(&first)["parts"], json!([{"type": "text", "text": "1"}]));
    assert_eq!(view.ended(&lost)["status"], "interrupted");
    view.say("Three");
    assert_eq!(contents(&surface.reply(words("3"))), ["One", "1", "Three"]);
}

#[test]
fn turns_keep_to_what_the_manifest_declares() {
    let surface = Surface::start(json!({"agent": {"perMinute": 3}}), "", true);
    let view = &surface.view;
    view.post("turns", json!({"prompt": " "})).refused(400, "invalid-input");
    view.post("turns", json!({"prompt": "Hi", "method": "review@1"})).refused(403, "not-declared");
    view.post("turns", json!({"prompt": "Hi", "digest": "earlier"})).refused(409, "stale");
    let keyed = json!({"prompt": "Hi", "requestKey": "once"});
    let first = view.post("turns", keyed.clone()).ok();
    let statuses = std::thread::scope(|scope| {
        let rivals = [(); 8].map(|()| scope.spawn(|| view.post("turns", json!({"prompt": "Hi"})).status));
        rivals.map(|rival| rival.join().unwrap())
    });
    assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 2);
    view.post("turns", json!({"prompt": "Hi"})).refused(429, "rate-limited");
    assert_eq!(view.post("turns", keyed).ok()["turnId"], first["turnId"]);

    super::register(&surface.host, &surface.sandbox, json!({}));
    view.post("turns", json!({"prompt": "Hi"})).refused(403, "not-declared");
}
