//! The few styles of terminal text. They vanish when output is piped or `NO_COLOR` is set.

use std::fmt::Display;
use std::path::Path;

use anstyle::{AnsiColor, Style};

fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}

/// Text from an app or a user, with the control characters that could steer a terminal made visible.
pub fn plain(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

pub fn good(text: impl Display) -> String {
    styled(AnsiColor::Green.on_default().bold(), text)
}

pub fn bad(text: impl Display) -> String {
    styled(AnsiColor::Red.on_default().bold(), text)
}

pub fn caution(text: impl Display) -> String {
    styled(AnsiColor::Yellow.on_default().bold(), text)
}

pub fn strong(text: impl Display) -> String {
    styled(Style::new().bold(), text)
}

pub fn faint(text: impl Display) -> String {
    styled(Style::new().dimmed(), text)
}

/// Something to type or to open.
pub fn link(text: impl Display) -> String {
    styled(AnsiColor::Cyan.on_default(), text)
}

/// A path as one word of a command that the user may paste.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}

/// As much of a digest as people need to tell versions apart.
pub fn short_digest(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}
