//! Each template under the official `AppBridge`, with the specification's default policy.

use opkit_test_harness::browser::Page;
use serde_json::json;

use super::{Agent, LEGACY, Person};
use crate::hosted::support::Served;
use crate::support::{Sandbox, repository, wait_for};

struct Chat {
    person: Person,
    agent: Agent,
    served: Served,
    sandbox: Sandbox,
}

impl Chat {
    fn with(templates: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("project/papers/tides.md", "Tides follow the moon.");
        std::os::unix::fs::symlink(repository().join("node_modules"), sandbox.path("node_modules")).unwrap();
        let served = Served::start(&sandbox);
        for template in templates {
            sandbox.opkit(&["new", template, "--template", template]).succeeded();
            sandbox.opkit(&["build", template]).succeeded();
            served.register(&sandbox, template).ok();
        }
        Self { person: Person::new(), agent: Agent::connect(&sandbox, LEGACY, &[]), served, sandbox }
    }

    fn show(&self, template: &str) -> Page {
        let arguments = json!({ "project": self.sandbox.path("project") }).to_string();
        let query = [("tool", format!("local_{template}__open")), ("arguments", arguments)];
        self.person.opens(reqwest::Url::parse_with_params(&self.agent.origin, query).unwrap().as_str())
    }

    /// A blocked request is an error in the console.
    #[track_caller]
    fn assert_clean(&self, page: &Page) {
        assert_eq!(page.errors(), Vec::<String>::new());
        assert_eq!(self.agent.seen()["strayRequests"], json!([]));
    }

    fn stored(&self, template: &str) -> String {
        self.agent.ok("state", json!({ "id": format!("local.{template}") }))["value"].to_string()
    }
}

#[test]
fn a_view_shares_the_data_and_follows_the_client() {
    let mut chat = Chat::with(&["notes"]);
    let page = chat.show("notes");
    let person = &chat.person;
    person.does(page.fill("New note", "From the chat"));
    person.does(page.click("Add"));
    let frame = person.does(page.wait_for("Delete From the chat"));
    assert!(chat.stored("notes").contains("From the chat"));

    let height = person.does(page.wait_until("chat.height"));
    chat.agent.ok("local_notes__add_note", json!({ "input": { "text": "From the agent" } }));
    person.does(page.wait_for_text("From the agent"));
    person.does(page.wait_until(&format!("chat.height > {height}")));

    person.does(page.frame_with("document.documentElement.matches('[data-theme-mode=dark][lang=en-GB]')"));
    person.does(page.evaluate("chat.bridge.setHostContext({ theme: 'light' })"));
    person.does(
        page.frame_with(
            "document.documentElement.matches('[data-theme-mode=light][data-display-mode=inline]')",
        ),
    );
    person.does(page.click("Full screen"));
    person.does(page.frame_with("document.documentElement.matches('[data-display-mode=fullscreen]')"));
    let stale_save = "openprogramApp.save({}, 0).catch((error) => error.code)";
    assert_eq!(person.does(page.evaluate_in(&frame, stale_save)), "conflict");

    chat.served.kill();
    chat.agent.ok("local_notes__add_note", json!({ "input": { "text": "After a crash" } }));
    chat.person.does(page.wait_for_text("After a crash"));
    chat.assert_clean(&page);
}

#[test]
fn every_template_works_in_a_chat() {
    let chat = Chat::with(&["calculator", "paper-reader", "file-analysis", "react"]);
    let person = &chat.person;

    let page = chat.show("calculator");
    person.does(page.fill("Expression", "6 * 7"));
    person.does(page.click("Equals"));
    person.does(page.wait_for_text("= 42"));
    chat.assert_clean(&page);

    let page = chat.show("paper-reader");
    person.does(page.click("papers/tides.md"));
    person.does(page.wait_for_text("Tides follow the moon"));
    person.does(page.click("Summarize"));
    person.does(page.click("A newcomer"));
    person.does(page.wait_for_text("no model is configured"));
    chat.assert_clean(&page);

    let page = chat.show("file-analysis");
    person.does(page.click("Analyze files"));
    person.does(page.wait_for_text("Analyzed 1 file"));
    person.does(page.click("Export all as CSV"));
    let download = person.does(page.wait_until("chat.downloads[0]?.join(' ')")).to_string();
    assert!(download.contains("file-analysis.csv") && download.contains("papers/tides.md,1,4"), "{download}");
    chat.assert_clean(&page);

    let page = chat.show("react");
    person.does(page.fill("New task", "Renew the passport"));
    person.does(page.click("Add"));
    person.does(page.wait_for("Plan Renew the passport"));
    assert!(chat.stored("react").contains("Renew the passport"));
    chat.assert_clean(&page);
}

#[test]
fn an_agent_reads_what_the_user_selected_in_a_task_surface() {
    let chat = Chat::with(&["task-surface"]);
    let page = chat.show("task-surface");
    chat.person.does(page.click("express"));
    let selection = json!({ "id": "local.task-surface" });
    wait_for("the selection", || {
        (chat.agent.ok("state", selection.clone())["value"]["selected"] == "express").then_some(())
    });
    chat.assert_clean(&page);
}
