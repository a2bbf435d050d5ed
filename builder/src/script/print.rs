//! Turns a syntax tree back into text.

use swc_core::common::comments::Comments;
use swc_core::common::sync::Lrc;
use swc_core::common::{BytePos, LineCol, SourceMap, Span};
use swc_core::ecma::ast::{EsVersion, Program};
use swc_core::ecma::codegen::text_writer::JsWriter;
use swc_core::ecma::codegen::{Config, Emitter};

use super::{Goal, Source};
use crate::position::Position;
use crate::unit::Mode;

/// One point of a source map. The compiled side counts from 0, in UTF-16 units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mapping {
    pub line: u32,
    pub column: u32,
    pub source: Position,
}

/// Prints the program; with a `header`, as the body of the function that this line opens.
pub(super) fn print(
    program: &Program,
    source: &Source,
    header: Option<String>,
    mappings: Option<&mut Vec<Mapping>>,
) -> String {
    // The linker reads annotations such as `@__PURE__`; nothing else needs comments.
    let linked = source.options.goal == Goal::Module && source.options.mode == Some(Mode::Production);
    let comments = linked.then_some(&source.comments as &dyn Comments);
    let mut points = Vec::new();
    let config = Config::default().with_minify(source.options.goal == Goal::Classic);
    let body = emit(program, &source.map, config, comments, mappings.is_some().then_some(&mut points));
    if let Some(mappings) = mappings {
        let real = points.into_iter().filter(|(at, _)| !at.is_dummy() && !at.is_reserved_for_comments());
        mappings.extend(real.map(|(at, printed)| Mapping {
            line: printed.line + u32::from(header.is_some()),
            column: printed.col,
            source: source.position(Span::new(at, at)),
        }));
    }
    match header {
        Some(header) => format!("{header}\n{body}}}"),
        None => body,
    }
}

fn emit(
    program: &Program,
    map: &Lrc<SourceMap>,
    config: Config,
    comments: Option<&dyn Comments>,
    points: Option<&mut Vec<(BytePos, LineCol)>>,
) -> String {
    let mut bytes = Vec::new();
    let mut writer = JsWriter::new(map.clone(), "\n", &mut bytes, points);
    // People read the source through its map, and indenting grows with the square of the depth.
    writer.set_indent_str("");
    let cfg = config.with_target(EsVersion::latest());
    let mut emitter = Emitter { cfg, cm: map.clone(), comments, wr: writer };
    emitter.emit_program(program).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The author's position for a place in compiled code, whose line and column count from 0.
pub(crate) fn original(mappings: &[Mapping], line: u32, column: u32) -> Option<Position> {
    let after = mappings.partition_point(|mapping| (mapping.line, mapping.column) <= (line, column));
    let before = mappings[..after].last();
    let on_line = |mapping: &&Mapping| mapping.line == line;
    before.filter(on_line).or(mappings.get(after).filter(on_line)).or(before).map(|mapping| mapping.source)
}
