//! Traces places in a built page back to the author's files.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use opkit_sdk_schema::manifest::join;
use opkit_sdk_schema::{Package, Position};
use regex::{Captures, Regex};
use rolldown_sourcemap::SourceMap;
use serde::Serialize;

use crate::graph::{ASSETS, Graph};
use crate::pipeline::{link_page, on_compiler_thread};
use crate::reach::Trust;
use crate::script;
use crate::url::{self, Url};

/// A place in a file of the package, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Location {
    pub(crate) fn new(file: impl Into<String>, Position { line, column }: Position) -> Self {
        Self { file: file.into(), line, column }
    }

    pub fn position(&self) -> Position {
        Position { line: self.line, column: self.column }
    }

    /// Whether the author wrote the file, as opposed to the SDK's or a package's.
    pub fn is_authored(&self) -> bool {
        !self.file.starts_with(".opkit/") && !self.file.contains("node_modules/")
    }
}

/// A stack trace in terms of the author's files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Trace {
    pub text: String,
    /// The innermost frame that the author wrote.
    pub origin: Option<Location>,
}

/// Knows where a page's scripts came from.
pub trait Locate {
    /// Where the code at a place of the script at `url` was written. Lines and columns count from 1,
    /// as in a stack trace.
    fn locate(&self, url: &str, line: u32, column: u32) -> Option<Location>;

    /// Rewrites each `URL:line:column` in a text. A frame that cannot be traced keeps its file's name.
    fn trace(&self, stack: &str) -> Trace {
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(https?://[!-~]+):([0-9]+):([0-9]+)").expect("the pattern is valid")
        });
        let mut origin = None;
        let text = FRAME.replace_all(stack, |frame: &Captures| {
            let number = |index: usize| frame[index].parse().unwrap_or(1);
            match self.locate(&frame[1], number(2), number(3)) {
                Some(location) => {
                    let text = format!("{}:{}:{}", location.file, location.line, location.column);
                    origin = origin.take().or(location.is_authored().then_some(location));
                    text
                }
                None => {
                    let name = frame[1]
                        .find("/packages/")
                        .or_else(|| frame[1].rfind('/'))
                        .map_or(0, |slash| slash + 1);
                    frame[0][name..].to_owned()
                }
            }
        });
        Trace { text: text.into_owned(), origin }
    }
}

/// The source maps of an app's production build.
///
/// Builds make none, since they are needed only to explain a failure. Linking again gives the same
/// code, this time with its maps.
pub struct SourceMaps {
    package: Arc<Package>,
    /// For a page that opkit builds: its graph, and each chunk's map by its path under `ui.root`.
    built: Option<(Graph, Vec<(String, SourceMap)>)>,
}

impl SourceMaps {
    /// For the app in `folder` as it is now; `None` if it does not build. Takes as long as a build.
    pub fn of(folder: &Path) -> Option<Self> {
        Self::of_as(folder, Trust::Author)
    }

    pub fn of_as(folder: &Path, trust: Trust) -> Option<Self> {
        let package = Arc::new(Package::read(folder).value.filter(Package::has_ui)?);
        let ui = &package.manifest.ui;
        if ui.source.is_none() {
            return Some(Self { package, built: None });
        }
        let (graph, scripts) = on_compiler_thread(|| link_page(&package, trust, true)).value?;
        let path = |name: &str| url::join(&ui.entry, &format!("{ASSETS}/{name}"));
        let maps = scripts.chunks.into_iter().filter_map(|chunk| path(&chunk.name).zip(chunk.map)).collect();
        Some(Self { package, built: Some((graph, maps)) })
    }
}

impl Locate for SourceMaps {
    fn locate(&self, url: &str, line: u32, column: u32) -> Option<Location> {
        let Some((graph, maps)) = &self.built else {
            return in_served_file(&self.package, url, line, column);
        };
        let Some((_, map)) = maps.iter().find(|(path, _)| names(url, path)) else {
            return in_copied_file(graph, url, line, column);
        };
        let (source, line, column) = look_up(map, line, column)?;
        // The linker names sources relative to the package's root.
        let id = url::join(&format!("{}/", self.package.root.display()), &source).unwrap_or_default();
        let node = graph.nodes.values().find(|node| node.key.id() == id || node.key.id() == source)?;
        let at = on_compiler_thread(|| script::original(&node.mappings(), line, column))?;
        Some(Location::new(&node.name, at))
    }
}

/// Whether a URL ends with a path under `ui.root`.
pub(crate) fn names(url: &str, path: &str) -> bool {
    let Url::Absolute(url) = Url::parse(url.find("://").map_or(url, |scheme| &url[scheme + 2..])) else {
        return false;
    };
    url.strip_suffix(path).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// A source with a line and a column from 0, for a place counted from 1.
fn look_up(map: &SourceMap, line: u32, column: u32) -> Option<(String, u32, u32)> {
    let token =
        map.lookup_token(&map.generate_lookup_table(), line.checked_sub(1)?, column.saturating_sub(1))?;
    Some((map.get_source(token.get_source_id()?)?.to_owned(), token.get_src_line(), token.get_src_col()))
}

/// The entry and classic scripts keep their lines through a build.
pub(crate) fn in_copied_file(graph: &Graph, url: &str, line: u32, column: u32) -> Option<Location> {
    let is_entry = names(url, &graph.package.manifest.ui.entry);
    let copy =
        || graph.nodes.values().find(|node| node.output.as_ref().is_some_and(|output| names(url, output)));
    let node = if is_entry { graph.node(&graph.root) } else { copy()? };
    Some(Location::new(&node.name, Position { line, column }))
}

/// A file that is served as it is, or the source that another tool's map beside it names.
fn in_served_file(package: &Package, url: &str, line: u32, column: u32) -> Option<Location> {
    let root = &package.manifest.ui.root;
    let prefix = join(root, "");
    let served =
        package.files.iter().filter(|file| file.strip_prefix(&prefix).is_some_and(|path| names(url, path)));
    let file = served.max_by_key(|file| file.len())?;
    let mapped = || {
        let text = std::fs::read_to_string(package.root.join(format!("{file}.map"))).ok()?;
        let map = rolldown_sourcemap::OwnedSourceMap::from_json_string(&text).ok()?;
        let (source, line, column) = look_up(map.as_source_map(), line, column)?;
        Some(Location { file: url::join(file, &source)?, line: line + 1, column: column + 1 })
    };
    mapped().or_else(|| Some(Location::new(file, Position { line, column })))
}
