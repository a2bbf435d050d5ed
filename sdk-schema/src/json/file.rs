//! A JSON file as people save it, which can say where each of its values stands.

use std::io::{Cursor, Write};
use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Diagnostic, Position, Severity, has_errors, limits};

/// More findings than this in one file help nobody, and each costs a scan for its line.
const MOST_FINDINGS: usize = 200;

pub(crate) struct JsonFile<'a> {
    tree: ast::Value<'a>,
    findings: Findings<'a>,
}

impl<'a> JsonFile<'a> {
    /// Accepts a byte-order mark, comments and trailing commas.
    pub fn parse(name: &'a str, bytes: &'a [u8]) -> Result<(Self, Value), Diagnostic> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
            Diagnostic::error("json/not-utf8", "the file is not UTF-8 text")
                .hint("Save it with the encoding UTF-8.")
                .at(
                    name,
                    Position::of(bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()), usize::MAX),
                )
        })?;
        let text = text.trim_start_matches('\u{feff}');
        let tree = syntax_tree(name, text)?;
        let mut findings = Findings { name, text, found: Vec::new() };
        let value = findings.value_of(&tree, 1)?;
        Ok((Self { tree, findings }, value))
    }

    /// Records a finding on the value at `pointer`, or on the nearest parent that exists.
    pub fn report(&mut self, pointer: &str, finding: Diagnostic) {
        if self.has_room_for(finding.severity) {
            let bytes = bytes_of(self.descend(pointer).1);
            self.findings.add(finding, bytes);
        }
    }

    /// Records a finding on the key that leads to the value at `pointer`.
    pub fn report_key(&mut self, pointer: &str, finding: Diagnostic) {
        if self.has_room_for(finding.severity) {
            let (key, value) = self.descend(pointer);
            let bytes = key.unwrap_or_else(|| bytes_of(value));
            self.findings.add(finding, bytes);
        }
    }

    /// Worth asking before a hint that searches many names.
    pub fn has_room_for(&self, severity: Severity) -> bool {
        self.findings.has_room_for(severity)
    }

    /// Takes the members that [`Self::conform`] kept as their type.
    pub fn typed<T: DeserializeOwned>(&mut self, members: Map<String, Value>) -> Option<T> {
        let unreadable = |error| {
            Diagnostic::error("json/syntax", format!("cannot read this: {error}"))
                .hint("Simplify the values that the file holds.")
        };
        let typed = super::typed(&members.into());
        // A required member that was left out has been reported already.
        typed.map_err(|error| self.findings.is_sound().then(|| self.report("", unreadable(error)))).ok()
    }

    /// Where each element of the array at `pointer` starts.
    pub fn element_positions(&self, pointer: &str) -> Vec<Position> {
        let Some(array) = self.descend(pointer).1.as_array() else { return Vec::new() };
        let mut reached = (0, Position { line: 1, column: 1 });
        let positions = array.elements.iter().map(|element| {
            let (from, start) = reached;
            let further = Position::of(&self.findings.text[from..], element.start() - from);
            reached = (element.start(), further.counted_from(start));
            reached.1
        });
        positions.collect()
    }

    pub fn into_findings(self) -> Vec<Diagnostic> {
        let mut found = self.findings.found;
        found.sort_by_key(|finding| (finding.line, finding.column));
        found
    }

    /// The bytes of the key, if there is one, and the value.
    fn descend(&self, pointer: &str) -> (Option<Range<usize>>, &ast::Value<'a>) {
        let mut found = (None, &self.tree);
        for key in super::pointer_keys(pointer) {
            let child = match found.1 {
                // Of two equal keys, the later one holds the value.
                ast::Value::Object(object) => (object.properties.iter())
                    .rfind(|member| member.name.as_str() == key)
                    .map(|member| (Some(bytes_of(&member.name)), &member.value)),
                ast::Value::Array(array) => key
                    .parse()
                    .ok()
                    .and_then(|index: usize| array.elements.get(index))
                    .map(|item| (None, item)),
                _ => None,
            };
            let Some(child) = child else { break };
            found = child;
        }
        found
    }
}

struct Findings<'a> {
    name: &'a str,
    text: &'a str,
    found: Vec<Diagnostic>,
}

impl Findings<'_> {
    /// Warnings never crowd out an error.
    fn has_room_for(&self, severity: Severity) -> bool {
        self.found.iter().filter(|finding| finding.severity == severity).count() < MOST_FINDINGS
    }

    fn is_sound(&self) -> bool {
        !has_errors(&self.found)
    }

    fn add(&mut self, finding: Diagnostic, bytes: Range<usize>) {
        if self.has_room_for(finding.severity) {
            self.found.push(finding.span(self.name, self.text, bytes));
        }
    }

    fn value_of(&mut self, node: &ast::Value<'_>, depth: usize) -> Result<Value, Diagnostic> {
        match node {
            ast::Value::Object(_) | ast::Value::Array(_) if depth > limits::JSON_DEPTH => {
                Err(too_deep().span(self.name, self.text, bytes_of(node)))
            }
            ast::Value::Object(object) => {
                let mut members = Map::with_capacity(object.properties.len());
                for member in &object.properties {
                    let key = member.name.as_str();
                    if members.insert(key.to_owned(), self.value_of(&member.value, depth + 1)?).is_some() {
                        let twice =
                            Diagnostic::error("json/duplicate-key", format!("the key `{key}` appears twice"));
                        self.add(twice.hint("Merge the two, or remove one."), bytes_of(&member.name));
                    }
                }
                Ok(members.into())
            }
            ast::Value::Array(array) => {
                array.elements.iter().map(|element| self.value_of(element, depth + 1)).collect()
            }
            ast::Value::NumberLit(number) if !number.value.parse().is_ok_and(f64::is_finite) => {
                Err(Diagnostic::error("json/syntax", "this number is too large")
                    .hint("Numbers end at about 1.8e308.")
                    .span(self.name, self.text, bytes_of(node)))
            }
            scalar => Ok(scalar.clone().into()),
        }
    }
}

/// A file that has been read without errors, as JSON that any program accepts.
pub(crate) fn strict(name: &str, bytes: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    let (_, value) = JsonFile::parse(name, bytes)?;
    // Indenting must not push a file that fits over its limit.
    let mut indented = Cursor::new(vec![0; limits::MANIFEST_BYTES].into_boxed_slice());
    Ok(match writeln!(indented, "{value:#}") {
        Ok(()) => indented.get_ref()[..indented.position() as usize].to_vec(),
        Err(_) => value.to_string().into_bytes(),
    })
}

fn syntax_tree<'a>(name: &str, text: &'a str) -> Result<ast::Value<'a>, Diagnostic> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| {
        let finding = match error.kind() {
            jsonc_parser::errors::ParseErrorKind::NestingDepthExceeded => too_deep(),
            kind => Diagnostic::error(
                "json/syntax",
                format!("this is not JSON: {}", kind.to_string().to_lowercase()),
            )
            .hint("Keys and text need straight double quotes (\"), and members a comma between them."),
        };
        finding.span(name, text, error.range().start..error.range().end)
    })?;
    parsed.value.ok_or_else(|| {
        Diagnostic::error("json/syntax", "the file is empty").hint("It must hold one JSON object.").span(
            name,
            text,
            0..0,
        )
    })
}

fn too_deep() -> Diagnostic {
    Diagnostic::error("json/too-deep", format!("JSON may nest {} levels at most", limits::JSON_DEPTH))
        .hint("Flatten the value.")
}

fn bytes_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}
