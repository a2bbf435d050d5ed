//! A full set of colours for both themes, from however few a design names.

use std::collections::BTreeMap;
use std::fmt;

use lightningcss::traits::Parse;
use lightningcss::values::color::{CssColor, RGBA};
use opkit_sdk_schema::Diagnostic;

use super::front_matter::FrontMatter;

/// WCAG AA, for text.
const READABLE: f32 = 4.5;
const WHITE: Color = Color::hex(0xffffff);
const BLACK: Color = Color::hex(0x000000);

pub type Palette = BTreeMap<String, Color>;

/// The light palette and the dark one. A design's `colors` may be either; a missing one is derived.
pub fn both(design: &FrontMatter) -> Result<[Palette; 2], Diagnostic> {
    let given = complete(named(design, "colors")?, false);
    let dark_named = named(design, "colors-dark")?;
    let is_dark = dark_named.is_empty() && given["page"].is_dark();
    let mut other = complete(dark_named, !is_dark);
    if design.names_in("colors-dark").next().is_none() {
        let accent = given["accent"].readable_on(other["surface"], READABLE + 1.0);
        other = complete(Palette::from([("accent".into(), accent)]), !is_dark);
    }
    // A colour of the design's own must exist in both themes.
    for (name, color) in &given {
        let color = if name == "primary" { other["accent"] } else { *color };
        other.entry(name.clone()).or_insert(color);
    }
    Ok(if is_dark { [other, given] } else { [given, other] })
}

fn named(design: &FrontMatter, group: &str) -> Result<Palette, Diagnostic> {
    let mut palette = Palette::new();
    for name in design.names_in(group) {
        let color = design.get_as(&format!("{group}.{name}"), "\"#1f6b5c\"", Color::parse)?;
        let css_name = name.replace(|c: char| !c.is_alphanumeric(), "-");
        palette.extend(color.map(|color| (css_name, color)));
    }
    Ok(palette)
}

/// Gives each role that `base.css` uses a colour: its own, one under a usual other name, or a derived one.
fn complete(mut palette: Palette, dark: bool) -> Palette {
    let mut role = |names: &[&str], derived: Color| {
        let color = names.iter().find_map(|name| palette.get(*name).copied()).unwrap_or(derived);
        palette.insert(names[0].into(), color);
        color
    };
    let page = role(
        &["page", "background", "surface", "neutral"],
        Color::hex(if dark { 0x151618 } else { 0xf6f6f7 }),
    );
    let surface = role(&["surface"], page.mix(WHITE, if page.is_dark() { 0.05 } else { 0.7 }));
    let text = role(&["text", "on-surface", "on-background"], page.mix(page.opposite(), 0.9));
    let accent = role(&["accent", "primary"], Color::hex(0x2757c9).readable_on(surface, READABLE + 1.0));
    role(&["on-accent", "on-primary"], accent.opposite());
    let tint = role(&["accent-soft"], surface.mix(accent, 0.1));
    role(
        &["muted", "on-surface-variant"],
        text.mix(page, 0.4).readable_on(page, READABLE).readable_on(tint, READABLE),
    );
    role(&["line", "outline-variant", "border"], surface.mix(text, 0.15));
    role(&["field-line", "outline"], surface.mix(text, 0.5));
    let danger = role(&["danger", "error"], Color::hex(0xb3261e).readable_on(surface, READABLE + 1.5));
    role(&["danger-soft"], surface.mix(danger, 0.1));
    palette
}

#[derive(Clone, Copy)]
pub struct Color {
    rgb: [u8; 3],
    alpha: u8,
}

impl Color {
    const fn hex(value: u32) -> Self {
        let [_, red, green, blue] = value.to_be_bytes();
        Self { rgb: [red, green, blue], alpha: u8::MAX }
    }

    /// Any CSS colour, brought into sRGB.
    fn parse(text: &str) -> Option<Self> {
        let RGBA { red, green, blue, alpha } = RGBA::try_from(&CssColor::parse_string(text).ok()?).ok()?;
        Some(Self { rgb: [red, green, blue], alpha })
    }

    fn mix(self, other: Self, share: f32) -> Self {
        let channel =
            |index: usize| f32::from(self.rgb[index]) * (1.0 - share) + f32::from(other.rgb[index]) * share;
        Self { rgb: [0, 1, 2].map(|index| channel(index).round() as u8), alpha: u8::MAX }
    }

    fn luminance(self) -> f32 {
        let [red, green, blue] = self.rgb.map(|channel| match f32::from(channel) / 255.0 {
            low @ ..=0.04045 => low / 12.92,
            high => ((high + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }

    fn contrast(self, other: Self) -> f32 {
        let ratio = (self.luminance() + 0.05) / (other.luminance() + 0.05);
        ratio.max(ratio.recip())
    }

    fn is_dark(self) -> bool {
        self.contrast(WHITE) > self.contrast(BLACK)
    }

    fn opposite(self) -> Self {
        if self.is_dark() { WHITE } else { BLACK }
    }

    /// This colour, made just light or dark enough to have that contrast with `background`.
    fn readable_on(self, background: Self, contrast: f32) -> Self {
        let mut steps = (0..20_u8).map(|step| self.mix(background.opposite(), f32::from(step) / 20.0));
        steps.find(|color| color.contrast(background) >= contrast).unwrap_or(background.opposite())
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.rgb;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")?;
        if self.alpha < u8::MAX { write!(f, "{:02x}", self.alpha) } else { Ok(()) }
    }
}
