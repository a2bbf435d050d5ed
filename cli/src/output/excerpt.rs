//! Draws a diagnostic with the line that it is about.

use std::collections::HashMap;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use opkit_sdk_schema::Diagnostic;

use super::style::plain;

pub(super) fn render<'d>(
    folder: Option<&'d Path>,
    diagnostics: &'d [Diagnostic],
) -> impl Iterator<Item = String> + 'd {
    let mut sources: HashMap<&str, Option<String>> = HashMap::new();
    diagnostics.iter().map(move |diagnostic| {
        let source = diagnostic.file.as_deref().zip(folder).and_then(|(file, folder)| {
            sources.entry(file).or_insert_with(|| std::fs::read_to_string(folder.join(file)).ok()).as_deref()
        });
        render_one(diagnostic, folder, source)
    })
}

fn render_one(diagnostic: &Diagnostic, folder: Option<&Path>, source: Option<&str>) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let message = plain(&diagnostic.message);
    let (headline, details) = message.split_once('\n').unwrap_or((&message, ""));
    let mut group = Group::with_title(level.primary_title(headline).id(&diagnostic.code));
    if let Some(file) = &diagnostic.file {
        // From the working folder, so that terminals and editors can open it.
        let path = folder.unwrap_or(Path::new("")).join(file);
        let path = plain(path.strip_prefix(".").unwrap_or(&path).display());
        let number = diagnostic.line.map(|number| number as usize);
        let line = number.zip(source).and_then(|(number, source)| {
            Some((
                number,
                source.trim_start_matches('\u{feff}').split('\n').nth(number.checked_sub(1)?)?.trim_end(),
            ))
        });
        group = match (line, number) {
            (Some((number, line)), _) => {
                let marked = AnnotationKind::Primary.span(marked_bytes(diagnostic, line));
                group.element(Snippet::source(line).path(path).line_start(number).annotation(marked))
            }
            (None, Some(number)) => group.element(
                Origin::path(path).line(number).char_column(diagnostic.column.unwrap_or(1) as usize),
            ),
            (None, None) => group.element(Origin::path(path)),
        };
    }
    if !details.is_empty() {
        group = group.element(Level::NOTE.no_name().message(details));
    }
    if let Some(hint) = &diagnostic.hint {
        group = group.element(Level::HELP.message(plain(hint)));
    }
    Renderer::styled().render(&[group])
}

/// Without a column the whole line is meant.
fn marked_bytes(diagnostic: &Diagnostic, line: &str) -> std::ops::Range<usize> {
    let Some(column) = diagnostic.column else { return line.len() - line.trim_start().len()..line.len() };
    let byte_of =
        |character: u32| line.char_indices().nth(character as usize).map_or(line.len(), |(byte, _)| byte);
    let start = column.saturating_sub(1);
    byte_of(start)..byte_of(start + diagnostic.length.unwrap_or(1))
}
