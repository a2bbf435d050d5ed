//! The one record that carries a problem to the terminal, JSON, the overlay and the report.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A place in a text. Both count from 1, the column in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// The position of a byte offset. A byte-order mark takes no column.
    pub fn of(text: &str, offset: usize) -> Self {
        let before = text[..text.floor_char_boundary(offset)].trim_start_matches('\u{feff}');
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            line: before.bytes().filter(|&byte| byte == b'\n').count() as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
        }
    }

    /// This position in a text that stands at `start` of a larger one.
    #[must_use]
    pub fn counted_from(self, start: Self) -> Self {
        let column = if self.line == 1 { start.column + self.column - 1 } else { self.column };
        Self { line: start.line + self.line - 1, column }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Stable, as `area/name`. The area `machine` blames the machine instead of the app.
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Relative to the package, with `/` between folders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// How many characters an excerpt underlines.
    #[serde(skip)]
    pub length: Option<u32>,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            severity,
            code: code.into(),
            message: message.into(),
            hint: None,
            file: None,
            line: None,
            column: None,
            length: None,
        }
    }

    pub fn error(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    /// A failed read or write. `doing` completes "cannot …", as in "write web/dist".
    pub fn io(doing: impl fmt::Display, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        let message = format!("cannot {doing}: {error}");
        match error.kind() {
            StorageFull | QuotaExceeded => {
                Self::error("machine/disk-full", message).hint("Free some disk space and try again.")
            }
            _ => Self::error("file/inaccessible", message)
                .hint("Check that the path is right and that you may use it."),
        }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn in_file(mut self, file: impl Into<String>) -> Self {
        self.file = Some(file.into());
        self
    }

    #[must_use]
    pub fn at(mut self, file: impl Into<String>, position: Position) -> Self {
        self.line = Some(position.line);
        self.column = Some(position.column);
        self.in_file(file)
    }

    /// Places the diagnostic on a byte range of `text`, the contents of `file`.
    #[must_use]
    pub fn span(mut self, file: impl Into<String>, text: &str, bytes: Range<usize>) -> Self {
        let first_line = text.get(bytes.clone()).and_then(|spanned| spanned.lines().next());
        self.length = first_line.map(|line| line.chars().count() as u32);
        self.at(file, Position::of(text, bytes.start))
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn blames_machine(&self) -> bool {
        self.code.starts_with("machine/")
    }
}

/// One line: `file:line:column: error[code]: message`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            f.write_str(file)?;
            for number in [self.line, self.column].into_iter().flatten() {
                write!(f, ":{number}")?;
            }
            f.write_str(": ")?;
        }
        let severity = if self.is_error() { "error" } else { "warning" };
        write!(f, "{severity}[{}]: {}", self.code, self.message)
    }
}

impl std::error::Error for Diagnostic {}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// What a check found, with as much of its subject as could be read.
///
/// `value` may be there despite errors, so that later checks can add theirs in the same run.
#[derive(Debug, Clone)]
pub struct Checked<T> {
    pub value: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<T> Checked<T> {
    pub fn new(value: T, diagnostics: Vec<Diagnostic>) -> Self {
        Self { value: Some(value), diagnostics }
    }

    pub fn failed(diagnostics: Vec<Diagnostic>) -> Self {
        Self { value: None, diagnostics }
    }

    pub fn has_errors(&self) -> bool {
        has_errors(&self.diagnostics)
    }

    /// The value and its warnings, or everything found if any of it is an error.
    pub fn into_result(self) -> Result<(T, Vec<Diagnostic>), Vec<Diagnostic>> {
        match self.value {
            Some(value) if !has_errors(&self.diagnostics) => Ok((value, self.diagnostics)),
            _ => Err(self.diagnostics),
        }
    }
}

impl<T> From<Diagnostic> for Checked<T> {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::failed(vec![diagnostic])
    }
}
