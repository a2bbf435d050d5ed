//! Scripts that run in pages.

use std::sync::LazyLock;

use regex::Regex;

/// Finding, reading and readying elements.
pub(crate) const DOM: [&str; 4] = [
    include_str!("../../web/dom/text.js"),
    include_str!("../../web/dom/roles.js"),
    include_str!("../../web/dom/locate.js"),
    include_str!("../../web/dom/act.js"),
];

/// Puts modules in one scope, followed by `tail`. A page cannot import them, since its CSP forbids it.
pub(crate) fn link<'a>(modules: impl IntoIterator<Item = &'a str>, tail: &str) -> String {
    static LINKAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^import [^;]*;$|^export ").expect("the pattern is valid"));
    let body: String = modules.into_iter().map(|module| LINKAGE.replace_all(module, "")).collect();
    format!("(() => {{\"use strict\";\n{body}\n{tail}\n}})()")
}

/// A classic script of `module`, which may import anything that `web/dom` exports.
pub fn script_with_dom(module: &str) -> String {
    link(DOM.into_iter().chain([module]), "")
}
