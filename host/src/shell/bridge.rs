//! Puts `window.openprogramApp` into an app's HTML.

use std::sync::LazyLock;

const BRIDGE: &str = include_str!("../../web/bridge/bridge.js");
const PORT_TRANSPORT: &str = include_str!("../../web/bridge/port.js");
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

const AS_WINDOW_APP: &str = "window.app = openprogramApp.app;";

static PORT_PRELUDE: LazyLock<String> = LazyLock::new(|| prelude(PORT_TRANSPORT));
static SURFACE_PRELUDE: LazyLock<String> =
    LazyLock::new(|| prelude(&[PORT_TRANSPORT, AS_WINDOW_APP].concat()));

/// The page with the bridge that talks to a view over a `MessagePort`.
/// An app that declares permissions is a task surface, and also gets `window.app`.
pub(super) fn with_bridge(html: &[u8], is_surface: bool) -> Vec<u8> {
    lead_with(if is_surface { &SURFACE_PRELUDE } else { &PORT_PRELUDE }, html)
}

/// The page with the same bridge over another transport: a classic script that calls
/// `installBridge`, as `web/bridge/port.js` does.
pub fn with_transport(html: &[u8], transport: &str) -> Vec<u8> {
    lead_with(&prelude(transport), html)
}

/// Going first is what makes this right for any HTML: the doctype fixes standards mode, and the
/// parser ignores a later one and merges a later `<html>` and `<head>` into those it has opened.
fn lead_with(prelude: &str, html: &[u8]) -> Vec<u8> {
    let html = html.strip_prefix(BYTE_ORDER_MARK).unwrap_or(html);
    [prelude.as_bytes(), html].concat()
}

/// All on one line, so that errors in the page's inline scripts keep their line numbers.
fn prelude(transport: &str) -> String {
    let lines = BRIDGE.lines().chain(transport.lines()).map(str::trim);
    let code: Vec<&str> = lines.filter(|line| !line.starts_with("//")).collect();
    format!(r#"<!doctype html><script>(() => {{ "use strict"; {} }})()</script>"#, code.join(" "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_prelude_is_one_line_and_one_script() {
        assert!(!PORT_PRELUDE.contains('\n'));
        assert!(!PORT_PRELUDE.contains("//") && !PORT_PRELUDE.contains("<!--"));
        assert_eq!(PORT_PRELUDE.matches("</script").count(), 1);
    }

    proptest! {
        #[test]
        fn the_page_follows_the_prelude_unchanged(text in "[^\u{feff}]*", marked: bool) {
            let saved = if marked { format!("\u{feff}{text}") } else { text.clone() };
            let served = String::from_utf8(with_bridge(saved.as_bytes(), false)).unwrap();
            prop_assert_eq!(served.strip_prefix(PORT_PRELUDE.as_str()), Some(text.as_str()));
        }
    }
}
