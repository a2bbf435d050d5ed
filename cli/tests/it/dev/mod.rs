//! `opkit dev`, with real edits and a real browser.

mod features;
mod hot;
mod problems;
mod watching;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use opkit_test_harness::browser::{Browser, Page};
use serde_json::{Value, json};

use crate::support::Sandbox;

/// A running `opkit dev app --json`.
pub struct Dev {
    process: Child,
    events: Receiver<Value>,
    pub ready: Value,
}

impl Dev {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, &["dev", "app", "--json", "--no-open", "--port", "0"])
    }

    pub fn with(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut process = sandbox.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, events)) = (BufReader::new(process.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut dev = Self { process, events, ready: Value::Null };
        dev.ready = dev.next_event();
        assert_eq!(dev.ready["event"], "ready", "{}", dev.ready);
        dev
    }

    #[track_caller]
    pub fn next_event(&self) -> Value {
        self.events.recv_timeout(Duration::from_secs(90)).expect("dev has nothing more to say")
    }

    /// The next event that has all the members of `pattern`.
    #[track_caller]
    pub fn wait_for(&self, pattern: Value) -> Value {
        loop {
            let event = self.next_event();
            if pattern.as_object().unwrap().iter().all(|(name, value)| event[name] == *value) {
                return event;
            }
        }
    }

    pub fn url(&self) -> &str {
        self.ready["url"].as_str().unwrap()
    }

    /// The browser lives as long as the first of the two does.
    pub async fn open(&self) -> (Browser, Page) {
        let browser = Browser::launch().await.unwrap();
        let page = browser.open(self.url()).await.unwrap();
        (browser, page)
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// An app in `app/` that is built from `web/`, with these files there.
fn built_app(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let manifest =
        json!({ "id": "app", "title": "App", "version": "1", "ui": { "source": "web", "root": "web/dist" } });
    sandbox.write("app/application.json", manifest.to_string());
    sandbox.write(
        "app/web/index.html",
        r#"<!doctype html><div id="root"></div><script type="module" src="./main"></script>"#,
    );
    for (path, text) in files {
        sandbox.write(&format!("app/web/{path}"), text);
    }
    sandbox
}

/// Gives the app a backend of one operation, `work`.
fn add_backend(sandbox: &Sandbox, body: &str) {
    let mut manifest: Value = serde_json::from_str(&sandbox.read("app/application.json")).unwrap();
    manifest["backend"] = json!({ "kind": "python", "entry": "backend:operations" });
    manifest["operations"] = json!({ "work": {} });
    manifest["capabilities"] = json!(["storage.app"]);
    sandbox.write(
        "app/backend.py",
        format!("def work(input, context):\n    {body}\n\noperations = {{'work': work}}\n"),
    );
    sandbox.write("app/application.json", manifest.to_string());
}

/// A script that shows `text`.
fn showing(text: &str) -> String {
    format!("document.body.append('{text}');")
}
