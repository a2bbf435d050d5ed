//! Writes `tokens.css`. Every value is checked, so that a design from anywhere stays data.

use opkit_sdk_schema::Diagnostic;

use super::front_matter::FrontMatter;
use super::palette::{self, Palette};

pub const HEADER: &str = "/* Made from DESIGN.md. Edit that, then run `opkit design import DESIGN.md`. */\n";

/// An example of a kind of value, and what turns one into CSS.
type Kind = (&'static str, fn(&str) -> Option<String>);

const FONT: Kind = ("\"Public Sans, sans-serif\"", font_stack);
const MEASURE: Kind = ("\"1.5rem\"", measure);
const EFFECT: Kind = ("\"0 1px 2px var(--color-line)\"", effect);

// Where a design may keep each level: our name first, then the usual ones.
const BODY: &[&str] = &["typography.body", "typography.body-md", "typography.body-lg"];
const TITLE: &[&str] =
    &["typography.title", "typography.h1", "typography.headline-lg", "typography.headline-md"];
const LABEL: &[&str] = &["typography.label", "typography.label-lg", "typography.label-md"];

/// The CSS name, the groups to look in, the key within them, the kind, and the default.
const TOKENS: &[(&str, &[&str], &str, Kind, &str)] = &[
    ("font-body", BODY, "fontFamily", FONT, "system-ui, sans-serif"),
    ("font-title", TITLE, "fontFamily", FONT, "var(--font-body)"),
    ("font-label", LABEL, "fontFamily", FONT, "var(--font-body)"),
    ("font-code", &["typography.code"], "fontFamily", FONT, "ui-monospace, Menlo, Consolas, monospace"),
    ("text-size", BODY, "fontSize", MEASURE, "1rem"),
    ("text-leading", BODY, "lineHeight", MEASURE, "1.5"),
    ("title-size", TITLE, "fontSize", MEASURE, "2rem"),
    ("title-weight", TITLE, "fontWeight", MEASURE, "600"),
    ("title-tracking", TITLE, "letterSpacing", MEASURE, "normal"),
    ("label-size", LABEL, "fontSize", MEASURE, "1rem"),
    ("label-weight", LABEL, "fontWeight", MEASURE, "600"),
    ("label-tracking", LABEL, "letterSpacing", MEASURE, "normal"),
    ("label-case", &["effects"], "label-case", EFFECT, "none"),
    ("radius", &["rounded"], "md", MEASURE, "0.5rem"),
    ("radius-control", &["rounded"], "control", MEASURE, "var(--radius)"),
    ("space", &["spacing"], "md", MEASURE, "1rem"),
    ("line-width", &["spacing"], "line", MEASURE, "1px"),
    ("page-width", &["spacing"], "page", MEASURE, "44rem"),
    ("page-pattern", &["effects"], "page-pattern", EFFECT, "none"),
    ("card-shadow", &["effects"], "card-shadow", EFFECT, "none"),
];

pub fn stylesheet(design: &FrontMatter) -> Result<String, Diagnostic> {
    let mut shapes = String::new();
    for (name, groups, key, (example, to_css), default) in TOKENS {
        let mut given = groups.iter().map(|group| design.get_as(&format!("{group}.{key}"), example, *to_css));
        let value = given.find_map(Result::transpose).transpose()?;
        shapes += &format!("  --{name}: {};\n", value.as_deref().unwrap_or(default));
    }
    let [light, dark] = palette::both(design)?.map(|palette| colors(&palette));
    Ok(format!(
        "{HEADER}\n:root {{\n  color-scheme: light;\n{light}\n{shapes}}}\n\n\
         :root[data-theme-mode=\"dark\"] {{\n  color-scheme: dark;\n{dark}}}\n"
    ))
}

fn colors(palette: &Palette) -> String {
    palette.iter().map(|(name, color)| format!("  --color-{name}: {color};\n")).collect()
}

/// The page cannot fetch a font, so the stack always ends in one that every system has.
fn font_stack(text: &str) -> Option<String> {
    let mut families = Vec::new();
    for family in text.split(',').map(|family| family.trim().trim_matches(['"', '\''])) {
        if family.is_empty() || !family.chars().all(|c| c.is_alphanumeric() || " -_.+".contains(c)) {
            return None;
        }
        let is_keyword = family.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        families.push(if is_keyword { family.to_owned() } else { format!("\"{family}\"") });
    }
    if families.last()?.starts_with('"') {
        families.push("system-ui, sans-serif".into());
    }
    Some(families.join(", "))
}

/// A number with or without a unit, or a keyword such as `bold`.
fn measure(text: &str) -> Option<String> {
    let number = ["px", "rem", "em", "%"].iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
    let is_number = number.parse::<f32>().is_ok_and(f32::is_finite);
    (is_number || ["normal", "bold"].contains(&text)).then(|| text.into())
}

/// CSS that can neither end its declaration nor load anything.
fn effect(text: &str) -> Option<String> {
    let open_brackets = text.chars().try_fold(0_usize, |open, c| match c {
        '(' => Some(open + 1),
        ')' => open.checked_sub(1),
        _ => (c.is_ascii_alphanumeric() || " #%,./-".contains(c)).then_some(open),
    })?;
    (open_brackets == 0 && !text.is_empty() && !text.to_ascii_lowercase().contains("url("))
        .then(|| text.into())
}
