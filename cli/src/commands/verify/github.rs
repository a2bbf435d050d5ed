//! Diagnostics as GitHub's workflow commands, which put them beside the lines of a pull request.

use std::io::Write;
use std::path::{Path, PathBuf};

use opkit_sdk_schema::Diagnostic;

use crate::output::Terminal;

/// Does nothing outside GitHub Actions. `dir` is the app's folder.
pub fn annotate(terminal: &Terminal, diagnostics: &[Diagnostic], dir: &Path) {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|flag| flag != "true") {
        return;
    }
    let folder = within_workspace(dir).unwrap_or_else(|| dir.strip_prefix(".").unwrap_or(dir).to_owned());
    for command in diagnostics.iter().map(|diagnostic| command(diagnostic, &folder)) {
        if terminal.is_json() {
            // Stdout must stay one object, and the runner reads both streams.
            writeln!(std::io::stderr(), "{command}").ok();
        } else {
            terminal.line(command);
        }
    }
}

/// GitHub wants paths from the root of the checkout, wherever the step runs.
fn within_workspace(dir: &Path) -> Option<PathBuf> {
    let workspace = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
    Some(dir.canonicalize().ok()?.strip_prefix(workspace).ok()?.to_owned())
}

fn command(diagnostic: &Diagnostic, folder: &Path) -> String {
    let properties = [
        ("file", diagnostic.file.as_ref().map(|file| folder.join(file).to_string_lossy().into_owned())),
        ("line", diagnostic.line.map(|line| line.to_string())),
        ("col", diagnostic.column.map(|column| column.to_string())),
        ("title", Some(diagnostic.code.clone())),
    ];
    let properties = properties.into_iter().filter_map(|(name, value)| {
        Some(format!("{name}={}", escape(&value?).replace(':', "%3A").replace(',', "%2C")))
    });
    let level = if diagnostic.is_error() { "error" } else { "warning" };
    let text = format!("{}\n{}", diagnostic.message, diagnostic.hint.as_deref().unwrap_or_default());
    format!("::{level} {}::{}", properties.collect::<Vec<_>>().join(","), escape(text.trim_end()))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apps_text_cannot_end_the_command_or_begin_another() {
        let diagnostic =
            Diagnostic::warning("verify/x", "100%\r\n::error::no").hint("Mend it.").in_file("a,b::c.js");
        assert_eq!(
            command(&diagnostic, Path::new("app")),
            "::warning file=app/a%2Cb%3A%3Ac.js,title=verify/x::100%25%0D%0A::error::no%0AMend it."
        );
    }
}
