//! What compiling one file gives. It depends on that file alone, so it can be cached by content.

use serde::{Deserialize, Serialize};

use crate::position::Position;

/// What a build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum Mode {
    Production,
    Development,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unit {
    /// JavaScript: an ES module in production, a function for the module registry in development.
    pub code: String,
    /// A style sheet, with a placeholder in place of each URL.
    pub css: String,
    /// The `@layer` statements that must come before the sheets that it imports.
    pub layers: String,
    pub imports: Vec<Import>,
    pub exports: Vec<String>,
    pub findings: Vec<Finding>,
    /// The global variables that it defines.
    pub globals: Vec<String>,
    /// Whether it is CommonJS, which only the linker can turn into a module.
    pub commonjs: bool,
}

impl Unit {
    pub fn failed(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }

    /// Whether the file could not be parsed, so that nothing is known of its exports.
    pub fn is_broken(&self) -> bool {
        self.findings.iter().any(|finding| matches!(finding.kind, Kind::Syntax(_) | Kind::Unsupported(..)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Import {
    pub specifier: String,
    pub kind: ImportKind,
    pub at: Position,
    /// The exports that it asks for by name.
    pub names: Vec<String>,
    /// The members read from its namespace object.
    pub members: Vec<String>,
    /// Whether the namespace object itself is used, so that any export may be.
    pub whole: bool,
}

impl Import {
    pub fn new(specifier: impl Into<String>, kind: ImportKind, at: Position) -> Self {
        let whole = matches!(kind, ImportKind::Lazy | ImportKind::ExportAll);
        Self { specifier: specifier.into(), kind, at, names: Vec::new(), members: Vec::new(), whole }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ImportKind {
    Static,
    /// `export * from`.
    ExportAll,
    /// `import()`.
    Lazy,
    /// A page's `<script type="module" src>`.
    ModuleScript,
    /// A page's `<script src>`.
    ClassicScript,
    /// `@import` or `<link>`, with the at-rules that its conditions amount to, outermost first.
    Sheet(Vec<String>),
    /// `url()`, or an attribute that names a file.
    Url,
}

impl ImportKind {
    /// Whether the target runs before its importer.
    pub fn is_eager(&self) -> bool {
        matches!(self, Self::Static | Self::ExportAll | Self::ModuleScript)
    }

    /// For a sheet, the at-rules under which it applies.
    pub fn conditions(&self) -> Option<&[String]> {
        match self {
            Self::Sheet(at_rules) => Some(at_rules),
            _ => None,
        }
    }

    /// Whether the specifier is a URL, in which a bare name is a file next to the importer.
    pub fn is_url(&self) -> bool {
        !matches!(self, Self::Static | Self::ExportAll | Self::Lazy)
    }
}

/// Something seen in a file. Whether it is a mistake depends on the manifest: see `checks::judge`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub kind: Kind,
    pub at: Position,
    /// Inside `try`, or the fallback of `||`: the author has thought of it failing.
    pub guarded: bool,
    /// On a minified line: not the author's own text.
    pub minified: bool,
}

impl Finding {
    pub fn new(kind: Kind, at: Position) -> Self {
        Self { kind, at, guarded: false, minified: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Syntax(String),
    NotUtf8,
    /// CSS that a browser would skip.
    IgnoredCss(String),
    /// What the builder cannot do, and what to do instead.
    Unsupported(String, String),
    DynamicCode(String),
    RemoteRequest(String),
    AbsoluteUrl(String),
    ComputedImport,
    UnknownEnv(String),
    /// `localStorage` or `sessionStorage`.
    WebStorage(String),
    /// `indexedDB`, `caches` or `document.cookie`.
    OtherStorage(String),
    Dialog(String),
    Worker(String),
    Popup,
    Frame(String),
    FormSubmit,
    Download,
    WebAssembly,
    Font,
    Operation(String),
    /// A call, and the capability that it needs.
    Capability(String, String),
    /// A member of the bridge that other hosts have and this one lacks.
    NotOffered(String),
    /// `tools.call`, with the tool's name if it is written out.
    Tool(Option<String>),
    /// `net.fetch`, with as much of the URL as is written out.
    Https(String),
    Agent(String),
}
