//! What a task surface may ask the user for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rules::listed;
use crate::Diagnostic;
use crate::json::JsonFile;

/// What the app may ask the user to grant. Declaring grants nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Permissions {
    /// Lets the page hold conversations with the host's agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentPermission>,
    /// Tools of the MCP servers that the host is configured with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolPermission>,
    /// Addresses that the page may fetch through the host.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub https: Vec<HttpsPermission>,
    /// Installed methods that the app's sessions may work by, each as `id@version`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
}

impl Permissions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentPermission {
    /// How many turns the app may start in a minute.
    #[schemars(range(min = 1))]
    pub per_minute: u32,
}

impl Default for AgentPermission {
    fn default() -> Self {
        Self { per_minute: 20 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolPermission {
    /// `SERVER.TOOL`, such as `calendar.list_events`.
    pub name: String,
    /// Why the app needs it. The user reads this when asked.
    #[schemars(length(min = 1, max = 300))]
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpsPermission {
    /// The start of the addresses, such as `https://api.example.org/v1/`.
    pub prefix: String,
    /// The HTTP methods to allow.
    #[serde(default = "only_get")]
    #[schemars(extend("items" = {"type": "string", "enum": ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]}))]
    pub methods: Vec<String>,
    /// Why the app needs it. The user reads this when asked.
    #[schemars(length(min = 1, max = 300))]
    pub reason: String,
}

fn only_get() -> Vec<String> {
    vec!["GET".into()]
}

pub(super) fn check(file: &mut JsonFile<'_>, written: &Value) {
    let has_two_parts = |text: &str, separator| {
        text.split_once(separator).is_some_and(|(a, b)| !a.is_empty() && !b.is_empty())
    };
    let mut refuse = |at: String, message: String, hint: &str| {
        file.report(&at, Diagnostic::error("manifest/invalid-permission", message).hint(hint));
    };
    for (at, tool) in listed(written, "/permissions/tools") {
        if let Some(name) = tool["name"].as_str().filter(|name| !has_two_parts(name, '.')) {
            refuse(
                at + "/name",
                format!("`{name}` does not name a server and its tool"),
                "Write SERVER.TOOL, such as `calendar.list_events`.",
            );
        }
    }
    for (at, scope) in listed(written, "/permissions/https") {
        if let Some(prefix) = scope["prefix"].as_str().filter(|prefix| !is_https_prefix(prefix)) {
            refuse(
                at + "/prefix",
                format!("`{prefix}` is not an HTTPS prefix"),
                "Write it like `https://api.example.org/v1/`, without credentials, wildcards, a query or a fragment.",
            );
        }
    }
    for (at, method) in listed(written, "/permissions/methods") {
        if let Some(method) = method.as_str().filter(|method| !has_two_parts(method, '@')) {
            refuse(
                at,
                format!("`{method}` does not name a method and its version"),
                "Write ID@VERSION, such as `file-review@1.0.0`.",
            );
        }
    }
}

fn is_https_prefix(prefix: &str) -> bool {
    !prefix.contains('*')
        && url::Url::parse(prefix).is_ok_and(|url| {
            let has_credentials = !url.username().is_empty() || url.password().is_some();
            url.scheme() == "https" && !has_credentials && url.query().is_none() && url.fragment().is_none()
        })
}
