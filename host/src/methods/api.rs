//! The bodies of the requests and replies about methods.

use std::path::PathBuf;

use opkit_sdk_schema::Run;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MethodSummary {
    pub id: String,
    pub version: String,
    pub title: String,
    pub hash: String,
    /// One line from the contract.
    pub purpose: Option<String>,
    /// Those that a run could reach, if they were allowed.
    pub tools: Vec<String>,
    pub skills: Vec<String>,
    pub installed_at: String,
    /// What the person has allowed for every run.
    pub allowed: Vec<Allowance>,
}

impl MethodSummary {
    /// `ID@VERSION`.
    pub fn reference(&self) -> String {
        format!("{}@{}", self.id, self.version)
    }

    /// What is allowed of `tool`, in words.
    pub fn allowance_of(&self, tool: &str) -> String {
        let allowed: Vec<_> = self.allowed.iter().filter(|allowance| allowance.tool == tool).collect();
        let projects =
            allowed.iter().filter_map(|allowance| Some(allowance.project.as_ref()?.display().to_string()));
        match projects.collect::<Vec<_>>().join(", ") {
            _ if allowed.is_empty() => "not allowed".into(),
            projects if projects.is_empty() => "allowed".into(),
            projects => format!("allowed in {projects}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub tool: String,
    /// For a tool that works on a project: this folder, and those in it.
    pub project: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AllowanceChange {
    pub tools: Vec<String>,
    /// Taking back without one takes back all.
    pub project: Option<PathBuf>,
    pub allowed: bool,
}

/// All that it takes to work by a method. It holds no function's body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MethodDetails {
    pub method: MethodSummary,
    pub contract: String,
    pub mind: Option<String>,
    pub types: Vec<String>,
    pub functions: Vec<ExportedFunction>,
    /// The entry's.
    pub output_type: String,
    pub effects: Vec<String>,
    /// The latest, newest first.
    pub runs: Vec<Run>,
}

impl MethodDetails {
    /// The contract, the mind, the types and the exported signatures.
    pub fn declarations(&self) -> String {
        let types = (!self.types.is_empty()).then(|| self.types.join("\n"));
        let signatures = self.functions.iter().map(|function| function.signature.clone());
        let parts = [Some(self.contract.clone()), self.mind.clone(), types].into_iter().flatten();
        parts.chain(signatures).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExportedFunction {
    pub name: String,
    pub description: String,
    pub signature: String,
    /// The JSON Schema of its arguments.
    pub input: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installation {
    pub method: MethodSummary,
    /// False if it was installed already.
    pub changed: bool,
}

/// A request to run a method.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MethodRun {
    /// An exported function to run instead of the entry.
    pub function: Option<String>,
    /// The function's arguments.
    pub input: Option<Value>,
    /// The task at hand, which the model is told at each of its steps.
    pub prompt: Option<String>,
    pub project: Option<PathBuf>,
    /// For this run alone. Only a person may name any.
    pub allow_tools: Vec<String>,
    pub request_key: Option<String>,
}
