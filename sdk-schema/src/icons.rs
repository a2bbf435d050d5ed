//! Lucide glyphs, by the names that manifests use.

use std::fmt::Write;

use lucide_icons::{Icon, LUCIDE_FONT_BYTES};
use ttf_parser::{Face, OutlineBuilder};

pub fn exists(name: &str) -> bool {
    Icon::try_from(name).is_ok()
}

pub fn names() -> Vec<String> {
    let private_use_area = '\u{e000}'..='\u{f8ff}';
    private_use_area.filter_map(|glyph| Icon::try_from(glyph).ok()).map(|icon| icon.to_string()).collect()
}

/// A decorative `<svg>` element in the current text colour.
pub fn svg(name: &str) -> Option<String> {
    let face = Face::parse(LUCIDE_FONT_BYTES, 0).ok()?;
    let glyph = face.glyph_index(Icon::try_from(name).ok()?.unicode())?;
    let mut path = SvgPath(String::new());
    face.outline_glyph(glyph, &mut path)?;
    let (top, size) = (-face.ascender(), face.units_per_em());
    Some(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24" viewBox="0 {top} {size} {size}" fill="currentColor" aria-hidden="true"><path d="{}"/></svg>"#,
        path.0
    ))
}

struct SvgPath(String);

impl SvgPath {
    fn command(&mut self, letter: char, points: &[(f32, f32)]) {
        self.0.push(letter);
        for (x, y) in points {
            // A font's y axis points up, SVG's down.
            let _ = write!(self.0, "{x} {} ", -y);
        }
    }
}

impl OutlineBuilder for SvgPath {
    fn move_to(&mut self, x: f32, y: f32) {
        self.command('M', &[(x, y)]);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.command('L', &[(x, y)]);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.command('Q', &[(x1, y1), (x, y)]);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.command('C', &[(x1, y1), (x2, y2), (x, y)]);
    }

    fn close(&mut self) {
        self.command('Z', &[]);
    }
}
