//! `application.json`. The comments on its fields are what editors show.

mod operation_schemas;
mod permissions;
pub(crate) mod rules;

use indexmap::IndexMap;
pub use permissions::{AgentPermission, HttpsPermission, Permissions, ToolPermission};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Checked;
use crate::scenario::SCENARIO_FOLDER;

pub const MANIFEST_FILE: &str = "application.json";

/// An opkit application.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The app's lasting name, such as `local.notes`. Its stored data belongs to this id.
    #[schemars(regex(pattern = rules::ID_PATTERN))]
    pub id: String,
    /// The name on the launcher.
    #[schemars(length(min = 1, max = 160))]
    pub title: String,
    /// A label for people, such as `1.0.0`. The digest is what identifies a version.
    #[schemars(length(min = 1, max = 160))]
    pub version: String,
    /// One line on what the app is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 300))]
    pub description: Option<String>,
    /// The name of a Lucide glyph, such as `book-open`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    #[serde(default)]
    pub scope: Scope,
    /// The shape of the stored data. Raise it together with a migration.
    #[serde(default = "first_data_schema")]
    #[schemars(range(min = 1))]
    pub data_schema: u32,
    #[serde(default)]
    pub ui: Ui,
    /// What the app may use. Everything else is denied.
    #[serde(default)]
    pub capabilities: Vec<Capability>,
    /// The backend's functions that the page may run, by name.
    #[serde(default)]
    pub operations: IndexMap<String, Operation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<Backend>,
    /// The model that `llm` calls by default, instead of the host's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Permissions::is_empty")]
    pub permissions: Permissions,
}

fn first_data_schema() -> u32 {
    1
}

/// Whether the app has one set of data, or one for each project folder.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Global,
    Project,
}

/// Where the page's files are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ui {
    /// The folder that is served.
    pub root: String,
    /// The HTML file to open, under the root.
    pub entry: String,
    /// The folder with the entry's source, which opkit builds into the root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Default for Ui {
    fn default() -> Self {
        Self { root: ".".into(), entry: "index.html".into(), source: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Capability {
    /// Load and save the app's stored document.
    #[serde(rename = "storage.app")]
    StorageApp,
    /// A folder of the app's own, for large results.
    #[serde(rename = "storage.files")]
    StorageFiles,
    /// Call the model from Python.
    #[serde(rename = "model.invoke")]
    ModelInvoke,
    /// Read the project's files.
    #[serde(rename = "files.project.read")]
    ProjectRead,
    /// Write the project's files.
    #[serde(rename = "files.project.write")]
    ProjectWrite,
}

impl Capability {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::StorageApp => "storage.app",
            Self::StorageFiles => "storage.files",
            Self::ModelInvoke => "model.invoke",
            Self::ProjectRead => "files.project.read",
            Self::ProjectWrite => "files.project.write",
        }
    }
}

impl std::fmt::Display for Capability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Operation {
    /// What the operation does, for people and agents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Offers the operation to agents and to `opkit run`.
    pub agent: bool,
    /// A JSON Schema 2020-12 that the input must fit.
    #[schemars(extend("type" = ["object", "boolean"]))]
    pub input: Value,
    /// A JSON Schema 2020-12 that the result must fit.
    #[schemars(extend("type" = ["object", "boolean"]))]
    pub output: Value,
}

impl Default for Operation {
    fn default() -> Self {
        Self { description: None, agent: false, input: json!({}), output: json!({}) }
    }
}

/// The Python that runs the operations.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Backend {
    /// Always `python`.
    pub kind: BackendKind,
    /// `module:object`, where the object is a dict from operation name to function.
    pub entry: String,
    /// Packages to install, each as `name==version`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
    /// For each data schema, the `module:function` that makes its value from the one before.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub migrations: IndexMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BackendKind {
    Python,
}

impl Manifest {
    /// Reads and checks a manifest by itself. [`crate::Package::read`] also checks the files that it names.
    pub fn parse(bytes: &[u8]) -> Checked<Self> {
        rules::read(bytes, |_, _| ())
    }

    pub fn json_schema() -> &'static Value {
        static SCHEMA: std::sync::LazyLock<Value> =
            std::sync::LazyLock::new(|| schemars::schema_for!(Manifest).into());
        &SCHEMA
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// The `module:function` that makes data of `data_schema` from that of the schema before.
    pub fn migration(&self, data_schema: u32) -> Option<&str> {
        self.backend.as_ref()?.migrations.get(&data_schema.to_string()).map(String::as_str)
    }

    /// The package path of what a page gets for `path`, which is decoded and relative to `ui.root`.
    ///
    /// `None` for whatever is never served: Python, the manifest, scenarios, hidden files and paths that leave the root.
    pub fn ui_path(&self, path: &str) -> Option<String> {
        let is_plain =
            |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(['\\', '\0']);
        let packaged = join(&self.ui.root, path);
        // Lowercase, since some file systems would open `APP.PY` too.
        let folded = packaged.to_lowercase();
        let is_private = folded == MANIFEST_FILE
            || folded.split_once('/').is_some_and(|(folder, _)| folder == SCENARIO_FOLDER)
            || folded
                .rsplit_once('.')
                .is_some_and(|(_, ending)| matches!(ending, "py" | "pyi" | "pyc" | "pyw"));
        (path.split('/').all(is_plain) && !is_private).then_some(packaged)
    }
}

impl Ui {
    /// The package path of the HTML file that the author edits.
    pub fn source_entry(&self) -> String {
        join(self.source.as_deref().unwrap_or(&self.root), &self.entry)
    }
}

/// Joins package paths, where `.` is the package itself.
pub fn join(folder: &str, path: &str) -> String {
    if folder == "." { path.to_owned() } else { format!("{folder}/{path}") }
}

/// Whether the package path `path` is `folder` or lies in it.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder == "." || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether `name` may be an app's id or an operation's name.
pub fn is_valid_id(name: &str) -> bool {
    name.len() <= 96
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'))
}

/// `path` without `./` and doubled or trailing slashes; `None` if it is absolute or climbs with `..`.
pub fn normalize_path(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    if is_absolute || path.contains('\0') || parts.contains(&"..") {
        return None;
    }
    Some(if parts.is_empty() { ".".into() } else { parts.join("/") })
}
