//! Reads `test-harness/corpus` and lays its apps out, patched.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;

use crate::apps::{copy_app, link_npm_packages};
use crate::support::{Sandbox, repository};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Correct,
    Innocent,
    Fault,
}

pub struct Entry {
    /// `APP` or `APP/PATCH`.
    pub id: String,
    pub app: String,
    pub kind: Kind,
    /// Written after the rules were finished.
    pub held_out: bool,
    pub patch: Patch,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    name: String,
    pub story: String,
    /// The suite that should catch a fault.
    #[serde(default)]
    pub suite: String,
    /// File, the text to replace, and its replacement.
    edits: Vec<(String, String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchFile {
    #[serde(default)]
    fault: Vec<Patch>,
    #[serde(default)]
    innocent: Vec<Patch>,
}

fn corpus() -> PathBuf {
    repository().join("test-harness/corpus")
}

fn listing(folder: &str) -> Vec<(String, PathBuf)> {
    let mut paths: Vec<_> = fs::read_dir(corpus().join(folder))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths.into_iter().map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), path)).collect()
}

pub fn all() -> Vec<Entry> {
    let first_patches = |app: &str| corpus().join(format!("patches/{app}.toml"));
    let mut entries: Vec<Entry> = listing("apps")
        .into_iter()
        .map(|(app, _)| {
            let held_out = !first_patches(&app).exists();
            Entry { id: app.clone(), app, kind: Kind::Correct, held_out, patch: Patch::default() }
        })
        .collect();
    for (folder, held_out) in [("patches", false), ("held-out", true)] {
        for (app, path) in listing(folder) {
            let file: PatchFile = toml::from_str(&fs::read_to_string(&path).unwrap())
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            for (kind, patches) in [(Kind::Fault, file.fault), (Kind::Innocent, file.innocent)] {
                entries.extend(patches.into_iter().map(|patch| Entry {
                    id: format!("{app}/{}", patch.name),
                    app: app.clone(),
                    kind,
                    held_out,
                    patch,
                }));
            }
        }
    }
    entries
}

impl Entry {
    pub fn role(&self) -> String {
        match self.kind {
            Kind::Correct => "correct".into(),
            Kind::Innocent => "innocent".into(),
            Kind::Fault => format!("fault:{}", self.patch.suite),
        }
    }

    /// A sandbox with the correct app in `before` and the patched one in `app`.
    pub fn lay_out(&self, with_scenarios: bool) -> Sandbox {
        let sandbox = Sandbox::new();
        for folder in ["before", "app"] {
            let source = corpus().join("apps").join(&self.app);
            if source.exists() {
                copy_app(&source, &sandbox.path(folder));
            } else {
                sandbox
                    .opkit(&["new", folder, "-t", &self.app, "--id", "corpus.app", "--title", "App"])
                    .succeeded();
            }
            link_npm_packages(&sandbox.path(folder));
        }
        for (file, old, new) in &self.patch.edits {
            let file = format!("app/{file}");
            let found = sandbox.read(&file).matches(old).count();
            assert_eq!(found, 1, "{}: {file} must hold this exactly once:\n{old}", self.id);
            sandbox.edit(&file, old, new);
        }
        if !with_scenarios {
            for folder in ["before/scenarios", "app/scenarios"] {
                fs::remove_dir_all(sandbox.path(folder)).unwrap();
            }
        }
        sandbox
    }
}
