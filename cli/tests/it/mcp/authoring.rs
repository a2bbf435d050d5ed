use serde_json::{Value, json};

use super::{Agent, LEGACY, MODERN, Person, text_of};
use crate::hosted::support::text;
use crate::support::Sandbox;

const PAGE: &str = r#"<!doctype html><title>Tally</title>
<form><label>Item <input name="item"></label><button>Add</button></form>
<p data-alert></p><ul></ul>
<script type="module" src="./main.ts"></script>
"#;

const SCRIPT: &str = r#"import { createStore, find, formAction, h, run } from "@opkit/sdk";
const store = createStore({ items: [] as string[] });
store.subscribe(({ items }) => find("ul").replaceChildren(...items.map((item) => h("li", {}, item))));
find("form").onsubmit = formAction(({ item }) => run("add", { item }), { clear: true });
"#;

/// It forgets to give the changed state back.
const BACKEND: &str = r#"def add(input, context):
    context.update(lambda state: {"items": [*state["items"], input["item"]]})
    return 0.5

operations = {"add": add}
"#;

fn tally_files() -> Value {
    let manifest = json!({
        "id": "local.tally", "title": "Tally", "version": "1", "capabilities": ["storage.app"],
        "ui": { "source": "web", "root": "web/dist" },
        "backend": { "kind": "python", "entry": "backend:operations" },
        "operations": { "add": { "agent": true, "input": { "properties": { "item": { "type": "string" } }, "required": ["item"], "type": "object" } } },
    });
    let scenario = json!({ "steps": [{ "fill": "Item", "with": "Lemons" }, { "click": "Add" }, { "expect": "Lemons", "in": { "role": "list" } }] });
    json!({
        "application.json": manifest.to_string(), "scenarios/add.json": format!("{scenario:#}"),
        "web/index.html": PAGE, "web/main.ts": SCRIPT, "backend.py": BACKEND,
    })
}

fn edit(draft: &Value, changes: Value) -> Value {
    json!({ "draft": "tally", "base": draft["revision"], "changes": changes })
}

#[test]
fn an_agent_creates_mends_registers_and_uses_an_app() {
    let sandbox = Sandbox::new();
    let agent = Agent::connect(&sandbox, MODERN, &[]);
    let tally = || json!({ "draft": "tally" });
    let draft = agent.ok("create", json!({ "draft": "tally", "files": tally_files() }));
    agent.ok("check", tally());

    let failure = agent.call("verify", tally());
    let finding = text_of(&failure);
    assert_eq!(
        (&failure["isError"], &failure["content"][1]["mimeType"]),
        (&json!(true), &json!("image/png"))
    );
    assert!(finding.len() < 5000 && finding.contains("KeyError") && finding.contains("\nfix: "), "{finding}");
    assert!(failure["structuredContent"]["diagnostics"][0]["line"].is_u64(), "{failure:#}");
    agent.refused("register", tally());
    assert_eq!(agent.ok("list", json!({}))["applications"], json!([]));
    assert!(text(&agent.ok("read", tally())["verdict"]).contains("KeyError"));

    let mend =
        json!([{ "path": "backend.py", "old": "state[\"items\"]", "new": "state.get(\"items\", [])" }]);
    let draft = agent.ok("edit", edit(&draft, mend));
    let polled =
        agent.result("callTool", json!({ "name": "verify", "arguments": { "draft": "tally", "wait_s": 0 } }));
    assert_eq!(polled["structuredContent"]["status"], "running");
    agent.ok("verify", tally());
    assert!(agent.seen()["progress"].to_string().contains("played"));
    let picture =
        agent.call("screenshot", json!({ "draft": "tally", "scenario": "add", "dark": true, "width": 390 }));
    assert!(
        text_of(&picture).contains("Lemons") && picture["content"][1]["type"] == "image",
        "{}",
        text_of(&picture)
    );
    let registered = agent.ok("register", tally());

    let add = || agent.ok("local_tally__add", json!({ "input": { "item": "Figs" }, "request_key": "once" }));
    let (first, second) = (add(), add());
    assert_eq!(
        (&first["status"], &first["result"], &first["id"]),
        (&json!("completed"), &json!(0.5), &second["id"])
    );

    let person = Person::new();
    let page = person.opens(&text(&agent.ok("open", json!({ "id": "local.tally" }))["url"]));
    person.does(page.fill("Item", "Limes"));
    person.does(page.click("Add"));
    person.does(page.frame_with("document.querySelectorAll('li').length === 2"));
    assert_eq!(
        agent.ok("state", json!({ "id": "local.tally" }))["value"],
        json!({ "items": ["Figs", "Limes"] })
    );
    agent.ok("local_tally__add", json!({ "input": { "item": "Dates" } }));
    person.does(page.wait_for_text("Dates"));

    agent.ok("edit", edit(&draft, json!([{ "path": "web/main.ts", "text": "throw new Error('no');" }])));
    assert!(agent.refused("register", tally()).contains("web/main.ts:1"));
    let listed = agent.ok("list", json!({}))["applications"].clone();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["digest"]), (1, &registered["digest"]));
    assert_eq!(agent.seen()["errors"], json!([]));
}

#[test]
fn edits_are_whole_and_start_from_the_latest_revision() {
    let sandbox = Sandbox::new();
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    let draft = agent.ok(
        "create",
        json!({ "draft": "tally", "template": "calculator", "files": { "a.txt": "one\r\ntwo\r\ntwo\r\n" } }),
    );
    assert!(agent.refused("create", json!({ "draft": "tally" })).contains("draft/exists"));
    let write = json!({ "path": "b.txt", "text": "b" });
    for (change, code) in [
        (json!({ "path": "a.txt", "old": "two", "new": "" }), "more than once"),
        (json!({ "path": "a.txt", "old": "three", "new": "" }), "does not occur"),
        (json!({ "path": "a.txt", "text": "", "delete": true }), "exactly one"),
        (json!({ "path": "c.txt", "delete": true }), "no file"),
        (json!({ "path": "web", "text": "" }), "cannot write"),
        (json!({ "path": "application.json", "delete": true }), "needs its application.json"),
    ] {
        let refusal = agent.refused("edit", edit(&draft, json!([write, change])));
        assert!(refusal.contains(code) && !sandbox.path("drafts/tally/b.txt").exists(), "{refusal}");
    }

    agent.ok("check", json!({ "draft": "tally" }));
    let changes = json!([write, { "path": "a.txt", "old": "one\ntwo", "new": "é\nü" }, { "path": "AGENTS.md", "delete": true }]);
    let edited = agent.ok("edit", edit(&draft, changes));
    assert_eq!(
        agent.ok("read", json!({ "draft": "tally", "paths": ["./a.txt"] }))["files"]["a.txt"]["text"],
        "é\r\nü\r\ntwo\r\n"
    );
    assert!(!sandbox.path("drafts/tally/AGENTS.md").exists());

    sandbox.write("drafts/tally/a.txt", "the person's own edit");
    assert!(
        agent
            .refused("edit", edit(&edited, json!([{ "path": "a.txt", "text": "" }])))
            .contains("draft/stale")
    );
    assert_eq!(sandbox.read("drafts/tally/a.txt"), "the person's own edit");
}

#[test]
fn no_path_leaves_the_drafts() {
    let sandbox = Sandbox::new();
    sandbox
        .write("private/application.json", "{}")
        .write("private/canary.txt", "canary")
        .write("drafts/notes.d/canary.txt", "canary");
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    let draft = agent.ok("create", json!({ "draft": "tally", "files": tally_files() }));
    for link in ["drafts/tally/link", "drafts/linked"] {
        std::os::unix::fs::symlink(sandbox.path("private"), sandbox.path(link)).unwrap();
    }
    for name in ["../private", "linked", "notes.d", ".", ""] {
        agent.refused("read", json!({ "draft": name, "paths": ["canary.txt"] }));
        agent.refused("create", json!({ "draft": name }));
    }
    let absolute = sandbox.path("private/canary.txt").display().to_string();
    let outside = ["../../private/canary.txt", "..\\..\\private\\canary.txt", &absolute, "link/canary.txt"];
    for path in
        outside.into_iter().chain([".npmrc", "node_modules/.bin/tsc", "package-lock.json", "web/dist/a.js"])
    {
        assert!(
            agent
                .refused("read", json!({ "draft": "tally", "paths": [path] }))
                .contains("draft/invalid-path")
        );
        assert!(
            agent
                .refused("edit", edit(&draft, json!([{ "path": path, "text": "" }])))
                .contains("draft/invalid-path")
        );
    }
    std::fs::remove_file(sandbox.path("drafts/tally/link")).unwrap();
    let import = "import text from '../../../private/canary.txt?raw'; document.body.append(text);";
    agent.ok("edit", edit(&draft, json!([{ "path": "web/main.ts", "text": import }])));
    for tool in ["check", "screenshot", "register"] {
        assert!(agent.refused(tool, json!({ "draft": "tally" })).contains("web/main.ts:1"), "{tool}");
    }
    assert_eq!(
        sandbox.read("private/canary.txt") + &sandbox.read("drafts/notes.d/canary.txt"),
        "canarycanary"
    );
}

#[test]
fn no_tool_waives_trusts_grants_or_purges() {
    let sandbox = Sandbox::new();
    let agent = Agent::connect(&sandbox, MODERN, &[]);
    let tools = agent.tools();
    let signature = |tool: &Value| {
        let arguments =
            tool["inputSchema"]["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        format!("{}({})\n", text(&tool["name"]), arguments.join(", "))
    };
    insta::assert_snapshot!(tools.iter().map(signature).collect::<String>());
    assert!(
        agent.refused("register", json!({ "draft": "a", "allow": ["*"] })).contains("unknown field `allow`")
    );
    assert_eq!(agent.request("callTool", json!({ "name": "uninstall" }))["error"]["code"], -32602);
}

#[test]
fn findings_stay_short_however_many_there_are() {
    let sandbox = Sandbox::new();
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    let mut files = tally_files();
    files["web/main.ts"] =
        (0..300).map(|n| format!("window.openprogramApp.run('missing_{n}');\n")).collect::<String>().into();
    agent.ok("create", json!({ "draft": "tally", "files": files }));
    let findings = agent.refused("verify", json!({ "draft": "tally" }));
    assert!(
        findings.len() < 5000 && findings.contains("missing_0") && findings.contains("more findings"),
        "{findings}"
    );
}

#[test]
fn the_guide_has_one_source() {
    let sandbox = Sandbox::new();
    sandbox.opkit(&["new", "app"]).succeeded();
    let manual = sandbox.opkit(&["guide"]).succeeded().stdout;
    assert!(sandbox.read("app/AGENTS.md").starts_with(&manual));
    assert!(text_of(&Agent::connect(&sandbox, LEGACY, &[]).call("guide", json!({}))).contains(&manual));
}

#[test]
fn a_draft_from_files_gets_a_look_and_is_led_to_a_manifest() {
    let sandbox = Sandbox::new();
    let agent = Agent::connect(&sandbox, LEGACY, &[]);
    let files = json!({
        "application.json": r#"{"id": "a", "title": "A", "version": "1", "icon": "cards"}"#,
        "site/index.html": r#"<!doctype html><title>A</title><link rel="stylesheet" href="base.css">"#,
        "scenarios/a.json": "{\"steps\": [\n  {\n    \"fill\": \"Name\"\n  }\n]}",
        "DESIGN.md": "Mine.",
    });
    let draft = agent.ok("create", json!({ "draft": "tally", "files": files, "design": "ledger-grid" }));
    assert_eq!(sandbox.read("drafts/tally/DESIGN.md"), "Mine.");
    sandbox.opkit(&["new", "app", "--design", "ledger-grid"]).succeeded();
    assert_eq!(sandbox.read("drafts/tally/site/tokens.css"), sandbox.read("app/web/tokens.css"));

    let ui = r#""ui": {"source": "site", "root": "site/dist"}"#;
    let findings = agent.refused("check", json!({ "draft": "tally" }));
    for part in [ui, "`wallet-cards`", r#"line: { "fill": "Name" }"#] {
        assert!(findings.contains(part), "{findings}");
    }
    let changes = json!([
        { "path": "application.json", "old": "{", "new": format!("{{{ui},") },
        { "path": "scenarios/a.json", "delete": true },
    ]);
    agent.ok("edit", edit(&draft, changes));
    agent.ok("check", json!({ "draft": "tally" }));
}
