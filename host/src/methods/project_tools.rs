//! `read`, `list` and `search`. They reach nothing outside the project, nor opkit's own data within it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::GlobBuilder;
use ignore::WalkBuilder;
use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{limits, words};
use regex::bytes::RegexBuilder;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::db::blocking;
use crate::model::Tool;
use crate::{Error, Home, Result};

const MATCH_CHARS: usize = 500;
/// A file with a longer line is not text that anyone searches.
const LINE_BYTES: u64 = 16 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn all() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        let schemas: Map<String, Value> =
            serde_json::from_str(include_str!("project_tools.json")).expect("the file is a JSON object");
        let tool = |(name, mut input): (String, Value)| {
            let description = input.as_object_mut().and_then(|schema| schema.shift_remove("description"));
            Tool {
                name,
                description: description.as_ref().and_then(Value::as_str).unwrap_or_default().into(),
                input,
            }
        };
        schemas.into_iter().map(tool).collect()
    });
    &TOOLS
}

pub fn named(name: &str) -> Option<&'static Tool> {
    all().iter().find(|tool| tool.name == name)
}

fn failed(message: impl std::fmt::Display) -> Error {
    Error::new("tool-failed", message.to_string())
}

/// Of all three tools; each one's schema says which it takes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    path: String,
    start_line: Option<usize>,
    end_line: Option<usize>,
    glob: Option<String>,
    max_results: Option<usize>,
    query: String,
    regex: bool,
    ignore_case: bool,
}

struct Project {
    root: PathBuf,
    home: PathBuf,
    abandoned: CancellationToken,
}

pub async fn call(name: &str, arguments: Value, root: &Path, home: &Home) -> Result<Value> {
    let tool = named(name).ok_or_else(|| failed("there is no such tool"))?;
    let misused = |problem: String| failed(format_args!("`{name}` does not take these arguments: {problem}"));
    let validated = Validator::new(&tool.input).and_then(|validator| validator.validate(&arguments));
    validated.map_err(|mismatch| misused(mismatch.to_string()))?;
    let arguments: Arguments =
        serde_json::from_value(arguments).map_err(|error| misused(error.to_string()))?;
    let (root, home, abandoned) = (root.to_owned(), home.root().to_owned(), CancellationToken::new());
    let _abandon_when_dropped = abandoned.clone().drop_guard();
    blocking(move || {
        let project = Project { root, home: home.canonicalize().unwrap_or(home), abandoned };
        match tool.name.as_str() {
            "read" => project.read(&arguments),
            "list" => collect(project.files(&arguments)?.map(|(name, _)| name.into()), &arguments),
            _ => project.search(&arguments),
        }
    })
    .await
}

impl Project {
    fn inside(&self, path: &str) -> Result<PathBuf> {
        let outside = || failed(format_args!("`{path}` is outside the project"));
        // Judged by its words first, so that no error tells what exists elsewhere.
        let mut spelled = PathBuf::new();
        for part in self.root.join(path).components() {
            match part {
                Component::ParentDir => drop(spelled.pop()),
                part => spelled.push(part),
            }
        }
        if !spelled.starts_with(&self.root) {
            return Err(outside());
        }
        let real =
            spelled.canonicalize().map_err(|error| failed(format_args!("cannot read `{path}`: {error}")))?;
        if self.holds(&real) { Ok(real) } else { Err(outside()) }
    }

    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.root) && !real.starts_with(&self.home)
    }

    fn lines(&self, path: &Path) -> std::io::Result<impl Iterator<Item = std::io::Result<Vec<u8>>> + use<>> {
        let mut reader = BufReader::with_capacity(64 << 10, File::open(path)?);
        if reader.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
            reader.consume(BYTE_ORDER_MARK.len());
        }
        let abandoned = self.abandoned.clone();
        Ok(std::iter::from_fn(move || {
            let mut line = Vec::new();
            match (&mut reader).take(LINE_BYTES).read_until(b'\n', &mut line) {
                Ok(0) => None,
                Ok(length) if length as u64 == LINE_BYTES => {
                    Some(Err(std::io::Error::other("a line is too long")))
                }
                _ if abandoned.is_cancelled() => None,
                read => Some(read.map(|_| line)),
            }
        }))
    }

    fn read(&self, Arguments { path, start_line, end_line, .. }: &Arguments) -> Result<Value> {
        let unreadable =
            |problem: &dyn std::fmt::Display| failed(format_args!("cannot read `{path}`: {problem}"));
        let real = self.inside(path)?;
        if !real.is_file() {
            return Err(unreadable(&"it is not a file"));
        }
        let mut bytes = Vec::new();
        for (number, line) in
            (1..=end_line.unwrap_or(usize::MAX)).zip(self.lines(&real).map_err(|error| unreadable(&error))?)
        {
            let line = line.map_err(|error| unreadable(&error))?;
            if number >= start_line.unwrap_or(1) {
                bytes.extend(line);
            }
            if bytes.len() > limits::MESSAGE_BYTES {
                return Err(Error::too_large(&format!("the text of `{path}`"), limits::MESSAGE_BYTES)
                    .hint("Read a part, with `start_line` and `end_line`."));
            }
        }
        String::from_utf8(bytes).map(Value::String).map_err(|_| unreadable(&"it is not UTF-8 text"))
    }

    /// Each one's name in the project and its real path, in the order of their names.
    fn files(
        &self,
        Arguments { path, glob, .. }: &Arguments,
    ) -> Result<impl Iterator<Item = (String, PathBuf)>> {
        let (start, home) = (self.inside(path)?, self.home.clone());
        let matcher = glob.as_ref().map(|glob| {
            let anchored =
                if glob.contains('/') { glob.trim_start_matches("./").into() } else { format!("**/{glob}") };
            GlobBuilder::new(&anchored).literal_separator(true).build().map(|glob| glob.compile_matcher())
        });
        let matcher = matcher.transpose().map_err(failed)?;
        let mut walk = WalkBuilder::new(&start);
        walk.require_git(false)
            .git_global(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(move |entry| entry.path() != home);
        let entries = walk.build().take_while(|_| !self.abandoned.is_cancelled()).flatten();
        Ok(entries.filter_map(move |entry| {
            let name = entry.path().strip_prefix(&self.root).ok()?;
            let from_start = entry.path().strip_prefix(&start).ok()?;
            if matcher
                .as_ref()
                .is_some_and(|matcher| !matcher.is_match(name) && !matcher.is_match(from_start))
            {
                return None;
            }
            let real = match entry.file_type()? {
                kind if kind.is_file() => entry.path().to_owned(),
                kind if kind.is_symlink() => {
                    entry.path().canonicalize().ok().filter(|real| self.holds(real) && real.is_file())?
                }
                _ => return None,
            };
            Some((name.to_str()?.to_owned(), real))
        }))
    }

    fn search(&self, arguments: &Arguments) -> Result<Value> {
        let pattern = if arguments.regex { arguments.query.clone() } else { regex::escape(&arguments.query) };
        let pattern =
            &RegexBuilder::new(&pattern).case_insensitive(arguments.ignore_case).build().map_err(failed)?;
        // Most files have no match, and one pass over a whole file says so fastest. A regular
        // expression may be anchored to a line, so it gets no such pass.
        let may_match = |(_, real): &(String, PathBuf)| {
            arguments.regex
                || real.metadata().is_ok_and(|file| file.len() > LINE_BYTES)
                || std::fs::read(real).is_ok_and(|bytes| pattern.is_match(&bytes))
        };
        let matches = self.files(arguments)?.filter(may_match).flat_map(|(name, real)| {
            let text_lines = self
                .lines(&real)
                .into_iter()
                .flatten()
                .map_while(Result::ok)
                .take_while(|line| !line.contains(&0));
            (1..).zip(text_lines).filter_map(move |(number, line): (u64, _)| {
                let line = line
                    .strip_suffix(b"\n")
                    .map_or(&line[..], |line| line.strip_suffix(b"\r").unwrap_or(line));
                let text = || words::shorten(&String::from_utf8_lossy(line), MATCH_CHARS);
                pattern.is_match(line).then(|| json!({"path": name, "line": number, "text": text()}))
            })
        });
        collect(matches, arguments)
    }
}

/// A list is cut short only where the caller has asked for that.
fn collect(results: impl Iterator<Item = Value>, arguments: &Arguments) -> Result<Value> {
    let mut bytes = 0;
    let within_limit = |result: Value| {
        bytes += result.to_string().len() + 1;
        if bytes <= limits::MESSAGE_BYTES {
            return Ok(result);
        }
        Err(Error::too_large("the result", limits::MESSAGE_BYTES)
            .hint("Narrow it with `path` or `glob`, or give `max_results`."))
    };
    results.take(arguments.max_results.unwrap_or(usize::MAX)).map(within_limit).collect()
}
