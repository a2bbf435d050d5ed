use serde_json::{Value, json};

use super::{Agent, LEGACY, MODERN, text_of};
use crate::hosted::support::{
    Served, WORKBENCH, is_alive, processes_of, text, with_workbench, write_workbench,
};
use crate::support::{Sandbox, wait_for};

#[test]
fn operations_are_tools_whose_result_is_the_run() {
    let (sandbox, served) = with_workbench(json!({}));
    for era in [LEGACY, MODERN] {
        let agent = Agent::connect(&sandbox, era, &[]);
        let floats = json!({ "a": [0.1, 1e-7, -2.5e30], "b": "é\n" });
        let echoed = agent.ok("test_workbench__echo", json!({ "input": floats }));
        assert!(opkit_sdk_schema::json::same(&echoed["result"], &floats), "{echoed}");
        assert_eq!(echoed["instance_id"], served.instance());
        assert!(agent.refused("test_workbench__double", json!({ "input": "two" })).contains("invalid-input"));
        assert!(
            agent.refused("test_workbench__fail", json!({})).contains("raise ValueError(\"out of tea\")")
        );

        let asking = agent.ok("test_workbench__ask", json!({}));
        let answer = |value| json!({ "run": asking["id"], "request_id": asking["question"]["request_id"], "answer": value });
        assert!(agent.refused("answer", answer(json!("three"))).contains("invalid-answer"));
        assert_eq!(agent.ok("answer", answer(json!(3)))["result"], json!(["first", 3]));

        let napping = agent.ok("test_workbench__nap", json!({ "input": 600, "wait_s": 0 }));
        assert_eq!(agent.ok("status", json!({ "run": napping["id"], "wait_s": 0 }))["status"], "running");
        assert_eq!(agent.ok("cancel", json!({ "run": napping["id"] }))["status"], "cancelled");

        assert_eq!(agent.ok("test_workbench__chatter", json!({}))["result"], "");
        assert_eq!(agent.seen()["errors"], json!([]));
    }
}

#[test]
fn what_is_not_for_agents_stays_out_of_reach() {
    let (sandbox, served) = with_workbench(json!({}));
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    assert_eq!(agent.tool("test_workbench__private"), None);
    assert!(agent.request("callTool", json!({ "name": "test_workbench__private" }))["error"].is_object());
    let private = served.run(&served.instance(), "private", json!({}));
    assert!(agent.refused("status", json!({ "run": private["id"] })).contains("forbidden"));

    // All that a model is given, and then either seal alone, opens nothing.
    let opened = agent.call("test_workbench__open", json!({}));
    let view = &opened["_meta"]["opkit/view"];
    let for_model = format!("{}{}", opened["content"], opened["structuredContent"]);
    assert!(!for_model.contains(&text(&view["instance_seal"])) && !for_model.contains(&served.token));
    let uri = agent.tool("test_workbench__open").unwrap()["_meta"]["ui"]["resourceUri"].clone();
    let html = text(&agent.result("readResource", json!({ "uri": uri }))["contents"][0]["text"]);
    let page = html.split("connectToMcpHost(").last().unwrap().split(");").next().unwrap();
    let mut call: Value = serde_json::from_str(page).unwrap();
    call.as_object_mut().unwrap().extend(view.as_object().unwrap().clone());
    (call["method"], call["args"]) = (json!("run"), json!(["private", {}, "key"]));
    for forged in ["page_seal", "instance_seal", "instance", "digest", "id"] {
        let mut call = call.clone();
        call[forged] = "0".repeat(64).into();
        assert!(agent.refused("view_call", call).contains("forbidden"), "{forged}");
    }
    assert_eq!(agent.ok("view_call", call)["value"]["operation"], "private");
    for tool in agent.tools() {
        let audience = if tool["name"] == "view_call" { "app" } else { "model" };
        assert_eq!(tool["_meta"]["ui"]["visibility"], json!([audience]));
    }
}

#[test]
fn the_tool_list_follows_the_catalog() {
    let input = json!({ "$ref": "#/$defs/n", "$defs": { "n": { "type": "integer" } } });
    let (sandbox, served) = with_workbench(json!({}));
    let agents = [LEGACY, MODERN].map(|era| Agent::connect(&sandbox, era, &[]));
    let uri = || agents[1].tool("test_workbench__open").unwrap()["_meta"]["ui"]["resourceUri"].clone();
    let first_uri = uri();
    let announced = |change: &dyn Fn()| {
        let before = agents.each_ref().map(|agent| agent.seen()["toolChanges"].clone());
        change();
        for (agent, before) in agents.iter().zip(before) {
            wait_for("a notice of changed tools", || (agent.seen()["toolChanges"] != before).then_some(()));
        }
    };

    write_workbench(
        &sandbox,
        "app",
        json!({ "version": "2", "operations": { "double": { "agent": true, "input": input } } }),
    );
    announced(&|| drop(served.register(&sandbox, "app").ok()));
    for agent in &agents {
        let schema = &agent.tool("test_workbench__double").unwrap()["inputSchema"];
        assert_eq!(
            (&schema["properties"]["input"], &schema["required"]),
            (&json!({ "type": "integer" }), &json!(["input"]))
        );
        assert_eq!(agent.tool("test_workbench__echo"), None);
        let tools = agent.tools();
        assert!(
            tools.iter().all(|tool| tool["inputSchema"]["type"] == "object")
                && !json!(tools).to_string().contains("$ref")
        );
    }
    assert_ne!(uri(), first_uri);
    assert_eq!(agents[1].result("listResources", json!({}))["resources"][0]["uri"], uri());
    agents[1].result("readResource", json!({ "uri": first_uri }));
    assert!(
        agents[1].request("readResource", json!({ "uri": "ui://opkit/test.workbench/...html" }))["error"]
            .is_object()
    );

    announced(&|| assert_eq!(agents[0].ok("rollback", json!({ "id": WORKBENCH }))["version"], "1.0.0"));
    assert_eq!(uri(), first_uri);
    announced(&|| drop(sandbox.opkit(&["disable", WORKBENCH]).succeeded()));
    assert!(agents.iter().all(|agent| agent.tool("test_workbench__open").is_none()));
}

#[test]
fn an_app_that_an_agent_wrote_gets_only_folders_that_the_person_chose() {
    let sandbox = Sandbox::new();
    sandbox.write("private/a", "").write("opened/a", "").write("shared/one/a", "");
    write_workbench(&sandbox, "drafts/app", json!({ "scope": "project" }));
    let served = Served::start(&sandbox);
    served.register(&sandbox, "drafts/app").ok();
    let agent = Agent::connect(&sandbox, LEGACY, &["--projects", "shared"]);
    let append = |project: &str| {
        agent.call("test_workbench__append", json!({ "input": project, "project": sandbox.path(project) }))
    };

    assert!(agent.refused("state", json!({ "id": WORKBENCH })).contains("project-required"));
    for project in ["private", "opened", "shared/../private"] {
        assert!(text_of(&append(project)).contains("has not given"), "{project}");
    }
    served.open(WORKBENCH, Some(&sandbox.path("opened"))).ok();
    for project in ["opened", "shared/one"] {
        append(project);
        let state = agent
            .ok("state", json!({ "id": WORKBENCH, "project": sandbox.path(project), "pointer": "/items" }));
        assert_eq!(state["value"], json!([project]));
    }
}

#[test]
fn closing_the_client_cancels_no_run_and_leaves_no_process() {
    let (sandbox, served) = with_workbench(json!({}));
    drop(served);
    let agent = Agent::connect(&sandbox, MODERN, &[]);
    let asking = agent.ok("test_workbench__ask", json!({}));
    agent.ok("create", json!({ "draft": "notes" }));
    let verifying = json!({ "name": "verify", "arguments": { "draft": "notes", "wait_s": 1 } });
    wait_for("a case to be played", || {
        text_of(&agent.result("callTool", verifying.clone())).contains("played").then_some(())
    });
    let server = agent.seen()["pid"].clone();
    let helpers = children_of(&server)
        .into_iter()
        .filter(|(_, command)| command.contains("--preview") || command.contains("--headless"))
        .collect::<Vec<_>>();
    assert!(helpers.iter().any(|(_, command)| command.contains("--preview")), "{helpers:?}");

    agent.result("close", json!({}));
    wait_for("the server and its helpers to end", || {
        (!is_alive(&server) && !helpers.iter().any(|(pid, _)| is_alive(pid))).then_some(())
    });
    let answered =
        sandbox.opkit(&["answer", &text(&asking["id"]), "7", "--wait", "--json"]).succeeded().json();
    assert_eq!(answered["run"]["result"], json!(["first", 7]));
    sandbox.opkit(&["stop"]).succeeded();
    wait_for("every process to end", || processes_of(&sandbox).is_empty().then_some(()));
}

/// Each with its command line.
fn children_of(parent: &Value) -> Vec<(Value, String)> {
    let describe = |process: std::fs::DirEntry| {
        let status = std::fs::read_to_string(process.path().join("status")).ok()?;
        let pid: u32 = process
            .file_name()
            .to_str()?
            .parse()
            .ok()
            .filter(|_| status.contains(&format!("PPid:\t{parent}\n")))?;
        Some((pid.into(), std::fs::read_to_string(process.path().join("cmdline")).ok()?))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

#[test]
fn a_restarted_client_gets_its_new_settings() {
    let sandbox = Sandbox::new();
    let host = || std::fs::read_to_string(sandbox.home().join("host.json")).unwrap();
    let connect_with = |config: &str| {
        std::fs::create_dir_all(sandbox.home()).unwrap();
        std::fs::write(sandbox.home().join("config.toml"), config).unwrap();
        Agent::connect(&sandbox, LEGACY, &[]).tools();
        host()
    };
    let first = connect_with("[host]\nidle_s = 60");
    let same = connect_with("[host]\nidle_s = 60");
    let other = connect_with("[host]\nidle_s = 60\n[model]\nname = 'local/any'");
    sandbox.opkit(&["stop"]).succeeded();
    assert!(first == same && first != other, "{first}\n{same}\n{other}");
}

#[test]
fn a_slip_in_an_id_or_pointer_is_put_right() {
    let (sandbox, _served) = with_workbench(json!({}));
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    assert!(agent.refused("state", json!({ "id": "workbench" })).contains("Did you mean `test.workbench`?"));
    assert!(agent.refused("state", json!({ "id": WORKBENCH, "pointer": "/a" })).contains("nothing yet"));
}

#[test]
fn a_message_past_a_limit_is_answered_and_the_next_one_is_served() {
    let (sandbox, _served) = with_workbench(json!({}));
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    let echo = |input| json!({ "name": "test_workbench__echo", "arguments": { "input": input } });
    let deep = (0..126).fold(json!(0), |inner, _| json!([inner]));
    for (input, limit) in [(json!("x".repeat(17 << 20)), "15 MiB"), (deep, "127")] {
        let refusal = agent.request("callTool", echo(input))["error"].to_string();
        assert!(refusal.contains(limit), "{refusal}");
    }
    assert_eq!(agent.ok("test_workbench__echo", json!({ "input": 1 }))["result"], 1);
}

#[test]
fn a_remedy_names_a_tool_or_says_to_ask_the_user() {
    let (sandbox, _served) = with_workbench(json!({}));
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    let unknown = agent.refused("state", json!({ "id": "absent" }));
    assert!(unknown.ends_with("`list` shows what is; `register` adds one."), "{unknown}");
    sandbox.opkit(&["disable", WORKBENCH]).succeeded();
    let disabled = agent.refused("state", json!({ "id": WORKBENCH }));
    assert!(disabled.contains("opkit enable") && disabled.ends_with("ask them."), "{disabled}");
}
