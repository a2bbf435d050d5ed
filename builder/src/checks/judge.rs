//! Decides what a finding means for this app. What is certain to fail is an error.

use opkit_sdk_schema::{Diagnostic, Manifest, Severity, words};
use rustc_hash::FxHashSet;

use crate::unit::{Finding, Kind};

pub(crate) struct Judge<'a> {
    pub manifest: &'a Manifest,
    /// The globals that the page's scripts define themselves, such as a `confirm` of their own.
    pub globals: FxHashSet<&'a str>,
}

impl Judge<'_> {
    pub fn judge(&self, finding: &Finding, file: &str) -> Option<Diagnostic> {
        let diagnostic = match self.against_manifest(&finding.kind) {
            Some(verdict) => verdict?,
            None => self
                .against_sandbox(finding, is_library(file) || finding.minified)
                .or_else(|| in_source(&finding.kind))?,
        };
        Some(diagnostic.at(file, finding.at))
    }

    /// `None` for a finding that the manifest has no say in.
    fn against_manifest(&self, kind: &Kind) -> Option<Option<Diagnostic>> {
        let Manifest { operations, capabilities, permissions, .. } = self.manifest;
        let undeclared = |what: String, entry: String| {
            Diagnostic::error(
                "source/undeclared-permission",
                format!("{what}, which the manifest does not declare"),
            )
            .hint(format!("Add {entry} in application.json."))
        };
        Some(match kind {
            Kind::Operation(name) => (!operations.contains_key(name)).then(|| {
                let hint = match words::nearest(name, operations.keys().map(String::as_str)) {
                    Some(nearest) => format!("Did you mean `{nearest}`?"),
                    None => "Add it to `operations` in application.json.".into(),
                };
                Diagnostic::error(
                    "source/undeclared-operation",
                    format!("the operation `{name}` is not declared"),
                )
                .hint(hint)
            }),
            Kind::Capability(call, needed) => {
                (!capabilities.iter().any(|declared| declared.as_str() == needed)).then(|| {
                    Diagnostic::error(
                        "source/undeclared-capability",
                        format!("`{call}` needs the capability `{needed}`"),
                    )
                    .hint(format!("Add \"{needed}\" to `capabilities` in application.json."))
                })
            }
            // Without `permissions` there is no `window.app`, so a global of that name is the page's own.
            Kind::Agent(_) | Kind::Tool(_) | Kind::Https(_)
                if permissions.is_empty() && self.globals.contains("app") =>
            {
                None
            }
            Kind::Agent(call) => permissions.agent.is_none().then(|| {
                undeclared(format!("`{call}` uses the agent"), "`\"agent\": {}` to `permissions`".into())
            }),
            Kind::Tool(name) => {
                (!permissions.tools.iter().any(|tool| name.as_ref().is_none_or(|name| *name == tool.name)))
                    .then(|| {
                        let what = name.as_ref().map_or("a tool".into(), |name| format!("the tool `{name}`"));
                        undeclared(
                            format!("this calls {what}"),
                            "its name and a reason to `permissions.tools`".into(),
                        )
                    })
            }
            Kind::Https(start) => {
                let may_match = |prefix: &str| {
                    start.starts_with(prefix.trim_end_matches('/')) || prefix.starts_with(start.as_str())
                };
                (!permissions.https.iter().any(|scope| may_match(&scope.prefix))).then(|| {
                    let what = if start.is_empty() {
                        "an address".into()
                    } else {
                        format!("`{}`", words::shorten(start, 100))
                    };
                    undeclared(
                        format!("this fetches {what}"),
                        "its prefix and a reason to `permissions.https`".into(),
                    )
                })
            }
            _ => return None,
        })
    }

    /// A library may hold code that the app never reaches, so nothing in one is certain.
    fn against_sandbox(&self, finding: &Finding, in_library: bool) -> Option<Diagnostic> {
        let is_built = self.manifest.ui.source.is_some();
        let certain =
            |certain: bool| if certain && !in_library { Severity::Error } else { Severity::Warning };
        let blocked = |severity, name: &str, message: String, hint: &str| {
            Some(Diagnostic::new(severity, format!("sandbox/{name}"), message).hint(hint))
        };
        let sdk = |name: &str| match is_built {
            true => format!("`{name}` from \"@opkit/sdk\""),
            false => format!("`{name}` from \"@opkit/sdk\" (which needs `ui.source`)"),
        };
        let keep_data = match is_built {
            true => "Keep data with `createStore` from \"@opkit/sdk\".",
            false => "Keep data with `openprogramApp.load()` and `save()`.",
        };
        match &finding.kind {
            Kind::WebStorage(name) | Kind::OtherStorage(name) | Kind::Dialog(name) | Kind::Worker(name)
                if self.globals.contains(name.as_str()) =>
            {
                None
            }
            Kind::Popup if self.globals.contains("open") => None,
            _ if in_library && finding.guarded => None,
            Kind::DynamicCode(what) => Some(
                Diagnostic::new(
                    certain(true),
                    "source/dynamic-code",
                    format!("{what} runs text as code, which the sandbox blocks"),
                )
                .hint("Write the code out as a function; read data with `JSON.parse`."),
            ),
            Kind::RemoteRequest(url) => blocked(
                certain(true),
                "network",
                format!("the page cannot reach `{}`: it has no network access", words::shorten(url, 100)),
                "Ship the file with the app, or declare `permissions.https` and use `app.net.fetch`.",
            ),
            Kind::AbsoluteUrl(url) => Some(absolute_url(url, Severity::Warning)),
            Kind::WebStorage(name) if is_built => blocked(
                Severity::Warning,
                "storage",
                format!("`{name}` forgets everything when the view closes"),
                keep_data,
            ),
            Kind::WebStorage(name) | Kind::OtherStorage(name) => blocked(
                certain(!finding.guarded),
                "storage",
                format!("`{name}` throws in the sandbox"),
                keep_data,
            ),
            Kind::Dialog(name) => blocked(
                certain(name != "alert"),
                "dialog",
                format!("the sandbox ignores `{name}()`: nothing is shown"),
                &format!("Use a <dialog> element, or await {}.", sdk(name)),
            ),
            Kind::Worker(name) => blocked(
                certain(!finding.guarded),
                "worker",
                format!("`{name}` cannot start in the sandbox"),
                "Do long work in a Python operation.",
            ),
            Kind::Popup => blocked(
                Severity::Warning,
                "popup",
                "the sandbox opens no new windows".into(),
                "Show the content in the page.",
            ),
            Kind::Frame(tag) => blocked(
                Severity::Warning,
                "frame",
                format!("the sandbox loads nothing into <{tag}>"),
                "Show the content in the page.",
            ),
            Kind::FormSubmit if !is_built && !in_library => blocked(
                Severity::Warning,
                "form",
                "forms fire no `submit` event in the sandbox".into(),
                "Listen for the button's `click` and for Enter; or set `ui.source`, and the build makes forms work.",
            ),
            Kind::Download => blocked(
                Severity::Warning,
                "download",
                "the sandbox blocks links that download".into(),
                &format!(
                    "Call {}.",
                    if is_built { sdk("download") } else { "`openprogramApp.download(name, data)`".into() }
                ),
            ),
            Kind::NotOffered(area) => Some(
                Diagnostic::new(
                    Severity::Warning,
                    "source/not-offered",
                    format!("opkit does not offer OpenProgram's `{area}`"),
                )
                .hint("Call the model from an operation, or declare `permissions.agent`."),
            ),
            Kind::WebAssembly => Some(in_chat_hosts(
                "wasm",
                "WebAssembly",
                "Do without it there, or move the work to an operation.",
            )),
            Kind::Font => {
                Some(in_chat_hosts("font", "fonts", "Name a system font after it in `font-family`."))
            }
            _ => None,
        }
    }
}

fn in_source(kind: &Kind) -> Option<Diagnostic> {
    Some(match kind {
        Kind::Syntax(message) => Diagnostic::error("source/syntax", message).hint("Correct the syntax here, or just before."),
        Kind::IgnoredCss(message) => Diagnostic::warning("source/css", format!("this CSS is left out: {message}"))
            .hint("Look for a missing `;`, `:` or `}` here, or just before."),
        Kind::NotUtf8 => Diagnostic::warning("source/not-utf8", "this character is not UTF-8, so the page gets \u{fffd} for it and its like")
            .hint("Save the file with the encoding UTF-8."),
        Kind::Unsupported(message, hint) => Diagnostic::error("source/unsupported", message).hint(hint),
        Kind::ComputedImport => Diagnostic::warning("source/computed-import", "the build cannot tell which files this `import()` needs")
            .hint("Write out the folder and the extension, as in import(`./pages/${name}.ts`)."),
        Kind::UnknownEnv(name) => Diagnostic::warning("source/unknown-env", format!("`import.meta.env.{name}` is undefined"))
            .hint("There are DEV, PROD, MODE, SSR and BASE_URL. A build reads no environment, so import settings from a file."),
        _ => return None,
    })
}

pub(super) fn absolute_url(url: &str, severity: Severity) -> Diagnostic {
    Diagnostic::new(
        severity,
        "source/absolute-url",
        format!("`{url}` starts at the server's root, where the app's files are not"),
    )
    .hint(format!("Write `.{url}`. If Vite builds the page, set `base: \"./\"`."))
}

fn in_chat_hosts(name: &str, feature: &str, hint: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("mcp/{name}"),
        format!("MCP hosts block {feature} when they show the app in a chat"),
    )
    .hint(hint)
}

fn is_library(file: &str) -> bool {
    file.ends_with(".min.js")
        || file.split('/').any(|folder| matches!(folder, "node_modules" | "vendor" | "third_party"))
}
