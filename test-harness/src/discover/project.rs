//! Files for an app that reads a project or takes an upload.

use std::sync::LazyLock;

use opkit_sdk_schema::{Candidate, Capability};
use regex::Regex;

use crate::world::texts;

const MOST_FILES: usize = 6;

/// What every sample file says, so that it can be recognised on the page.
pub(super) const FILE_MARKER: &str = "Harbor lantern";

const ENDINGS: &str = "md|txt|csv|tsv|json|jsonl|py|js|ts|rs|tex|log|toml|yaml|yml|html";

/// The paths and texts of a project with the kinds of file that the backend speaks of.
pub(super) fn sample_project(candidate: &Candidate) -> Vec<(String, String)> {
    if !candidate.manifest().can(Capability::ProjectRead) {
        return Vec::new();
    }
    let sources = candidate.files().iter().filter(|(path, _)| path.ends_with(".py"));
    let source = sources.map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect::<Vec<_>>().join("\n");
    let inputs = candidate.manifest().operations.values().flat_map(|operation| texts(&operation.input));
    paths(&source, inputs).into_iter().map(|path| (path.clone(), sample_text(&path))).collect()
}

/// `hints` are the strings of the operations' input schemas, whose examples may name files.
fn paths(source: &str, hints: impl Iterator<Item = String>) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let path = format!(r"(?:[\w*][\w*.-]*/)*[\w*][\w*.-]*\.(?:{ENDINGS})");
        [
            format!("^{path}$"),
            format!(r#"(?:read_file|list_files)\(\s*["']({path}|(?:[\w-]+/)+[*/]+)["']"#),
            format!(r#"[*"']\.({ENDINGS})["']"#),
        ]
        .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
    });
    let [is_path, read, ending] = &*PATTERNS;
    let named = hints.filter(|hint| is_path.is_match(hint));
    let named = named.chain(read.captures_iter(source).map(|found| found[1].to_owned()));
    let concrete = |glob: String| {
        let path = glob.replace("**/", "").replace("**", "*").replace('*', "sample");
        if path.contains('.') { path } else { format!("{path}.md") }
    };
    let mut paths: Vec<String> = Vec::new();
    for path in named.map(concrete) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let endings = ending.captures_iter(source).map(|found| found[1].to_owned());
    for ending in endings.chain(["md".into(), "txt".into()]) {
        if paths.len() < 2 && paths.iter().all(|path| !path.ends_with(&format!(".{ending}"))) {
            paths.push(format!("docs/sample.{ending}"));
        }
    }
    paths.truncate(MOST_FILES);
    paths
}

/// The path of a file that a field with this `accept` takes.
pub(super) fn upload_path(accept: &str) -> String {
    let accepted =
        ENDINGS.split('|').find(|ending| accept.split([',', '.', '/', ' ']).any(|part| part == *ending));
    format!("upload.{}", accepted.unwrap_or(if accept.contains("image") { "svg" } else { "txt" }))
}

pub(super) fn sample_text(path: &str) -> String {
    match path.rsplit('.').next().unwrap_or_default() {
        "md" => format!("# {FILE_MARKER}\n\nIt shines all night.\n\nTODO: trim the wick.\n"),
        "csv" => format!("name,amount\n{FILE_MARKER},12\nSpare wick,30\n"),
        "tsv" => format!("name\tamount\n{FILE_MARKER}\t12\nSpare wick\t30\n"),
        "json" | "jsonl" => format!("{{\"name\": \"{FILE_MARKER}\"}}\n"),
        "py" | "toml" => format!("# TODO: trim the wick.\nname = \"{FILE_MARKER}\"\n"),
        "js" | "ts" | "rs" => format!("// TODO: trim the wick.\n// {FILE_MARKER}\n"),
        "yaml" | "yml" => format!("name: {FILE_MARKER}\n"),
        "svg" => r#"<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>"#.into(),
        _ => format!("{FILE_MARKER} shines all night.\nTODO: trim the wick.\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_project_has_what_the_backend_reads_and_not_what_it_writes() {
        let source = r#"
            context.list_files("papers/**/*.tex"); context.read_file('config.json')
            context.write_file("OUT.md", text); context.read_file("../secret.txt")"#;
        let hints = ["a/b.csv", "string", "/etc/x.txt"].map(String::from).into_iter();
        assert_eq!(paths(source, hints), ["a/b.csv", "papers/sample.tex", "config.json"]);
        assert_eq!(paths(r#"path.endswith(".py")"#, [].into_iter()), ["docs/sample.py", "docs/sample.md"]);
    }
}
