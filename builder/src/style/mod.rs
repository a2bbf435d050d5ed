//! Compiles one style sheet: nesting and prefixes for current browsers, CSS Modules, minifying.

mod flatten;
mod modules;

use std::convert::Infallible;
use std::sync::{Arc, RwLock};

use lightningcss::css_modules::{self, Pattern};
use lightningcss::error::Error;
use lightningcss::printer::PrinterOptions;
use lightningcss::rules::import::ImportRule;
use lightningcss::rules::{CssRule, Location};
use lightningcss::stylesheet::{MinifyOptions, ParserOptions, StyleSheet};
use lightningcss::targets::{Browsers, Features, Targets};
use lightningcss::traits::ToCss;
use lightningcss::values::url::Url as CssUrl;
use lightningcss::visitor::{Visit, VisitTypes, Visitor};

pub(crate) use self::flatten::{Sheet, flatten};
use crate::nesting;
use crate::position::{Position, START};
use crate::unit::{Finding, Import, ImportKind, Kind, Unit};
use crate::url::Url;

/// Followed by an index into the unit's imports and `__`, this stands for a URL in compiled CSS.
const PLACEHOLDER: &str = "__opkit_url_";

pub(crate) struct Compiled {
    pub unit: Unit,
    /// For a CSS Module, the source of the script that exports its class names.
    pub exports: Option<String>,
}

/// `name` is the path within the package, from which a CSS Module's class names are made.
pub(crate) fn compile(text: &str, name: &str, is_module: bool) -> Compiled {
    let warnings = Arc::new(RwLock::new(Vec::new()));
    let pattern = Pattern::parse("[local]_[hash]").expect("the pattern is valid");
    let options = ParserOptions {
        filename: name.to_owned(),
        css_modules: is_module.then(|| css_modules::Config { pattern, grid: false, ..Default::default() }),
        error_recovery: true,
        warnings: Some(warnings.clone()),
        ..Default::default()
    };
    let failed = |finding| Compiled { unit: Unit::failed(vec![finding]), exports: None };
    if let Err(finding) = nesting::check_brackets(text) {
        return failed(finding);
    }
    let mut sheet = match StyleSheet::parse(text, options) {
        Ok(sheet) => sheet,
        Err(error) => return failed(finding(Kind::Syntax, &error)),
    };
    let mut unit = Unit::default();
    if let Ok(warnings) = warnings.read() {
        unit.findings.extend(warnings.iter().filter_map(ignored));
    }
    sheet.rules.0.retain(|rule| take_top_level(rule, &mut unit));
    let Ok(()) = sheet.visit(&mut Urls(&mut unit.imports));
    if let Err(error) = sheet.minify(MinifyOptions { targets: targets(), ..Default::default() }) {
        return failed(finding(Kind::Syntax, &error));
    }
    match sheet.to_css(PrinterOptions { minify: true, targets: targets(), ..Default::default() }) {
        Ok(printed) => {
            unit.css.push_str(&printed.code);
            Compiled { unit, exports: printed.exports.map(modules::class_names) }
        }
        Err(error) => failed(finding(Kind::Syntax, &error)),
    }
}

pub(crate) fn placeholder(index: usize) -> String {
    format!("{PLACEHOLDER}{index}__")
}

/// A compiled sheet without its `@import`s, with each URL as `url_of` gives it for an import's index.
pub(crate) fn with_urls(css: &str, mut url_of: impl FnMut(usize) -> String) -> String {
    let mut pieces = css.split(PLACEHOLDER);
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("__").and_then(|(index, rest)| Some((index.parse().ok()?, rest))) {
            Some((index, rest)) => filled.extend([&url_of(index), rest]),
            None => filled.extend([PLACEHOLDER, piece]),
        }
    }
    filled
}

/// The browsers that have been current for some years. `light-dark()` is left alone, since what it
/// would become ignores a `color-scheme` that is set from a script or another sheet.
fn targets() -> Targets {
    let version = |major: u32, minor: u32| Some(major << 16 | minor << 8);
    let browsers = Browsers {
        chrome: version(111, 0),
        edge: version(111, 0),
        firefox: version(114, 0),
        safari: version(16, 4),
        ..Default::default()
    };
    Targets { browsers: Some(browsers), include: Features::empty(), exclude: Features::LightDark }
}

fn finding<T: std::fmt::Display>(kind: fn(String) -> Kind, error: &Error<T>) -> Finding {
    let at = error.loc.as_ref().map_or(START, |at| Position { line: at.line + 1, column: at.column });
    Finding::new(kind(error.kind.to_string()), at)
}

/// Names that the parser does not know are kept as written, and browsers may well know them.
fn ignored<T: std::fmt::Display>(warning: &Error<T>) -> Option<Finding> {
    let message = warning.kind.to_string();
    let is_kept =
        message.starts_with("Unknown at rule") || message.contains("is not recognized as a valid pseudo-");
    (!is_kept).then(|| finding(Kind::IgnoredCss, warning))
}

/// Notes what a top-level rule means for the build, and returns whether it stays in the sheet.
fn take_top_level(rule: &CssRule, unit: &mut Unit) -> bool {
    let position = |at: Location| Position { line: at.line + 1, column: at.column };
    match rule {
        CssRule::Import(import) => {
            unit.imports.push(Import::new(
                &*import.url,
                ImportKind::Sheet(conditions(import)),
                position(import.loc),
            ));
            return false;
        }
        // `@layer a, b;` ahead of an import fixes the order of the layers that the import fills.
        CssRule::LayerStatement(layers) if unit.imports.is_empty() => unit.layers.push_str(&print(layers)),
        CssRule::FontFace(font) => unit.findings.push(Finding::new(Kind::Font, position(font.loc))),
        CssRule::Unknown(unknown) if matches!(&*unknown.name, "tailwind" | "theme" | "plugin") => {
            let hint = "Run Tailwind's own CLI and import the sheet that it writes.";
            let kind = Kind::Unsupported(
                format!("`@{}` needs Tailwind, which opkit does not run", unknown.name),
                hint.into(),
            );
            unit.findings.push(Finding::new(kind, position(unknown.loc)));
        }
        _ => {}
    }
    true
}

fn print(value: &impl ToCss) -> String {
    value.to_css_string(PrinterOptions::default()).unwrap_or_default()
}

fn conditions(import: &ImportRule) -> Vec<String> {
    let media = (!import.media.media_queries.is_empty()).then(|| format!("@media {}", print(&import.media)));
    let supports = import.supports.as_ref().map(|condition| format!("@supports ({})", print(condition)));
    let layer =
        import.layer.as_ref().map(|name| format!("@layer {}", name.as_ref().map(print).unwrap_or_default()));
    [media, supports, layer].into_iter().flatten().collect()
}

struct Urls<'a>(&'a mut Vec<Import>);

impl<'i> Visitor<'i> for Urls<'_> {
    type Error = Infallible;

    fn visit_types(&self) -> VisitTypes {
        VisitTypes::URLS
    }

    fn visit_url(&mut self, url: &mut CssUrl<'i>) -> Result<(), Infallible> {
        if Url::parse(&url.url) != Url::Other {
            let at = Position { line: url.loc.line, column: url.loc.column };
            self.0.push(Import::new(&*url.url, ImportKind::Url, at));
            url.url = placeholder(self.0.len() - 1).into();
        }
        Ok(())
    }
}
