//! Text as it goes into and comes out of generated files.

use std::borrow::Cow;

use crate::position::Position;
use crate::unit::{Finding, Kind};

/// A source file's text, without a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))
}

/// Notes the first place where [`decode`] loses a character.
pub(crate) fn lost_character(bytes: &[u8]) -> Option<Finding> {
    let valid = &bytes[..str::from_utf8(bytes).err()?.valid_up_to()];
    Some(Finding::new(Kind::NotUtf8, Position::of(&decode(valid), usize::MAX)))
}

/// A JavaScript string literal.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A path's extension in lower case, or nothing.
pub(crate) fn extension(path: &str) -> String {
    let extension = std::path::Path::new(path).extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}

/// Makes CSS safe as the content of a `<style>` element.
pub(crate) fn inline_style(css: &str) -> String {
    escape_after("</", "style", css, |letter| format!("\\{letter:x} "))
}

/// Makes JavaScript safe as the content of a `<script>` element. The sequences that would end the
/// element or hide its end stand only in strings, templates, patterns and comments, and `\x` means
/// the same in all of those.
pub(crate) fn inline_script(code: &str) -> String {
    let escape = |letter| format!("\\x{letter:x}");
    escape_after("<!", "--", &escape_after("</", "script", code, escape), escape)
}

/// Escapes the first letter of `word`, in any case, wherever it follows `start`.
fn escape_after(start: &str, word: &str, text: &str, escape: impl Fn(u8) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut pieces = text.split(start);
    safe.extend(pieces.next());
    for piece in pieces {
        safe.push_str(start);
        if piece.get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word)) {
            safe.push_str(&escape(piece.as_bytes()[0]));
            safe.push_str(&piece[1..]);
        } else {
            safe.push_str(piece);
        }
    }
    safe
}
