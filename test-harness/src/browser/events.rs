//! What a tab has told us: its frames, its requests and its console.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// More console output than this is dropped; problems are always kept, up to twice as much.
const MOST_ENTRIES: usize = 1000;

/// One document in a tab. It is replaced when its frame navigates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    pub(super) id: String,
    pub(super) context: u64,
    pub is_main: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConsoleKind {
    Log,
    /// From `console.error`.
    Error,
    /// An exception or a rejection that nothing handled.
    Uncaught,
    /// Something that the content security policy stopped.
    Blocked,
    /// A request that was answered with an error status, or not at all.
    FailedRequest,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ConsoleEntry {
    pub kind: ConsoleKind,
    pub text: String,
    /// The script that threw, or the address that failed.
    pub url: String,
    /// Line and column, from 1.
    pub position: Option<(u32, u32)>,
    #[serde(skip)]
    exception: Option<u64>,
}

#[derive(Default)]
pub(super) struct Observed {
    pub main_frame: String,
    pub frames: Vec<Frame>,
    pub console: Vec<ConsoleEntry>,
    /// How many of those entries came from pages that the tab has since left.
    pub left_behind: usize,
    /// The scripts and styles of inner frames that are still on their way.
    pub loading: HashSet<String>,
    /// Whether there has been such a request since this was last reset.
    pub has_loaded: bool,
}

impl Observed {
    /// Takes an event in, and says whether it could matter to anyone waiting.
    pub fn hear(&mut self, method: &str, params: &RawValue) -> bool {
        let read = || serde_json::from_str::<Value>(params.get()).unwrap_or_default();
        match method {
            "Runtime.executionContextCreated" => self.add_frame(&read()["context"]),
            "Runtime.executionContextDestroyed" => {
                let gone = read()["executionContextId"].as_u64();
                self.frames.retain(|frame| Some(frame.context) != gone);
            }
            "Runtime.executionContextsCleared" => {
                self.frames.clear();
                self.loading.clear();
                self.left_behind = self.console.len();
            }
            "Page.navigatedWithinDocument" if read()["frameId"] == *self.main_frame => {
                self.loading.clear();
                self.left_behind = self.console.len();
            }
            "Runtime.consoleAPICalled" => self.log_call(&read()),
            "Runtime.exceptionThrown" => self.log_exception(&read()["exceptionDetails"]),
            "Runtime.exceptionRevoked" => {
                let handled = read()["exceptionId"].as_u64();
                self.console.retain(|entry| entry.exception != handled);
            }
            "Log.entryAdded" => self.log_browser_entry(&read()["entry"]),
            "Network.requestWillBeSent" => {
                let event = read();
                if event["frameId"] != *self.main_frame
                    && matches!(event["type"].as_str(), Some("Script" | "Stylesheet"))
                {
                    self.loading.insert(text(&event["requestId"]));
                    self.has_loaded = true;
                }
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.loading.remove(&text(&read()["requestId"]));
            }
            _ => return false,
        }
        true
    }

    fn add_frame(&mut self, context: &Value) {
        if let (Some(true), Some(number)) =
            (context["auxData"]["isDefault"].as_bool(), context["id"].as_u64())
        {
            let id = text(&context["auxData"]["frameId"]);
            self.frames.retain(|frame| frame.id != id);
            self.frames.push(Frame { is_main: id == self.main_frame, id, context: number });
        }
    }

    fn log_call(&mut self, call: &Value) {
        let kind = if call["type"] == "error" { ConsoleKind::Error } else { ConsoleKind::Log };
        let words: Vec<_> = call["args"].as_array().into_iter().flatten().map(printed).collect();
        self.log(kind, words.join(" "), &call["stackTrace"]["callFrames"][0], None);
    }

    fn log_exception(&mut self, details: &Value) {
        let thrown = details.get("exception").map_or_else(|| text(&details["text"]), printed);
        self.log(ConsoleKind::Uncaught, thrown, details, details["exceptionId"].as_u64());
    }

    fn log_browser_entry(&mut self, entry: &Value) {
        let message = text(&entry["text"]);
        let kind = if entry["level"] != "error" {
            ConsoleKind::Log
        } else if message.contains("Content Security Policy") {
            ConsoleKind::Blocked
        } else if entry["source"] == "network" {
            ConsoleKind::FailedRequest
        } else {
            ConsoleKind::Error
        };
        self.log(kind, message, entry, None);
    }

    fn log(&mut self, kind: ConsoleKind, message: String, place: &Value, exception: Option<u64>) {
        let chatter = matches!(kind, ConsoleKind::Log | ConsoleKind::Error);
        if self.console.len() < if chatter { MOST_ENTRIES } else { 2 * MOST_ENTRIES } {
            let from_one = |key: &str| place[key].as_u64().map(|number| number as u32 + 1);
            let position = from_one("lineNumber").map(|line| (line, from_one("columnNumber").unwrap_or(1)));
            self.console.push(ConsoleEntry {
                kind,
                text: message,
                url: text(&place["url"]),
                position,
                exception,
            });
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A remote object as the console would show it.
pub(super) fn printed(object: &Value) -> String {
    match (&object["description"], &object["value"]) {
        (Value::String(text), _) | (_, Value::String(text)) => text.clone(),
        (_, Value::Null) if object["type"] == "undefined" => "undefined".into(),
        (_, value) => value.to_string(),
    }
}
