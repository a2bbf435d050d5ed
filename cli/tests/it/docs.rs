//! The manual's links, commands and samples.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use opkit_sdk_schema::{Manifest, ScenarioFile};
use regex::Regex;

use crate::support::{Sandbox, repository};

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn at(relative: &str) -> Self {
        let path = repository().join(relative);
        Self { text: std::fs::read_to_string(&path).unwrap(), path }
    }

    fn all() -> Vec<Self> {
        let docs = std::fs::read_dir(repository().join("docs")).unwrap();
        let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        let others = ["README.md", "examples/README.md", "templates/guide.md"].map(String::from);
        docs.filter(|path| path.ends_with(".md")).chain(others).map(|path| Self::at(&path)).collect()
    }

    fn samples(&self, language: &str) -> Vec<&str> {
        let fenced = Regex::new(&format!(r"(?ms)^```{language}\n(.*?)^```")).unwrap();
        fenced.captures_iter(&self.text).map(|found| found.get(1).unwrap().as_str()).collect()
    }

    fn has_heading(&self, anchor: &str) -> bool {
        let slug = |heading: &str| {
            heading
                .trim()
                .to_lowercase()
                .replace(' ', "-")
                .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
        };
        self.text
            .lines()
            .filter_map(|line| line.strip_prefix('#'))
            .any(|line| slug(line.trim_start_matches('#')) == anchor)
    }
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    for page in Page::all() {
        for found in link.captures_iter(&page.text) {
            let target =
                if found[1].is_empty() { page.path.clone() } else { page.path.with_file_name(&found[1]) };
            let has_anchor =
                |anchor: regex::Match<'_>| Page::at(target.to_str().unwrap()).has_heading(anchor.as_str());
            assert!(
                target.exists() && found.get(2).is_none_or(has_anchor),
                "{}: {}",
                page.path.display(),
                &found[0]
            );
        }
    }
}

/// Covers prose and tables too, where a command has placeholders and cannot be run.
#[test]
fn every_command_and_option_named_exists() {
    let (command, option) = (
        Regex::new(r"(?m)(?:^|`)opkit ([a-z]+)((?: [^`\n#|&]*)?)").unwrap(),
        Regex::new(r" (--[a-z-]+)").unwrap(),
    );
    let sandbox = Sandbox::new();
    for page in Page::all() {
        let prose =
            page.text.lines().filter(|line| !line.starts_with("opkit ")).collect::<Vec<_>>().join("\n");
        for found in command.captures_iter(&(prose + "\n" + &page.samples("sh").concat())) {
            let mut help = sandbox.opkit(&[&found[1], "--help"]).succeeded().stdout;
            if help.contains("<COMMAND>") {
                help.extend(
                    found[2]
                        .split_whitespace()
                        .next()
                        .map(|inner| sandbox.opkit(&[&found[1], inner, "--help"]).stdout),
                );
            }
            let unknown = option.captures_iter(&found[2]).find(|option| !help.contains(&option[1]));
            assert!(unknown.is_none(), "{}: {}", page.path.display(), &found[0]);
        }
    }
}

#[test]
fn every_command_shows_an_example() {
    let sandbox = Sandbox::new();
    let help = sandbox.opkit(&["--help"]).succeeded().stdout;
    let listed = help.split("Commands:").nth(1).unwrap().split("Options:").next().unwrap();
    let names = Regex::new(r"(?m)^  ([a-z]+) ").unwrap();
    for name in names.captures_iter(listed).filter(|name| &name[1] != "help") {
        assert!(sandbox.opkit(&[&name[1], "--help"]).stdout.contains("Example"), "{}", &name[1]);
    }
}

#[test]
fn samples_are_valid() {
    let sandbox = Sandbox::new();
    for page in Page::all() {
        let place = page.path.display();
        for sample in page.samples("json") {
            // A sample may be a few members of a manifest.
            let text = if sample.starts_with('"') {
                format!(r#"{{"id": "a", "title": "A", "version": "1", {sample}}}"#)
            } else {
                sample.into()
            };
            let value: serde_json::Value =
                serde_json::from_str(&text).unwrap_or_else(|error| panic!("{place}: {error}"));
            if value.get("steps").is_some() {
                assert_eq!(
                    ScenarioFile::parse("scenarios/a.json", text.as_bytes(), None).diagnostics,
                    [],
                    "{place}"
                );
            } else if value.get("title").is_some() && value.get("version").is_some() {
                assert_eq!(Manifest::parse(text.as_bytes()).diagnostics, [], "{place}");
            }
        }
        for sample in page.samples("toml") {
            toml::from_str::<opkit_host::Config>(sample).unwrap_or_else(|error| panic!("{place}: {error}"));
        }
        for sample in page.samples("python") {
            sandbox.write("sample.py", sample);
            sandbox
                .finish(sandbox.confine(Command::new("python3").args(["-m", "ast", "sample.py"])))
                .succeeded();
        }
    }
}

#[test]
fn the_first_app_goes_as_described() {
    let page = Page::at("docs/first-app.md");
    let sandbox = Sandbox::new();
    let (html, scripts, scenario) = (page.samples("html")[0], page.samples("ts"), page.samples("json")[0]);
    let shell = page.samples("sh").concat();
    let run = |start: &str| {
        let line = shell.lines().find(|line| line.starts_with(start)).unwrap();
        let words = shlex::split(line).unwrap();
        let mut command = sandbox.command(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
        sandbox.finish(command.current_dir(sandbox.path(if start == "opkit new" { "" } else { "my-notes" })))
    };

    run("opkit new").succeeded();
    // The template's own scenarios have a test of their own.
    std::fs::remove_dir_all(sandbox.path("my-notes/scenarios")).unwrap();
    sandbox.edit("my-notes/web/index.html", "</main>", &format!("{html}</main>"));
    sandbox.write("my-notes/web/main.ts", sandbox.read("my-notes/web/main.ts") + scripts[0]);
    sandbox.write("my-notes/scenarios/keep.json", scenario);
    let failed = run("opkit verify");
    assert!(failed.status == 1 && failed.stderr.contains("--case restart/keep"), "{failed}");

    sandbox.edit("my-notes/web/main.ts", scripts[0], scripts[1]);
    for command in ["opkit register", "opkit run"] {
        run(command).succeeded();
    }
    assert!(run("opkit state").succeeded().stdout.contains("From the terminal"));
}

/// The Rust under `folder`, without comments and unit tests.
fn product_code(folder: &Path) -> String {
    let read = |path: PathBuf| match path.extension() {
        _ if path.is_dir() => product_code(&path),
        Some(extension) if extension == "rs" => {
            let text = std::fs::read_to_string(path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            code.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect()
        }
        _ => String::new(),
    };
    std::fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

fn code_of_every_crate() -> String {
    let sources = std::fs::read_dir(repository()).unwrap().map(|entry| entry.unwrap().path().join("src"));
    sources.filter(|folder| folder.is_dir()).map(|folder| product_code(&folder)).collect()
}

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_manual_has_every_diagnostic_code_and_no_other() {
    // Media types, paths, routes and protocol names have the same shape.
    const NO_AREAS: [&str; 8] =
        ["application", "image", "openai", "opkit", "preview", "share", "text", "tools"];
    // Codes that are put together: the area, the file with the names, and what marks one.
    const COMPOSED: [(&str, &str, &str); 5] = [
        ("sandbox", "builder/src/checks/judge.rs", r#"(?s)blocked\(.*?,\s*"([a-z]+)","#),
        ("mcp", "builder/src/checks/judge.rs", r#"in_chat_hosts\(\s*"([a-z-]+)""#),
        ("page", "host/web/bridge/port.js", r#"kind: "([a-z]+)""#),
        ("scenario", "sdk-schema/src/json/shape.rs", r#"self\.(?:error|code)\("([a-z-]+)""#),
        // Only steps come in kinds.
        (
            "manifest",
            "sdk-schema/src/json/shape.rs",
            r#"self\.(?:error|code)\("([a-z]+-(?:key|type|value))""#,
        ),
    ];
    let mut in_source = captures(r#""([a-z]+/[a-z][a-z0-9-]*)""#, &code_of_every_crate());
    in_source.retain(|code| !NO_AREAS.contains(&code.split('/').next().unwrap()));
    for (area, file, mark) in COMPOSED {
        in_source.extend(captures(mark, &Page::at(file).text).iter().map(|name| format!("{area}/{name}")));
    }

    let pages = ["docs/diagnostics.md", "docs/building.md"].map(|path| Page::at(path).text).concat();
    let first_cells = Vec::from_iter(captures(r"(?m)^\|([^|]+)\|", &pages)).concat();
    let in_manual = captures(r"`([a-z]+/[a-z][a-z0-9-]*)`", &first_cells);
    let differing: Vec<_> = in_source.symmetric_difference(&in_manual).collect();
    assert!(differing.is_empty(), "in the source or in docs/diagnostics.md, but not in both: {differing:?}");
}

#[test]
fn the_manual_has_every_error_code_of_the_host() {
    let pages = ["docs/diagnostics.md", "docs/task-surfaces.md"].map(|path| Page::at(path).text).concat();
    let mut codes = captures(r#"\bError::new\(\s*"([a-z-]+)""#, &code_of_every_crate());
    codes.extend(captures(r#"Self::new\(\s*"([a-z-]+)""#, &Page::at("host/src/error.rs").text));
    codes.retain(|code| !pages.contains(&format!("`{code}`")));
    assert!(codes.is_empty(), "docs/diagnostics.md lacks {codes:?}");
}

#[test]
fn each_wording_that_mcp_replaces_is_still_in_use() {
    let wordings = captures(r#"(?m)^    \("([^"]+)", ""#, &Page::at("cli/src/mcp/hints.rs").text);
    let code = code_of_every_crate();
    let unused: Vec<_> = wordings.iter().filter(|wording| code.matches(*wording).count() < 2).collect();
    assert!(!wordings.is_empty() && unused.is_empty(), "cli/src/mcp/hints.rs replaces {unused:?} in vain");
}
