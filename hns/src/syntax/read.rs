//! Text to forms.

use super::{Form, Kind, Span};
use crate::limits;
use crate::problem::{Code, Result};

const BLOCK_QUOTES: &str = "\"\"\"";

pub(crate) fn read_all(file: u32, text: &str) -> Result<Vec<Form>> {
    if text.len() > limits::SOURCE_BYTES {
        let message = format!("the source is larger than the limit of {} KiB", limits::SOURCE_BYTES / 1024);
        return Err(Code::SourceLimit.at(Span { file, ..Span::default() }, message));
    }
    Reader { file, text, rest: text.trim_start_matches('\u{feff}') }.forms()
}

pub(crate) fn read_one(file: u32, text: &str) -> Result<Form> {
    let mut forms = read_all(file, text)?;
    match forms.get(1) {
        Some(second) => Err(Code::MultipleTopLevelForms.at(second.span, "only one form may be here")),
        None => Ok(forms.remove(0)),
    }
}

struct Reader<'t> {
    file: u32,
    text: &'t str,
    rest: &'t str,
}

impl Reader<'_> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn since(&self, start: usize) -> Span {
        Span { file: self.file, start: start as u32, end: self.offset() as u32 }
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn skip_until(&mut self, is_end: impl Fn(char) -> bool) {
        self.rest = &self.rest[self.rest.find(is_end).unwrap_or(self.rest.len())..];
    }

    /// At least one.
    fn forms(mut self) -> Result<Vec<Form>> {
        let mut forms = Vec::new();
        // Each unclosed parenthesis, with the forms that came before it.
        let mut open: Vec<(Span, Vec<Form>)> = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            let mut start = self.offset();
            let Some(first) = self.next() else { break };
            let kind = match first {
                ';' => {
                    self.skip_until(|character| character == '\n');
                    continue;
                }
                '(' if open.len() == limits::SYNTAX_NESTING => {
                    let message = format!("lists nest past the limit of {} levels", limits::SYNTAX_NESTING);
                    return Err(Code::NestingLimit.at(self.since(start), message));
                }
                '(' => {
                    open.push((self.since(start), std::mem::take(&mut forms)));
                    continue;
                }
                ')' => {
                    let unopened = || Code::UnexpectedClose.at(self.since(start), "this `)` closes nothing");
                    let (opening, before) = open.pop().ok_or_else(unopened)?;
                    start = opening.start as usize;
                    Kind::List(std::mem::replace(&mut forms, before))
                }
                '"' if self.text[start..].starts_with(BLOCK_QUOTES) => Kind::String(self.block(start)?),
                '"' => Kind::String(self.string(start)?),
                _ => {
                    self.skip_until(|character| character.is_whitespace() || "();\"".contains(character));
                    Kind::Symbol(self.text[start..self.offset()].into())
                }
            };
            forms.push(Form { kind, span: self.since(start) });
        }
        match open.last() {
            Some((opening, _)) => {
                Err(Code::UnclosedList.at(*opening, "this `(` is never closed").hint("Add the missing `)`."))
            }
            None if forms.is_empty() => Err(Code::EmptyInput.at(self.since(0), "there is no form here")),
            None => Ok(forms),
        }
    }

    fn block(&mut self, start: usize) -> Result<String> {
        self.rest = &self.text[start + BLOCK_QUOTES.len()..];
        let (content, rest) = self.rest.split_once(BLOCK_QUOTES).ok_or_else(|| {
            Code::UnterminatedString.at(self.since(start), "this block string is never closed")
        })?;
        self.rest = rest;
        Ok(content.into())
    }

    fn string(&mut self, start: usize) -> Result<String> {
        let unterminated = Code::UnterminatedString.at(self.since(start), "this string is never closed");
        let mut content = String::new();
        loop {
            let here = self.offset();
            content.push(match self.next() {
                None => return Err(unterminated),
                Some('"') => return Ok(content),
                Some('\n' | '\r') => {
                    return Err(Code::InvalidCharacter
                        .at(self.since(here), "the line ends inside a string")
                        .hint(r#"Close the string, write `\n`, or use a block string: """…"""."#));
                }
                Some('\\') => match self.next() {
                    None => return Err(unterminated),
                    Some(itself @ ('\\' | '"')) => itself,
                    Some('n') => '\n',
                    Some('r') => '\r',
                    Some('t') => '\t',
                    Some(other) => {
                        return Err(Code::InvalidEscape
                            .at(self.since(here), format!("`\\{}` is not an escape", other.escape_debug()))
                            .hint(r#"The escapes are \\ \" \n \r and \t. A block string, """…""", needs none."#));
                    }
                },
                Some(other) => other,
            });
        }
    }
}
