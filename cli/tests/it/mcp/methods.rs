use serde_json::json;

use super::{Agent, MODERN, text_of};
use crate::methods::{EXAMPLE, install, install_example};
use crate::support::Sandbox;

#[test]
fn an_agent_finds_selects_and_runs_a_method_with_what_the_person_allows() {
    let sandbox = Sandbox::new();
    sandbox.write("project/a.txt", "Tea");
    install_example(&sandbox);
    let program =
        "(fn cat (visibility exported) (description \"Reads.\") (params (name String)) (returns Json)
        (effects (tool read)) (body (call read (path name)))) (eval (requires (tools read)) 0.5)";
    install(&sandbox, "cat", "read", program);
    let agent = Agent::connect(&sandbox, MODERN, &[]);

    let listed = text_of(&agent.call("method_list", json!({})));
    assert!(
        matches!(listed.lines().collect::<Vec<_>>()[..], [_, second] if second.starts_with(EXAMPLE)),
        "{listed}"
    );
    assert!(!listed.contains("A good README"));
    let selected = agent.call("method_select", json!({"method": EXAMPLE}));
    for part in [
        "Quote the words",
        "A good README",
        "(params (path String))",
        "(record Review",
        "read is not allowed",
    ] {
        assert!(text_of(&selected).contains(part), "{part}: {selected}");
    }
    assert!(
        !selected.to_string().contains("at most five findings")
            && !selected.to_string().contains("(call read")
    );

    assert_eq!(agent.ok("method_run", json!({"method": "cat@1"}))["result"], 0.5);
    let mut request = json!({"method": "cat@1", "function": "cat", "input": {"name": "a.txt"}});
    assert!(agent.refused("method_run", request.clone()).contains("opkit method allow cat@1 read"));
    sandbox.opkit(&["method", "allow", "cat@1", "read", "--project", "project"]).succeeded();
    let run = agent.ok("method_run", request.clone());
    assert_eq!(agent.ok("status", json!({"run": run["id"]}))["result"], "Tea");
    request["allow_tools"] = json!(["read"]);
    assert!(agent.refused("method_run", request).contains("unknown field"));
}
