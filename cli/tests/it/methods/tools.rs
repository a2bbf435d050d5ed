use opkit_test_harness::peers::{PeerAnswer, PeerRequest};
use opkit_test_harness::provider::Answer;
use reqwest::Method;
use serde_json::{Value, json};

use super::{EXAMPLE, install, install_example, method, start};
use crate::hosted::support::{Served, is_alive, run_path, text};
use crate::support::{Sandbox, wait_for};
use crate::surfaces::{Surface, TOOL, contents, words};

#[test]
fn declaring_a_tool_grants_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("README.md", "Hello");
    install_example(&sandbox);
    insta::assert_snapshot!("not_allowed", method(&sandbox, &["run", EXAMPLE, "--allow-tool", "raed"]));
    install(&sandbox, "sly", "read", "(eval (fallback (call read (path \"README.md\")) \"caught\"))");
    assert!(method(&sandbox, &["run", "sly"]).stderr.contains("authority failure"));
    assert_eq!(method(&sandbox, &["run", "sly", "--allow-tool", "read"]).stdout, "Hello\n");
}

#[test]
fn only_a_person_allows_and_only_within_a_project() {
    let sandbox = Sandbox::new();
    sandbox.write("open/inner/a.txt", "open").write("open-not/a.txt", "secret");
    let host = Served::start(&sandbox);
    install(&sandbox, "cat", "read", "(eval (call read (path \"a.txt\")))");
    let agent = host.as_agent();
    let run_in = |project: &str| {
        agent.settled(&agent.post("/api/methods/cat/runs", json!({"project": sandbox.path(project)})).ok())
    };

    let request =
        json!({"project": sandbox.path("open-not"), "allow_tools": ["read"], "request_key": "mine"});
    agent.post("/api/methods/cat/runs", request.clone()).refused(403, "forbidden");
    let allowance = json!({"tools": ["read"], "project": sandbox.path("open"), "allowed": true});
    agent.send(Method::PUT, "/api/methods/cat/allowances", allowance).refused(403, "forbidden");
    agent.send(Method::DELETE, "/api/methods/cat", "").refused(403, "forbidden");
    agent.post("/api/methods", json!({"files": []})).refused(403, "forbidden");
    let persons = host.settled(&host.post("/api/methods/cat/runs", request).ok());
    assert_eq!(persons["result"], "secret");
    agent.get(&run_path(&persons)).refused(403, "forbidden");
    assert_eq!(agent.get("/api/methods/cat?runs=10").ok()["runs"], json!([]));
    assert_eq!(run_in("open/inner")["status"], "failed");

    method(&sandbox, &["allow", "cat", "read", "--project", "open"]).succeeded();
    assert_eq!(run_in("open/inner")["result"], "open");
    assert!(text(&run_in("open/../open-not")["error"]).contains("is not allowed in"));
    assert_eq!(method(&sandbox, &["allow", "cat", "search"]).status, 1);

    method(&sandbox, &["uninstall", "cat"]).succeeded();
    install(&sandbox, "cat", "read", "(eval (call read (path \"a.txt\")))");
    assert_eq!(run_in("open/inner")["status"], "failed");
}

#[test]
fn the_project_tools_stay_within_the_project() {
    let sandbox = Sandbox::new();
    let host = Served::start(&sandbox);
    sandbox
        .write("p/a.md", "\u{feff}one\r\nTwo é\r\nthree")
        .write("p/src/b.rs", "two\n")
        .write("p/src/big.txt", "x\n".repeat(600_000));
    sandbox
        .write("p/.gitignore", "built\n")
        .write("p/built/c.md", "two")
        .write("p/d.bin", b"two\0\xff")
        .write("outside.md", "two");
    std::os::unix::fs::symlink(sandbox.path("outside.md"), sandbox.path("p/link.md")).unwrap();
    let mut count = 0;
    let mut outcome = |project: &str, call: &str| {
        count += 1;
        install(&sandbox, &format!("m{count}"), "", &format!("(eval (call {call}))"));
        let request = json!({"project": sandbox.path(project), "allow_tools": ["read", "list", "search"]});
        let mut run = host.settled(&host.post(&format!("/api/methods/m{count}/runs"), request).ok());
        if run["error"].is_null() { run["result"].take() } else { run["error"].take() }
    };
    let found = |path, line, text| json!({"path": path, "line": line, "text": text});
    for (call, expected) in [
        (r#"read (path "src/../a.md")"#, json!("one\r\nTwo é\r\nthree")),
        (r#"read (path "a.md") (start_line 2) (end_line 2)"#, json!("Two é\r\n")),
        (r#"read (path "src/big.txt") (start_line 600000)"#, json!("x\n")),
        ("list", json!(["a.md", "d.bin", "src/b.rs", "src/big.txt"])),
        (r#"list (glob "*.rs")"#, json!(["src/b.rs"])),
        (r#"list (path "src") (max_results 1)"#, json!(["src/b.rs"])),
        (r#"search (query "two")"#, json!([found("src/b.rs", 1, "two")])),
        (r#"search (query "^two.*É$") (regex true) (ignore_case true)"#, json!([found("a.md", 2, "Two é")])),
    ] {
        assert_eq!(outcome("p", call), expected, "{call}");
    }
    for (project, call, problem) in [
        ("p", r#"read (path "../outside.md")"#, "outside the project"),
        ("p", &format!("read (path {:?})", sandbox.path("outside.md")), "outside the project"),
        ("p", r#"read (path "link.md")"#, "outside the project"),
        ("p", r#"list (path "..")"#, "outside the project"),
        ("p", r#"read (path "d.bin")"#, "not UTF-8"),
        ("p", r#"read (path "src")"#, "not a file"),
        ("p", r#"read (path "src/big.txt")"#, "start_line"),
        ("p", r#"search (query "x")"#, "max_results"),
        ("..", r#"read (path "home/format")"#, "outside the project"),
    ] {
        let error = text(&outcome(project, call));
        assert!(error.starts_with("tool failure") && error.contains(problem), "{call}: {error}");
    }
    assert!(!outcome("..", "list").to_string().contains("home/"));
}

#[test]
fn the_model_gets_the_tools_that_are_declared_and_allowed_until_they_are_revoked() {
    let mut surface = Surface::new();
    surface.sandbox.write("first/README.md", "Tea");
    let tools = "read search exec context_tx";
    install(&surface.sandbox, "look", tools, &format!("(infer (requires (tools {tools})) \"Look around.\")"));
    method(&surface.sandbox, &["allow", "look", "read", "--project", "first"]).succeeded();
    let run = start(&surface.sandbox, "look --project first --allow-tool list,exec");
    let first = surface.model_call();
    assert_eq!(first.tools, ["read"]);
    let read = |path| ("read".to_owned(), json!({"path": path}));
    first.answer(Answer::ToolCalls(vec![read("README.md"), read("gone.md"), ("list".into(), json!({}))]));
    let second = surface.model_call();
    let results = contents(&second.body["messages"].as_array().unwrap()[3..]).join("|");
    assert!(
        results.starts_with("Tea|Error: cannot read") && results.ends_with("no tool `list`"),
        "{results}"
    );
    method(&surface.sandbox, &["revoke", "look", "read"]).succeeded();
    second.answer(Answer::ToolCalls(vec![read("README.md")]));
    assert!(text(&surface.host.settled(&run)["error"]).starts_with("authority failure"));
}

#[test]
fn an_mcp_tool_is_called_once_allowed() {
    let mut surface = Surface::new();
    let program = format!(
        "(eval (seq (bind a (call {TOOL} (from 0.5))) (bind b (fallback (call {TOOL}) (infer \"Guess.\"))) (list a b)))"
    );
    install(&surface.sandbox, "events", TOOL, &program);
    assert_eq!(surface.host.settled(&start(&surface.sandbox, "events"))["status"], "failed");
    assert!(surface.peer_calls.is_empty());
    let run = start(&surface.sandbox, &format!("events --allow-tool {TOOL}"));
    let call = surface.peer_call();
    assert_eq!(call.request, PeerRequest::Tool { name: TOOL.into(), arguments: json!({"from": 0.5}) });
    call.answer(PeerAnswer::Value(json!({"free": 1.5})));
    surface.peer_call().answer(PeerAnswer::Fail);
    surface.reply(words("Perhaps"));
    assert_eq!(surface.host.settled(&run)["result"], json!([{"free": 1.5}, "Perhaps"]));
}

#[test]
fn an_app_s_agent_operations_are_tools() {
    let Surface { host, view, sandbox, .. } = &Surface::new();
    let begin = |id: &str, body: &str| {
        install(sandbox, id, "", &format!("(eval {})", body.replace('@', "test_workbench__")));
        let tools =
            ["append", "double", "ask", "linger", "private"].map(|name| format!("test_workbench__{name}"));
        start(sandbox, &format!("{id} --project first --allow-tool {}", tools.join(",")))
    };
    let items = || host.state(&view.instance)["value"]["items"].take();
    assert_eq!(
        host.settled(&begin("both", "(seq (call @append (n 1)) (call @double (input 4)))"))["result"],
        8
    );
    assert_eq!(items(), json!([{"n": 1}]));

    let misused =
        host.settled(&begin("misused", "(seq (call @append (n 2)) (call @double (input \"four\")))"));
    assert!(text(&misused["error"]).contains("expected Int, found String"), "{misused}");
    assert_eq!(items(), json!([{"n": 1}]));
    assert!(text(&host.settled(&begin("private", "(call @private)"))["error"]).contains("has no tool"));

    let asking = host.settled(&begin("asks", "(call @ask)"));
    assert_eq!(asking["question"]["question"], "How many?");
    assert_eq!(host.settled(&host.answer(&asking, json!(3)).ok())["result"], json!(["first", 3]));

    let newest =
        || host.get(&format!("/api/application-instances/{}/runs", view.instance)).ok()["runs"][0].take();
    let run = host.settled(&begin("lingers", "(seq (call @ask) (call @linger))"));
    host.answer(&newest(), json!(1)).ok();
    let processes: Value =
        wait_for("the operation's processes", || Some(newest()["progress"].take()).filter(Value::is_array));
    assert_eq!(host.get(&run_path(&run)).ok()["question"], Value::Null);
    host.post(&format!("{}/cancel", run_path(&run)), json!({})).ok();
    assert!(newest()["status"] == "cancelled" && !is_alive(&processes[0]));
}
