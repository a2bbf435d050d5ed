use opkit_test_harness::peers::PeerAnswer;
use serde_json::{Value, json};

use super::{Surface, TOOL, View, call, contents, permissions, words};
use crate::hosted::support::{Api, Served, WORKBENCH, text};
use crate::methods::install;
use crate::support::wait_for;

fn naming(method: &str) -> Surface {
    let mut permissions = permissions();
    permissions["methods"] = json!([method]);
    Surface::start(permissions, "", true)
}

#[test]
fn a_turn_works_by_a_method_with_the_session_s_tools_alone() {
    let mut surface = naming("plan@1");
    let (view, request) = (surface.view.clone(), json!({"prompt": "Plan my day", "method": "plan@1"}));
    view.post("turns", request.clone()).refused(404, "not-found");
    let tools = format!("{TOOL} test_workbench__append read");
    let program = format!(
        "(fn peek (visibility exported) (description \"Peeks.\") (params (path String)) (returns Json)
           (effects (tool read)) (body (call read (path path))))
         (eval (requires (tools {tools}))
           (seq (bind events (call {TOOL})) (call test_workbench__append (events events)) (infer \"Sum up.\")))"
    );
    install(&surface.sandbox, "plan", &tools, &program);
    surface.sandbox.opkit(&["method", "allow", "plan", "read", TOOL]).succeeded();

    let turn = view.post("turns", request).ok();
    let first = surface.model_call();
    let system = text(&first.body["messages"][0]["content"]);
    assert!(
        system.contains("Try things.") && system.contains("Peeks.") && !system.contains("(body"),
        "{system}"
    );
    first.answer(call("Method", json!({})));
    let grant = wait_for("the request for a grant", || {
        Some(view.get("grants").ok()["grants"][0].take()).filter(|grant| grant["awaited"] == true)
    });
    view.decide(&grant, true).ok();
    surface.peer_call().answer(PeerAnswer::Value(json!({"busy": 1})));
    let step = surface.model_call();
    assert!(
        step.prompt.contains("Sum up.") && text(&step.body["messages"][0]["content"]).contains("Plan my day")
    );
    step.answer(words("One meeting"));
    surface.reply(call("Method_peek", json!({"path": "README.md"})));
    let messages = surface.reply(words("Done"));
    let results: Vec<Value> = messages.into_iter().filter(|message| message["role"] == "tool").collect();
    assert!(
        matches!(contents(&results)[..], ["One meeting", refused] if refused.contains("authority failure"))
    );
    assert_eq!(view.ended(&turn)["text"], "Done");
    assert_eq!(view.api.state(&view.instance)["value"], json!({"items": [{"events": {"busy": 1}}]}));
}

#[test]
fn a_preview_and_an_export_have_the_method_too() {
    let mut surface = naming("plan@1");
    assert!(surface.sandbox.opkit(&["export", WORKBENCH, "--out", "out"]).stderr.contains("not installed"));
    install(&surface.sandbox, "plan", "", "(eval 1)");
    surface.sandbox.opkit(&["export", WORKBENCH, "--out", "out"]).succeeded();
    let mut export = std::process::Command::new(surface.sandbox.path("out/run"));
    export.args(["--port", "0", "--no-open", "--json", "--project"]).arg(surface.sandbox.path("first"));
    let mut preview =
        surface.sandbox.command(&["host", "--preview", "app", "--home", "preview", "--port", "0"]);
    preview.stdin(std::process::Stdio::piped());
    for mut command in [export, preview] {
        command.envs(surface.environment.iter().cloned());
        let host = Served::spawn(command);
        let opened = host.open(WORKBENCH, Some(&surface.sandbox.path("first"))).ok();
        let view = View { api: Api::clone(&host), instance: text(&opened["instance_id"]) };
        view.post("turns", json!({"prompt": "Plan", "method": "plan@1"})).ok();
        assert!(text(&surface.model_call().body["messages"][0]["content"]).contains("Try things."));
    }
}
