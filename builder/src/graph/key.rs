//! What identifies a module: a file, and the way in which it is imported.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Glob;
use crate::text::extension;
use crate::unit::{ImportKind, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    /// Absolute; for the SDK, the name of its file.
    pub path: Arc<str>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Role {
    Script,
    /// A script under `node_modules`, with its `package.json`. It is linked, but never compiled.
    Package(Option<Arc<str>>),
    Sdk,
    /// A file that a package's `browser` field turns off.
    Empty,
    Page,
    /// The page's part of this index.
    Inline(usize),
    /// A `<script src>` that is not a module: checked, and copied as it is.
    Classic,
    Sheet,
    /// `?inline`: a sheet as a string.
    SheetText,
    Json,
    /// `?raw`.
    Raw,
    Asset,
    /// A file under `public/`, which keeps its name.
    Public,
    Wasm,
    /// `?init`.
    WasmInit,
    /// The matches of a pattern, which is relative to the path.
    Glob(Arc<Glob>),
}

impl Key {
    pub fn new(path: &Path, role: Role) -> Self {
        Self { path: path.to_string_lossy().into(), role }
    }

    pub fn file(&self) -> &Path {
        Path::new(&*self.path)
    }

    pub fn folder(&self) -> &Path {
        self.file().parent().unwrap_or(Path::new(""))
    }

    pub fn is_installed(&self) -> bool {
        self.path.contains("/node_modules/")
    }

    /// A name that no other module has, made from `name` in place of the path.
    pub fn id_as(&self, name: &str) -> String {
        match &self.role {
            Role::Script | Role::Package(_) | Role::Sheet => name.to_owned(),
            Role::Glob(glob) => {
                format!("{name}?{:x}", xxhash_rust::xxh3::xxh3_64(glob.specifier().as_bytes()))
            }
            Role::Inline(part) => format!("{name}?inline-{part}"),
            other => format!("{name}?{other:?}"),
        }
    }

    pub fn id(&self) -> String {
        self.id_as(&self.path)
    }
}

impl Role {
    /// How a file is treated, given how it is imported and the query after its name.
    pub fn of(path: &str, query: &str, kind: &ImportKind) -> Result<Self, Kind> {
        let has = |wanted: &str| query.split('&').any(|parameter| parameter == wanted);
        let unsupported = |message: String, hint: &str| Err(Kind::Unsupported(message, hint.to_owned()));
        let extension = extension(path);
        Ok(match (kind, extension.as_str()) {
            (ImportKind::Url, _) => Self::Asset,
            (ImportKind::ClassicScript, _) => Self::Classic,
            _ if has("worker") || has("sharedworker") => return Err(Kind::Worker("?worker".into())),
            _ if has("raw") => Self::Raw,
            (_, "scss" | "sass" | "less" | "styl" | "vue" | "svelte" | "mdx") => {
                return unsupported(
                    format!("opkit does not compile .{extension} files"),
                    "Use plain CSS and TypeScript, or build with another tool and serve its output through `ui.root`.",
                );
            }
            (ImportKind::Sheet(_), _) => Self::Sheet,
            _ if has("url") => Self::Asset,
            (_, "css") if has("inline") => Self::SheetText,
            (_, "css") => Self::Sheet,
            (_, "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "") => Self::Script,
            (_, "json") => Self::Json,
            (_, "wasm") if has("init") => Self::WasmInit,
            (_, "wasm") => Self::Wasm,
            (_, "py") => {
                return unsupported(
                    "a page cannot import Python".into(),
                    "Declare an operation, and call it with `run`.",
                );
            }
            _ => Self::Asset,
        })
    }
}
