//! The bodies of the host's requests and replies, shared by the server and the client.

use std::path::PathBuf;

use indexmap::IndexMap;
use opkit_sdk_schema::{Capability, Diagnostic, Operation, Permissions, Run, RunStatus, Scope};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Result, json};

/// Whose token a request carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Person,
    /// May read, and use the operations marked `agent: true`.
    Agent,
}

/// An entry of the catalog.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Application {
    pub id: String,
    /// The name that the user gave it, else the manifest's.
    pub title: String,
    pub manifest_title: String,
    pub version: String,
    pub digest: String,
    pub description: Option<String>,
    pub icon: Option<String>,
    pub scope: Scope,
    pub data_schema: u32,
    pub capabilities: Vec<Capability>,
    pub enabled: bool,
    pub hidden: bool,
    /// False once uninstalled, while its data is kept.
    pub installed: bool,
    pub source: String,
    pub trusted: bool,
    pub waivers: Vec<String>,
    /// The last opened first.
    pub projects: Vec<PathBuf>,
    pub preparation: Option<Preparation>,
    /// Left out of lists, unless asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operations: Option<IndexMap<String, Operation>>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Permissions>,
}

/// Why an app's Python dependencies are not ready.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Preparation {
    Preparing { message: String },
    Failed { message: String },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApplicationDetails {
    pub application: Application,
    /// The newest first.
    pub versions: Vec<VersionEntry>,
    pub rollback_to: Option<String>,
    pub instances: Vec<InstanceInfo>,
}

/// What the catalog keeps about a version, beside its manifest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VersionInfo {
    pub digest: String,
    pub title: String,
    pub version: String,
    pub description: Option<String>,
    pub icon: Option<String>,
    pub scope: Scope,
    pub data_schema: u32,
    pub capabilities: Vec<Capability>,
    /// Those that the version which it replaced did not have.
    pub added_capabilities: Vec<Capability>,
    pub waivers: Vec<String>,
    pub waived_cases: Vec<String>,
    pub trusted: bool,
    pub registered_at: String,
}

impl VersionInfo {
    pub(crate) fn lacks(&self, capabilities: &[Capability]) -> Vec<Capability> {
        capabilities.iter().copied().filter(|capability| !self.capabilities.contains(capability)).collect()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VersionEntry {
    #[serde(flatten)]
    pub info: VersionInfo,
    pub active: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InstanceInfo {
    pub id: String,
    pub project: Option<PathBuf>,
    pub data_dir: PathBuf,
}

/// What a view needs to show an instance.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opened {
    pub instance_id: String,
    pub application: Application,
    pub ui_url: String,
    pub project: Option<PathBuf>,
}

/// Opens one instance in a browser, without signing it in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub url: String,
    pub expires_at: String,
}

/// The stored document, with its value still as text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RawDocument {
    pub version: u64,
    pub value: Box<RawValue>,
}

/// A value that a migration or a rollback set aside.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptState {
    pub data_schema: u32,
    pub version: u64,
    pub value: Value,
}

/// A request to run an operation.
#[derive(Debug, Clone)]
pub struct Submission {
    pub operation: String,
    pub input: Value,
    /// Random if left out.
    pub request_key: Option<String>,
    /// The version that the caller knows. A replaced one may start nothing.
    pub digest: Option<String>,
}

/// A [`Run`], with what the app supplied still as text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RawRun {
    pub id: String,
    pub instance_id: String,
    pub operation: String,
    pub status: RunStatus,
    pub result: Box<RawValue>,
    pub error: Option<String>,
    pub question: Option<Box<RawValue>>,
    pub input: Box<RawValue>,
    pub request_key: String,
    pub created_at: String,
    pub progress: Box<RawValue>,
}

impl RawRun {
    pub fn parse(self) -> Result<Run> {
        Ok(Run {
            result: json::parse(self.result.get())?,
            question: self.question.map(|question| json::read(question.get())).transpose()?,
            input: json::parse(self.input.get())?,
            progress: json::parse(self.progress.get())?,
            id: self.id,
            instance_id: self.instance_id,
            operation: self.operation,
            status: self.status,
            error: self.error,
            request_key: self.request_key,
            created_at: self.created_at,
        })
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct RunWithEvents {
    #[serde(flatten)]
    pub run: RawRun,
    pub events: Vec<Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Runs {
    pub runs: Vec<RawRun>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunLog {
    pub log: String,
    /// Each has `prompt`, `duration_ms`, and `reply` or `error`.
    pub model_calls: Vec<Value>,
}

/// A file in an instance's own folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApplicationChange {
    /// An empty one brings the manifest's back.
    pub title: Option<String>,
    pub hidden: Option<bool>,
    pub enabled: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RegisterOptions {
    /// The real path of the folder, or the git URL, that updates come from.
    pub source: String,
    /// A person's word that the backend may run unconfined.
    pub trusted: bool,
    /// Take over the id, and its data, from another source.
    pub replace: bool,
}

/// A verified package that waits in the home's staging folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Registration {
    pub staged: String,
    pub options: RegisterOptions,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rollback {
    /// A kept version; by default, the one that the active version replaced.
    pub digest: Option<String>,
    pub restore_data: bool,
}

/// The outcome of a registration or a rollback.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Switched {
    pub application: Application,
    /// The digest that was active before.
    pub previous: Option<String>,
    pub added_capabilities: Vec<Capability>,
    /// How many instances had their data migrated or restored.
    pub migrated: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rebind {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// An instance that followed its project.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rebound {
    pub application_id: String,
    pub instance_id: String,
    pub project: PathBuf,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstallRequest {
    pub source: String,
    #[serde(default)]
    pub trust: bool,
    #[serde(default)]
    pub allow: Vec<String>,
}

/// An installation or update that the management page started.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Install {
    pub id: String,
    pub source: String,
    pub status: InstallStatus,
    pub application_id: Option<String>,
    pub title: Option<String>,
    pub added_capabilities: Vec<Capability>,
    /// The other source that the id belongs to now.
    pub replaces_source: Option<String>,
    pub progress: Option<InstallProgress>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InstallStatus {
    #[default]
    Fetching,
    Confirming,
    Verifying,
    Installed,
    Failed,
    Cancelled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InstallProgress {
    pub message: String,
    pub done: Option<u64>,
    pub total: Option<u64>,
}

/// Where a host listens, and the tokens that it takes.
#[derive(Debug, Clone, Serialize)]
pub struct Endpoint {
    /// Opens signed in.
    pub url: String,
    /// The bare origin.
    pub api: String,
    pub token: String,
    pub agent_token: String,
    pub port: u16,
}

impl Endpoint {
    pub(crate) fn new(port: u16, tokens: &crate::home::Tokens) -> Self {
        // Not `localhost`: another program may have the same port over IPv6.
        let api = format!("http://127.0.0.1:{port}");
        let (token, agent_token) = (tokens.person.clone(), tokens.agent.clone());
        Self { url: format!("{api}/#token={token}"), api, token, agent_token, port }
    }

    /// The signed-in address of one of the host's pages.
    pub fn page(&self, path: &str) -> String {
        format!("{}{path}#token={}", self.api, self.token)
    }
}
