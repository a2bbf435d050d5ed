//! The embedded `templates/` folder. An app is `shared/` with one template laid over it.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../templates");

/// The manual for writing an app, which each new app gets as `AGENTS.md`.
pub const GUIDE: &str = include_str!("../../../../templates/guide.md");

pub const BASE_CSS: &str = include_str!("../../../../templates/shared/web/base.css");

pub const DEFAULT: &str = "notes";

pub struct Template {
    pub name: &'static str,
    /// What there is to learn from it.
    pub shows: &'static str,
}

pub const ALL: &[Template] = &[
    Template { name: "notes", shows: "stored state, Python operations and one model call" },
    Template { name: "calculator", shows: "a page that keeps its data without a backend" },
    Template { name: "paper-reader", shows: "a project's files, and a question in mid-run" },
    Template { name: "file-analysis", shows: "a long batch with progress, cancel and carrying on" },
    Template { name: "react", shows: "React hooks and structured model output (needs Node)" },
    Template { name: "task-surface", shows: "an app that a conversation steers, through proposals" },
];

impl Template {
    /// The contents of each file by its path, with the id and title filled in.
    pub fn render(&self, id: &str, title: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::from([("AGENTS.md".to_owned(), GUIDE.into())]);
        for layer in ["shared", self.name] {
            let mut folders: Vec<&Dir<'_>> = FOLDER.get_dir(layer).into_iter().collect();
            while let Some(folder) = folders.pop() {
                folders.extend(folder.dirs());
                for file in folder.files() {
                    let path = file.path().iter().skip(1).collect::<std::path::PathBuf>();
                    let path = path.to_string_lossy().into_owned();
                    let contents = fill_in(&path, file.contents(), id, title);
                    files.insert(path, contents);
                }
            }
        }
        files
    }
}

/// Only JSON and HTML take the title, since those are the two for which it is escaped.
fn fill_in(path: &str, contents: &[u8], id: &str, title: &str) -> Vec<u8> {
    let text = String::from_utf8_lossy(contents);
    // The title goes in last, so that nothing in it is taken for a placeholder.
    match path.rsplit('.').next() {
        Some("json") => text
            .replace("%ID%", id)
            .replace("\"%TITLE%\"", &serde_json::Value::from(title).to_string())
            .into(),
        Some("html") => text.replace("%TITLE%", &html_escape::encode_quoted_attribute(title)).into(),
        _ => contents.into(),
    }
}
