//! Diagnostics as a model should get them: the few that matter, each with its line of source.

use std::fmt::Write;
use std::path::Path;

use opkit_sdk_schema::{Diagnostic, words};

use super::hints;

/// Keeps a whole reply under 2,000 tokens even at 2.5 bytes a token.
const BUDGET_BYTES: usize = 4200;
const MOST_MESSAGE_BYTES: usize = 1500;
const MOST_HINT_BYTES: usize = 700;

pub struct Selection {
    pub text: String,
    pub shown: Vec<Diagnostic>,
}

/// As many as fit, errors first. `folder` holds the files that they name.
pub fn select(diagnostics: &[Diagnostic], folder: &Path) -> Selection {
    let mut ranked: Vec<&Diagnostic> = diagnostics.iter().collect();
    ranked.sort_by_key(|diagnostic| diagnostic.severity);
    let mut selection = Selection { text: String::new(), shown: Vec::new() };
    for diagnostic in ranked {
        let brief = Diagnostic {
            message: cut(&diagnostic.message, MOST_MESSAGE_BYTES),
            hint: hints::for_tools(diagnostic).map(|hint| cut(&hint, MOST_HINT_BYTES)),
            ..diagnostic.clone()
        };
        let text = describe(&brief, source_line(diagnostic, folder).as_deref());
        if selection.text.len() + text.len() > BUDGET_BYTES {
            break;
        }
        let _ = write!(selection.text, "\n\n{text}");
        selection.shown.push(brief);
    }
    let left = diagnostics.len() - selection.shown.len();
    if left > 0 {
        let _ = write!(
            selection.text,
            "\n\n{} will show once these are fixed.",
            words::count(left, "more finding")
        );
    }
    selection
}

pub fn describe(diagnostic: &Diagnostic, source_line: Option<&str>) -> String {
    let mut text = diagnostic.to_string();
    for (label, part) in [("line", source_line), ("fix", diagnostic.hint.as_deref())] {
        if let Some(part) = part {
            let _ = write!(text, "\n{label}: {part}");
        }
    }
    text
}

fn source_line(diagnostic: &Diagnostic, folder: &Path) -> Option<String> {
    // A backend's traceback can name any path.
    let file =
        folder.join(diagnostic.file.as_ref()?).canonicalize().ok().filter(|file| file.starts_with(folder))?;
    let text = std::fs::read_to_string(file).ok()?;
    let mut lines = text.lines().skip(diagnostic.line?.checked_sub(1)? as usize);
    let first = lines.next()?;
    let mut shown = first.trim().to_owned();
    // A lone brace says nothing, so give the object that it opens, such as a scenario's step.
    if shown == "{" {
        let end = first.replace('{', "}");
        for line in lines.take(12) {
            shown = format!("{shown} {}", line.trim());
            if line.starts_with(end.trim_end()) {
                break;
            }
        }
    }
    Some(cut(&shown, 160))
}

fn cut(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(most_bytes)])
    }
}
