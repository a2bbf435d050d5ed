//! A JSON file as people save it, which can say where each of its values stands.

use std::collections::HashSet;
use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::Value;

use crate::{Diagnostic, Position, Severity, limits};

/// More findings than this in one file help nobody, and each costs a scan for its line.
const MOST_FINDINGS: usize = 200;

pub(crate) struct JsonFile<'a> {
    name: &'a str,
    text: &'a str,
    tree: ast::Value<'a>,
    findings: Vec<Diagnostic>,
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
        let mut file = Self { name, text, tree: tree.clone(), findings: Vec::new() };
        file.check_tree(&tree, 1)?;
        Ok((file, tree.into()))
    }

    fn check_tree(&mut self, node: &ast::Value<'_>, depth: usize) -> Result<(), Diagnostic> {
        match node {
            ast::Value::Object(_) | ast::Value::Array(_) if depth > limits::JSON_DEPTH => {
                return Err(too_deep().span(self.name, self.text, bytes_of(node)));
            }
            ast::Value::Object(object) => {
                let mut seen = HashSet::new();
                for member in &object.properties {
                    let key = member.name.as_str();
                    if !seen.insert(key) {
                        let twice =
                            Diagnostic::error("json/duplicate-key", format!("the key `{key}` appears twice"));
                        self.add(twice.hint("Merge the two, or remove one."), bytes_of(&member.name));
                    }
                    self.check_tree(&member.value, depth + 1)?;
                }
            }
            ast::Value::Array(array) => {
                for element in &array.elements {
                    self.check_tree(element, depth + 1)?;
                }
            }
            ast::Value::NumberLit(number) if !number.value.parse().is_ok_and(f64::is_finite) => {
                return Err(Diagnostic::error("json/syntax", "this number is too large")
                    .hint("Numbers end at about 1.8e308.")
                    .span(self.name, self.text, bytes_of(node)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Records a finding on the value at `pointer`, or on the nearest parent that exists.
    pub fn report(&mut self, pointer: &str, finding: Diagnostic) {
        if self.has_room_for(finding.severity) {
            self.add(finding, self.locate(pointer).1);
        }
    }

    /// Records a finding on the key that leads to the value at `pointer`.
    pub fn report_key(&mut self, pointer: &str, finding: Diagnostic) {
        if self.has_room_for(finding.severity) {
            self.add(finding, self.locate(pointer).0);
        }
    }

    /// Where each element of the array at `pointer` starts.
    pub fn element_positions(&self, pointer: &str) -> Vec<Position> {
        let Some(array) = self.descend(pointer).1.as_array() else { return Vec::new() };
        let mut reached = (0, Position { line: 1, column: 1 });
        let positions = array.elements.iter().map(|element| {
            let (from, start) = reached;
            let further = Position::of(&self.text[from..], element.start() - from);
            let column = if further.line == 1 { start.column + further.column - 1 } else { further.column };
            reached = (element.start(), Position { line: start.line + further.line - 1, column });
            reached.1
        });
        positions.collect()
    }

    pub fn into_findings(mut self) -> Vec<Diagnostic> {
        self.findings.sort_by_key(|finding| (finding.line, finding.column));
        self.findings
    }

    /// Warnings never crowd out an error.
    fn has_room_for(&self, severity: Severity) -> bool {
        self.findings.iter().filter(|finding| finding.severity == severity).count() < MOST_FINDINGS
    }

    fn add(&mut self, finding: Diagnostic, bytes: Range<usize>) {
        if self.has_room_for(finding.severity) {
            self.findings.push(finding.span(self.name, self.text, bytes));
        }
    }

    /// The bytes of the key and of the value.
    fn locate(&self, pointer: &str) -> (Range<usize>, Range<usize>) {
        let (key, value) = self.descend(pointer);
        (key.unwrap_or_else(|| bytes_of(value)), bytes_of(value))
    }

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
