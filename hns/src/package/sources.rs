//! A package's files. Nothing else in this crate touches the disk.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path};

use opkit_sdk_schema::Diagnostic;
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::limits;
use crate::problem::{Code, Problem};
use crate::syntax::{Span, read_one};

const MANIFEST: &str = "manifest.yao";
const CONTRACT: &str = "contract.yao";
const MIND: &str = "mind.yao";
const FUNCTIONS: &str = "functions";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    pub(super) files: Vec<SourceFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SourceFile {
    /// From the package's directory, or the name of a single file.
    pub path: String,
    /// The one form that a file of a directory holds.
    pub holds: Option<Part>,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Part {
    Manifest,
    Contract,
    Mind,
    Function,
    Entry,
}

fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::InvalidPackage.name(), message)
}

impl Sources {
    /// A single-file package.
    pub fn file(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { files: vec![SourceFile { path: name.into(), holds: None, text: text.into() }] }
    }

    /// Reads a `.hns` file or directory. A diagnostic's file is relative to the directory, or to the
    /// file's folder.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let root = path
            .canonicalize()
            .map_err(|error| Diagnostic::io(format!("read {}", path.display()), &error))?;
        let name = path.file_name().or(root.file_name()).unwrap_or_default().to_string_lossy();
        if !name.ends_with(".hns") {
            return Err(invalid(format!("{} is not a method package", path.display()))
                .hint("A package is a file or a directory whose name ends in `.hns`."));
        }
        if root.is_dir() {
            Self::read_directory(&root)
        } else {
            Ok(Self::file(&*name, text_of(&root, &name)?))
        }
    }

    fn read_directory(root: &Path) -> Result<Self, Diagnostic> {
        let mut sources = Self { files: Vec::new() };
        sources.add(root, MANIFEST, Part::Manifest)?;
        let entry = sources.entry_path().map_err(|problem| sources.diagnostic(*problem))?;
        sources.add(root, CONTRACT, Part::Contract)?;
        if root.join(MIND).symlink_metadata().is_ok() {
            sources.add(root, MIND, Part::Mind)?;
        }
        for path in function_paths(root)? {
            sources.add(root, &path, Part::Function)?;
        }
        sources.add(root, &entry, Part::Entry)?;
        Ok(sources)
    }

    fn entry_path(&self) -> Result<String, Box<Problem>> {
        let form = read_one(0, &self.files[0].text)?;
        Part::Manifest.check(&form)?;
        let Manifest { entry, entry_span, .. } = Manifest::read(&form, &mut Vec::new())?;
        let entry = entry.ok_or_else(|| {
            Code::InvalidPackage
                .at(entry_span, "the manifest of a directory names its entry file")
                .hint("Add `(entry \"programs/main.yao\")`.")
        })?;
        if Path::new(&entry).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Ok(entry);
        }
        Err(Code::InvalidPackage.at(entry_span, "the entry's path may not be absolute or contain `..`"))
    }

    fn add(&mut self, root: &Path, path: &str, holds: Part) -> Result<(), Diagnostic> {
        let real = root.join(path).canonicalize().map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => invalid(format!("the package has no file `{path}`")),
            _ => Diagnostic::io(format!("read {path}"), &error),
        })?;
        if !real.starts_with(root) {
            return Err(invalid(format!("`{path}` leads outside the package")).hint("Copy the file in."));
        }
        self.files.push(SourceFile { path: path.into(), holds: Some(holds), text: text_of(&real, path)? });
        Ok(())
    }

    pub(crate) fn diagnostic(&self, problem: Problem) -> Diagnostic {
        let (path, text) = self.file_of(problem.span);
        problem.diagnostic(path, text)
    }

    /// Its path and text.
    pub(crate) fn file_of(&self, span: Span) -> (&str, &str) {
        self.files.get(span.file as usize).map_or(("", ""), |file| (&file.path, &file.text))
    }
}

fn function_paths(root: &Path) -> Result<Vec<String>, Diagnostic> {
    let folder = root.join(FUNCTIONS);
    if folder.symlink_metadata().is_err() {
        return Ok(Vec::new());
    }
    let unreadable = |error| Diagnostic::io(format!("read {FUNCTIONS}/"), &error);
    let mut paths = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let name = entry.map_err(unreadable)?.file_name().to_string_lossy().into_owned();
        let path = format!("{FUNCTIONS}/{name}");
        if !name.ends_with(".yao") {
            // Such as Finder's `.DS_Store` and an editor's swap file.
            if name.starts_with('.') {
                continue;
            }
            return Err(invalid(format!("`{path}` is not a `.yao` file"))
                .hint("`functions` holds one file for each function, and nothing else."));
        }
        if paths.len() == limits::FUNCTIONS {
            let message = format!("the package is past the limit of {} functions", limits::FUNCTIONS);
            return Err(Diagnostic::error(Code::ResourceLimit.name(), message));
        }
        paths.push(path);
    }
    paths.sort();
    Ok(paths)
}

fn text_of(real: &Path, name: &str) -> Result<String, Diagnostic> {
    // Opening a pipe would wait for a writer.
    if !real.is_file() {
        return Err(invalid(format!("`{name}` is not a regular file")));
    }
    let mut bytes = Vec::new();
    File::open(real)
        .and_then(|file| file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::io(format!("read {name}"), &error))?;
    if bytes.len() > limits::SOURCE_BYTES {
        let message = format!("`{name}` is larger than the limit of {} KiB", limits::SOURCE_BYTES / 1024);
        return Err(Diagnostic::error(Code::SourceLimit.name(), message));
    }
    String::from_utf8(bytes).map_err(|error| {
        let start = error.utf8_error().valid_up_to();
        Diagnostic::error(Code::InvalidCharacter.name(), "this is not UTF-8")
            .hint("Save the file as UTF-8.")
            .span(name, &String::from_utf8_lossy(error.as_bytes()), start..start)
    })
}
