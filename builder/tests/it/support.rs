use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Once;

use opkit_sdk_schema::{Candidate, Diagnostic};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const PAGE: &str = r#"<!doctype html><title>Test</title><script type="module" src="./main.ts"></script>"#;

pub struct App {
    _folder: TempDir,
    pub root: PathBuf,
}

impl App {
    /// An app whose page is built from `web/`, and loads `web/main.ts`.
    pub fn built(main: &str) -> Self {
        let app = Self::with_manifest(json!({ "ui": { "source": "web", "root": "web/dist" } }));
        app.write("web/index.html", PAGE).write("web/main.ts", main);
        app
    }

    /// An app whose page is served as it is.
    pub fn served(html: &str) -> Self {
        let app = Self::with_manifest(json!({}));
        app.write("index.html", html);
        app
    }

    fn with_manifest(members: Value) -> Self {
        static HOME: Once = Once::new();
        // SAFETY: every test comes here first, and nothing but `std::env` reads the environment.
        HOME.call_once(|| unsafe { std::env::set_var("OPKIT_HOME", env!("CARGO_TARGET_TMPDIR")) });
        let folder = tempfile::Builder::new().prefix("opkit test #é ").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("app");
        let app = Self { _folder: folder, root };
        app.write("application.json", json!({ "id": "test", "title": "Test", "version": "1" }).to_string());
        app.declare(members);
        app
    }

    /// Adds members to the manifest.
    pub fn declare(&self, members: Value) -> &Self {
        let mut manifest: Value = serde_json::from_str(&self.read("application.json")).unwrap();
        manifest.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        self.write("application.json", manifest.to_string())
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Puts an ES module package under `node_modules`.
    pub fn install(&self, name: &str, code: &str) -> &Self {
        let manifest = json!({ "name": name, "type": "module", "main": "index.js" });
        self.write(&format!("node_modules/{name}/package.json"), manifest.to_string());
        self.write(&format!("node_modules/{name}/index.js"), code)
    }

    pub fn use_repository_packages(&self) -> &Self {
        let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../node_modules");
        std::os::unix::fs::symlink(
            installed.canonicalize().expect("run `npm ci` first"),
            self.root.join("node_modules"),
        )
        .unwrap();
        self
    }

    /// What `check` says, with hints.
    pub fn report(&self) -> String {
        let line =
            |found: &Diagnostic| format!("{found}\n    {}\n", found.hint.as_deref().unwrap_or("(no hint)"));
        opkit_builder::check(&self.root).diagnostics.iter().map(line).collect()
    }

    #[track_caller]
    pub fn build(&self) -> Candidate {
        opkit_builder::build(&self.root).into_result().unwrap().0
    }

    /// Builds, and gives all the scripts as one text.
    #[track_caller]
    pub fn scripts(&self) -> String {
        output(&self.build())
            .into_iter()
            .filter(|(path, _)| path.ends_with(".js"))
            .map(|(_, text)| text)
            .collect()
    }
}

/// The built files, by their path under `web/dist`.
pub fn output(candidate: &Candidate) -> BTreeMap<String, String> {
    let built =
        candidate.files().iter().filter_map(|(path, bytes)| Some((path.strip_prefix("web/dist/")?, bytes)));
    built.map(|(path, bytes)| (path.to_owned(), String::from_utf8_lossy(bytes).into_owned())).collect()
}
