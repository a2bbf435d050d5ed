//! What recording a scenario needs: the recorder, the project's files, and a place to save it.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::{Query, State};
use opkit_host::{Error, Result};
use opkit_sdk_schema::{Diagnostic, Scenario, ScenarioFile};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Inspector;

const RECORDER: &str = include_str!("../../web/inspector/recorder.js");
const SCHEMA: &str = "../.opkit/schemas/scenario.schema.json";
const NAME_LENGTH: usize = 80;

/// A scenario is read by people, so it takes only a small project along.
const PROJECT_FILES: usize = 40;
const PROJECT_BYTES: u64 = 128 * 1024;
const PROJECT_ENTRIES_SEEN: usize = 10_000;

pub(super) async fn recorder() -> Json<Value> {
    Json(json!({ "source": opkit_test_harness::browser::script_with_dom(RECORDER) }))
}

#[derive(Deserialize)]
pub(super) struct ProjectPath {
    path: PathBuf,
}

#[derive(Default, Serialize)]
pub(super) struct ProjectCopy {
    project: BTreeMap<String, String>,
    left_out: usize,
}

pub(super) async fn project(Query(ProjectPath { path }): Query<ProjectPath>) -> Json<ProjectCopy> {
    Json(tokio::task::spawn_blocking(move || copy_project(&path)).await.unwrap_or_default())
}

/// Hidden and git-ignored files, where secrets live, are never offered.
fn copy_project(root: &Path) -> ProjectCopy {
    let mut copy = ProjectCopy::default();
    let mut room = PROJECT_BYTES;
    let walk =
        ignore::WalkBuilder::new(root).parents(false).require_git(false).sort_by_file_name(Ord::cmp).build();
    let entries = walk.flatten().take(PROJECT_ENTRIES_SEEN);
    for file in entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        let size = file.metadata().map_or(u64::MAX, |metadata| metadata.len());
        let fits = size <= room && copy.project.len() < PROJECT_FILES;
        let path = file.path().strip_prefix(root).ok().and_then(Path::to_str).filter(|_| fits);
        match path.and_then(|path| Some((path, std::fs::read_to_string(file.path()).ok()?))) {
            Some((path, text)) => {
                room -= size;
                copy.project.insert(path.to_owned(), text);
            }
            None => copy.left_out += 1,
        }
    }
    copy
}

#[derive(Deserialize)]
pub(super) struct Recorded {
    name: String,
    scenario: Value,
}

pub(super) async fn save(
    State(inspector): State<Inspector>,
    Json(recorded): Json<Recorded>,
) -> Result<Json<Value>> {
    let file = format!("scenarios/{}.json", file_stem(&recorded.name)?);
    let checked = ScenarioFile::parse(&file, recorded.scenario.to_string().as_bytes(), None);
    let mistake = checked.diagnostics.into_iter().find(Diagnostic::is_error);
    let (Some(parsed), None) = (checked.value, &mistake) else {
        let message = mistake.map(|mistake| mistake.message).unwrap_or_default();
        return Err(Error::new("invalid-input", format!("this is not a scenario: {message}")));
    };

    let path = inspector.0.app_dir.join(&file);
    let written = std::fs::create_dir_all(inspector.0.app_dir.join("scenarios"))
        .and_then(|()| std::fs::File::create_new(path)?.write_all(layout(&parsed.scenario).as_bytes()));
    match written {
        Ok(()) => Ok(Json(json!({ "file": file }))),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(Error::new("conflict", format!("{file} already exists")).hint("Choose another name."))
        }
        Err(error) => Err(Error::new("machine/storage", format!("cannot write {file}: {error}"))),
    }
}

/// "Add a note" becomes `add-a-note`, which is safe in a path and in a `--case` glob.
fn file_stem(name: &str) -> Result<String> {
    let name = name.trim().trim_end_matches(".json").to_lowercase();
    let words: Vec<&str> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = words.join("-");
    if stem.is_empty() || stem.len() > NAME_LENGTH {
        return Err(Error::new(
            "invalid-input",
            format!("a scenario's name has 1 to {NAME_LENGTH} letters or digits"),
        ));
    }
    Ok(stem)
}

/// A line for each step, reply and file, as a person would write it.
fn layout(scenario: &Scenario) -> String {
    let lines = |items: Vec<String>| format!("\n    {}\n  ", items.join(",\n    "));
    let mut members = vec![format!("\"$schema\": \"{SCHEMA}\"")];
    for (key, value) in json!(scenario).as_object().into_iter().flatten() {
        let text = match value {
            Value::Array(items) => format!("[{}]", lines(items.iter().map(Value::to_string).collect())),
            Value::Object(map) => {
                format!(
                    "{{{}}}",
                    lines(map.iter().map(|(name, item)| format!("{}: {item}", json!(name))).collect())
                )
            }
            other => other.to_string(),
        };
        members.push(format!("\"{key}\": {text}"));
    }
    format!("{{\n  {}\n}}\n", members.join(",\n  "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_never_leaves_the_scenarios_folder() {
        assert_eq!(file_stem(" Add a Note.json").unwrap(), "add-a-note");
        assert_eq!(file_stem("../../etc/café").unwrap(), "etc-café");
        assert!(file_stem("../").is_err());
    }

    #[test]
    fn a_project_is_copied_without_its_secrets_or_its_bulk() {
        let root = tempfile::tempdir().unwrap();
        let big = "x".repeat(200_000);
        for (name, text) in [
            ("a.txt", "A"),
            (".env", "KEY"),
            (".gitignore", "keys.txt"),
            ("keys.txt", "KEY"),
            ("big.txt", &big),
        ] {
            std::fs::write(root.path().join(name), text).unwrap();
        }
        assert_eq!(json!(copy_project(root.path())), json!({ "project": { "a.txt": "A" }, "left_out": 1 }));
    }
}
