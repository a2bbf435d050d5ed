//! Runs the project's own `tsc`, when it has one.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use opkit_sdk_schema::{Diagnostic, Package, Position};
use regex::Regex;

use crate::install::project_folders;

pub(crate) fn check(package: &Package) -> Vec<Diagnostic> {
    let Some(folder) = project_folders(package).find(|folder| folder.join("tsconfig.json").is_file()) else {
        return Vec::new();
    };
    // In a workspace it is installed further up, and the app's own package.json says whether it is wanted.
    let is_declared = crate::install::declares(package, "typescript");
    let places = folder.ancestors().take_while(|place| is_declared || place.starts_with(&package.root));
    let Some(tsc) = places.map(|place| place.join("node_modules/.bin/tsc")).find(|tsc| tsc.is_file()) else {
        return Vec::new();
    };

    let config = folder.join("tsconfig.json");
    let has_references = oxc_resolver::Resolver::default()
        .resolve_tsconfig(&config)
        .is_ok_and(|config| !config.references.is_empty());
    let mut command = Command::new(tsc);
    command
        .arg(if has_references { "--build" } else { "--project" })
        .arg(&config)
        .args(["--noEmit", "--pretty", "false"]);
    let output = match command.current_dir(&package.root).stdin(Stdio::null()).output() {
        Ok(output) => output,
        Err(error) => return vec![cannot_run(&error.to_string())],
    };
    let diagnostics = parse(&String::from_utf8_lossy(&output.stdout), &package.root);
    if diagnostics.is_empty() && !output.status.success() {
        return vec![cannot_run(String::from_utf8_lossy(&output.stderr).trim())];
    }
    diagnostics
}

fn cannot_run(reason: &str) -> Diagnostic {
    Diagnostic::error("machine/tsc", format!("the project's `tsc` did not run: {reason}"))
        .hint("Install Node.js, or install the project's packages again.")
}

/// Reads lines such as `web/main.ts(3,7): error TS2322: …`, whose details follow indented.
fn parse(output: &str, root: &Path) -> Vec<Diagnostic> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(.+)\(([0-9]+),([0-9]+)\): )?error (TS[0-9]+): (.*)$").expect("the pattern is valid")
    });
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    for line in output.lines() {
        if let Some(parts) = ERROR.captures(line) {
            let diagnostic = Diagnostic::error("source/type", format!("{} ({})", &parts[5], &parts[4]));
            let number = |index: usize| parts[index].parse().unwrap_or(1);
            diagnostics.push(match parts.get(1).map(|file| Path::new(file.as_str())) {
                Some(file) => diagnostic.at(
                    file.strip_prefix(root).unwrap_or(file).to_string_lossy(),
                    Position { line: number(2), column: number(3) },
                ),
                None => diagnostic.in_file("tsconfig.json"),
            });
        } else if let Some(last) = diagnostics.last_mut().filter(|_| line.starts_with(' ')) {
            last.hint = Some(line.trim().to_owned());
        }
    }
    diagnostics
}
