//! A found scenario as a file.

use opkit_sdk_schema::Scenario;
use opkit_sdk_schema::scenario::SCENARIO_FOLDER;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct FoundScenario {
    pub name: String,
    pub scenario: Scenario,
}

impl FoundScenario {
    /// Its path in the package.
    pub fn file(&self) -> String {
        format!("{SCENARIO_FOLDER}/{}.json", self.name)
    }

    /// JSON with a line for each step, as people write it.
    pub fn text(&self) -> String {
        let member = |value: &Value| match parts(value, inline) {
            Some((open, parts, close)) => format!("{open}\n    {}\n  {close}", parts.join(",\n    ")),
            None => value.to_string(),
        };
        let (_, members, _) = parts(&json!(self.scenario), member).unwrap_or_default();
        let schema = r#""$schema": "../.opkit/schemas/scenario.schema.json""#;
        format!("{{\n  {schema},\n  {}\n}}\n", members.join(",\n  "))
    }
}

fn inline(value: &Value) -> String {
    match parts(value, inline) {
        Some(('[', items, _)) => format!("[{}]", items.join(", ")),
        Some((_, members, _)) => format!("{{ {} }}", members.join(", ")),
        None => value.to_string(),
    }
}

/// The brackets and the contents of a list or an object that is not empty.
fn parts(value: &Value, write: impl Fn(&Value) -> String) -> Option<(char, Vec<String>, char)> {
    match value {
        Value::Array(items) if !items.is_empty() => Some(('[', items.iter().map(write).collect(), ']')),
        Value::Object(members) if !members.is_empty() => {
            let members = members.iter().map(|(key, member)| format!("{}: {}", json!(key), write(member)));
            Some(('{', members.collect(), '}'))
        }
        _ => None,
    }
}
