//! `scenarios/NAME.json`: what a good day looks like. The comments on its fields are what editors show.

mod rules;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Position;

pub const SCENARIO_FOLDER: &str = "scenarios";

/// A scenario with its origin.
#[derive(Debug, Clone, PartialEq)]
pub struct ScenarioFile {
    /// The file's name without `.json`.
    pub name: String,
    /// Its path in the package.
    pub file: String,
    pub scenario: Scenario,
    /// Where each of `steps` stands in the author's file.
    pub step_positions: Vec<Position>,
    /// Where each of `kept` stands.
    pub kept_positions: Vec<Position>,
}

/// What a person does with the app, and what they then see.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scenario {
    /// What the scenario shows, for its readers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The project's files: the text of each, by its relative path.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub project: IndexMap<String, String>,
    /// The model's replies in order, text or JSON; the last repeats. `{"when": TEXT, "reply": ...}` answers prompts that contain the text. `{"call": NAME, "input": ...}` has a turn call that tool or operation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub model: Vec<Value>,
    /// The result of each declared tool, by its name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub tools: IndexMap<String, Value>,
    /// The reply to each request, by its address or the start of it: a body, text or JSON, or `{"status", "headers", "body"}`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub https: IndexMap<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Start>,
    /// What is done and expected, in order.
    pub steps: Vec<Step>,
    /// What must still hold after reopening: expectations, optionally led by steps that navigate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Vec<Step>>,
}

/// Stored data to begin from. Older data is migrated first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    /// The schema that the value has; the manifest's by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub data_schema: Option<u32>,
    /// The stored document.
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Step {
    Fill {
        /// The field to type into.
        fill: Target,
        /// The text to type.
        with: String,
    },
    Select {
        /// The list to choose from.
        select: Target,
        /// The option's label.
        with: String,
    },
    Upload {
        /// The file field.
        upload: Target,
        /// The path of a file in the scenario's `project` or in the package.
        with: String,
    },
    Click {
        /// The control to click.
        click: Target,
        /// Doing it twice is meant to count twice, as with a counter, a toggle or a digit.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        repeats: bool,
    },
    Press {
        /// A key, such as `Enter` or `Control+s`.
        #[schemars(length(min = 1))]
        press: String,
        /// Doing it twice is meant to count twice.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        repeats: bool,
    },
    Say {
        /// Typed into the host's text box and sent.
        #[schemars(length(min = 1))]
        say: String,
    },
    Expect {
        /// Visible text, or a field's value, contains this.
        #[schemars(length(min = 1))]
        expect: String,
        /// Looks only inside this target.
        #[serde(rename = "in", default, skip_serializing_if = "Option::is_none")]
        within: Option<Target>,
        /// Exactly this many times; 0 means absent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        count: Option<u32>,
    },
    Control {
        /// The control to look at.
        control: Target,
        /// `checked`, `unchecked`, `enabled` or `disabled`.
        is: ControlState,
    },
    State {
        /// A JSON Pointer into the stored document, such as `/notes/0/text`.
        state: String,
        /// The value that must be there.
        equals: Value,
    },
    Download {
        /// The name of a file that was handed to the user.
        download: String,
        /// Text that the file contains.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        contains: Option<String>,
    },
    Run {
        /// The operation to call, as an agent would.
        run: String,
        /// Its input.
        #[serde(default = "empty_input")]
        input: Value,
        /// The answers to its questions, in order.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        answers: Vec<Value>,
        /// The result that it must give.
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        result: Option<Value>,
    },
    Reopen {
        /// Closes the view and opens it again.
        #[schemars(extend("const" = true))]
        reopen: bool,
    },
    Restart {
        /// Kills the host and starts it again.
        #[schemars(extend("const" = true))]
        restart: bool,
    },
}

fn empty_input() -> Value {
    Value::Object(serde_json::Map::new())
}

/// Tells `"result": null` from no `result`.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Step {
    /// Whether the step only looks.
    pub fn is_expectation(&self) -> bool {
        matches!(
            self,
            Self::Expect { .. } | Self::Control { .. } | Self::State { .. } | Self::Download { .. }
        )
    }
}

/// An accessible name, or a query by role and name, or a CSS selector.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Target {
    Name(#[schemars(length(min = 1))] String),
    Css {
        /// A CSS selector.
        #[schemars(length(min = 1))]
        css: String,
    },
    Query {
        /// An ARIA role, such as `button`, `textbox` or `listitem`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<String>,
        /// The accessible name. An exact match wins over a partial one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// Looks only inside this target.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        within: Option<Box<Target>>,
        /// Which of several matches, counting from 0.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        nth: Option<u32>,
    },
}

impl From<&str> for Target {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ControlState {
    Checked,
    Unchecked,
    Enabled,
    Disabled,
}

/// One entry of a scenario's `model`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScriptedReply<'a> {
    /// Text that a prompt must contain. Replies without it are given in order.
    pub when: Option<&'a str>,
    pub reply: &'a Value,
}

impl Scenario {
    pub fn json_schema() -> &'static Value {
        static SCHEMA: std::sync::LazyLock<Value> =
            std::sync::LazyLock::new(|| schemars::schema_for!(Scenario).into());
        &SCHEMA
    }

    pub fn replies(&self) -> impl Iterator<Item = ScriptedReply<'_>> {
        self.model.iter().map(|entry| match (entry["when"].as_str(), entry.get("reply")) {
            (Some(when), Some(reply)) => ScriptedReply { when: Some(when), reply },
            _ => ScriptedReply { when: None, reply: entry },
        })
    }
}

/// Whether the package path names a scenario.
pub fn is_scenario_path(path: &str) -> bool {
    name_of(path).is_some()
}

fn name_of(path: &str) -> Option<&str> {
    let name = path.strip_prefix(SCENARIO_FOLDER)?.strip_prefix('/')?.strip_suffix(".json")?;
    (!name.contains('/')).then_some(name)
}
