//! Forms to text.

use std::fmt::{self, Write};

use super::{Form, Kind};

const WIDTH: usize = 100;
/// Deeper lists stay on one line, so that indenting cannot multiply a form's size.
const INDENTED_LEVELS: usize = 4;

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Symbol(symbol) => f.write_str(symbol),
            Kind::String(text) => {
                f.write_char('"')?;
                text.chars().try_for_each(|character| match character {
                    '\\' | '"' => write!(f, "\\{character}"),
                    '\n' => f.write_str("\\n"),
                    '\r' => f.write_str("\\r"),
                    '\t' => f.write_str("\\t"),
                    other => f.write_char(other),
                })?;
                f.write_char('"')
            }
            Kind::List(items) => {
                f.write_char('(')?;
                for (index, item) in items.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { " " })?;
                    item.fmt(f)?;
                }
                f.write_char(')')
            }
        }
    }
}

impl Form {
    /// For reading: long lists are indented, and text of several lines is a block string.
    pub fn pretty(&self) -> String {
        let mut text = String::new();
        self.indent_into(&mut text, 0);
        text
    }

    fn indent_into(&self, text: &mut String, level: usize) {
        let flat = self.to_string();
        let is_short = flat.len() + 2 * level <= WIDTH && !flat.contains("\\n");
        match &self.kind {
            Kind::String(lines)
                if lines.contains('\n') && !lines.contains("\"\"\"") && !lines.ends_with('"') =>
            {
                let _ = write!(text, "\"\"\"{lines}\"\"\"");
            }
            Kind::List(items) if !is_short && level < INDENTED_LEVELS => {
                text.push('(');
                for (index, item) in items.iter().enumerate() {
                    match index {
                        0 => {}
                        1 if item.symbol().is_some() || (item.atom().is_some() && items.len() == 2) => {
                            text.push(' ')
                        }
                        _ => text.extend(["\n", &"  ".repeat(level + 1)]),
                    }
                    item.indent_into(text, level + 1);
                }
                text.push(')');
            }
            _ => text.push_str(&flat),
        }
    }

    /// As the hash has the contract and the mind: strings and symbols alike.
    pub(crate) fn loose(&self) -> String {
        match self.atom() {
            Some(text) => loose_atom(text),
            None => format!("({})", self.items().iter().map(Self::loose).collect::<Vec<_>>().join(" ")),
        }
    }
}

pub(crate) fn loose_atom(text: &str) -> String {
    if text.is_empty() || text.contains([' ', '(', ')', '\'', '"', '\n', '\r', '\t']) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        text.into()
    }
}
