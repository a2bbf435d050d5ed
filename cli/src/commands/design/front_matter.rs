//! The YAML at the top of a `DESIGN.md`, as text values under dotted paths such as `colors.accent`.

use std::collections::BTreeMap;

use opkit_sdk_schema::{Diagnostic, Position, words};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::Marker;

const DEEPEST: usize = 16;

pub struct FrontMatter {
    file: String,
    values: BTreeMap<String, (String, Position)>,
}

impl FrontMatter {
    /// A text that has none gives an empty one.
    pub fn parse(file: &str, text: &str) -> Result<Self, Diagnostic> {
        let mut front_matter = Self { file: file.into(), values: BTreeMap::new() };
        let mut lines = text.trim_start_matches('\u{feff}').trim_end().lines();
        if lines.next().is_some_and(|line| line.trim_end() == "---") {
            let yaml: Vec<&str> = lines.take_while(|line| line.trim_end() != "---").collect();
            // The line of dashes stays, so that positions are the file's.
            front_matter.read(&format!("---\n{}\n", yaml.join("\n")))?;
        }
        Ok(front_matter)
    }

    /// Walks the parser's events, since its tree has no positions and would expand aliases without bound.
    fn read(&mut self, yaml: &str) -> Result<(), Diagnostic> {
        let invalid = |message: &str, marker: &Marker| {
            Diagnostic::error("design/invalid-yaml", message)
                .at(&self.file, position(marker))
                .hint("Correct the YAML between the two `---` lines.")
        };
        let mut parser = Parser::new_from_str(yaml);
        // For each open mapping, the key whose value is being read. Lists hold no tokens.
        let mut keys: Vec<Option<String>> = Vec::new();
        let mut open_lists = 0;
        let mut key_position = Position { line: 1, column: 1 };
        loop {
            let (event, marker) =
                parser.next_token().map_err(|error| invalid(error.info(), error.marker()))?;
            let ends_a_value = match event {
                Event::StreamEnd => return Ok(()),
                Event::SequenceStart(..) => {
                    open_lists += 1;
                    false
                }
                Event::SequenceEnd => {
                    open_lists -= 1;
                    open_lists == 0
                }
                _ if open_lists > 0 => false,
                Event::Alias(_) => {
                    return Err(invalid("YAML aliases are not read", &marker)
                        .hint("Refer to another token as \"{colors.primary}\"."));
                }
                Event::MappingStart(..) if keys.len() == DEEPEST => {
                    return Err(invalid("this is nested too deeply", &marker));
                }
                Event::MappingStart(..) => {
                    keys.push(None);
                    false
                }
                Event::MappingEnd => keys.pop().is_some(),
                Event::Scalar(text, ..) => match keys.last_mut() {
                    Some(key @ None) => {
                        *key = Some(words::shorten(&text, 100));
                        key_position = position(&marker);
                        false
                    }
                    _ => {
                        let path = keys.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(".");
                        if self.values.insert(path.clone(), (text, key_position)).is_some() {
                            return Err(invalid(&format!("`{path}` is given twice"), &marker));
                        }
                        true
                    }
                },
                _ => false,
            };
            if let Some(key) = keys.last_mut().filter(|_| ends_a_value) {
                *key = None;
            }
        }
    }

    /// The value at `path`, through references such as `{colors.primary}`.
    pub fn get(&self, path: &str) -> Option<&str> {
        let value = |path: &str| self.values.get(path).map(|(text, _)| text.trim());
        let referred = |text: &&str| value(text.strip_prefix('{')?.strip_suffix('}')?);
        std::iter::successors(value(path), referred).take(DEEPEST).last()
    }

    /// The paths under `group`, without it.
    pub fn names_in<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a str> {
        self.values.keys().filter_map(move |path| path.strip_prefix(group)?.strip_prefix('.'))
    }

    /// The value at `path` as `read` understands it. If it doesn't, the error gives `example`.
    pub fn get_as<T>(
        &self,
        path: &str,
        example: &str,
        read: fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Diagnostic> {
        let Some(text) = self.get(path) else { return Ok(None) };
        read(text).map(Some).ok_or_else(|| {
            let problem = if text.is_empty() {
                "is empty".into()
            } else {
                format!("cannot be `{}`", words::shorten(text, 60))
            };
            Diagnostic::error("design/invalid-token", format!("`{path}` {problem}"))
                .at(&self.file, self.values[path].1)
                .hint(format!("Write it like {example}, with the quotes."))
        })
    }
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}
