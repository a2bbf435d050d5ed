//! The tools for installed methods. None of them can allow a method a tool.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use opkit_host::methods::{MethodRun, MethodSummary};
use opkit_sdk_schema::{Diagnostic, words};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::tool::{Call, Effect, Reply, Tool};
use super::using::follow;

const TITLE_CHARS: usize = 80;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("method_list", Effect::Reads, list),
        Tool::new("method_select", Effect::Reads, select),
        Tool::new("method_run", Effect::Changes, run),
    ]
}

/// Lists the installed methods, one line each. A method is a way to do a kind of work, and has no page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {}

async fn list(call: Call, _: List) -> Result<Reply, Diagnostic> {
    let methods = call.server.agent().await?.methods().await?;
    let lines: Vec<_> = methods.iter().map(line).collect();
    let text = if lines.is_empty() { "No methods are installed.".into() } else { lines.join("\n") };
    let brief = |method: &MethodSummary| json!({ "id": method.id, "version": method.version, "title": method.title, "hash": method.hash });
    Ok(Reply::new(text, json!({ "methods": methods.iter().map(brief).collect::<Value>() })))
}

fn line(method: &MethodSummary) -> String {
    let purpose = method.purpose.as_ref().map(|purpose| format!(": {purpose}")).unwrap_or_default();
    let line = format!("{} {}{purpose}", method.reference(), words::shorten(&method.title, TITLE_CHARS));
    line.replace(char::is_control, " ")
}

/// Loads one method's contract, knowledge and exported functions. Work by them, or call `method_run`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Select {
    /// ID@VERSION, as `method_list` gives it.
    method: String,
}

async fn select(call: Call, Select { method }: Select) -> Result<Reply, Diagnostic> {
    let details = call.server.agent().await?.method(&method, 0).await?;
    let summary = &details.method;
    let mut text = format!(
        "{}\n\n{}\n\nIts entry gives {}.",
        line(summary),
        details.declarations(),
        details.output_type
    );
    for tool in &summary.tools {
        text += &format!("\nThe tool {tool} is {}.", summary.allowance_of(tool));
    }
    if summary.tools.iter().any(|tool| summary.allowed.iter().all(|allowance| allowance.tool != *tool)) {
        text += &format!(
            "\nOnly the user can allow one, with `opkit method allow {} TOOL`.",
            summary.reference()
        );
    }
    let mut structured = json!(details);
    structured.as_object_mut().map(|members| members.shift_remove("runs"));
    Ok(Reply::new(text, structured))
}

/// Runs a method's entry, or one of its exported functions, with the tools that the user has allowed it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// ID@VERSION, as `method_list` gives it.
    method: String,
    /// An exported function to run instead of the entry.
    function: Option<String>,
    /// The function's arguments by name, as plain JSON.
    input: Option<Map<String, Value>>,
    /// The task at hand, for the method's model steps.
    prompt: Option<String>,
    /// The absolute path of the project's folder. Not needed if the user has allowed only one.
    project: Option<PathBuf>,
    /// Any text of your own. Repeating a call with the same key gives the first run instead of a second.
    request_key: Option<String>,
    /// Seconds to wait for the run to end or ask. 45 by default and at most.
    wait_s: Option<u32>,
}

async fn run(call: Call, start: Start) -> Result<Reply, Diagnostic> {
    let Start { method, function, input, prompt, mut project, request_key, wait_s } = start;
    let client = call.server.agent().await?;
    if project.is_none() {
        let allowed = client.method(&method, 0).await?.method.allowed;
        let mut projects: BTreeSet<_> =
            allowed.into_iter().filter_map(|allowance| allowance.project).collect();
        project = projects.pop_first().filter(|_| projects.is_empty());
    }
    let input = input.map(Value::Object);
    let request = MethodRun { function, input, prompt, project, request_key, allow_tools: Vec::new() };
    follow(&call, client.run_method(&method, request, Duration::ZERO).await?, wait_s).await
}
