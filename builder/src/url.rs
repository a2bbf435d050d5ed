//! What a URL written in a page, script or style sheet points at.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Url {
    /// A file, relative to the one that names it.
    Relative(String),
    /// A file named from the server's root; the path has lost its leading slash.
    Absolute(String),
    /// Something on the network.
    Remote,
    /// No file at all: a fragment, `data:`, `blob:` and the like.
    Other,
}

impl Url {
    pub fn parse(url: &str) -> Self {
        // As a browser reads it.
        let url = &url.trim_matches(|c| c <= ' ').replace(['\t', '\n', '\r'], "").replace('\\', "/");
        if url.starts_with("//") {
            return Self::Remote;
        }
        if let Some(scheme) = scheme(url) {
            let remote = ["http", "https", "ws", "wss", "ftp"];
            let is_remote = remote.iter().any(|known| scheme.eq_ignore_ascii_case(known));
            return if is_remote { Self::Remote } else { Self::Other };
        }
        let path = url.split(['?', '#']).next().unwrap_or_default();
        let decoded = |path| percent_decode_str(path).decode_utf8_lossy().into_owned();
        match path.strip_prefix('/') {
            Some(rest) => Self::Absolute(decoded(rest)),
            None if path.is_empty() => Self::Other,
            None => Self::Relative(decoded(path)),
        }
    }
}

fn scheme(url: &str) -> Option<&str> {
    let (scheme, _) = url.split_once(':')?;
    let valid = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    valid.then_some(scheme)
}

/// The `#fragment` of a URL, which selects a part of an SVG file, or nothing.
pub(crate) fn fragment(url: &str) -> &str {
    url.find('#').map_or("", |at| &url[at..])
}

/// Whether an import names a file by its path, and not a package.
pub(crate) fn is_path(specifier: &str) -> bool {
    matches!(specifier, "." | "..") || ["./", "../", "/"].iter().any(|start| specifier.starts_with(start))
}

/// Follows a relative path from a file; `None` if that leaves the root.
pub(crate) fn join(from_file: &str, relative: &str) -> Option<String> {
    let mut segments: Vec<&str> = from_file.split('/').collect();
    segments.pop();
    for segment in relative.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            name => segments.push(name),
        }
    }
    Some(segments.join("/"))
}

/// A path as a URL that needs no quoting in HTML, CSS or JavaScript.
pub(crate) fn encode(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// The way from one file to another under the same root, starting with `./` or `../`.
pub(crate) fn relative(from_file: &str, to_file: &str) -> String {
    let from: Vec<&str> = from_file.split('/').collect();
    let to: Vec<&str> = to_file.split('/').collect();
    let shared = from[..from.len() - 1].iter().zip(&to[..to.len() - 1]).take_while(|(a, b)| a == b).count();
    let up = "../".repeat(from.len() - 1 - shared);
    format!("{}{}", if up.is_empty() { "./" } else { &up }, to[shared..].join("/"))
}
