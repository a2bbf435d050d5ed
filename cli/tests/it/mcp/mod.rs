//! `opkit mcp`, through the official TypeScript client.

mod authoring;
mod methods;
mod using;
mod views;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use opkit_test_harness::browser::{Browser, Page};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::hosted::support::{http_client, text};
use crate::support::{OPKIT, Sandbox, repository};

/// A client that opens with `initialize`.
const LEGACY: &str = "legacy";
/// A client that uses `server/discover`.
const MODERN: &str = "modern";

struct Agent {
    node: Child,
    origin: String,
    http: reqwest::blocking::Client,
}

impl Agent {
    /// Its drafts are in the sandbox's `drafts`.
    fn connect(sandbox: &Sandbox, era: &str, options: &[&str]) -> Self {
        let mut node = Command::new("node");
        node.arg(repository().join("cli/tests/it/fixtures/mcp/client.mjs"));
        node.args([era, OPKIT, "mcp", "--drafts", "drafts"]).args(options);
        let mut node =
            sandbox.confine(&mut node).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let origin = BufReader::new(node.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { node, origin, http: http_client() }
    }

    /// `{result}` or `{error}` of a method of the client.
    fn request(&self, method: &str, params: Value) -> Value {
        self.http.post(format!("{}/{method}", self.origin)).json(&params).send().unwrap().json().unwrap()
    }

    #[track_caller]
    fn result(&self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["error"].is_null(), "{reply:#}");
        reply["result"].take()
    }

    /// Repeats the call for as long as it says that it is still working.
    #[track_caller]
    fn call(&self, name: &str, arguments: Value) -> Value {
        loop {
            let result = self.result("callTool", json!({ "name": name, "arguments": arguments }));
            if !text_of(&result).starts_with("Still working") {
                return result;
            }
        }
    }

    /// The structured result of a call that must succeed.
    #[track_caller]
    fn ok(&self, name: &str, arguments: Value) -> Value {
        let mut result = self.call(name, arguments);
        assert_ne!(result["isError"], true, "{}", text_of(&result));
        result["structuredContent"].take()
    }

    /// The text of a call that must fail.
    #[track_caller]
    fn refused(&self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        assert_eq!(result["isError"], true, "{result:#}");
        text_of(&result)
    }

    fn tools(&self) -> Vec<Value> {
        self.result("listTools", json!({}))["tools"].as_array().unwrap().clone()
    }

    fn tool(&self, name: &str) -> Option<Value> {
        self.tools().into_iter().find(|tool| tool["name"] == name)
    }

    /// What the client has noticed besides results: `errors`, `progress`, `toolChanges`, `strayRequests` and `pid`.
    fn seen(&self) -> Value {
        self.result("seen", json!({}))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.node.stdin.take());
        let _ = self.node.wait();
    }
}

fn text_of(result: &Value) -> String {
    text(&result["content"][0]["text"])
}

/// A browser for tests that otherwise block.
struct Person {
    browser: Browser,
    runtime: Runtime,
}

impl Person {
    fn new() -> Self {
        let runtime = Runtime::new().unwrap();
        Self { browser: runtime.block_on(Browser::launch()).unwrap(), runtime }
    }

    #[track_caller]
    fn does<T>(&self, action: impl Future<Output = opkit_test_harness::browser::Result<T>>) -> T {
        self.runtime.block_on(action).unwrap()
    }

    fn opens(&self, url: &str) -> Page {
        self.does(self.browser.open(url))
    }
}
